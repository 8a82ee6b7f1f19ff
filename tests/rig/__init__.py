"""Real agent hosts, run against a scripted model in a network namespace that has only loopback."""

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from support import OUTER_ENV, PROJECT, needs

_MODULES = PROJECT / ".tools" / "hosts" / "node_modules"
# Install scripts are not run, so the launchers that they would set up are passed over.
_PROGRAMS = {
    "claude": "@anthropic-ai/claude-code-linux-*/claude",
    "codex": "@openai/codex-linux-*/vendor/*/bin/codex",
    "gemini": ".bin/gemini",
    "opencode": "opencode-linux-*/bin/opencode",
    "copilot": "@github/copilot-linux-*/copilot",
}
_shared_caches = {}


class Run(NamedTuple):
    requests: list[str]  # as JSON; only those that offered tools
    stdout: str
    stderr: str


def share_caches(directory):
    """Let the hosts unpack and compile their own code once for all tests. Their state stays in each test's home."""
    _shared_caches["NODE_COMPILE_CACHE"] = str(directory / "node")
    _shared_caches["COPILOT_PKG_CACHE_HOME"] = str(directory / "copilot")


def program(name):
    return shutil.which(name, path=os.pathsep.join([OUTER_ENV.get("PATH", ""), "/usr/sbin", "/sbin"]))


@functools.cache
def _namespace():
    command = [program("unshare"), "-n" if os.geteuid() == 0 else "-rn"]
    works = command[0] and program("ip") and not subprocess.run([*command, "true"], capture_output=True).returncode
    return command if works else None


def run(clone, host, prompt, turns, *arguments):
    """One process of the host, in the clone's directory and with its home. It must play every turn."""
    return _run(clone, host, turns, {"prompt": prompt, "arguments": arguments}, {})


def harness(clone, host, turns, *arguments, status=0, trusted=False):
    """`cairn harness run`, whose sessions share the turns. `{"kill": "session"}` kills one, and `true` the run."""
    command = ["cairn", "harness", "run", "--agent", host, *arguments]
    return with_host(clone, host, turns, *command, status=status, trusted=trusted)


def with_host(clone, host, turns, *command, prompt="", status=0, trusted=False):
    """Any command, with the host on the PATH and permitted nothing. `trusted` is Codex's trust in project and hooks."""
    job = {"prompt": prompt, "arguments": (), "command": [*map(str, command)], "status": status, "trusted": trusted}
    # Chromium puts a socket in TMPDIR, and a socket's path has to be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        return _run(clone, host, turns, job, {"TMPDIR": short})


def distill(clone, host, turns, *arguments):
    """`cairn distill`, with the host on the PATH. It prints its exit status last."""
    return _run(clone, host, turns, {"prompt": "", "arguments": arguments, "distill": True}, {})


def _run(clone, host, turns, job, more_env):
    found = min(_MODULES.glob(_PROGRAMS[host]), key=lambda path: len(str(path)), default=None)
    needs(found, f"{host} is not installed; run scripts/install-hosts")
    node = needs(program("node"), "Node.js is not installed")
    namespace = needs(_namespace(), "a network namespace cannot be made; it takes Linux, unshare and ip")
    scratch = clone.home / "tmp"
    scratch.mkdir(exist_ok=True, mode=0o700)
    env = {
        "PATH": os.pathsep.join([clone.env["PATH"], str(Path(node).parent)]),
        "PWD": str(clone.path),
        "TMPDIR": str(scratch),
        "XDG_RUNTIME_DIR": str(scratch),
        "SHELL": "/bin/bash",
        "TERM": "dumb",
        "CAIRN_HOOK_WAIT": "0",  # catch-up is detached, as it is for users
        **_shared_caches,
        **more_env,
    }
    # A login shell, which some hosts use, resets the PATH.
    (clone.home / ".bash_profile").write_text(f"PATH='{env['PATH']}'\n")
    job = job | {"host": host, "program": str(found), "ip": program("ip"), "root": str(clone.root), "turns": turns}
    runner = Path(__file__).with_name("run_host.py")
    done = clone.spawn(*namespace, sys.executable, "-B", runner, stdin=json.dumps(job), env=env, timeout=200)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    status = -9 if any(turn.get("kill") is True for turn in turns) else job.get("status", 0)
    expected = {"status": status, "unplayed": [], "survivors": []}
    outcome = {name: result[name] for name in expected}
    assert outcome == expected, f"{outcome}\n{result['stdout'][-2000:]}\n{result['stderr'][-2000:]}"
    return Run(
        [json.dumps(body, ensure_ascii=False) for body in result["requests"]], result["stdout"], result["stderr"]
    )


def refusal(status, kind, message, headers=None, **more):
    """A turn in which the API answers with an error, and goes on doing so until the host is started again."""
    return {"status": status, "error": {"type": kind, "message": message, **more}, "headers": headers, "lasts": True}


def call(name, /, **given):
    return {"tools": [{"name": name, "input": given}]}


def _script(source):
    return {"tools": [{"namespace": "functions", "name": "exec", "input": f"text(await tools.{source})"}]}


def shell(host, command):
    """A turn in which the model runs a command."""
    if host == "codex":
        return _script(f"exec_command({json.dumps({'cmd': command})})")
    tool = {"claude": "Bash", "gemini": "run_shell_command", "opencode": "bash", "copilot": "bash"}[host]
    return call(tool, command=command, description="Run it")


def create(host, path, line):
    """A turn in which the model writes a new file of one line."""
    if host == "codex":
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"
        return _script(f"apply_patch({json.dumps(patch)})")
    if host == "copilot":
        return call("create", path=str(path), file_text=line + "\n")
    if host == "opencode":
        return call("write", filePath=str(path), content=line + "\n")
    return call("Write" if host == "claude" else "write_file", file_path=str(path), content=line + "\n")
