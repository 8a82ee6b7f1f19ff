"""An agent that fails, stalls, babbles, forks or calls cairn."""

import signal
import subprocess
import sys

import pytest
from distill_support import DECISION, agent, prompts, proposals, taught
from support import has_ended, token, wait_for


def forking(clone):
    """Starts one child in its process group, and on Linux one that leaves it."""
    leave = "setsid" if sys.platform == "linux" else ""
    stay = f"sh -c 'echo $$ >> {clone.home}/pids; exec sleep 60'"
    return f"{stay} & ({leave} {stay} &); until [ $(wc -l < {clone.home}/pids) = 2 ]; do sleep 0.02; done"


def children(clone):
    return (clone.home / "pids").read_text().split()


@pytest.fixture
def dev(dev):
    taught(dev).read()
    dev.write("../pids", "")
    return dev


def test_each_failure_has_its_message_and_stores_nothing(dev):
    good = agent(dev, DECISION)
    for command, expected in {
        f"{good}; echo bad key {token()} >&2; exit 3": "ended with status 3 (bad key [masked",
        "./distill.sh": "give its full path",
        "printf 'Sure! \\033[2J'": 'printed "Sure! \\x1b[2J" instead of a list of items',
        "echo '{\"items\": 3}'": "instead of a list of items",
        ":": "printed nothing",
        "head -c 2000000 /dev/zero; sleep 60": "more than the limit of 1 MiB",
    }.items():
        assert expected in dev.fails("distill", "--command", command)
    assert proposals(dev) == []
    assert dev.json("distill", "--command", good)["added"] == 1


def test_a_slow_agent_is_ended_with_all_that_it_started(dev):
    dev.cairn("config", "distill_timeout", "1")
    command = f"trap '' TERM; {forking(dev)}; {agent(dev, DECISION)}; sleep 60"

    assert "did not answer within 1 second" in dev.fails("distill", "--command", command)

    assert len(children(dev)) == 2 and all(map(has_ended, children(dev)))
    assert proposals(dev) == []


def test_an_agent_runs_outside_the_project_and_leaves_nothing_behind(dev):
    (dev.path / "tmp").mkdir()
    inside = {"TMPDIR": str(dev.path / "tmp"), "CLAUDE_PROJECT_DIR": str(dev.path)}
    command = agent(dev, DECISION, first=f"{forking(dev)}; echo $PWD$CLAUDE_PROJECT_DIR > {dev.home}/place")

    assert dev.spawn("cairn", "distill", "--command", command, env=inside).returncode == 0

    place = (dev.home / "place").read_text().strip()
    assert str(dev.path) not in place and not (dev.home / place).exists()
    assert all(map(has_ended, children(dev)))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_one_runs_at_a_time_and_a_signal_ends_it_whole(dev, stop):
    command = ["cairn", "distill", "--command", f"{forking(dev)}; sleep 60"]
    with subprocess.Popen(command, cwd=dev.path, env=dev.env, stderr=subprocess.PIPE) as first:
        try:
            assert wait_for(lambda: len(children(dev)) == 2)
            assert "is being distilled" in dev.fails("distill", "--command", agent(dev))
        finally:
            first.send_signal(stop)
        assert b"Traceback" not in first.communicate(timeout=20)[1]

    assert first.returncode == 128 + stop
    assert all(map(has_ended, children(dev))) and prompts(dev) == []


def test_a_command_that_calls_distill_is_refused(dev):
    assert "cannot start itself" in dev.fails("distill", "--command", f"cairn -C {dev.path} distill --command :")
