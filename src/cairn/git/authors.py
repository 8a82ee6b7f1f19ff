"""Who has written the code."""

import re
from collections.abc import Sequence

from cairn.git.history import ALL_CODE
from cairn.git.repo import Repo

_MOST_COMMITS = 50_000
_CONTACT = re.compile(r"[^<>\x00-\x1f]*<[^<>\x00-\x1f]+>")


def of_code(repo: Repo) -> list[str]:
    """As their commits name them, the latest first."""
    options = ("--ignore-missing", "--no-commit-header", "--encoding=UTF-8", f"--max-count={_MOST_COMMITS}")
    listing = repo.attempt("rev-list", *options, "--format=%an <%ae>", *ALL_CODE, "--").stdout
    return list(dict.fromkeys(filter(None, listing.decode(errors="replace").split("\n"))))


def by_mailmap(repo: Repo, authors: Sequence[str]) -> dict[str, str]:
    """Each author's proper name and address."""
    asked = [author for author in authors if _CONTACT.fullmatch(author)]  # git gives up at any other
    request = "".join(f"{author}\n" for author in asked).encode(errors="replace")
    answers = repo.attempt("check-mailmap", "--stdin", stdin=request).stdout.decode(errors="replace")
    mapped = dict(zip(asked, filter(None, answers.split("\n")), strict=False))
    return {author: mapped.get(author, author) for author in authors}
