"""A pull request is told of by the command that opened it and by the host's link to it. One event is enough."""

from cairn.context import payloads
from cairn.context.events import Event
from cairn.context.log import Log


def is_link(event: Event) -> bool:
    return bool(event.pull_request) and event.payload(payloads.Action).outcome is None


def told_once(log: Log, new: list[Event]) -> list[Event]:
    """The events without the links that say nothing new."""
    telling = [event for event in new if event.pull_request]
    if not telling:
        return new
    opened = {event.pull_request for event in telling if not is_link(event)}

    def is_known(number: int) -> bool:
        return number in opened or bool(log.opening_pull_request(str(number)))

    return [event for event in new if not (is_link(event) and is_known(event.pull_request))]
