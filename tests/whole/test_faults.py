"""Crashes, full disks, damage and races. CAIRN_TEST_LONG=1 kills 500 times; CAIRN_TEST_SEED picks other points."""

import json
import os
import random
import subprocess
import sys
import time

import pytest
from kill_support import killed
from sessions_support import Session
from support import LONG, OUTER_ENV, in_mount_namespace, texts, wait_for

pytestmark = pytest.mark.slow

SEED = int(OUTER_ENV.get("CAIRN_TEST_SEED", 1))
KILLS = 100 if LONG else 6


class Victim:
    """For each operation: what to prepare, and the command to kill. It keeps what must be true afterwards."""

    def __init__(self, world, dev, mate):
        self.world, self.dev, self.mate = world, dev, mate
        self.notes, self.files = set(), {f"{number}.md": f"start {number}" for number in range(8)}
        self.allowed = [self.files]
        dev.snapshot(self.files)

    def capture(self, turn):
        self.files = self.files | {f"{turn % 8}.md": f"turn {turn}"}
        self.dev.remember(self.files)
        self.allowed = [self.files]
        return ("capture", "memory") if turn % 2 else ("capture", "think", f"note {turn}")

    def restore(self, turn):
        self.dev.remember(self.files)
        old, target = self.files, self.dev.snapshot()
        self.dev.remember(changed := {name: f"turn {turn} {name}" for name in old})
        self.allowed = [old, changed]
        return "recall", "memory", "restore", target, "--yes"

    def pull(self, turn):
        old = self.dev.memory()
        self.mate.snapshot(theirs := {f"theirs/{number}.md": f"turn {turn}" for number in range(4)})
        self.mate.note("think", f"theirs {turn}")
        self.mate.cairn("push")
        self.allowed = [old, old | theirs]
        return ("pull",)

    def push(self, turn):
        self.capture(turn)
        self.dev.note("think", f"note {turn}")
        self.notes.add(f"note {turn}")
        return ("push",)

    def purge(self, turn):
        self.dev.snapshot({"leak.md": f"LEAKED {turn}"})
        self.allowed = [self.files, self.files | {"leak.md": f"LEAKED {turn}"}]
        target = ("--memory", "leak.md") if turn % 2 else (self.dev.note("think", f"LEAKED note {turn}"),)
        return "forget", *target, "--purge", "--yes"


@pytest.mark.parametrize("operation", ["capture", "restore", "pull", "push", "purge"])
def test_kill_9_at_random_points(world, dev, mate, operation):
    victim, chance = Victim(world, dev, mate), random.Random(SEED)
    dev.note("think", "first")
    victim.notes.add("first")
    command = getattr(victim, operation)(1001)
    started = time.monotonic()
    dev.cairn(*command)
    span, deaths, turn = time.monotonic() - started, 0, 0
    while deaths < KILLS:
        command = getattr(victim, operation)(turn := turn + 1)
        acknowledged = killed(dev, chance.uniform(0, span), *command)
        deaths += not acknowledged
        for lock in (world.origin.path / "refs").rglob("*.lock"):
            lock.unlink()  # a remote on this disk dies with us, which a real one does not
        if acknowledged and command[:2] == ("capture", "think"):
            victim.notes.add(command[2])
        assert victim.notes <= set(texts(dev.log()))
        assert dev.memory() in victim.allowed
        dev.fsck()
        if acknowledged and operation == "purge":
            assert (f"LEAKED {turn}\n" if turn % 2 else f'LEAKED note {turn}"') not in dev.everything("--all") + "\n"
    dev.cairn("push", "--yes")
    mate.cairn("pull")
    assert mate.memory() == dev.memory() and victim.notes <= set(texts(mate.log()))
    dev.git("gc", "-q")


def test_a_full_disk_is_an_error_that_loses_nothing_and_hooks_still_succeed(dev):
    dev.cairn("hook", "setup")
    dev.note("think", "before")
    good = dev.snapshot({"a.md": "good"})
    dev.snapshot({"a.md": "later"})
    result = in_mount_namespace(
        dev,
        f"""cp -a "$HOME" ../../copy; mount -t tmpfs -o size=2m none "$HOME"; cd "$HOME"; cp -a ../copy/. .; cd shop
        cat /dev/zero > ../filler 2>/dev/null || :
        for command in "capture think lost" "recall memory restore {good} --yes"; do
            cairn $command >/dev/null || echo "status $?"
        done
        echo '{{"hook_event_name": "Stop", "session_id": "s"}}' | cairn-hook claude; cairn recall context log >&2
        rm ../filler; cairn capture think after >&2; git fsck --no-dangling >&2
        cairn recall context log --json | tr -d '\\n'; echo; cat {dev.memory_dir}/a.md""",
    )
    assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr
    *statuses, log, memory = result.stdout.splitlines()
    assert (statuses, texts(json.loads(log)), memory) == (["status 1"] * 2, ["after", "before"], "later")


def test_a_read_only_git_directory_can_be_read_and_refuses_the_rest(dev):
    dev.note("goal", "readable")
    dev.snapshot({"a.md": "a"})
    dev.remember({"a.md": "changed"})
    script = """mount --bind .git .git; mount -o remount,bind,ro .git
    for command in "recall resume" "recall search readable" "recall memory diff" "capture memory" "push"; do
        cairn $command >&2 && echo 0 || echo $?
    done"""
    result = in_mount_namespace(dev, script)
    assert result.stdout.split() == ["0", "0", "0", "1", "1"] and "Traceback" not in result.stderr


@pytest.mark.parametrize("damage", [b"", b"\xff\0junk", b"[]", "wrong types", "flipped bytes"])
def test_damaged_state_files_cost_nothing(dev, damage):
    dev.cairn("hook", "setup")
    dev.note("todo", "kept")
    dev.snapshot({"a.md": "a"})
    dev.cairn("push")
    session = Session(dev).ask("Add refunds to the cart page").reply("Added.")
    session.hook("Stop")
    dev.commit("Work")
    dev.write(
        ".git/cairn/spool/1-1.json", '{"time": 1, "agent": "claude", "session": "s1", "event": "stop", "hook": 1}'
    )
    before, chance = sorted(texts(dev.log("todo", "request", "reply", "commit"))), random.Random(SEED)
    dev.write(
        ".git/cairn/spool/2-1.json", '{"time": 1, "agent": "claude", "session": "s1", "root": 1, "path": 1, "hook": 1}'
    )
    for path in [*dev.state_dir.rglob("*.json"), dev.state_dir / "index.sqlite"]:
        data = bytearray(path.read_bytes())
        if damage == "wrong types" and path.suffix == ".json":
            data = json.dumps({key: {"tip": 1, "snapshot": [], "x": []} for key in json.loads(data)}).encode()
        elif damage == "flipped bytes":
            in_use = [place for place, byte in enumerate(data[:16384]) if byte]  # of the index, its first page
            for place in chance.choices(in_use, k=3):
                data[place] ^= 0x55
        elif isinstance(damage, bytes):
            data = damage
        path.write_bytes(data)
    session.hook("Stop")
    for command in ("recall resume", "capture memory", "push", "doctor --fix"):
        dev.cairn(*command.split())
    assert (sorted(texts(dev.log("todo", "request", "reply", "commit"))), dev.memory()) == (before, {"a.md": "a"})


def test_racing_gc_and_pack_refs(dev):
    script = "while [ ! -e ../stop ]; do git pack-refs --all; git gc -q; done"
    with subprocess.Popen(["sh", "-c", script], cwd=dev.path, env=dev.env, stderr=subprocess.DEVNULL):
        try:
            for number in range(25):
                dev.note("think", str(number))
                dev.snapshot({"a.md": str(number)})
        finally:
            dev.write("../stop", "")
    assert (len(dev.log()), len(dev.json("recall", "memory", "log"))) == (25, 25)


def test_commits_never_fail_while_cairn_works_beside_them(dev):
    dev.cairn("hook", "setup")
    reader = "import os\nfrom cairn.cli.main import app\n"
    reader += "while not os.path.exists('../stop'): app(['recall', 'resume'], standalone_mode=False)"
    with subprocess.Popen(
        [sys.executable, "-c", reader], cwd=dev.path, env=dev.env, stdout=subprocess.DEVNULL
    ) as process:
        try:
            made = [dev.commit(f"Commit {number}", env={"CAIRN_HOOK_WAIT": ""}) for number in range(20)]
        finally:
            dev.write("../stop", "")
    assert process.returncode == 0
    assert wait_for(lambda: [item["commit"] for item in dev.log("commit")] == made[::-1])


@pytest.mark.parametrize(
    ("script", "limit"),
    [
        ("yes | cairn capture think -", "64 KiB"),
        ("cairn import events /dev/zero", "1 MiB"),
        ("mkdir ../m; truncate -s 20G ../m/big; cairn capture memory --path ../m", "10 MiB"),
        ("truncate -s 20G features.json; cairn feature list", "10 MiB"),
    ],
)
def test_limits_refuse_quickly_under_a_memory_cap(dev, script, limit):
    result = dev.spawn("sh", "-c", f"ulimit -v 700000; {script}", timeout=30)
    assert result.returncode == 1 and limit in result.stderr and "Traceback" not in result.stderr


def test_a_pulled_tree_that_expands_without_end_is_refused(world, dev):
    entry = "100644 blob " + world.origin.git("hash-object", "-w", "--stdin", stdin="x")
    for _ in range(12):
        entry = "040000 tree " + world.origin.git("mktree", stdin="".join(f"{entry}\t{n}\n" for n in range(10)))
    message = f"x\n\nSnapshot-Id: {'a' * 40}\nTime: 2026-01-01\nFiles: 1\nPublished: team\nCairn-Format: 1"
    world.origin.git(
        "update-ref",
        "refs/cairn/shared/memory/claude",
        world.origin.git("commit-tree", entry.split()[2], "-m", message),
    )
    assert "10,000 files" in dev.spawn("sh", "-c", "ulimit -v 1500000; cairn pull", timeout=30).stderr


def test_a_truncated_object_is_an_error_and_not_a_hang(world):
    dev = world.clone("dev")
    snapshot = dev.snapshot({"a.md": " ".join(map(str, range(2000)))})
    blob = dev.git("rev-parse", "refs/cairn/memory/claude:a.md")
    path = dev.path / ".git/objects" / blob[:2] / blob[2:]
    path.chmod(0o644)
    os.truncate(path, 500)
    assert "doctor --fix" in dev.spawn("cairn", "recall", "memory", "show", snapshot, "a.md", timeout=20).stderr


def test_the_advice_for_an_emptied_ref_brings_its_data_back(dev):
    dev.note("goal", "kept")
    dev.cairn("init")
    dev.write(".git/refs/cairn/context", "")
    assert "`cairn doctor --fix`" in dev.fails("recall", "resume")
    dev.cairn("doctor", "--fix")
    dev.git("update-ref", "refs/cairn/memory/codex", "HEAD^{tree}")
    briefing = dev.resume()
    assert (briefing["goal"]["text"], briefing["warnings"][0]["code"]) == ("kept", "memory-unreadable")
