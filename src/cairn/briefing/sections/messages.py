"""Handoff notes for everyone or for this reader, and those that the reader has sent."""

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
    return Part([_item(view, message, me) for message in messages[:limit]], len(messages))


def _item(view: Viewpoint, message: Event, me: str) -> Item:
    item = Item.of(message)
    if message.key:
        item = item.remarked("to you" if message.key == me else f"to {message.key}")
    if not covers(view.state.spans, message):
        item = item.remarked(f"on {place_name(message.branch)}")
    return item
