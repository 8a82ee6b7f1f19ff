"""A real PostgreSQL server. It listens on a Unix socket only, which a network namespace does not hide."""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from support import needs, token, wait_for

from rig import program

PASSWORD = token("", 20)


@contextlib.contextmanager
def server():
    """Yields its URL."""
    # Debian keeps the server's programs off the PATH.
    initdb = program("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    programs = Path(needs(initdb, "PostgreSQL is not installed")).resolve().parent
    # Not pytest's directory, which another user cannot enter and which is too long for a socket's path.
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        options = {"cwd": directory, "env": {"LC_ALL": "C"}, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            shutil.chown(directory, nobody.pw_uid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        secret = Path(directory, "password")
        secret.write_text(PASSWORD)
        secret.chmod(0o644)
        create = ["-D", "data", "-U", "cairn", "-E", "UTF8", "-A", "scram-sha-256", "--pwfile", secret, "--no-sync"]
        subprocess.run([programs / "initdb", *create], check=True, **options)
        serve = ["-D", "data", "-F", "-h", "", "-k", directory]
        with subprocess.Popen([programs / "postgres", *serve], **options) as postgres:
            try:
                ready = [programs / "pg_isready", "-h", directory, "-U", "cairn", "-d", "postgres"]
                assert wait_for(lambda: subprocess.run(ready, **options).returncode == 0, 30)
                yield f"postgresql://cairn:{PASSWORD}@/postgres?host={directory}"
            finally:
                postgres.send_signal(signal.SIGINT)
