"""Whatever a command leaves running is ended, and nothing else is."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from support import has_ended, wait_for

from cairn import processes
from cairn.base.errors import CairnError
from cairn.base.locks import Lock
from cairn.processes import keeper as keeping

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands a process the orphans below it"),
]

HERE = Path()
STAY = "sh -c 'echo $$ >> pids; exec sleep 60'"


def leaving(*starts):
    return f": > pids; {' '.join(starts)} until [ $(wc -l < pids) = {len(starts)} ]; do sleep 0.01; done"


DETACHING = leaving(f"{STAY} &", f"(setsid {STAY} &);", f"(env -i nohup setsid {STAY} &);")


def left(directory=HERE):
    return [int(pid) for pid in (directory / "pids").read_text().split()]


def alive(directory=HERE):
    return [pid for pid in left(directory) if psutil.pid_exists(pid)]


@pytest.fixture
def keeper():
    with processes.Keeper() as keeper:
        yield keeper


def test_all_that_was_left_ends_on_request_but_not_another_keepers(keeper):
    with processes.Keeper() as other:
        bystander = int(other.run("sleep 60 & echo $!", HERE, 20, {}).output)
        for _ in range(2):
            assert keeper.run(DETACHING, HERE, 20, {}).status == 0
            assert keeper.run(f"kill -STOP {left()[0]}", HERE, 20, {}).status == 0
            assert len(alive()) == 3
            started = time.monotonic()
            assert keeper.end_all() == [] and alive() == []
            assert time.monotonic() - started < 2  # the stopped one did not need the grace to run out
        assert psutil.pid_exists(bystander)
    assert not psutil.pid_exists(bystander)


def test_a_limit_asks_first_and_then_kills_even_what_keeps_forking_away(keeper):
    Path("hop.py").write_text(
        "import fcntl, os, signal, time\n"
        "signal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
        "fcntl.flock(os.open('held', os.O_CREAT), fcntl.LOCK_EX)\n"
        "end = time.time() + 20\n"
        "os.write(1, b'hopping\\n')\n"
        "while time.time() < end and not os.fork(): os.setsid()\n"
    )
    command = f"trap 'echo asked' TERM; {sys.executable} -S hop.py; sleep 60 & wait"
    outcome = keeper.run(command, HERE, 20, {}, most_bytes=1)
    assert (outcome.status, outcome.output.split()[0], outcome.output.split()[-1]) == (None, "hopping", "asked")
    assert subprocess.run(["flock", "-n", "held", "true"]).returncode == 0


@pytest.mark.parametrize(
    "spawn", ["", "import os; os.posix_spawn = lambda *a, **k: exec('raise NotImplementedError');"]
)
def test_a_command_starts_clean(monkeypatch, spawn):
    monkeypatch.setattr(keeping, "_START", spawn + keeping._START)
    monkeypatch.setenv("GONE", "1")
    command = 'cat; echo "$GONE$NEW"; ls /proc/$$/fd; ps -o sid= -p $$ | grep -cw $$; yes | head -0; kill $$'
    with processes.Keeper() as keeper:
        with pytest.raises(FileNotFoundError, match="missing"):
            keeper.run("true", Path("missing"), 20, {})
        with pytest.raises(CairnError, match="character"):
            keeper.run("echo \0", HERE, 20, {})
        outcome = keeper.run(command, HERE, 20, {"GONE": None, "NEW": "é"}, "given\n")
    assert (outcome.status, outcome.output.split()) == (-signal.SIGTERM, ["given", "é", "0", "1", "2", "1"])


def test_echo_gets_every_line_whole(keeper):
    lines = ["é\u2028" * 300_000, *map(str, range(50_000)), "", "unfinished"]
    Path("lines").write_text("\n".join(lines))
    seen = []
    outcome = keeper.run("head -c 100001 lines; sleep 0.15; tail -c +100002 lines", HERE, 20, {}, echo=seen.append)
    assert seen == lines
    assert outcome.printed == Path("lines").stat().st_size and outcome.seconds >= 0.15


def test_an_interrupt_stops_one_run_even_if_it_comes_early(keeper):
    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(keeper.run, f"{DETACHING}; touch up; sleep 60", HERE, 60, {})
        assert wait_for(Path("up").exists)
        keeper.interrupt()
        assert outcome.result(10).status is None and alive() == []
    keeper.interrupt()
    assert [keeper.run("true", HERE, 20, {}).status for _ in range(2)] == [None, 0]


@pytest.mark.parametrize(
    ("attack", "status"),
    [("kill $PPID", 0), ("kill -STOP $PPID", 0), ("kill -9 $PPID; sleep 60", -9)],
)
def test_a_command_that_signals_its_parent_leaves_nothing(keeper, attack, status):
    assert keeper.run(f"{DETACHING}; {attack}", HERE, 20, {}).status == status
    keeper.end_all()
    assert alive() == []
    assert keeper.run("exit 3", HERE, 20, {}).status == 3


def test_with_the_whole_helper_killed_sessions_and_children_are_still_ended(keeper):
    both = "$(ps -o ppid= -p $PPID) $PPID"
    command = leaving(f"({STAY} &);", f"setsid {STAY} &") + f"; kill -9 {both}; sleep 60"
    outcome = keeper.run(command, HERE, 20, {})
    assert outcome.status == -9 and "was killed" in outcome.output
    assert all(map(has_ended, left()))


def test_killing_cairns_group_or_a_nested_cairn_leaves_nothing(dev, keeper):
    feature = {"id": "a", "description": "a", "verify": f"{DETACHING}; touch up; sleep 60", "passes": False}
    dev.commit("List", {"features.json": json.dumps([feature])})
    up = dev.path / "up"
    with subprocess.Popen(["cairn", "feature", "verify", "a"], cwd=dev.path, env=dev.env, process_group=0) as cairn:
        assert wait_for(up.exists)
        os.killpg(cairn.pid, signal.SIGKILL)
    assert all(map(has_ended, left(dev.path)))

    up.unlink()
    keeper.run("cairn feature verify a & until [ -e up ]; do sleep 0.02; done", dev.path, 60, dev.env)
    assert len(alive(dev.path)) == 3
    keeper.end_all()
    assert alive(dev.path) == []


def test_the_catch_up_that_a_hook_starts_is_neither_ended_nor_awaited(dev, keeper):
    dev.cairn("init")
    dev.note("todo", "Test refunds")
    command = f"git commit -q --allow-empty -m Work; {DETACHING}; echo $PPID"
    with Lock(dev.state_dir / "lock", "held").held(5):
        helper = psutil.Process(int(keeper.run(command, dev.path, 60, dev.env | {"CAIRN_HOOK_WAIT": None}).output))
        assert keeper.end_all() == [] and alive(dev.path) == []
        spared = helper.children()
        assert spared and all("cairn.hook.background" in each.cmdline() for each in spared)
    assert all(has_ended(each.pid) for each in spared)


def test_open_files_are_those_being_written_under_the_folder(keeper, tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    keeper.run("touch real/read; exec 3<real/read 4>>real/log 5>outside; sleep 60 &", HERE, 20, {})
    assert processes.open_files(tmp_path / "link") == {tmp_path / "link" / "log"}
    keeper.end_all()
    assert processes.open_files(tmp_path / "link") == set()
