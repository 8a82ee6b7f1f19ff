"""Follow what happens to branch names: a rename, and a name that is used again for something else."""

import hashlib
from collections.abc import Iterator
from typing import Any

from cairn.base import clock, patterns, text
from cairn.base.people import email_of
from cairn.base.statefile import Untyped
from cairn.commits import recording
from cairn.context import events, kinds, payloads
from cairn.context.events import Event
from cairn.context.lineage import Lineage
from cairn.context.query import Query
from cairn.git import history
from cairn.git.history import ReflogEntry
from cairn.hosts.fields import mapping
from cairn.workspace import Workspace

_MOST_MISDATED = 2000
_RENAMED = patterns.lazy(r"Branch: renamed refs/heads/(\S+) to refs/heads/(\S+)")
_CREATED = patterns.lazy(r"branch: Created from (\S+)")
_MERGED = patterns.lazy(r"merge (\S+): |commit \(merge\): Merge branch '(\S+)'")


class Branches:
    """One look at the branches, compared with the last. The state also remembers branches that are gone."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._repo = workspace.repo
        self._file = workspace.state("branches", Untyped)
        self.state = self._file.read()
        self.tips = self._repo.refs("refs/heads/", "refs/remotes/")
        self.local = {
            text.well_formed(ref[11:]): tip for ref, tip in self.tips.items() if ref.startswith("refs/heads/")
        }
        self.before = {name: mapping(seen) for name, seen in mapping(self.state.get("seen")).items()}
        # Each `git merge` of one branch into another that the reflogs show, as (source, target, commit).
        self.merges: list[tuple[str, str, str]] = []
        self._seen = dict(self.before)

    @property
    def _stamp(self) -> str:
        return hashlib.sha256(ascii(self.tips).encode()).hexdigest()[:16]

    def due(self) -> bool:
        return self.state.get("stamp") != self._stamp

    def record(self) -> None:
        """Call before new commits and transcripts are recorded, while all events are still those of the old lives."""
        looked = self.state.get("looked")
        if isinstance(looked, int) and clock.is_ahead(looked):
            looked = 0  # the clock has been set back, so new entries of a reflog can have any time
        renames: list[Event] = []
        created: list[tuple[str, ReflogEntry]] = []
        for name, tip in self.local.items():
            old = self.before.get(name, {})
            stamp = recording.file_stamp(self._repo.common_dir / "logs/refs/heads" / name)
            self._seen[name] = {**old, "tip": tip, "stamp": stamp}
            unchanged = (old.get("tip"), old.get("stamp")) == (tip, stamp) or not isinstance(looked, int)
            if unchanged and (name != self._repo.branch() or ("marks" in old and stamp)):
                continue
            entries = history.reflog(self._repo, f"refs/heads/{name}")[::-1]
            self._seen[name] |= {"marks": _marks(entries), "patch": recording.branch_patch(self._workspace, tip, name)}
            if not isinstance(looked, int):
                continue
            known = old["marks"][0] if isinstance(old.get("marks"), list) and old["marks"] else 0
            continues = bool(old.get("tip")) and ("marks" not in old or _marks(entries[:known]) == old["marks"])
            fresh = [entry for entry in entries[known if continues else 0 :] if entry.time >= looked - clock.SECOND]
            renames += self._renames(fresh)
            self.merges += [(m[1] or m[2], name, e.commit) for e in fresh if (m := _MERGED.match(e.action))]
            origin = next((e for e in fresh[::-1] if _RENAMED.match(e.action) or _CREATED.match(e.action)), None)
            if origin and not continues:
                created.append((name, origin))
        for name in self._seen.keys() - self.local.keys():
            self._seen[name] = {
                "last": self._seen[name].get("tip") or self._seen[name].get("last"),
                "patch": self._seen[name].get("patch"),
            }
        self._workspace.log.record(self._in_order(renames, created))

    def save(self, **more: object) -> None:
        self._file.write({"stamp": self._stamp, "looked": clock.now(), "seen": self._seen, **more})

    def _renames(self, entries: list[ReflogEntry]) -> Iterator[Event]:
        for entry in entries:
            if (renamed := _RENAMED.match(entry.action)) and renamed[1] != renamed[2]:
                old, new = map(text.well_formed, renamed.groups())
                identity = events.derived_id("git", f"{old} {new} {entry.commit} {entry.time}", "rename")
                event = self._workspace.event("rename", f"{old} was renamed to {new}")
                yield event._replace(id=identity, branch=new, head=None).with_payload(payloads.BranchLink(old))

    def _in_order(self, renames: list[Event], created: list[tuple[str, ReflogEntry]]) -> Iterator[Event]:
        """A rename says which life it came from, because its old name may have started another since."""
        lineage = Lineage(self._workspace.log)
        restarts = {
            name: moment for name, origin in created if (moment := self._restart_time(lineage, name, origin, renames))
        }
        for name, moment in restarts.items():
            event = self._workspace.event("restart", f"the name {name} is used again")
            # What a wrong clock dated after the restart would otherwise pass to the new branch.
            misdated = Query(spans=[lineage.life(name, clock.FOREVER)], since=moment)
            later = self._workspace.log.select(misdated._replace(captured=False), _MOST_MISDATED)
            later += self._workspace.log.select(misdated._replace(captured=True), _MOST_MISDATED)
            restart = event._replace(time=moment, branch=name, head=None)
            yield restart.with_payload(payloads.Restart(after=[each.id for each in later]))
        for rename in renames:
            source = rename.payload(payloads.BranchLink).from_
            as_of = restarts[source] - 1 if source in restarts else lineage.present(source)
            yield rename.with_payload(payloads.BranchLink(as_of=as_of))

    def _restart_time(self, lineage: Lineage, name: str, origin: ReflogEntry, renames: list[Event]) -> int | None:
        """When the name began a new life; None if this branch goes on with the old one, or there was none."""
        workspace, now = self._workspace, clock.now()
        life = lineage.life(name, clock.FOREVER)
        last = next(iter(workspace.log.most_recent(Query(kinds.ACTIVITY, [life]), 1)), None)
        start = _CREATED.match(origin.action)
        if last is None or name == workspace.default_branch[0] or (start and start[1].endswith(f"/{name}")):
            return None
        if not start and any(
            lineage.life(each.payload(payloads.BranchLink).from_, clock.FOREVER) in lineage.spans(name)
            for each in renames
        ):
            return None  # renamed back
        ended = bool(
            lineage.merges(name)
            or lineage.renamed_to(name)
            or any(each.payload(payloads.BranchLink).from_ == name for each in renames)
        )
        if not ended:
            # Ending a life that is still going on elsewhere would take a teammate's context away.
            elsewhere = any(ref.startswith("refs/remotes/") and ref.split("/", 3)[-1] == name for ref in self.tips)
            if elsewhere or name not in self.before or email_of(last.author) != email_of(self._repo.author):
                return None
            old: dict[str, Any] = self.before[name]
            tip = old.get("tip") or old.get("last")
            if old.get("patch") and tip and history.is_ancestor(self._repo, tip, origin.commit):
                return None  # the deleted branch was brought back
        link = workspace.log.latest(Query(("rename", "merged"), until=now))
        moment = min(max(origin.time, last.time + 1, link.time + 1 if link else 0), now)
        # Whatever the clock says, it comes after the old life's start and the links that point into that life.
        return max(moment, lineage.last_link(life) + 1)


def _marks(entries: list[ReflogEntry]) -> list[object]:
    return [len(entries), hashlib.sha256(ascii([tuple(each) for each in entries]).encode()).hexdigest()[:16]]
