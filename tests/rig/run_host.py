"""Run one real agent host against the scripted model. The job comes on stdin and the result goes to stdout, as JSON.

It must be started in a network namespace of its own, with a scratch HOME and an environment built from nothing.
"""

import ctypes
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import tomllib
from pathlib import Path

import tomlkit
from mock_model import MockModel

DUMMY_KEY = "dummy-key-for-the-loopback-mock"
PR_SET_CHILD_SUBREAPER = 36


def claude(url, job):
    off = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING")
    env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": DUMMY_KEY, "CLAUDE_CODE_TMPDIR": os.environ["TMPDIR"]}
    return ["-p"], env | dict.fromkeys((*off, "DISABLE_AUTOUPDATER"), "1")


def codex(url, job):
    """The provider goes into the user's settings. Behind the harness, nothing is permitted or trusted unasked."""
    path, env = Path.home() / ".codex" / "config.toml", {"MOCK_API_KEY": DUMMY_KEY}
    path.parent.mkdir(exist_ok=True)
    is_new = not path.exists()
    config = {} if is_new else tomllib.loads(path.read_text())
    provider = {"name": "mock", "base_url": f"{url}/v1", "wire_api": "responses", "env_key": "MOCK_API_KEY"}
    config |= {
        "model_provider": "mock",
        "model_providers": {"mock": config.get("model_providers", {}).get("mock", {}) | provider},
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        "feedback": {"enabled": False},
        "otel": {"metrics_exporter": "none"},
        "features": config.get("features", {}) | {"plugins": False, "apps": False},
    }
    # Only once, so a later run also shows that the trust has survived whatever happened in between.
    if is_new and job.get("trusted", True):
        config["projects"] = {job["root"]: {"trust_level": "trusted"}}
        path.write_text(tomlkit.dumps(config))
        hooks = codex_hooks([job["program"], "app-server"], env)
        config["hooks"] = {"state": {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}}
    path.write_text(tomlkit.dumps(config))
    return ["exec", "-c", 'approval_policy="never"', "-c", 'sandbox_mode="workspace-write"'], env


def codex_hooks(command, env):
    """The hooks that Codex would ask the user to trust."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | env, text=True, **pipes) as server:

        def ask(number, method, params):
            print(json.dumps({"id": number, "method": method, "params": params}), file=server.stdin, flush=True)
            return next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == number)["result"]

        ask(1, "initialize", {"clientInfo": {"name": "tests", "version": "0"}})
        print(json.dumps({"method": "initialized"}), file=server.stdin, flush=True)
        return ask(2, "hooks/list", {"cwds": [os.getcwd()]})["data"][0]["hooks"]


def gemini(url, job):
    home = Path.home() / ".gemini"
    home.mkdir(exist_ok=True)
    settings = json.loads(Path(__file__).with_name("gemini_settings.json").read_text())
    path = home / "settings.json"
    present = json.loads(path.read_text()) if path.exists() else {}
    if present | settings != present:
        path.write_text(json.dumps(present | settings))
    (home / "trustedFolders.json").write_text(json.dumps({job["root"]: "TRUST_FOLDER"}))
    env = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": DUMMY_KEY}
    # It starts itself again with a larger heap, which takes a third of a run. Behind another command it still does.
    if not (job.get("command") or job.get("distill")):
        env["GEMINI_CLI_NO_RELAUNCH"] = "true"
    return ["-m", "gemini-2.5-pro"], env


def opencode(url, job):
    config = {
        "autoupdate": False,
        "share": "disabled",
        "model": "anthropic/claude-sonnet-4-5",
        "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY}}},
    }
    off = (f"OPENCODE_DISABLE_{name}" for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"))
    return ["run"], {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "npm_config_offline": "true"} | dict.fromkeys(
        off, "1"
    )


def copilot(url, job):
    """It takes the prompt from stdin. The folder is trusted, unless the test has written that file."""
    path = Path.home() / ".copilot" / "config.json"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"trustedFolders": [job["root"]]}))
    provider = {"BASE_URL": url, "TYPE": "anthropic", "API_KEY": DUMMY_KEY}
    env = {"COPILOT_MODEL": "claude-sonnet-4.5", "COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}
    return [], env | {f"COPILOT_PROVIDER_{name}": value for name, value in provider.items()}


def converse(host, out, prompt):
    """What is left to send. A list is Claude Code's streamed input, each message after the last one's result."""
    if isinstance(prompt, str):
        return prompt.encode()
    deadline = time.monotonic() + 60
    for number, said in enumerate(prompt, 1):
        host.stdin.write(json.dumps({"type": "user", "message": {"role": "user", "content": said}}).encode() + b"\n")
        host.stdin.flush()
        while os.pread(out.fileno(), 2**22, 0).count(b'"type":"result"') < number and time.monotonic() < deadline:
            time.sleep(0.05)
    return b""


def behind_harness(job, options=()):
    """Put the host on the PATH, as a user has it. Returns the environment, and the file that names its process."""
    directory = Path(tempfile.mkdtemp())
    launcher, pid = directory / job["host"], directory / "pid"
    launcher.write_text(
        f'#!/bin/sh\necho $$ > {shlex.quote(str(pid))}\nexec {shlex.quote(job["program"])} "$@" {shlex.join(options)}\n'
    )
    launcher.chmod(0o755)
    return {"PATH": os.pathsep.join([str(directory), os.environ["PATH"]])}, pid


def survivors(seconds):
    """Wait for the detached processes that this one has inherited. Those that stay are named and ended."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.02)
        except ChildProcessError:
            return []
    names = []
    for status in Path("/proc").glob("[0-9]*/status"):
        try:
            if f"\nPPid:\t{os.getpid()}\n" in status.read_text():
                names.append(status.with_name("cmdline").read_text().replace("\0", " "))
                os.kill(int(status.parent.name), signal.SIGKILL)
        except OSError:
            continue
    return names


def main():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("refusing to run: this network namespace has interfaces other than loopback")
    job = json.load(sys.stdin)
    subprocess.run([job["ip"], "link", "set", "lo", "up"], check=True)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    model = MockModel(job["turns"])
    threading.Thread(target=model.serve_forever, daemon=True).start()
    hosts = {"claude": claude, "codex": codex, "gemini": gemini, "opencode": opencode, "copilot": copilot}
    arguments, env = hosts[job["host"]](model.url, job)
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        command = [job["program"], *arguments, *job["arguments"]]
        if job.get("command"):
            path, pid = behind_harness(job)
            command, env = job["command"], env | path
            model.host_process = pid.read_text
        if job.get("distill"):
            path, pid = behind_harness(job, arguments[1:])  # cairn gives the first itself
            command, env = ["sh", "-c", 'cairn distill "$@"; echo $?', "sh", *job["arguments"]], env | path
        host = subprocess.Popen(
            command, env=os.environ | env, stdin=subprocess.PIPE, stdout=out, stderr=err, start_new_session=True
        )
        model.on_kill = lambda whom: os.kill(int(pid.read_text()) if whom == "session" else host.pid, signal.SIGKILL)
        try:
            host.communicate(converse(host, out, job["prompt"]), timeout=120)
        except subprocess.TimeoutExpired:
            os.killpg(host.pid, signal.SIGKILL)
        result = {"status": host.wait(), "survivors": survivors(30), "unplayed": model.turns}
        out.seek(0)
        err.seek(0)
        json.dump(result | {"stdout": out.read(), "stderr": err.read(), "requests": model.requests}, sys.stdout)


if __name__ == "__main__":
    main()
