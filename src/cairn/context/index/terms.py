"""Words as the search sees them. FTS5 folds case, accents and word forms; this adds what it cannot split by itself."""

import re
import unicodedata

from cairn.base import patterns, text

_UNSPACED = "\u0e00-\u0eff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_RUN = patterns.lazy(f"[{_UNSPACED}]+")
_WORD = patterns.lazy(f"[{_UNSPACED}]+|(?:(?![{_UNSPACED}])[^\\W_])+")
_HUMP = patterns.lazy(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_COMPOUND = patterns.lazy(r"\b[A-Za-z][A-Za-z0-9]*?(?:[a-z0-9][A-Z]|[A-Z][A-Z][a-z]{2})[A-Za-z0-9]*")
# Letters that are not a base letter and an accent, so that no decomposition reaches them.
_PLAIN = str.maketrans({"ß": "ss", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i"})
_STOP_WORDS = patterns.lazy(
    "a|about|an|and|are|as|at|be|been|by|can|could|did|do|does|for|from|had|has|have|how|i|if|in|into|is|it|its|of|on|or"
    "|our|s|should|so|t|that|the|their|there|this|to|was|we|were|what|when|where|which|who|why|will|with|would|you"
)


def of_text(body: str) -> str:
    """Text for the index: a camelCase name also as its parts, and Chinese or Japanese as characters and pairs."""
    if not body.isascii():
        body = _RUN.sub(lambda run: f" {' '.join([*run[0], *_pairs(run[0])])} ", _normal(body))
    compounds = _COMPOUND.findall(body.replace("_", " "))
    return f"{body} {_HUMP.sub(' ', ' '.join(compounds))}" if compounds else body


def of_query(query: str) -> list[str]:
    """FTS5 phrases for any typed text. Each is quoted, so nothing in it is an operator."""
    terms = telling(query)
    # `foo-bar`, `a.py` and "quoted words" also count as a whole, which puts exact matches first.
    for match in re.finditer(r'"([^"]+)"|\S+', _normal(query)):
        joined = match[1] or match[0]
        parts = _WORD.findall(joined)
        if len(parts) > 1 and joined.isascii() and "'" not in joined:
            terms.append(" ".join(parts).lower())
    return [f'"{term}"' for term in dict.fromkeys(terms)]


def words_of(phrases: list[str]) -> list[str]:
    """The single words among the phrases of `of_query`."""
    return [phrase.strip('"') for phrase in phrases if " " not in phrase]


def telling(query: str) -> list[str]:
    """Its words, without those that any text has."""
    words: list[str] = []
    for word in _WORD.findall(_normal(query)):
        if _RUN.match(word):
            words += _pairs(word) or [word]
        else:
            words += [word.lower(), *_HUMP.sub(" ", word).lower().split()]
    uncommon = [word for word in words if not _STOP_WORDS.fullmatch(word)]
    return list(dict.fromkeys(uncommon or words))


def snippet(body: str, words: list[str], characters: int = 200) -> tuple[str, list[tuple[int, int]]]:
    """The stretch of the text with the most of the words, on one line, and where in it they are."""
    line = text.one_line(body[:20_000])
    matches = _matches(line, words)

    def variety(at: int) -> int:
        return len({match[0][:4] for match in matches if at <= match.start() < at + characters * 3 // 4})

    best = max((match.start() for match in matches), key=variety, default=0)
    start, opening = 0, ""
    if best >= characters // 3 and len(line) > characters:
        space = line.rfind(" ", best - 50, best - 20)
        start, opening = space + 1 if space >= 0 else best - 20, "…"
    shown = opening + text.clip(line[start:], characters)
    shift = len(opening) - start
    places = [(match.start() + shift, match.end() + shift) for match in matches if match.start() >= start]
    return shown, [(begin, end) for begin, end in places if end <= len(shown)]


def _matches(line: str, words: list[str]) -> list[re.Match[str]]:
    """Roughly what FTS5 matched: the words without their accents and endings."""
    stems = []
    for word in words:
        bare = "".join(letter for letter in unicodedata.normalize("NFD", word) if not unicodedata.combining(letter))
        stem = re.escape(bare[: max(4, len(bare) - 3)])
        stems.append(stem + "[a-z]{0,5}" if len(bare) > 3 else stem)
    # One letter for each, so that the positions stay the same.
    folded = "".join(unicodedata.normalize("NFD", letter)[0].lower()[0] for letter in line)
    return list(re.finditer("|".join(stems), folded))[:200] if stems else []


def _normal(body: str) -> str:
    # FTS5 drops accents from Latin letters only.
    bare = re.sub("(?<=[\u0370-\u04ff])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", text.well_formed(body)))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN)


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]
