"""People with their own homes and clones. Every process gets an environment built from nothing."""

import functools
import gc
import importlib
import json
import os
import pkgutil
import random
import shutil
import socket
import string
import subprocess
import sys
import sysconfig
import tempfile
import time
import traceback
import warnings
from pathlib import Path
from unittest import mock

import cairn
from cairn.hosts import claude

PROJECT = Path(__file__).resolve().parent.parent
FIXTURES = PROJECT / "fixtures"
SCRIPTS = Path(sysconfig.get_path("scripts"))
PATH = os.pathsep.join([str(SCRIPTS), str(Path(shutil.which("git")).parent), "/usr/bin", "/bin"])
_IMPORTED_LATE = (
    "detect_secrets.plugins.github_token",
    "encodings.ascii",
    "platformdirs",
    "rich.console",
    "typer._adapters",
    "yaml",
)


def preload():
    """Import everything once, so that each forked command starts warm."""
    for module in pkgutil.walk_packages(cairn.__path__, "cairn."):
        if not any(part in module.name for part in ("__main__", "mcp", "graph")):
            importlib.import_module(module.name)
    for name in _IMPORTED_LATE:
        importlib.import_module(name)
    _build_ahead()
    # Flushing guards against a power cut, which no test makes, and takes a third of a command's time.
    os.fsync = lambda _: None
    importlib.import_module("pygit2").settings.enable_fsync_gitdir(False)
    gc.freeze()  # or each child's first collection copies every page


def _build_ahead():
    """Compiling the patterns and building the commands would otherwise take a third of each forked command's time."""
    import typer.main

    from cairn.base import patterns
    from cairn.cli import main

    typer.main.get_group = functools.cache(typer.main.get_group)
    typer.main.get_command = functools.cache(typer.main.get_command)
    top = _build_parameters(typer.main.get_command(main.app), None)
    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("cairn.") else ():
            if isinstance(value, typer.Typer) and name != "cairn.cli.main" and value is getattr(module, "app", None):
                _build_parameters(typer.main.get_group(value), top)
            elif type(value) is type(patterns.lazy("")):
                value.match("")


def _build_parameters(command, parent):
    context = command.context_class(command, parent, **command.context_settings)
    for parameter in command.get_params(context):
        parameter.get_runtime_param()
    for child in getattr(command, "commands", {}).values():
        _build_parameters(child, context)
    return context


def warm_up():
    """Do the commonest work once here, so that no fork has to fill the caches or report those lines to coverage."""
    with tempfile.TemporaryDirectory() as scratch:
        world = World(Path(scratch))
        for clone in (world.clone("first"), world.clone("second")):
            clone.remember({f"{clone.home.name}.md": topic("Totals are in cents.")})
            with mock.patch.dict(os.environ, clone.env, clear=True), cairn.Cairn.open(clone.path) as project:
                project.note("goal", "Add tax")
                project.note("decision", "Round once", why="cents add up", files=["cart.py"])
                clone.commit(f"Work of {clone.home.name}")
                project.capture_memory()
                project.pull(yes=True)
                project.push(yes=True)
                project.search("cents")
                project.resume().to_json()
    gc.freeze()


def forked(function, argv, cwd, env, stdin):
    """Run an entry point in a real child process, without paying for its imports each time."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin)
        given.seek(0)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if child == 0:
            os._exit(_child(function, argv, cwd, env, (given, out, err)))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(argv, status, out.read(), err.read())


def _child(function, argv, cwd, env, streams):
    status = 0
    try:
        for number, stream in enumerate(streams):
            os.dup2(stream.fileno(), number)
        sys.stdin, sys.stdout, sys.stderr = (
            open(number, mode, encoding="utf-8", closefd=False)  # noqa: SIM115
            for number, mode in enumerate("rww")
        )
        os.environ.clear()
        os.environ.update(env)
        os.chdir(cwd)
        sys.argv = argv
        function()
    except SystemExit as stop:
        status = stop.code or 0
    except BaseException:
        traceback.print_exc()
        status = 70
    sys.stdout.flush()
    sys.stderr.flush()
    return status


def decoded(result):
    result.stdout, result.stderr = (each.decode(errors="surrogateescape") for each in (result.stdout, result.stderr))
    return result


def _encoded(stdin):
    return stdin.encode() if isinstance(stdin, str) else stdin


class Clone:
    def __init__(self, home, path):
        self.home, self.path = home, path
        self.root = path
        self.env = {
            "HOME": str(home),
            "PATH": PATH,
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ALLOW_PROTOCOL": "file",
            "GIT_TEST_FSYNC": "0",
            "CAIRN_HOOK_WAIT": "1",
        }

    def at(self, path):
        """The same person in another directory of the same project."""
        other = Clone(self.home, path)
        other.env, other.root = dict(self.env), self.root
        return other

    def spawn(self, *command, stdin=b"", env=None, timeout=120):
        environment = self.env | (env or {})
        arguments = {"cwd": self.path, "env": environment, "capture_output": True, "timeout": timeout}
        return decoded(subprocess.run([*map(str, command)], input=_encoded(stdin), **arguments))

    def git(self, *arguments, env=None, stdin=b""):
        result = self.spawn("git", *arguments, env=env, stdin=stdin)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def run(self, *arguments, stdin=b"", env=None):
        from cairn.cli.main import main

        argv = [str(SCRIPTS / "cairn"), *map(str, arguments)]
        result = decoded(forked(main, argv, self.path, self.env | (env or {}), _encoded(stdin)))
        assert "Traceback (most" not in result.stderr, result.stderr
        return result

    def cairn(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def json(self, *arguments, **options):
        return json.loads(self.cairn(*arguments, "--json", **options))

    def fails(self, *arguments, **options):
        """The one line that a failure ends with."""
        result = self.run(*arguments, **options)
        assert result.returncode == 1, result
        message = result.stderr.splitlines()[-1]
        assert message.startswith("error: ") and "; " in message, result.stderr
        return message

    def note(self, *arguments, **options):
        return self.json("capture", *arguments, **options)["id"]

    def resume(self, *arguments):
        return self.json("recall", "resume", *arguments)

    def log(self, *kinds):
        return self.json("recall", "context", "log", "--all-branches", *(f"--kind={kind}" for kind in kinds))

    def write(self, name, content):
        return _put(self.path / name, content)

    def commit(self, message, files=None, env=None):
        for name, content in (files or {message.replace(" ", "-"): message + "\n"}).items():
            self.write(name, content)
            self.git("add", name)
        self.git("commit", "-qm", message, env=env)
        return self.head()

    def head(self):
        return self.git("rev-parse", "HEAD")

    def refs(self):
        return self.git("for-each-ref", "refs/cairn")

    @property
    def state_dir(self):
        return self.root / ".git" / "cairn"

    @property
    def memory_dir(self):
        return self.home / ".claude" / "projects" / claude.encode(str(self.root)) / "memory"

    def remember(self, files):
        for name, content in files.items():
            if content is None:
                (self.memory_dir / name).unlink()
            else:
                _put(self.memory_dir / name, content)

    def memory(self):
        files = (path for path in self.memory_dir.rglob("*") if path.is_file())
        return {
            str(path.relative_to(self.memory_dir)): path.read_bytes().decode(errors="surrogateescape") for path in files
        }

    def snapshot(self, files=None, *arguments):
        self.remember(files or {})
        return self.json("capture", "memory", *arguments)["id"]

    def clone_again(self, remote):
        shutil.rmtree(self.path)
        self.path.mkdir()
        self.git("clone", "-q", remote.path.as_uri(), ".")

    def held(self):
        return {each["path"]: each["reason"] for each in self.json("release")}

    def everything(self, *refs):
        """The content of every object that the refs reach; with none, of every object there is."""
        if refs:
            listed = self.git("rev-list", "--objects", "--no-object-names", *refs)
            return self.git("cat-file", "--batch", stdin=listed + "\n") if listed else ""
        return self.git("cat-file", "--batch", "--batch-all-objects")

    def fsck(self):
        result = self.spawn("git", "fsck", "--strict", "--no-dangling")
        problems = [line for line in (result.stdout + result.stderr).splitlines() if not line.startswith("notice:")]
        assert (result.returncode, problems) == (0, [])


def _put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


_FIRST_COMMIT = """\
commit refs/heads/main
committer Founder <founder@example.com> now
data <<END
Start
END
M 644 inline cart.py
data <<END
def total(): ...
END
"""


class World:
    def __init__(self, root):
        self.root = root.resolve()
        self._origin = None

    def person(self, name, folder="shop"):
        """Someone with a home and an empty directory."""
        home = self.root / name
        (home / folder).mkdir(parents=True)
        identity = f"[user]\nname = {name.title()}\nemail = {name}@example.com\n[init]\ndefaultBranch = main\n"
        (home / ".gitconfig").write_text(identity)
        return Clone(home, home / folder)

    def bare(self, name):
        remote = self.person(name, "shop.git")
        remote.git("init", "-q", "--bare")
        return remote

    @property
    def origin(self):
        if self._origin is None:
            self._origin = self.bare("forge")
            self._origin.git("fast-import", "--quiet", "--date-format=now", stdin=_FIRST_COMMIT)
        return self._origin

    def clone(self, name, *options, folder="shop"):
        clone = self.person(name, folder)
        clone.git("clone", "-q", *options, self.origin.path.as_uri(), ".")
        return clone


def take_only_branches(remote, condition="true"):
    """Have a bare repository refuse other refs, from whoever meets the shell's condition."""
    refusal = f'{condition} && echo "only branches" && exit 1'
    remote.write("hooks/update", f"#!/bin/sh\ncase $1 in refs/heads/*) ;; *) {refusal};; esac\nexit 0\n").chmod(0o755)


def texts(items):
    return [item["text"] for item in items]


def codes(briefing):
    return [warning["code"] for warning in briefing["warnings"]]


def topic(body, kind="project", stamp="2026-01-01T00:00:00.000Z"):
    """A memory file as Claude Code writes it."""
    return f"---\nname: topic\nmetadata:\n  type: {kind}\n  modified: {stamp}\n---\n\n{body}\n"


def token(prefix="ghp_", length=36, seed="a"):
    """A dummy credential, built at run time so that no scanner finds one in this repository."""
    return prefix + "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=length - 2)) + "7x"


def needs(found, reason):
    """Skip without a real program; CI sets CAIRN_TEST_ALL so that a missing one fails instead."""
    import pytest

    if not found:
        (pytest.fail if OUTER_ENV.get("CAIRN_TEST_ALL") else pytest.skip)(reason)
    return found


# The tests' own settings, read before the environment is emptied. It is never passed on.
OUTER_ENV = {name: value for name, value in os.environ.items() if name.startswith("CAIRN_TEST_") or name == "PATH"}
LONG = bool(OUTER_ENV.get("CAIRN_TEST_LONG"))


def in_mount_namespace(clone, script):
    """Run a shell script where it may mount things that nobody else sees."""
    unshare = ["unshare", "-m" if os.geteuid() == 0 else "-rm"]
    needs(shutil.which("unshare") and clone.spawn(*unshare, "true").returncode == 0, "needs mount namespaces")
    return clone.spawn(*unshare, "sh", "-ec", script)


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return met


def has_ended(pid):
    """A zombie that nobody has collected yet has ended too."""

    def is_gone():
        return subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout.strip()[:1] in (
            b"",
            b"Z",
        )

    return wait_for(is_gone, 10)
