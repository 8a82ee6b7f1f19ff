"""Other people's text: decoding it, shortening it, and keeping it from acting as anything but text."""

import codecs
import json
from collections.abc import Sequence

from cairn.base import patterns

# Controls, line separators, bidirectional overrides, invisible tag characters and lone surrogates.
_ACTIVE = patterns.lazy("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]")


def encoding_of(data: bytes) -> str:
    """UTF-8, or what a byte order mark says. Leading NULs give a guess, whose name ends in a byte order."""
    return json.detect_encoding(data)


def decode(data: bytes, errors: str = "strict") -> str:
    """Strict decoding refuses a guess, since binary data has NULs too."""
    encoding = encoding_of(data)
    if errors == "strict" and encoding.endswith(("-le", "-be")):
        raise UnicodeDecodeError("utf-8", data, 0, 2, "binary, or UTF-16 or UTF-32 without a byte order mark")
    return data.decode(encoding, errors)


def encode_like(content: str, original: bytes) -> bytes:
    """In the original's encoding and byte order, with its byte order mark."""
    encoding = encoding_of(original)
    if original.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        # Python's codecs write a mark only in this machine's byte order.
        return f"\ufeff{content}".encode(f"{encoding}-be", "backslashreplace")
    return content.encode(encoding, "backslashreplace")


def as_text(data: bytes) -> str | None:
    """The text of a file, or None when it is binary or in an encoding that cannot be told."""
    try:
        content = decode(data)
    except UnicodeDecodeError:
        return None
    return None if "\0" in content else content


def why_not_text(data: bytes) -> str | None:
    """What follows a file's name, where `as_text` gives None."""
    if as_text(data) is not None:
        return None
    if b"\0" in data:
        return "is binary, or UTF-16 without a byte order mark"
    line = data.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
    return f"is not UTF-8 at line {line}; save it as UTF-8"


def well_formed(text: str) -> str:
    """Replace the lone surrogates that JSON and undecodable arguments can carry."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def inert(text: str) -> str:
    """Spell out each character that a terminal would act on."""
    if text.isprintable():
        return text
    return _ACTIVE.sub(lambda active: ascii(active[0]).strip("'"), text)


def one_line(text: str) -> str:
    return inert(" ".join(text.split()))


def clip(text: str, characters: int) -> str:
    """Shorten to at most so many characters, at a word's end where there is one nearby."""
    if len(text) <= characters:
        return text
    head = text[: characters - 1]
    space = head.rfind(" ", characters * 3 // 4)
    return (head[:space] if space > 0 else head).rstrip(" ,;:") + "…"


def clip_bytes(text: str, size: int) -> str:
    data = text.encode(errors="replace")
    if len(data) <= size:
        return text
    room = size - len("…".encode())
    if room < 0:
        return ""
    return data[:room].decode(errors="ignore").rstrip() + "…"


def count(number: int, noun: str, plural: str | None = None) -> str:
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def first_few(names: Sequence[str], shown: int) -> str:
    listed = ", ".join(names[:shown])
    return f"{listed} and {len(names) - shown} more" if len(names) > shown else listed


def elided(names: Sequence[str], shown: int) -> str:
    """For where their number is said already."""
    return ", ".join([*names[:shown], "…"] if len(names) > shown else names)


def one_of(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} or {names[-1]}" if len(names) > 1 else "".join(names)


def to_json(value: object, indent: int | None = 2) -> str:
    """JSON that is readable in any script and safe to print."""
    readable = json.dumps(value, indent=indent, ensure_ascii=False)
    return _ACTIVE.sub(lambda active: json.dumps(active[0]).strip('"'), readable)
