"""How much of a transcript's text an event keeps."""

from cairn.base import masking, private_spans, text

CHARACTERS = {
    "request": 8000,
    "reply": 8000,
    "report": 12_000,
    "think": 2000,
    "summary": 12_000,
    "plan": 8000,
    "message": 2000,
    "line": 500,
    "task": 300,
    "label": 250,
    "runner": 120,
}
# How far past a cut a secret is still seen whole.
_MASKING_MARGIN = 4000


def kept(body: str, characters: int) -> str:
    """Masked before it is cut, so that a cut cannot leave half a secret unrecognised."""
    body = private_spans.cut(text.well_formed(body))[: characters + _MASKING_MARGIN]
    return text.clip(masking.clean(body).strip(), characters)
