"""The id of a feature that is added. It comes from the title, so that clones and branches need not know of each other.

The next number is never safe: nothing tells a clone that it has been cloned, or what its copies have added.
"""

import hashlib
import itertools
import re
from collections.abc import Iterator, Mapping

_NUMBERS = range(100_000, 1_000_000)
_DIGEST_CHARACTERS = 5
_CHARACTERS_BEFORE_A_DIGEST = 32


def for_title(title: str, titles: Mapping[str, str], slug: str) -> str:
    """`titles` are the list's, by id. The result is among those only if the same title has it."""
    wanted = _plain(title)
    is_numbered = titles and all(re.fullmatch(r"[0-9]{1,9}", identity) for identity in titles)
    candidates = map(_number, _digests(wanted)) if is_numbered else _names(wanted, slug)
    return next(identity for identity in candidates if _plain(titles.get(identity, title)) == wanted)


def _names(title: str, slug: str) -> Iterator[str]:
    # A slug drops punctuation, which is all that tells "C++ support" from "C# support".
    if slug.split("-") == title.split():
        yield slug
    start = "-".join(re.findall(r"[^\W_]+", title))[:_CHARACTERS_BEFORE_A_DIGEST].rstrip("-") or "feature"
    for digest in _digests(title):
        yield f"{start}-{digest[:_DIGEST_CHARACTERS]}"


def _number(digest: str) -> str:
    return str(_NUMBERS[int(digest, 16) % len(_NUMBERS)])


def _digests(title: str) -> Iterator[str]:
    for turn in itertools.count():
        yield hashlib.sha256(f"{turn} {title}".encode()).hexdigest()


def _plain(title: str) -> str:
    return " ".join(title.lower().split()).removesuffix(".")
