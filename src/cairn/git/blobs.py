"""Read many versions of large files in one pass."""

import contextlib
import fcntl
import subprocess
import tempfile
from collections.abc import Generator, Iterator, Sequence
from typing import IO, NamedTuple

from cairn.git import process
from cairn.git.repo import Repo
from cairn.git.variables import OFFLINE


class _Answer(NamedTuple):
    blob: bytes | None
    git_died: bool = False


def read(repo: Repo, oid: str) -> bytes | None:
    """For a blob that may be damaged: libgit2 never returns from a truncated loose object."""
    result = repo.attempt("cat-file", "blob", oid)
    return None if result.returncode else result.stdout


def stream(repo: Repo, oids: Sequence[str]) -> Generator[bytes | None, None, None]:
    """Each blob in turn, or None for one that cannot be read.

    libgit2 hashes all that it reads and caches no delta base over 1 MiB, which makes it far slower here than git.
    """
    done = 0
    while done < len(oids):
        with _batch(repo, oids[done:]) as answers:
            while done < len(oids):
                answer = _next_answer(answers)
                done += 1
                yield answer.blob
                if answer.git_died:  # git gives up at a corrupt object, so start another for the rest
                    break


@contextlib.contextmanager
def _batch(repo: Repo, oids: Sequence[str]) -> Iterator[IO[bytes]]:
    command = ["git", "-C", str(repo.root), "-c", "core.deltaBaseCacheLimit=256m", "cat-file", "--batch"]
    environment = {**process.user_environment(), **OFFLINE}
    with tempfile.TemporaryFile() as names:
        names.write(process.lines(oids).encode())
        names.seek(0)
        with subprocess.Popen(
            command, stdin=names, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
        ) as git:
            assert git.stdout
            with contextlib.suppress(AttributeError, OSError):  # only Linux can widen a pipe
                fcntl.fcntl(git.stdout, fcntl.F_SETPIPE_SZ, 1024 * 1024)  # type: ignore[attr-defined, unused-ignore]
            yield git.stdout


def _next_answer(answers: IO[bytes]) -> _Answer:
    match answers.readline().split():
        case []:
            return _Answer(None, git_died=True)
        case [_, kind, size]:
            data = answers.read(int(size))
            if not answers.read(1):  # a newline follows each whole object
                return _Answer(None, git_died=True)
            return _Answer(data if kind == b"blob" else None)
        case _:  # such as `OID missing`
            return _Answer(None)
