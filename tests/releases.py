"""What a release left on disk: a clone with its home directory, and the team's remote.

Run this file at a release to add `fixtures/releases/<version>.tar.gz`, and the list of its public names beside it.
Never make one again with a later version.
"""

import hashlib
import io
import json
import os
import shutil
import tarfile
import tempfile
from pathlib import Path

import support
import surface
from sessions_support import Session
from support import FIXTURES, SCRIPTS, Clone, World, token, topic

import cairn
from cairn.hosts.claude import encode

FOLDER = FIXTURES / "releases"
SECRET = token()
# What a later version must answer as the release did. Since 0.2.0.
_QUESTIONS = (
    ("recall", "knowledge"),
    ("recall", "tasks", "--all-branches"),
    ("recall", "sessions"),
    ("release",),
    ("config", "budget"),
    ("config", "remind"),
    ("config", "private"),
)


def unpack(archive, root):
    """The clone, the remote, and what the release said that they held."""
    with tarfile.open(archive) as tar:
        for member in tar:
            path = root / _swapped(member.name.encode(), _placeholders(root)).decode()
            if member.isdir():
                path.mkdir(parents=True, exist_ok=True)
            else:
                path.write_bytes(_swapped(tar.extractfile(member).read(), _placeholders(root)))
                path.chmod(member.mode)
    for record in root.rglob("*record-claude.json"):
        _seal(record)
    dev, remote = Clone(root / "dev", root / "dev/shop"), Clone(root / "forge", root / "forge/shop.git")
    return dev, remote, json.loads((root / "expected.json").read_text())


def _seal(record):
    """The list of held files has a checksum over its paths. This is 0.2.0's, whatever a later version does."""
    content = json.loads(record.read_text())
    del content["check"]
    check = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
    record.write_text(json.dumps(content | {"check": check}))


def _placeholders(root):
    places = {"@ROOT@": str(root), "@ENCODED-ROOT@": encode(str(root)), "@FLAT-ROOT@": str(root).replace("/", "%-")}
    return places | {"@SCRIPTS@": str(SCRIPTS), "@SECRET@": SECRET}


def _swapped(data, replacements):
    for old, new in replacements.items():
        data = data.replace(old.encode(), new.encode())
    return data


def _play(world):
    dev, mate = world.clone("dev"), world.clone("mate")
    dev.cairn("hook", "setup", "--agent", "claude")
    dev.cairn("config", "private", "salaries*")
    dev.note("goal", "apply discounts before tax")
    dev.note("decision", "prices are cents", "--why", "floats drift", "--file", "cart.py")
    dev.note("todo", "a PERSONAL errand", "--private")
    regretted = dev.note("think", "PURGED note")
    Session(dev).ask("Add refunds to the cart page").edit().reply("Added.").read()
    files = {
        "MEMORY.md": "- [Money](money.md)\n- [Me](me.md) PERSONAL\n- [Leak](leak.md)\n",
        "money.md": topic(f"Cents.\n\nThe bot's token is {SECRET}.\n\n<private>PERSONAL aside</private>\n\nLast."),
        "me.md": topic("PERSONAL taste", "user"),
        "salaries.md": topic("PERSONAL pay"),
        "leak.md": topic("PURGED file"),
    }
    dev.snapshot(files, "-m", "first lessons")
    dev.commit("Add refunds")
    _learn(dev)
    _keep_out(dev)
    dev.cairn("push")
    mate.cairn("pull")
    mate.note("rejected", "round each line", "--why", "totals drift")
    mate.snapshot({"tax.md": topic("Tax comes last.")})
    mate.cairn("push")
    _assign(dev)
    dev.cairn("forget", regretted, "--purge", "--yes")
    dev.cairn("forget", "--memory", "leak.md", "--purge", "--yes")
    dev.cairn("push")
    mate.note("todo", "not pulled yet")
    mate.snapshot({"tax.md": topic("Tax comes last.\nNot pulled yet.")})
    mate.cairn("push")
    dev.note("todo", "not pushed yet")
    dev.snapshot({"later.md": topic("Not pushed yet.")})
    dev.commit("Carry on")
    snapshots = dev.json("recall", "memory", "log")
    return {
        "events": [json.loads(line) for line in dev.cairn("export").splitlines()],
        "snapshots": [dev.json("recall", "memory", "show", each["id"]) for each in snapshots],
        "memory": dev.memory(),
        "answers": [[arguments, dev.json(*arguments)] for arguments in _QUESTIONS],
    }


def _learn(dev):
    dev.cairn("config", "budget", "5000")
    dev.cairn("config", "--global", "remind", "false")
    dev.cairn("pin", dev.note("lesson", "totals drifted because tax was rounded twice", "--file", "cart.py"))
    session = Session(dev, "asked").ask("Round the cart's totals").answers("Once, at the end").edit().reply("Done.")
    session.read()
    (found,) = [each for each in dev.json("review") if "quoted" in each["flags"]]
    dev.cairn("review", "keep", found["id"])
    dev.cairn("capture", "edit", dev.note("pattern", "one test a modul"), "one test a module")


def _keep_out(dev):
    Session(dev, "regretted").ask("Draft the PERSONAL memo for me").edit().reply("The PERSONAL memo is done.").read()
    dev.cairn("forget", "--session", "regretted")
    dev.cairn("pause")
    Session(dev, "paused").ask("Draft the PERSONAL letter for me").reply("The PERSONAL letter is done.").hook("Stop")
    dev.remember({"paused.md": topic("PERSONAL, and written in a pause")})
    dev.cairn("unpause")


def _assign(dev):
    """On a branch of its own, so that the open tasks of `main` are the same in every release."""
    dev.git("switch", "-qc", "refunds")
    dev.note("todo", "ask finance", "--to", "mate@example.com")
    dev.git("switch", "-q", "main")


def _pack(root, archive):
    shutil.rmtree(root / "mate")
    for unwanted in (*root.rglob("*.sample"), *root.rglob("projects.sqlite")):
        unwanted.unlink()
    portable = {value: placeholder for placeholder, value in _placeholders(root).items()}
    with tarfile.open(archive, "x:gz") as tar:
        for path in sorted(root.rglob("*")):
            member = tarfile.TarInfo(_swapped(os.fsencode(path.relative_to(root)), portable).decode())
            data = _swapped(path.read_bytes(), portable) if path.is_file() else b""
            member.type = tarfile.REGTYPE if path.is_file() else tarfile.DIRTYPE
            member.mode, member.size = path.stat().st_mode & 0o777, len(data)
            tar.addfile(member, io.BytesIO(data))


if __name__ == "__main__":
    support.preload()
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        world = World(Path(scratch))
        (world.root / "expected.json").write_text(json.dumps(_play(world), indent=1))
        _pack(world.root, FOLDER / f"{cairn.__version__}.tar.gz")
    (FOLDER / f"{cairn.__version__}.surface.txt").write_text("".join(f"{line}\n" for line in surface.lines()))
