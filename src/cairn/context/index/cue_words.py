"""What in a text could bring something to mind: its telling words, its identifiers and the files that it names.

The prompt's hook imports this, so it stays light.
"""

import _thread
import re
from collections import Counter
from functools import cache

from cairn.base import commonplace, patterns
from cairn.context.index import terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

IDENTIFIER = "name:"
FILE = "file:"
BRANCH = "branch:"

_LINK = patterns.lazy(r"https?://\S+")
# With an ending, or like .env and Dockerfile.
_PATH = patterns.lazy(r"(?<![\w./-])[\w./-]{0,300}(?:\.[A-Za-z]\w{0,9}|[A-Z][a-z]+file)(?![\w/(-])")
_IDENTIFIER = patterns.lazy(r"\b(?=\w*?(?:[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z]))\w{4,80}\b", re.ASCII)
_stemmer_lock = _thread.allocate_lock()  # the API may be called from several threads


def of(body: str) -> Counter[str]:
    """The stems of its telling words, and its identifiers whole, each with how often it occurs."""
    body = _LINK.sub(" ", body)
    found = Counter({stem: count for stem, count in _stems(terms.of_text(body)).items() if _is_telling(stem)})
    found.update(IDENTIFIER + name.lower() for name in _IDENTIFIER.findall(body))
    return found


def letters(word: str) -> str:
    """What any text that has the word holds, in lower case: the stem of "policy" is "polici"."""
    return word.removeprefix(IDENTIFIER).removesuffix("i")


def paths_in(body: str) -> list[str]:
    return _PATH.findall(_LINK.sub(" ", body))


def of_file(path: str) -> list[str]:
    """For a path from the top of the project. Its folder tells it from the other `index.ts`."""
    *folders, name = path.lower().split("/")
    return [f"{FILE}{name}", f"{FILE}{folders[-1] if folders else ''}/{name}"]


def of_mention(path: str) -> list[str]:
    """What `of_file` gives for the files that a typed or pasted path may mean."""
    bare, with_folder = of_file(path.removeprefix("./"))
    if "/" not in path:
        return [bare]
    # An absolute path, as in a traceback, does not say where the project's top is.
    return [with_folder, of_file(path.rpartition("/")[2])[1]] if path.startswith("/") else [with_folder]


def of_folders(path: str) -> list[str]:
    """What `of_file` gives for the folders around it, since a note may name one of those."""
    names = path.removeprefix("./").split("/")[:-1]
    return [of_file("/".join(names[: depth + 1]))[1] for depth in range(len(names))]


def _is_telling(stem: str) -> bool:
    return len(stem) > 1 and not stem.isdecimal() and stem not in _commonplace_stems()


@cache
def _commonplace_stems() -> dict[str, int]:
    return _stems(commonplace.WORDS)


def _stems(body: str) -> dict[str, int]:
    """By the search's own tokenizer."""
    with _stemmer_lock:
        db = _stemmer()
        db.execute("INSERT INTO said VALUES (?)", (body,))
        found = dict(db.execute("SELECT term, cnt FROM stems"))
        db.rollback()
    return found


@cache
def _stemmer() -> "sqlite3.Connection":
    import sqlite3

    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.execute(
        "CREATE VIRTUAL TABLE said USING fts5(body, content='', tokenize='porter unicode61 remove_diacritics 2')"
    )
    db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(said, 'row')")
    return db
