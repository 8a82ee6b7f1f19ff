"""Decode one of very many lines of JSON."""

import json
from typing import Any

_USUAL = json.JSONDecoder()


def value_of(line: str, decoder: json.JSONDecoder = _USUAL) -> Any:
    """As `decoder.decode`, which spends a third of a short line's time on looking for white space around it."""
    if line.startswith("{"):
        value, end = decoder.raw_decode(line)
        if line[end:] in ("", "\n"):
            return value
    return decoder.decode(line)
