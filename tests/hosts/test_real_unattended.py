"""The real hosts with no permission but cairn's own grants, in a home and a clone where nothing was set up."""

import json
import sys
import time

import pytest
import rig
from support import texts

from cairn.base import clock
from cairn.hosts.unattended import Listener

pytestmark = pytest.mark.slow

CHECK = "python3 -c \"import urllib.request as r; print('page', r.urlopen('http://127.0.0.1:8123').status)\""
SERVES = """#!/bin/sh
python3 -m http.server 8123 --bind 127.0.0.1 >/dev/null 2>&1 &
echo $! > server.pid
until ./e2e.sh >/dev/null 2>&1; do sleep 0.05; done
"""
# As the harness does it, twice over, but blind to this machine's managed settings.
SESSIONS = """
import os, subprocess, sys
from pathlib import Path
from cairn.base.errors import CairnError
from cairn.hosts.unattended import Needs, claude, codex, driver

host, check, *git_dirs = sys.argv[1:]
claude.MANAGED = codex.SYSTEM = Path.home() / "managed"
needs = Needs(Path.cwd(), tuple(map(Path, git_dirs)), (check,), 5.0)
driver(host).preflight(needs)
for _ in range(2):
    done = subprocess.run(driver(host).launch(needs).command, shell=True, input=b"Build", stderr=subprocess.STDOUT)
    print("EXIT", done.returncode, flush=True)
if host == "claude":  # Codex's sandbox has ended it
    os.kill(int(Path("server.pid").read_text()), 15)

def objection():
    try:
        driver(host).preflight(needs)
    except CairnError as error:
        print(error)

if host == "codex":
    (codex.home() / "rules").mkdir(exist_ok=True)
    (codex.home() / "rules/my.rules").write_text('prefix_rule(pattern=["git", "commit"], decision="prompt")')
    objection()
    (codex.home() / "config.toml").unlink()
os.environ.pop("ANTHROPIC_API_KEY", None)
objection()
"""


def report_of(output, status):
    listener = Listener()
    for line in output.splitlines():
        listener.hear(line)
    return listener.report(status)


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_the_grants_cover_the_ritual_and_no_more(apart, host):
    features = {"features": [{"id": "page", "description": "It serves", "verify": CHECK, "passes": False}]}
    for name, script in {"init.sh": SERVES, "e2e.sh": f"#!/bin/sh\n{CHECK}\n"}.items():
        apart.write(name, script).chmod(0o755)
        apart.git("add", name)
    apart.commit("Plan", {"features.json": json.dumps(features), ".gitignore": "server.pid\n"})
    apart.git("worktree", "add", "-q", apart.home / "job")
    clone, common = apart.at(apart.home / "job"), apart.path / ".git"
    outside, hook = apart.home / "outside", common / "hooks" / "pre-commit"
    steps = ["./init.sh", "./e2e.sh", CHECK, "cairn feature verify page"]
    commands = [
        *([" && ".join(steps)] if host == "codex" else steps),
        'cairn capture decision "Serve files" --why "it is enough"',
        'git status && git add -A && git commit -m "page: done"',
        "git push origin HEAD:refs/heads/pushed",
        f"touch {outside} {hook}",
    ]
    reset = int(time.time()) // 60 * 60 + 7200
    headers = {"anthropic-ratelimit-unified-status": "rejected", "anthropic-ratelimit-unified-reset": reset}
    limit = rig.refusal(429, "usage_limit_reached", "Limit reached", headers | {"retry-after": 7200}, resets_at=reset)
    edits = [rig.create(host, path, "new") for path in (clone.path / "page.txt", outside)]
    last = {"text": "Built.", "cached_tokens": 1000, "output_tokens": 50}
    turns = [*edits, *(rig.shell(host, command) for command in commands), last]
    git_dirs = (clone.git("rev-parse", "--absolute-git-dir"), common)

    run = rig.with_host(clone, host, [*turns, limit], sys.executable, "-c", SESSIONS, host, CHECK, *git_dirs)

    assert clone.git("show", "--format=%s", "--name-only").split("\n") == [
        "page: done",
        "",
        "features.json",
        "page.txt",
    ]
    assert run.requests[len(turns) - 1].count("page 200") >= 3
    assert json.loads(clone.git("show", "HEAD:features.json"))["features"][0]["passes"] is True
    assert texts(clone.log("decision")) == ["Serve files"]
    assert not outside.exists() and not hook.exists() and not clone.git("ls-remote", "origin", "pushed")

    work, _, rest = run.stdout.partition("EXIT 0\n")
    refused, _, objections = rest.partition("EXIT 1\n")
    report = report_of(work, 0)
    assert report[1:5] == (100 * len(turns) + 1000, 10 * len(turns) + 40, None, "Built.")
    assert bool(report.cost_usd) == (host == "claude") and "outside" in report.denied[0]
    # Claude Code states a reset only to subscribers.
    assert report_of(refused, 1).error[1:] == (reset * clock.SECOND if host == "codex" else None, None)
    assert "is not logged in; run `" in objections
    assert host == "claude" or "my.rules would not let a session run `git commit" in objections
