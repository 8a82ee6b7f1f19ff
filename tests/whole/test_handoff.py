"""The whole story, through the installed command."""

import json
import shutil
import subprocess
import sys

import pytest
from support import texts, topic

pytestmark = pytest.mark.slow


def installed(clone, *arguments):
    status = clone.git("status", "--porcelain", "--ignored")
    result = clone.spawn("cairn", *arguments)
    assert result.returncode == 0, result.stderr
    assert clone.git("status", "--porcelain", "--ignored") == status
    clone.fsck()
    return result.stdout


def test_handoff_and_rollback(world, dev, mate):
    dev.git("switch", "-qc", "discounts")
    installed(dev, "init")
    installed(dev, "capture", "goal", "apply discounts before tax")
    for step in ("observe", "think", "act"):
        installed(dev, "capture", step, f"{step} about the cart", "--file", "cart.py")
    installed(dev, "capture", "rejected", "rounding each line", "--why", "totals drift by a cent")
    dev.write("cart.py", "def total(discount): ...\n")
    installed(dev, "capture", "milestone", "totals take a discount")
    installed(dev, "capture", "todo", "refunds ignore the discount")
    dev.git("commit", "-qam", "Apply discounts")
    memory = {"MEMORY.md": "- [Money](money.md) — cents\n", "money.md": topic("Prices are cents.")}
    dev.remember(memory)
    assert str(dev.memory_dir) in installed(dev, "capture", "memory", "--agent", "claude", "-m", "money")
    dev.git("push", "-q", "origin", "discounts")
    assert world.origin.refs() == ""
    installed(dev, "push")

    installed(mate, "pull")
    briefing = json.loads(installed(mate, "recall", "resume", "discounts", "--json"))
    assert briefing["goal"]["text"] == "apply discounts before tax"
    assert [(item["text"], item["commit"]) for item in briefing["done"]] == [("totals take a discount", dev.head())]
    assert texts(briefing["open"]) == [briefing["next"]["text"]] == ["refunds ignore the discount"]
    assert [(item["text"], item["why"]) for item in briefing["rejected"]] == [
        ("rounding each line", "totals drift by a cent")
    ]
    good = dev.json("recall", "memory", "log")[0]["id"]
    assert (briefing["memory"]["snapshot"], briefing["memory"]["files"]) == (good, 2)
    assert mate.memory() == memory

    mate.remember({"money.md": topic("Prices are floats.")})
    installed(mate, "capture", "memory", "-m", "wrong")
    assert "wrong" in installed(mate, "recall", "memory", "log").splitlines()[0]
    assert "-Prices are cents.\n+Prices are floats." in installed(mate, "recall", "memory", "diff")
    installed(mate, "recall", "memory", "restore", good[:7], "--yes")
    assert mate.memory() == memory


def test_demo_plays_in_its_own_home(world):
    visitor = world.person("visitor")
    result = visitor.spawn("git", "cairn", "demo")
    assert result.returncode == 0, result.stderr
    told_to_teammate = result.stdout.partition("<cairn-briefing>")[2].partition("</cairn-briefing>")[0]
    for known in ("Apply percentage discounts", "Give refunds the discount", "Rounding each line", "stay in Decimal"):
        assert known in told_to_teammate
    assert "Restored 1 file" in result.stdout
    assert sorted(path.name for path in visitor.home.rglob("*")) == [".gitconfig", "shop"]


def test_the_sandbox_has_cairn_where_the_path_has_neither_it_nor_bash(world):
    visitor = world.person("visitor")
    for name in ("git", "sh", "env"):
        (visitor.home / name).symlink_to(shutil.which(name))
    bare = {"PATH": str(visitor.home)}
    assert visitor.spawn(sys.executable, "-m", "cairn", "demo", "--sandbox", "it's here", env=bare).returncode == 0
    assert visitor.spawn("./it's here/as-developer", "-c", "cairn --version", env=bare).stdout.startswith("cairn ")


def test_demo_leaves_an_existing_directory_alone(world):
    visitor = world.person("visitor")
    assert "exists already" in visitor.fails("demo", "--sandbox", ".")
    assert visitor.run("demo", "--sandbox", "a", "--keep", "b").returncode == 2
    assert list(visitor.path.iterdir()) == []


WRITER = """
import sys
from cairn import Cairn
for number in range(25):
    Cairn.open().note("think", f"{sys.argv[1]} {number}")
"""


def test_sixteen_racing_writers_in_four_worktrees_lose_nothing(dev):
    places = [dev.path, *(dev.home / f"tree-{number}" for number in range(3))]
    for place in places[1:]:
        dev.git("worktree", "add", "-q", place)
    writers = [
        subprocess.Popen(["python", "-c", WRITER, str(number)], cwd=places[number % 4], env=dev.env)
        for number in range(16)
    ]
    assert [writer.wait() for writer in writers] == [0] * 16
    assert sorted(texts(dev.log())) == sorted(f"{writer} {number}" for writer in range(16) for number in range(25))


def test_the_index_is_only_a_cache(dev):
    dev.note("goal", "old")
    dev.note("goal", "new")
    dev.note("done", dev.note("todo", "finished"))
    dev.note("todo", "open")
    dev.commit("Work")
    dev.snapshot({"a.md": "a"})

    def outputs():
        return dev.resume(), dev.resume("--at", "HEAD"), dev.log(), dev.cairn("export")

    before, index = outputs(), dev.state_dir / "index.sqlite"
    index.unlink()
    assert outputs() == before
    index.write_bytes(b"not a database" * 1000)
    assert outputs() == before
    index.write_bytes(index.read_bytes()[:5000])
    assert outputs() == before
    shutil.rmtree(dev.state_dir)
    assert outputs() == before
