"""What sessions left in this clone without landing it: rescue refs, and folders of files that no commit holds."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from cairn.base import text
from cairn.git import history, refs
from cairn.git.repo import Repo
from cairn.harness.morning.need import Need, Remedy, remedy
from cairn.harness.morning.usage import Transition

_NAMED = 6


class Remains:
    """Only what is still there counts, so deleting it is how a person settles it."""

    def __init__(self, repo: Repo, ledger: Sequence[Transition]) -> None:
        self._repo = repo
        self._refs = repo.refs(refs.RESCUE)
        by_ref = {transition.said.rescue: transition for transition in ledger if transition.said.rescue in self._refs}
        self._saved: dict[str | None, list[Transition]] = defaultdict(list)
        for transition in by_ref.values():
            self._saved[transition.event.key].append(transition)

    def has_ref(self, ref: str) -> bool:
        return ref in self._refs

    def work_on(self, feature: str | None) -> list[Transition]:
        """Those whose ref is still there, oldest first."""
        return self._saved.get(feature, [])

    def diff(self, transition: Transition, paths: Sequence[str] = ()) -> Remedy:
        """Against where the work began, since the branch has moved on."""
        ref, start = transition.said.rescue or "", transition.event.head
        is_start = transition.said.verdict == "held" and start and self._repo.find_commit(start)
        ends = (start[:7], ref) if is_start and start else (f"HEAD...{ref}",)
        only = ("--", *(f":/{path}" for path in paths)) if paths else ()
        return remedy("look", "git", "diff", *ends, *only)

    def folder(self, transition: Transition) -> str | None:
        """From where the command was given."""
        kept = transition.said.kept
        if not kept or not history.is_plain_path(kept) or not os.path.isdir(self._repo.common_dir / kept):
            return None
        return os.path.relpath(self._repo.common_dir / kept, self._repo.start)

    def left_out_of_commits(self, recent: Sequence[Transition]) -> Iterator[Need]:
        for transition in recent:
            event, said = transition
            if said.verdict not in ("verified", "initialized") or not said.paths:
                continue
            if folder := self.folder(transition):
                words = (
                    f"It landed without {text.first_few(said.paths, _NAMED)}, since cairn commits no secret or large "
                    "file. Each is in its place, hidden by .git/info/exclude, or else in a folder to delete when done."
                )
                look = remedy("look", "ls", "-AR", folder)
                yield Need("left-out", event.key, words, (look,), paths=tuple(said.paths)).told_by(event)

    def undone_in_ignored_files(self, recent: Sequence[Transition]) -> Iterator[Need]:
        """One entry, since most are a build's output. But a person's own edit may be among them."""
        undone = [(each.said.ignored, folder) for each in recent if each.said.ignored and (folder := self.folder(each))]
        if undone:
            paths = tuple(dict.fromkeys(path for ignored, _ in reversed(undone) for path in ignored))
            words = (
                f"Changes to ignored files during sessions were undone, and are kept: {text.first_few(paths, _NAMED)}."
            )
            yield Need(
                "ignored", None, words, (remedy("look", "ls", "-AR", os.path.dirname(undone[-1][1])),), paths=paths
            )

    def of_finished(self, finished: Collection[str | None]) -> Iterator[Need]:
        """One entry for all the refs that nothing waits for."""
        tries = [transition for name, saved in self._saved.items() if name in finished for transition in saved]
        if not tries:
            return
        spare = tuple(transition.said.rescue or "" for transition in tries)
        features = list(dict.fromkeys(transition.event.key or "the initializer" for transition in tries))
        words = (
            f"Earlier tries at {text.first_few(features, _NAMED)}, since landed or dropped, "
            f"are kept in {text.count(len(spare), 'rescue ref')}."
        )
        commands = (
            remedy("list all", "git", "for-each-ref", "--format=%(refname) %(subject)", refs.RESCUE),
            remedy("delete the oldest", "git", "update-ref", "-d", spare[0]),
        )
        yield Need("rescue", None, words, commands, rescue=spare)
