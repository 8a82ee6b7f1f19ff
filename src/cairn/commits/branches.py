"""Follow what happens to branch names: a rename, and a name that is used again for something else."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any, NamedTuple

from cairn.base import clock, patterns, text
from cairn.base.people import email_of
from cairn.commits import recording
from cairn.context import events, kinds, payloads
from cairn.context.events import Event
from cairn.context.lineage import Lineage
from cairn.context.query import Query
from cairn.git import history
from cairn.git.history import ReflogEntry
from cairn.workspace import Workspace

_STATE = "branches"
_HEADS = "refs/heads/"
_REMOTES = "refs/remotes/"
_MOST_MISDATED = 2000
_RENAMED = patterns.lazy(r"Branch: renamed refs/heads/(\S+) to refs/heads/(\S+)")
_CREATED = patterns.lazy(r"branch: Created from (?P<start>\S+)")
_MERGED = patterns.lazy(r"merge (\S+): |commit \(merge\): Merge branch '(\S+)'")


def _is_marks(row: object) -> bool:
    match row:
        case [int(), str()]:
            return True
    return False


class Seen(NamedTuple):
    """One branch, at the last look."""

    tip: str | None = None
    last: str | None = None  # its tip before it was deleted
    patch: str | None = None  # of the whole branch
    stamp: recording.Stamp | None = None  # of its reflog's file
    marks: Annotated[tuple[Any, ...], _is_marks] | None = None  # its reflog's length and digest


class _Look(NamedTuple):
    stamp: str | None = None  # of all the tips
    looked: int | None = None
    seen: Mapping[str, Seen] = {}
    scanned: tuple[str, ...] = ()  # the default branch's tips, up to which merges have been looked for


class _StampOnly(NamedTuple):
    """Every command asks whether anything has moved, and should not load each branch for that."""

    stamp: str | None = None


class LocalMerge(NamedTuple):
    """A `git merge` of one branch into another that a reflog shows."""

    source: str
    target: str
    commit: str


def forget_scan(workspace: Workspace) -> None:
    """The next catch-up then looks for merges among the default branch's commits again."""
    file = workspace.state(_STATE, _Look)
    file.write(file.read()._replace(stamp=None, scanned=()))


class Branches:
    """One look at the branches, compared with the last. The state also remembers branches that are gone."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._repo = workspace.repo
        self._file = workspace.state(_STATE, _Look)
        self.tips = self._repo.refs(_HEADS, _REMOTES)
        self.local = {
            text.well_formed(ref.removeprefix(_HEADS)): tip for ref, tip in self.tips.items() if ref.startswith(_HEADS)
        }
        self.merges: list[LocalMerge] = []
        self._seen: dict[str, Seen] = {}

    @cached_property
    def before(self) -> _Look:
        return self._file.read()

    @property
    def _stamp(self) -> str:
        return _digest(self.tips)

    def due(self) -> bool:
        return self._workspace.state(_STATE, _StampOnly).read().stamp != self._stamp

    def record(self) -> None:
        """Call before new commits and transcripts are recorded, while all events are still those of the old lives."""
        looked = self.before.looked
        if looked is not None and clock.is_ahead(looked):
            looked = 0  # the clock has been set back, so new entries of a reflog can have any time
        renames: list[Event] = []
        origins: dict[str, ReflogEntry] = {}
        for name, tip in self.local.items():
            old = self.before.seen.get(name, Seen())
            entries = self._look_at(name, tip, old)
            if entries is None or looked is None:
                continue
            unseen = _after_last_look(old, entries)
            candidates = entries if unseen is None else unseen
            fresh = [entry for entry in candidates if entry.time >= looked - clock.SECOND]
            renames += self._renames(fresh)
            self.merges += _merges_into(name, fresh)
            if unseen is None and (origin := _origin(fresh)):
                origins[name] = origin
        self._workspace.log.record(self._in_order(renames, origins))

    def save(self, scanned: list[str]) -> None:
        """Call after `record`."""
        gone = {name: Seen(last=old.tip or old.last, patch=old.patch) for name, old in self.before.seen.items()}
        self._file.write(_Look(self._stamp, clock.now(), gone | self._seen, tuple(scanned)))

    def _look_at(self, name: str, tip: str, old: Seen) -> list[ReflogEntry] | None:
        """Note how a branch stands. Returns its reflog, oldest first, if that had to be read."""
        stamp = recording.file_stamp(self._repo.common_dir / "logs/refs/heads" / name)
        self._seen[name] = old._replace(tip=tip, stamp=stamp)
        has_changed = self.before.looked is not None and (old.tip, old.stamp) != (tip, stamp)
        is_reflog_known = old.marks is not None and bool(stamp)
        if not has_changed and (name != self._repo.branch() or is_reflog_known):
            return None
        entries = history.reflog(self._repo, _HEADS + name)[::-1]
        patch = recording.branch_patch(self._workspace, tip, name)
        self._seen[name] = self._seen[name]._replace(marks=_marks(entries), patch=patch)
        return entries

    def _renames(self, entries: list[ReflogEntry]) -> Iterator[Event]:
        for entry in entries:
            if (renamed := _RENAMED.match(entry.action)) and renamed[1] != renamed[2]:
                old, new = map(text.well_formed, renamed.groups())
                identity = events.derived_id("git", f"{old} {new} {entry.commit} {entry.time}", "rename")
                event = self._workspace.event("rename", f"{old} was renamed to {new}")
                yield event._replace(id=identity, branch=new, head=None).with_payload(payloads.BranchLink(old))

    def _in_order(self, renames: list[Event], origins: dict[str, ReflogEntry]) -> Iterator[Event]:
        """A rename says which life it came from, because its old name may have started another since."""
        lineage = Lineage(self._workspace.log)
        old_names = [rename.payload(payloads.BranchLink).from_ for rename in renames]
        restarts = {}
        for name, origin in origins.items():
            if moment := self._restart_time(lineage, name, origin, old_names):
                restarts[name] = moment
        for name, moment in restarts.items():
            yield self._restart(lineage, name, moment)
        for rename, old_name in zip(renames, old_names, strict=True):
            as_of = restarts[old_name] - 1 if old_name in restarts else lineage.present(old_name)
            yield rename.with_payload(payloads.BranchLink(as_of=as_of))

    def _restart(self, lineage: Lineage, name: str, moment: int) -> Event:
        event = self._workspace.event("restart", f"the name {name} is used again")
        # What a wrong clock dated after the restart would otherwise pass to the new branch.
        misdated = Query(spans=[lineage.life(name, clock.FOREVER)], since=moment)
        later = self._workspace.log.select(misdated._replace(captured=False), _MOST_MISDATED)
        later += self._workspace.log.select(misdated._replace(captured=True), _MOST_MISDATED)
        restart = payloads.Restart(after=[misdated_event.id for misdated_event in later])
        return event._replace(time=moment, branch=name, head=None).with_payload(restart)

    def _restart_time(self, lineage: Lineage, name: str, origin: ReflogEntry, old_names: list[str]) -> int | None:
        """When the name began a new life; None if this branch goes on with the old one, or there was none.

        `old_names` are those that the renames of this look have given up.
        """
        log = self._workspace.log
        now = clock.now()
        life = lineage.life(name, clock.FOREVER)
        activity = log.most_recent(Query(kinds.ACTIVITY, [life]), 1)
        if not activity:
            return None
        last = activity[0]
        default, _ = self._workspace.default_branch
        created = _CREATED.match(origin.action)
        if name == default or (created and created["start"].endswith(f"/{name}")):
            return None
        if not created and any(lineage.life(old, clock.FOREVER) in lineage.spans(name) for old in old_names):
            return None  # renamed back
        has_ended = lineage.merges(name) or lineage.renamed_to(name) or name in old_names
        if not has_ended and not self._was_abandoned(name, origin, last):
            return None
        link = log.latest(Query(("rename", "merged"), until=now))
        moment = min(max(origin.time, last.time + 1, link.time + 1 if link else 0), now)
        # Whatever the clock says, it comes after the old life's start and the links that point into that life.
        return max(moment, lineage.last_link(life) + 1)

    def _was_abandoned(self, name: str, origin: ReflogEntry, last: Event) -> bool:
        """Ending a life that is still going on elsewhere would take a teammate's context away."""
        old = self.before.seen.get(name)
        if old is None or self._is_on_a_remote(name) or email_of(last.author) != email_of(self._repo.author):
            return False
        old_tip = old.tip or old.last
        if not old.patch or not old_tip:
            return True
        is_brought_back = history.is_ancestor(self._repo, old_tip, origin.commit)
        return not is_brought_back

    def _is_on_a_remote(self, name: str) -> bool:
        tracking = (ref.removeprefix(_REMOTES) for ref in self.tips if ref.startswith(_REMOTES))
        return any(name == ref.split("/", 1)[-1] for ref in tracking)


def _after_last_look(old: Seen, entries: list[ReflogEntry]) -> list[ReflogEntry] | None:
    """What a branch's reflog has gained. None if it is not the branch that was seen under that name."""
    if not old.tip:
        return None
    if old.marks is None:
        return entries
    known, _ = old.marks
    return entries[known:] if _marks(entries[:known]) == old.marks else None


def _merges_into(target: str, entries: list[ReflogEntry]) -> Iterator[LocalMerge]:
    for entry in entries:
        if merged := _MERGED.match(entry.action):
            yield LocalMerge(merged[1] or merged[2], target, entry.commit)


def _origin(entries: list[ReflogEntry]) -> ReflogEntry | None:
    """The latest entry that gave the branch its name."""
    for entry in reversed(entries):
        if _RENAMED.match(entry.action) or _CREATED.match(entry.action):
            return entry
    return None


def _marks(entries: list[ReflogEntry]) -> tuple[int, str]:
    return len(entries), _digest([tuple(entry) for entry in entries])


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
