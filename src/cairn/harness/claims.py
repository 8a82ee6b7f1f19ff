"""Claims keep two workers off one feature. They expire, so a worker that dies holds nothing for long."""

from cairn.base import clock
from cairn.base.errors import BusyError
from cairn.base.people import name_of
from cairn.context import payloads
from cairn.context.events import Event
from cairn.features.listing import Feature
from cairn.harness import gate, policy
from cairn.notes import writing
from cairn.sharing import exchange
from cairn.sharing.remote import Remote
from cairn.workspace import Workspace


class TakenError(BusyError):
    pass


def claim(
    workspace: Workspace, feature: Feature, minutes: float, remote: Remote | None = None, session: str | None = None
) -> Event:
    """A session may renew its own. With a remote, the claim that gets there first wins, and only the claim is sent."""
    if remote:
        exchange.pull(workspace, exchange.Options("context"), exchange.Report(remote))
    with workspace.locked():
        mine = writing.by_caller(workspace, "claim", f"claimed {feature.id}")
        mine = mine._replace(key=feature.id, session=session or mine.session)
        held = _held(workspace, feature)
        _yield_to([other for other in held if not mine.session or other.session != mine.session])
        until = clock.now() + int(minutes * clock.MINUTE)
        mine = mine._replace(replaces=tuple(renewed.id for renewed in held))
        mine = mine.with_payload(payloads.Claim(until, policy.version(workspace)))
        workspace.log.record([mine])
    if remote:
        try:
            # A push pulls before it sends, so of two racers the later one has seen the earlier.
            publish(workspace, remote, mine)
            rivals = [other for other in _held(workspace, feature) if other.id != mine.id]
        except BaseException:
            withdraw(workspace, feature.id, [mine])
            raise
        if rivals:
            publish(workspace, remote, withdraw(workspace, feature.id, [mine]))
            _yield_to(rivals)
    return mine


def release(workspace: Workspace, feature: Feature, remote: Remote | None = None) -> bool:
    """Anyone's claim. Returns whether there was one."""
    held = _held(workspace, feature)
    if held:
        withdrawn = withdraw(workspace, feature.id, held)
        if remote:
            publish(workspace, remote, withdrawn)
    return bool(held)


def _held(workspace: Workspace, feature: Feature) -> list[Event]:
    workspace.log.index.outdate()
    return gate.open_board(workspace).claims_on(feature)


def _yield_to(rivals: list[Event]) -> None:
    if rivals:
        first = rivals[0]
        details, who = first.payload(payloads.Claim), name_of(first.author)
        if details.landed:
            cause = f"{first.key} was built by {who} on {first.branch}, which is not merged here"
        else:
            cause = f"{first.key} is claimed by {who} until {clock.local(details.until)}"
        raise TakenError(cause, "take another with `cairn feature next`")


def withdraw(workspace: Workspace, feature: str, held: list[Event]) -> Event:
    event = writing.by_caller(workspace, "dropped", f"released {feature}")
    (recorded,) = workspace.log.record([event._replace(replaces=tuple(ended.id for ended in held))])
    return recorded


def publish(workspace: Workspace, remote: Remote, event: Event) -> None:
    exchange.push(workspace, exchange.Options("context", just=(event,)), exchange.Report(remote))
