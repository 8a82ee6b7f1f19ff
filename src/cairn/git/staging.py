"""Take back what cairn staged."""

from collections.abc import Sequence

from cairn.git.repo import Repo


def unstage(repo: Repo, paths: Sequence[str]) -> None:
    if paths:
        repo.attempt("reset", "--quiet", "--", *paths)
