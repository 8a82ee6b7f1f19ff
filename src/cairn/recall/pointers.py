"""What is offered at a prompt, as the agent reads it. The prompt's hook imports this, so it stays light."""

from cairn.base import framing, text
from cairn.base.people import name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cairn.recall.related import Offer

MOST_BYTES = 1500
_OPENING = f"<cairn-recall>\n{framing.OTHERS_NOTES} These may bear on this request; `{{cairn}} show ID` opens one.\n"
_CLOSING = "</cairn-recall>"
_FLAG_WORDS = {"quoted": "quoted", "candidate": "unconfirmed", "files-gone": "its files are not here"}
_LONGEST_NAME = 80


def render(offers: "list[Offer]", command: str) -> str:
    opening = _OPENING.format(cairn=command if len(command.encode(errors="replace")) < 200 else "cairn")
    room = (MOST_BYTES - len((opening + _CLOSING).encode(errors="replace"))) // len(offers)
    return opening + "".join(framing.defused(_line(offer, room)) for offer in offers) + _CLOSING


def _line(offer: "Offer", room: int) -> str:
    is_session = offer["kind"] == "session"
    facts = [word for flag, word in _FLAG_WORDS.items() if flag in offer["flags"]]
    facts += ["private"] if offer["private"] else []
    facts += [text.clip_bytes(name_of(offer["author"]), 40), (offer["time"] or "")[:10]]
    name = text.clip_bytes(text.one_line(offer["id"]), _LONGEST_NAME) if is_session else offer["id"][:7]
    start = f"- {name} {offer['kind']}: "
    end = f" ({text.clip_bytes(text.one_line(', '.join(filter(None, facts))), 120)})\n"
    said = (" → " if is_session else ": ").join(filter(None, (offer["text"][:room], (offer["why"] or "")[:room])))
    return start + text.clip_bytes(text.one_line(said), room - len((start + end).encode())) + end
