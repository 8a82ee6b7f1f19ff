"""Handoff notes for everyone or for this reader, and one line for all that the reader has sent."""

from cairn.base import text
from cairn.base.people import email_of
from cairn.briefing.item import Item, place_name
from cairn.briefing.model import Part
from cairn.briefing.viewpoint import Viewpoint
from cairn.context.events import Event
from cairn.context.lineage import covers


def select(view: Viewpoint, limit: int | None) -> Part:
    me = email_of(view.repo.author)
    standing = view.log.select(view.state.in_project("message"))
    messages = [message for message in standing if message.key in (None, me) or email_of(message.author) == me]
    messages.sort(key=lambda message: message.key != me)
    sent = _sent(view, messages, me)
    sent_ids = {message.id for message in sent}
    received = [message for message in messages if message.id not in sent_ids]
    items = [_item(view, message, me) for message in received[:limit]]
    own = [_item(view, message, me).flagged("sent") for message in sent]
    if limit is None or len(own) < 2:
        return Part([*items, *own], len(messages))
    line = own[0].remarked(f"and {text.count(len(own) - 1, 'more message')} of yours, which `--all` lists")
    return Part([*items, line], len(received) + 1, folded=own[1:])


def _sent(view: Viewpoint, messages: list[Event], me: str) -> list[Event]:
    """The reader's own that are not meant for them. Those to everyone lead, since they may be."""
    if not view.state.with_private:
        return []  # someone else will read this
    own = [message for message in messages if email_of(message.author) == me and message.key != me]
    handoff = next((message for message in own if _is_from_earlier_agent(view, message)), None)
    return sorted((message for message in own if message is not handoff), key=lambda message: bool(message.key))


def _is_from_earlier_agent(view: Viewpoint, message: Event) -> bool:
    """An agent that names nobody is writing to whoever comes next."""
    return message.key is None and bool(message.agent or message.session) and not view.is_own_session(message.session)


def _item(view: Viewpoint, message: Event, me: str) -> Item:
    item = Item.of(message)
    if message.key:
        item = item.remarked("to you" if message.key == me else f"to {message.key}")
    if not covers(view.state.spans, message):
        item = item.remarked(f"on {place_name(message.branch)}")
    return item
