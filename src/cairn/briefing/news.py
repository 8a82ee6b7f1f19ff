"""Since you were last here: what others did after the reader's own last note, commit or session."""

from cairn.base import clock, text
from cairn.base.people import email_of, name_of
from cairn.briefing import checks
from cairn.briefing.model import Briefing, Fact, Item, Section, items
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import kinds
from cairn.context.events import Event
from cairn.git import history, refs
from cairn.memory import snapshots

_MOST = 200


def add(view: Viewpoint, briefing: Briefing, limit: int | None) -> None:
    """Reading leaves no trace, so it is the reader's last activity that marks the place, not their last look."""
    last = (
        None if view.at_commit or not view.state.with_private else view.log.last_made_here(kinds.WORK, view.repo.author)
    )
    if last is None:
        return
    me = email_of(view.repo.author)
    arrived, note_count = view.log.received_since(last, kinds.NOTES, me, limit)
    notes = [
        item if item.branch == view.branch else item.flagged(None, f"on {item.branch}")
        for item in items(view.log, arrived)
    ]
    commits, memory = _commits(view, last), _memory(view, last)
    to_me = sum(event.kind == "message" and event.key == me for event in arrived)
    counts = [(note_count, "note"), (len(commits), "commit"), (len(memory), "memory update")]
    if not (parts := [text.count(number, noun) for number, noun in counts if number]):
        return
    people = dict.fromkeys(name_of(item.author) for item in (*notes, *commits, *memory))
    summary = f"you were last here {clock.age(last.time)}: {', '.join(parts)} from {', '.join(list(people)[:4])}"
    briefing.facts.append(Fact("Since", summary, (f"{text.count(to_me, 'message')} to you",) if to_me else ()))
    briefing.details["since"] = clock.rfc3339(last.time)
    briefing.sections["news"] = Section([*memory, *notes, *commits][:limit], note_count + len(commits) + len(memory))


def _commits(view: Viewpoint, last: Event) -> list[Item]:
    """By ancestry, since a commit can arrive long after it was made."""
    if view.tip is None or view.tip == (last.commit or last.head):
        return []
    seen = last.commit or last.head
    is_known = seen and last.branch == view.branch and history.lookup(view.repo, [seen])
    bound = f"^{seen}" if is_known else f"--max-age={last.time // clock.SECOND}"
    return [
        Item(
            each.oid,
            "commit",
            history.subject(each),
            time=clock.to_datetime(each.time),
            author=each.author,
            commit=each.oid,
        )
        for each in history.commits(view.repo, "--no-merges", f"-n{_MOST}", bound, view.tip)
        if email_of(each.author) != email_of(view.repo.author)
    ]


def _memory(view: Viewpoint, last: Event) -> list[Item]:
    found = []
    if not any(
        isinstance(at := state.get("pulled_at"), int) and at > last.time for state in checks.remote_states(view)
    ):
        return []
    for ref in view.repo.refs(refs.MEMORY):
        for commit in history.commits(view.repo, "--first-parent", "-n20", ref):
            snapshot = snapshots.from_commit(commit, ref)
            if not snapshot.received or snapshot.received < last.time or len(commit.parents) < 2:
                continue
            paths = view.repo.read("diff-tree", "-r", "-z", "--name-only", commit.parents[0], commit.oid).split("\0")[
                :-1
            ]
            author = history.lookup(view.repo, commit.parents[1:])[commit.parents[1]].author
            names = ", ".join(paths[:5]) + (f" and {len(paths) - 5} more" if len(paths) > 5 else "")
            found += (
                [
                    Item(
                        snapshot.id,
                        "memory",
                        names,
                        time=clock.to_datetime(snapshot.received),
                        author=author,
                        files=tuple(paths[:50]),
                    )
                ]
                if paths
                else []
            )
    return found
