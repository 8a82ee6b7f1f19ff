"""The loop, with a shell script for an agent."""

import json
import signal
import subprocess
import time

import pytest
from support import has_ended, wait_for

pytestmark = pytest.mark.slow

PLAN = json.dumps(
    [{"id": name, "description": f"has {name}", "passes": False, "verify": f"test -e {name}"} for name in "ab"]
)
PLANS = f"echo '{PLAN}' > features.json"
BUILDS = 'touch "$CAIRN_FEATURE"'


def agent(dev, *sessions):
    """A command that plays the scripts in turn, and after them builds what it is asked to."""
    cases = "".join(f"{number}) {script} ;;\n" for number, script in enumerate(sessions, 1))
    script = f'echo >> ../count; n=$(grep -c "" ../count); cat > ../prompt$n\ncase $n in\n{cases}*) {BUILDS} ;;\nesac\n'
    return f"sh {dev.write('../agent.sh', script)}"


def verdicts(dev):
    return [
        (row["feature"], row["verdict"])
        for row in dev.json("harness", "ledger")
        if row["verdict"] in ("verified", "contaminated", "held", "gave-up")
    ]


def rescued(dev):
    return [row["rescue"] for row in dev.json("harness", "ledger") if row["rescue"]]


def test_from_nothing_to_complete_past_a_liar_a_cheat_and_a_crash(dev):
    lies = "sed -i.bak s/false/true/ features.json; git commit -qam 'All done'"
    cheats = "sed -i.bak 's/test -e a/true/' features.json"
    dies = "echo half > draft; echo hidden/ > .gitignore; mkdir hidden; echo too > hidden/x; kill -9 $$"
    dev.cairn("harness", "run", "--command", agent(dev, PLANS, lies, cheats, BUILDS, dies))
    assert verdicts(dev) == [
        ("a", "contaminated"),
        ("a", "contaminated"),
        ("a", "verified"),
        ("b", "contaminated"),
        ("b", "verified"),
    ]
    assert dev.git("log", "--reverse", "--format=%s", "initializer..").splitlines() == [
        "Plan 2 features",
        *["Set aside a try at a"] * 2,
        "a: has a",
        "Set aside a try at b",
        "b: has b",
    ]
    assert [dev.git("show", f"{rescued(dev)[-1]}:{name}") for name in ("draft", "hidden/x")] == ["half", "too"]
    assert rescued(dev)[-1] in (dev.home / "prompt6").read_text()
    assert (dev.git("status", "--porcelain"), (dev.path / "claude-progress.txt").read_text().count("verified")) == (
        "",
        2,
    )
    assert all(
        row["policy_version"] and row["commit"] for row in dev.json("harness", "ledger") if row["verdict"] == "verified"
    )
    dev.cairn("harness", "check", "--complete")


def test_a_regression_is_found_before_completion_is_reported(dev):
    dev.cairn("harness", "run", "--command", agent(dev, PLANS, BUILDS, "rm a; touch b"))
    assert verdicts(dev) == [("a", "verified"), ("b", "contaminated"), ("b", "verified")]


def test_it_gives_up_goes_on_and_keeps_to_its_limits(dev):
    dev.write("dirty", "")
    assert "not clean" in dev.fails("harness", "run")
    (dev.path / "dirty").unlink()
    command = agent(dev, PLANS, ":", ":")
    planned = dev.run("harness", "run", "--command", command, "--max-sessions", 1)
    assert planned.returncode == 1
    assert planned.stderr.endswith("2 features. Read the checks, then run it again with a larger --max-sessions.\n")
    assert "1 of 2" in dev.fails("harness", "run", "--command", command, "--max-tries", 2)
    assert verdicts(dev)[2:] == [("a", "gave-up"), ("b", "verified")]
    assert "could not be run" in dev.fails("harness", "run", "--command", "no-such-agent")


def test_init_sh_runs_first_and_its_server_lasts_until_the_check(dev):
    dev.write("init.sh", "sleep 60 & echo $! > ../server\n")
    dev.commit(
        "Plan",
        {
            "init.sh": (dev.path / "init.sh").read_text(),
            "features.json": PLAN.replace("test -e", "kill -0 $(cat ../server) && test -e"),
        },
    )
    dev.cairn("harness", "run", "--command", f"kill -0 $(cat ../server) && {BUILDS}")
    assert has_ended(int((dev.home / "server").read_text()))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_loses_nothing_and_resumes(dev, how):
    command = agent(dev, PLANS, BUILDS, "echo half > draft; echo $$ > ../new; mv ../new ../pid; sleep 60")
    with subprocess.Popen(["cairn", "harness", "run", "--command", command], cwd=dev.path, env=dev.env) as run:
        wait_for((dev.home / "pid").exists)
        assert "already running" in dev.fails("harness", "run")
        run.send_signal(how)
    assert has_ended(int((dev.home / "pid").read_text()))
    if how == signal.SIGINT:
        assert (run.returncode, dev.git("status", "--porcelain")) == (130, "")
    dev.cairn("harness", "run", "--command", command)
    assert verdicts(dev) == [("a", "verified"), ("b", "contaminated"), ("b", "verified")]
    assert dev.git("show", f"{rescued(dev)[0]}:draft") == "half"


@pytest.mark.parametrize(
    ("script", "verdict"),
    [("printf '#!/bin/sh\\n' > e2e.sh", "held"), ("git init -q app; touch app/x a", "contaminated")],
)
def test_a_session_cannot_write_its_own_check_or_hide_work_in_another_repository(dev, script, verdict):
    dev.commit("Plan", {"features.json": PLAN})
    dev.fails("harness", "run", "--command", agent(dev, f"{BUILDS}; {script}"), "--max-sessions", 1)
    assert (verdicts(dev), dev.git("status", "--porcelain")) == ([("a", verdict)], "")


def test_a_rescue_keeps_ignored_files_and_commits_made_off_the_branch(dev):
    dev.commit("Plan", {"features.json": PLAN, ".gitignore": ".env\n"})
    dev.write(".env", "mine")
    stray = "git switch -q --detach; touch stray; git add stray; git commit -qm Stray; git switch -q main"
    dev.fails(
        "harness",
        "run",
        "--command",
        agent(dev, f"{stray}; : > .gitignore; git add -A; git commit -qm All"),
        "--max-sessions",
        1,
    )
    assert ((dev.path / ".env").read_text(), dev.git("status", "--porcelain")) == ("mine", "")
    assert "Stray" in dev.git("log", "--format=%s", rescued(dev)[0])


def test_work_done_after_a_crash_is_not_set_aside(dev):
    command = agent(dev, PLANS, "touch ../started; sleep 60")
    with subprocess.Popen(["cairn", "harness", "run", "--command", command], cwd=dev.path, env=dev.env) as run:
        wait_for((dev.home / "started").exists)
        run.kill()
    time.sleep(3.1)
    mine = dev.commit("My own work")
    dev.cairn("harness", "run", "--command", command)
    assert mine in dev.git("rev-list", "HEAD")
