"""A pull request is told of by the command that opened it and by the host's link to it. One event is enough."""

from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.log import Log


def is_link(event: Event) -> bool:
    return bool(_number(event)) and event.payload(payloads.Action).outcome is None


def told_once(log: Log, new: list[Event]) -> list[Event]:
    """The events without the links that say nothing new."""
    opened = {_number(event) for event in new if not is_link(event)}

    def is_known(number: int) -> bool:
        return number in opened or bool(log.opening_pull_request(str(number)))

    return [event for event in new if not (is_link(event) and is_known(_number(event)))]


def _number(event: Event) -> int:
    return event.payload(payloads.Action).pull_request if "pull_request" in event.data else 0
