"""What cairn needs to know about an agent host."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cairn.context import kinds
from cairn.git.removal import Removal
from cairn.git.repo import Repo

# What a reader knows so far about one transcript. It is saved with the offset, so it holds only small JSON values.
# The reader keeps these keys up to date, and may add its own:
#   session, cwd, branch   text, where the transcript says
#   time                   microseconds, of the latest record
#   headless               true if a program started the session, as with `claude -p`
#   marks ends             true if a turn that no `turn_end` has closed is still under way, or failed
#   subagent               true while the records are a subagent's
Context = dict[str, Any]
# The only keys under which a reader may keep what was said. They are dropped where that may not be stored.
SPOKEN_KEYS = ("calls", "draft", "questions", "queue", "unconfirmed")


class Step(NamedTuple):
    """One thing that happened in a session, in terms that no host owns."""

    kind: Literal[
        # The person's words. With a `status` they were said inside a turn, as an aside or an answer is, but the reply
        # takes its id from theirs: cairn 0.1 took them for a new turn, and its ids stay.
        "request",
        "aside",  # their words inside a turn. `status`: typed, plan (refused), or refusal (of `about` or `paths`)
        "answer",  # their `text` in answer to the question in `about`, which offered `options`; notes in `output`
        "approval",  # of the plan whose step has this step's id
        "pull_request",  # `key`: the number of one that the host has linked to the session
        "prose",  # the agent's words; the last before `turn_end` is the reply. `status` is "continues" if it is not
        "turn_end",  # `status` is "failed" if the host gave up
        "interrupt",
        "observe",  # `text` such as "searched for total"; or `paths` that were read
        "edit",  # `paths`
        "command",  # `text`, `output`, and `status`: ok, failed, denied or unknown
        "private_note",  # a call of one of cairn's MCP tools that was to stay private, or a write to personal memory
        "show",  # a call of cairn's MCP tool of that name, for the id or path in `text`
        "plan",  # `text`, in Markdown
        "task",  # `key` within the session, `text` if it is known, `status`: open, in-progress, completed or removed
        "task_list",  # `tasks`: the whole list, as (text, status)
        "summary",  # `status`: compaction or recap
        "report",  # a subagent's last words to its parent, in `text`; from the transcript of either
    ]
    # Unique across sessions, and the same each time the record is read: event ids are derived from it.
    id: str
    text: str = ""
    paths: tuple[str, ...] = ()  # absolute, or relative to the context's `cwd`
    status: str | None = None
    output: str = ""
    key: str | None = None
    tasks: tuple[tuple[str, str], ...] = ()
    about: str = ""
    options: tuple[tuple[str, str], ...] = ()  # each one's label and meaning


class UnreadableError(OSError):
    """A transcript or a store of them that is there, but gives no records."""

    def __init__(self, path: Path, reason: str, hint: str) -> None:
        super().__init__(0, reason, str(path))
        self.reason = reason
        self.hint = hint


class Store(NamedTuple):
    """Sessions that the host keeps together, as in a database. Reading one may raise `UnreadableError`."""

    places: Callable[[], list[Path]]  # where several hold a session, the first counts
    sessions: Callable[[Path], dict[str, str]]  # each one's id, and the directory that it ran in
    changed_ns: Callable[[Path, str], int]  # no earlier than the session's last change
    records: Callable[[Path, str], Iterable[dict[str, Any]]]  # for `read`, with those of its subagents


class MemoryPlace(NamedTuple):
    directory: Path
    # Set when a file that came with the clone chose the directory, which then needs the user's confirmation.
    named_by_tracked: Path | None = None
    switched_off_by: str | None = None
    # The setting that gives this one directory to all of the user's repositories, if one does.
    named_for_all: str | None = None


class Wiring(NamedTuple):
    """What to install."""

    hook_program: str
    cairn_program: str
    # How the agent's shell reaches cairn: by name if it is on the PATH.
    shell_command: str
    shared: bool
    mcp: bool
    for_user: bool = False  # for all of the user's repositories


class Installed(NamedTuple):
    paths: list[Path]
    advice: str | None = None


class Trouble(NamedTuple):
    """Why a host would not run all of cairn's hooks."""

    cause: str
    # What a person has to do. None where installing again mends it.
    advice: str | None = None
    is_damage: bool = False  # the file that should hold them cannot be read


class ForUser(NamedTuple):
    """Hooks in the host's own directory, which it runs in every repository. `user_files` writes them."""

    install: Callable[[Wiring], Installed]
    # Given the file of hooks, where it was at the time. Returns the files that held something of cairn's.
    remove: Callable[[Path], list[Path]]
    files: Callable[[], list[Path]]  # those that no clone's setup or removal may change, the file of hooks first
    hook_files: Callable[[], list[Path]]  # those that hold cairn's hooks now
    # As the host's own two, of these files alone. They are asked only where `hook_files` names one.
    trouble: Callable[[], Trouble | None]
    lacking: Callable[[], list[str]]
    # The part of the host's `trouble` that lies in the user's settings. A project's may overrule it.
    switched_off: Callable[[], Trouble | None] = lambda: None


class Host(NamedTuple):
    title: str
    # Variables in the agent's shell: one that shows it is this host's, and one that holds the session's id.
    shell_variable: str
    session_variable: str | None
    is_present: Callable[[], bool]
    install: Callable[[Repo, Wiring], Installed]
    remove: Callable[[Removal], None]  # from every worktree
    hook_files: Callable[[Repo], list[Path]]  # those that hold cairn's hooks now, and apply in this worktree
    trouble: Callable[[Repo], Trouble | None]  # asked only where hooks are installed, or were
    # The steps in one record, or None for a record that is not one of this host's. Any JSON object may come.
    read: Callable[[dict[str, Any], Context], list[Step] | None]
    for_user: ForUser | None = None
    # What an earlier setup lacks, though its sessions are recorded. Installing again adds it.
    lacking: Callable[[Repo], list[str]] = lambda _: []
    # Transcripts that may be this project's. Each is kept only if its `cwd` is in the project.
    # Those that cannot be read are listed too, and so is a directory that cannot be, so that the user is told.
    transcripts: Callable[[Repo], Iterable[Path]] = lambda _: ()
    subagent_transcripts: Callable[[Path], Iterable[Path]] = lambda _: ()
    # Where the session ran, for a transcript whose records may not say.
    start_directory: Callable[[Repo, Path], Path | None] = lambda _repo, _transcript: None
    # For one that never says: each existing directory whose sessions the host would keep in the same place.
    possible_starts: Callable[[Path], Iterable[str]] = lambda _: ()
    store: Store | None = None
    # The records in a transcript that is one JSON object, or None if it is not this host's.
    # For one that must not be read, it raises ValueError with what it is and the next step.
    records_in_document: Callable[[dict[str, Any]], Iterable[dict[str, Any]] | None] = lambda _: None
    # Where all projects' transcripts lie together, one that does not say where it ran is nobody's.
    transcripts_span_projects: bool = False
    # The types of record that the host writes even where nothing was said.
    bookkeeping: tuple[str, ...] = ()
    memory_place: Callable[[Repo], MemoryPlace | None] | None = None
    # Memory that spans projects must never reach one project's team.
    memory_spans_projects: bool = False
    # The shell line that reopens a session, without the session's id at its end.
    resume_command: str | None = None
    # The transcript always comes, but may get a turn only after the hooks for its end and the session's have run.
    writes_late: bool = False
    # The records have no ids or times, and only the file's name tells the session. `undated` makes up for that.
    is_undated: bool = False
    # The type of a last record that the host takes away again before it writes more.
    trailer: str | None = None


# What the agent may run unasked: writing notes and reading. Not push, restore or purge, nor capturing any directory.
AGENT_COMMANDS = (
    *(f"capture {kind}" for kind in ("goal", "next", "todo", "done", "checkpoint", "milestone", "message")),
    *("capture reopen", "capture edit", "recall tasks"),
    *(f"capture {kind}" for kind in (*kinds.STEPS, *kinds.KNOWLEDGE)),
    *(f"recall {what}" for what in ("resume", "search", "related", "why", "knowledge", "context log")),
    *("resume", "search", "why", "show"),
)
