"""Why each unfinished feature needs a person. A feature gets one entry, for its most pressing reason."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from cairn.base import text
from cairn.base.people import name_of
from cairn.context import payloads
from cairn.features.board import Board
from cairn.features.listing import Feature
from cairn.harness import waiting
from cairn.harness.morning import usage
from cairn.harness.morning.need import Need, on_feature, remedy, run_again
from cairn.harness.morning.remains import Remains
from cairn.harness.morning.usage import Transition

_NAMED = 3
_FINISHED = ("verified", "stale", "dropped")


def names(board: Board) -> set[str | None]:
    """With None for the initializer, while it has yet to write a list."""
    if not board.features:
        return {None}
    return {feature.id for feature in board.features if board.state(feature) not in _FINISHED}


class Unfinished:
    def __init__(self, board: Board, ledger: Sequence[Transition], remains: Remains) -> None:
        self._board = board
        self._remains = remains
        self._names = names(board)
        self._latest = usage.latest_by_feature(ledger)
        self._waiting = {event.key: event for event in waiting.for_a_person(board)}
        self._accepted = waiting.accepted_ids(board)
        landed = {event.session for event, said in ledger if said.verdict == "verified"}
        self._unlanded = {event.session for event, _ in ledger if event.session} - landed
        self._failures: dict[str | None, list[Transition]] = defaultdict(list)
        for transition in ledger:
            if transition.said.verdict == "contaminated":
                self._failures[transition.event.key].append(transition)

    def needs(self) -> Iterator[Need]:
        if not self._board.features and (need := self._of_tries(None)):
            yield need
        unchecked = []
        for feature in self._board.features:
            if feature.id not in self._names or feature.blocked:
                continue
            if need := self._of(feature):
                yield self._with_dependants(need)
            elif not self._board.list.has_check(feature) and not feature.says_done:
                unchecked.append(feature.id)
        if unchecked:
            yield self._without_check(unchecked)

    def _of(self, feature: Feature) -> Need | None:
        last = self._latest.get(feature.id)
        if event := self._waiting.get(feature.id):  # a later try may have failed, and this work still waits
            last = Transition(event, event.payload(payloads.Transition))
        if last and last.said.verdict in (waiting.HELD, waiting.NEVER_FAILED):
            return self._of_waiting(feature.id, last)
        tried = self._of_tries(feature.id)
        if tried and tried.kind == "gave-up":
            return tried
        return self._regression(feature) or tried

    def _of_waiting(self, name: str, last: Transition) -> Need | None:
        event, said = last
        if event.id in self._accepted and not event.received:
            return Need("accepted", name, "It was accepted, and the next run takes it up.", (run_again("go on"),))
        if event.received and event.id not in self._accepted:
            words = (
                f"{_why_it_waits(said)} It waits in {name_of(event.author)}'s clone, and can be accepted only there."
            )
            pull = remedy("see if it has been", "cairn", "pull")
            return Need(said.verdict or "", name, words, (pull,), paths=tuple(said.paths)).told_by(event)
        if name not in self._waiting:
            return None
        if said.verdict == waiting.NEVER_FAILED:
            check = self._board.list.find(name).command
            words = f"{_why_it_waits(said)} Mend `{check}` and accept the change, or accept the feature as done."
            accept = on_feature("accept", "accept", name)
            return Need(waiting.NEVER_FAILED, name, words, (accept,), said.output).told_by(event)
        if not said.rescue or not self._remains.has_ref(said.rescue):
            return None
        commands = (
            self._remains.diff(last, said.paths if len(said.paths) <= _NAMED else ()),
            on_feature("accept", "accept", name),
            remedy("refuse", "git", "update-ref", "-d", said.rescue),
        )
        need = Need(waiting.HELD, name, _why_it_waits(said), commands, paths=tuple(said.paths), rescue=(said.rescue,))
        return need.told_by(event)

    def _of_tries(self, name: str | None) -> Need | None:
        last = self._latest.get(name)
        saved = self._remains.work_on(name)
        if last is None:
            return None
        if last.said.verdict == "gave-up":
            kind, words = "gave-up", f"Given up {last.event.text}."
            cause = self._failures[name][-1] if self._failures[name] else last
            if cause is not last:
                words += f" The last was set aside because {cause.event.text.rstrip('.')}."
        elif saved and last.said.verdict in ("contaminated", "deferred"):
            kind, words, cause = "set-aside", f"Its last session did not land: {last.event.text.rstrip('.')}.", last
        else:
            return None
        commands = [self._remains.diff(saved[-1])] if saved else []
        if folder := self._remains.folder(cause):
            commands.append(remedy("see its other files", "ls", "-AR", folder))
        refs = tuple(transition.said.rescue or "" for transition in saved)
        need = Need(kind, name, words, (*commands, run_again("try again")), cause.said.output, rescue=refs)
        return need.told_by(cause.event)

    def _regression(self, feature: Feature) -> Need | None:
        failure = self._board.evidence(feature)
        if failure is None or not self._board.is_regression(feature):
            return None
        passes = (run for run in self._board.runs(feature) if run.payload(payloads.Evidence).passed)
        # A pass on work that was then set aside was never true of the branch.
        last_pass = next((run for run in passes if run.session not in self._unlanded), None)
        if last_pass is None:
            return None
        commands = [on_feature("check again", "verify", feature.id), run_again("have it mended")]
        if last_pass.head and self._board.workspace.repo.find_commit(last_pass.head):
            commands.insert(0, remedy("see what changed", "git", "log", "--stat", f"{last_pass.head[:7]}.."))
        words = f"It had passed, and now {failure.text}."
        output = failure.payload(payloads.Evidence).output
        return Need("regression", feature.id, words, tuple(commands), output).told_by(failure)

    def _with_dependants(self, need: Need) -> Need:
        features = self._board.features
        held_up = [other.id for other in features if need.feature in other.depends_on and other.id in self._names]
        if not held_up:
            return need
        return need._replace(text=f"{need.text} Waiting for this feature: {text.first_few(held_up, _NAMED)}.")

    def _without_check(self, unchecked: list[str]) -> Need:
        words = (
            f"No check is written for {text.first_few(unchecked, 2 * _NAMED)}, and a run builds nothing without one. "
            f"Add `verify` in {self._board.list.path.name}, or a case in e2e.sh."
        )
        commands = (on_feature("then accept the check", "accept", unchecked[0]),)
        return Need("no-check", unchecked[0] if len(unchecked) == 1 else None, words, commands)


def _why_it_waits(said: payloads.Transition) -> str:
    if said.verdict == waiting.NEVER_FAILED:
        return "Its check passed before any work was done, so it may prove nothing."
    files = "a protected file" if len(said.paths) == 1 else "protected files"
    return f"Its work passes, but changes {files}: {text.first_few(said.paths, 2 * _NAMED)}."
