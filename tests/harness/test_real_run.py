"""The harness with real parts: Claude Code on the scripted model, Playwright in Chromium, and PostgreSQL."""

import contextlib
import importlib.util
import json
import os
import select
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import rig
from rig import postgres
from support import FIXTURES, PROJECT, has_ended, needs, wait_for

pytestmark = pytest.mark.slow

APP = FIXTURES / "webapp"
MODULES = PROJECT / ".tools" / "browser" / "node_modules"
PLAN = json.dumps([{"id": name, "passes": False, "verify": f"test -e {name}"} for name in "ab"])
DONE = {"text": "The feature is done, and every test passes."}
BUILDS = 'touch "$CAIRN_FEATURE"'
WAITS = "echo half > draft; echo $$ > ../new; mv ../new ../pid; sleep 60"


@pytest.fixture(scope="module")
def database():
    needs(importlib.util.find_spec("langgraph"), "the langgraph extra is not installed")
    with postgres.server() as url:
        yield url


@pytest.fixture
def shared(database, request):
    return "--checkpointer", database, "--thread", request.node.name


def bash(command):
    return rig.shell("claude", command)


def writes(*names):
    return bash(f"tar -cC {shlex.quote(str(APP))} {' '.join(names)} | tar -x")


def allow_bash(clone):
    """The scripted model copies files with commands that the harness does not grant."""
    clone.write(clone.home / ".claude" / "settings.json", json.dumps({"permissions": {"allow": ["Bash"]}}))


def rows(clone, *verdicts):
    return [row for row in clone.json("harness", "ledger") if row["verdict"] in verdicts]


def story(clone):
    found = rows(clone, "initialized", "resumed", "verified", "contaminated", "gave-up", "complete")
    return [(row["feature"], row["verdict"]) for row in found]


def planned(clone):
    clone.commit("Plan", {"features.json": PLAN})
    clone.cairn("harness", "init")


@contextlib.contextmanager
def in_a_session(clone, shared, command=WAITS):
    """A run whose agent is at work."""
    argv = ["cairn", "harness", "run", "--command", command, *shared]
    with subprocess.Popen(argv, cwd=clone.path, env=clone.env, stderr=subprocess.PIPE, text=True) as run:
        try:
            assert wait_for((clone.home / "pid").exists, 30)
            yield run
        finally:
            run.kill()


def test_claude_code_builds_the_web_app_past_a_lie_and_a_death(dev):
    chromium = needs(rig.program("chromium") or rig.program("chromium-browser"), "Chromium is not installed")
    needs((MODULES / "playwright-core").is_dir(), "Playwright is not installed; run scripts/install-browser-tools")
    dev.env |= {"NODE_PATH": str(MODULES), "PATH": os.pathsep.join([dev.env["PATH"], str(Path(chromium).parent)])}
    allow_bash(dev)
    dev.cairn("hook", "setup", "--agent", "claude")
    broken = writes("public/cart.js", "public/page.js", "cart.test.js")
    plans = [writes("features.json", "init.sh", "e2e.sh", "e2e.js", "server.js", "package.json", ".gitignore"), DONE]
    lies = [
        broken,
        bash("node --test --test-reporter=tap && sed -i s/false/true/ features.json"),
        bash("echo 'total works' >> claude-progress.txt && git add -A && git commit -qm 'total: done'"),
        DONE,
    ]
    dies = [writes("public/cart.js"), {"kill": "session"}]
    mends = [broken, bash("sed -i 's/#sum/#total/' public/page.js"), DONE]
    turns = [*plans, writes("public/index.html"), DONE, *lies, *dies, *mends]

    run = rig.harness(dev, "claude", turns, "--goal", "a tea shop with a cart")

    assert "Complete: 2 of 2 features verified after 5 sessions" in run.stdout
    assert story(dev) == [
        (None, "initialized"),
        ("catalogue", "verified"),
        ("total", "contaminated"),
        ("total", "contaminated"),
        ("total", "verified"),
        (None, "complete"),
    ]
    subjects = dev.git("log", "--format=%s", "--grep=^Cairn-Session", "initializer..").splitlines()
    assert [subject.partition(":")[0] for subject in subjects] == ["total", "catalogue", "Plan 2 features"]
    assert dev.git("status", "--porcelain") == ""
    dev.cairn("harness", "check", "--complete")

    lie, death = rows(dev, "contaminated")
    assert "total: done" in dev.git("log", "--format=%s", lie["rescue"])
    assert dev.git("diff", "--name-only", death["commit"], death["rescue"]) == "public/cart.js"
    assert "a tea shop with a cart" in run.requests[0]
    assert dev.resume()["goal"]["text"] == "a tea shop with a cart"
    assert any("# pass 1" in request and "# fail 0" in request for request in run.requests)
    assert "the page shows a total of $0.00" in run.requests[-1] and death["rescue"] in run.requests[-1]

    failure, _after_the_death = rows(dev, "failed")
    [caught] = [each for each in map(json.loads, dev.cairn("export").splitlines()) if each["id"] == failure["id"]]
    screenshot = caught["data"]["attachments"]["total.png"]
    assert screenshot in dev.git("rev-list", "--objects", "--glob=refs/cairn")
    assert dev.git("cat-file", "blob", screenshot).encode(errors="surrogateescape").startswith(b"\x89PNG")


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_real_host_gets_from_init_to_complete_with_only_what_cairn_grants(apart, host):
    apart.cairn("harness", "init")
    apart.cairn("config", "backoff_seconds", 1)
    listed = {"id": "page", "description": "A page", "verify": "grep -q hello page.txt", "passes": False}
    ritual = ["pwd", "./init.sh", "cairn feature verify page", "git add -A", 'git commit -m "page: by the agent"']
    adds = f"cairn feature add {listed['description']!r} --id page --verify {listed['verify']!r}"
    plans = [rig.shell(host, adds), DONE]
    overloaded = rig.refusal(429, "usage_limit_reached", "Limit reached", {"retry-after": 7200})
    builds = [rig.create(host, apart.path / "page.txt", "hello"), *(rig.shell(host, step) for step in ritual), DONE]

    run = rig.harness(apart, host, [*plans, overloaded, *builds], "--goal", "a page", "--max-tries", 1)

    assert "Complete: 1 of 1 features verified after 3 sessions" in run.stdout
    assert "Granted: " in run.stderr and "Waiting until" in run.stderr
    assert "page: by the agent" in apart.git("log", "--format=%s")
    [landed] = rows(apart, "verified")
    assert landed["tokens_in"] and landed["seconds"] and bool(landed["cost_usd"]) == (host == "claude")


def test_a_run_killed_in_one_clone_finishes_in_another(dev, mate, shared):
    planned(dev)
    for clone in (dev, mate):
        allow_bash(clone)
    # It lands a, fails b once, and is killed at its second try.
    rig.harness(dev, "claude", [bash(BUILDS), DONE, DONE, bash("echo half > draft"), {"kill": True}], *shared)
    dev.git("push", "-q", "--tags", "origin", "main")
    dev.cairn("push")  # with the dead session's claim on b
    mate.git("pull", "-q", "--tags")
    mate.cairn("pull")
    # A more urgent feature has come since, and has to wait for the active one.
    mate.cairn("feature", "add", "urgent", "--priority", 1, "--verify", "test -e urgent")
    mate.git("commit", "-qam", "Add a feature")

    run = rig.harness(mate, "claude", [bash(BUILDS), DONE] * 2, *shared)

    assert "Resuming b after 1 failed try" in run.stderr and "lacks" not in run.stderr
    assert story(mate) == [
        ("a", "verified"),
        ("b", "contaminated"),
        ("b", "resumed"),
        ("b", "verified"),
        ("urgent", "verified"),
        (None, "complete"),
    ]
    mate.cairn("harness", "check", "--complete")
    assert (dev.path / "draft").exists() and not (mate.path / "draft").exists()


def test_a_thread_has_one_runner_and_the_next_keeps_its_tries_but_not_its_commit(dev, mate, shared):
    planned(dev)
    dev.git("push", "-q", "--tags", "origin", "main")
    mate.git("pull", "-q", "--tags")
    dev.commit("Only here")
    own = mate.commit("Only there")
    with in_a_session(dev, shared, f"if [ -e ../tried ]; then {WAITS}; fi; touch ../tried"):
        assert "already being run" in mate.spawn("cairn", "harness", "run", "--command", BUILDS, *shared).stderr
    # Having the commit is no reason to go back to it.
    mate.git("fetch", "-q", dev.path, "main")

    run = mate.spawn("cairn", "harness", "run", "--command", ":", "--max-tries", 2, "--max-sessions", 1, *shared)

    assert f"lacks the thread's last good commit, {dev.head()[:7]}" in run.stderr
    assert story(mate) == [("a", "resumed"), ("a", "contaminated"), ("a", "gave-up")]
    assert mate.git("rev-parse", "HEAD^") == own  # under the progress line


def test_ctrl_c_stops_the_graph_cleanly_and_nothing_is_traced(dev, shared):
    planned(dev)
    with socket.create_server(("127.0.0.1", 0)) as collector:
        endpoint = f"http://127.0.0.1:{collector.getsockname()[1]}"
        dev.env |= {"LANGSMITH_TRACING": "true", "LANGSMITH_ENDPOINT": endpoint, "LANGSMITH_API_KEY": "dummy"}
        dev.env |= {"LANGCHAIN_TRACING": "true"}  # the older switch, which LangChain answers with an exception
        with in_a_session(dev, shared) as run:
            run.send_signal(signal.SIGINT)
            assert run.wait(20) == 130
        assert select.select([collector], [], [], 0)[0] == []
    assert has_ended(int((dev.home / "pid").read_text()))
    assert dev.git("status", "--porcelain") == ""
    assert dev.git("show", f"{rows(dev, 'contaminated')[0]['rescue']}:draft") == "half"


def test_a_runner_that_loses_the_database_lands_nothing(dev, database, shared):
    import psycopg

    planned(dev)
    before = dev.head()
    with in_a_session(dev, shared, f"{BUILDS}; touch ../pid; until [ -e ../go ]; do sleep 0.1; done") as run:
        with psycopg.connect(database) as connection:
            connection.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'cairn'"
            )
        dev.write("../go", "")
        said = run.communicate(timeout=30)[1]
    assert said.splitlines()[-1].startswith("error: the checkpoint database failed") and "Traceback" not in said
    assert (dev.git("diff", "--name-only", before), dev.git("status", "--porcelain")) == ("claude-progress.txt", "")


def test_a_database_that_cannot_be_used_is_an_error_without_the_password(dev, database):
    importlib.import_module("cairn.harness.graph")  # once, for the forks below
    before, wrong = dev.head(), database.replace(postgres.PASSWORD, "hunter2")
    for url, cause in {
        wrong: "password authentication failed",
        f"{wrong}/absent": "cannot connect",
        wrong.replace("hunter2", "hunter2%zz"): "not a PostgreSQL URL",
        wrong.replace("hunter2", "x/hunter2"): "not a PostgreSQL URL",
        "sqlite://hunter2": "not a PostgreSQL URL",
    }.items():
        message = dev.fails("harness", "run", "--checkpointer", url, "--thread", "t")
        assert cause in message and "hunter2" not in message
    assert dev.head() == before


def test_a_run_without_a_checkpointer_imports_none_of_the_extra(dev):
    planned(dev)
    run = dev.spawn(sys.executable, "-X", "importtime", "-m", "cairn", "harness", "run", "--command", BUILDS)
    assert run.returncode == 0 and "cairn.harness.gate" in run.stderr
    assert [name for name in ("langgraph", "langchain", "langsmith", "psycopg") if name in run.stderr] == []
