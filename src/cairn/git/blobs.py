"""Read many versions of large files in one pass."""

import contextlib
import fcntl
import subprocess
import tempfile
from collections.abc import Generator, Sequence

from cairn.git import process
from cairn.git.repo import OFFLINE, Repo


def read(repo: Repo, oid: str) -> bytes | None:
    """For a blob that may be damaged: libgit2 never returns from a truncated loose object."""
    result = repo.attempt("cat-file", "blob", oid)
    return None if result.returncode else result.stdout


def stream(repo: Repo, oids: Sequence[str]) -> Generator[bytes | None, None, None]:
    """Each blob in turn, or None for one that cannot be read.

    libgit2 hashes all that it reads and caches no delta base over 1 MiB, which makes it far slower here than git.
    """
    command = ["git", "-C", str(repo.root), "-c", "core.deltaBaseCacheLimit=256m", "cat-file", "--batch"]
    environment, done = {**process.user_environment(), **OFFLINE}, 0
    while done < len(oids):
        with tempfile.TemporaryFile() as names:
            names.write("".join(f"{oid}\n" for oid in oids[done:]).encode())
            names.seek(0)
            with subprocess.Popen(
                command, stdin=names, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
            ) as git:
                assert git.stdout
                with contextlib.suppress(AttributeError, OSError):  # only Linux can widen a pipe
                    fcntl.fcntl(git.stdout, fcntl.F_SETPIPE_SZ, 1024 * 1024)  # type: ignore[attr-defined, unused-ignore]
                while done < len(oids):
                    header = git.stdout.readline().split()
                    data = git.stdout.read(int(header[2])) if len(header) == 3 else None
                    died = not header or (data is not None and not git.stdout.read(1))
                    done += 1
                    yield None if died or header[1] != b"blob" else data
                    if died:  # git gives up at a corrupt object, so start another for the rest
                        break
