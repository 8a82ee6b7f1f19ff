"""All that each command prints: to a pipe, to a terminal and as JSON. `--snapshot-update` accepts a change."""

import json
import os
import re
from pathlib import Path

import morning_support
import pytest
import typer
from distill_support import DECISION, LESSON, taught
from h5i_support import H5i
from harness_mem_support import Database
from knowledge_support import BODY, CAUSE
from sessions_support import Session
from support import token, topic
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode
from transcript import FORMS, Transcript

from cairn.cli.main import app

pytestmark = pytest.mark.slow

STORIES = []
STEPS = "Deploy from the root once the tests pass. Run the migrations, restart the workers, then check the dashboard."


class TextFile(SingleFileSnapshotExtension):
    _write_mode = WriteMode.TEXT
    file_extension = "txt"

    @classmethod
    def get_snapshot_name(cls, *, test_location, index=0):
        return index


def story(play):
    STORIES.append(play)
    return play


def started(run):
    remote, dev = run.world.bare("forge"), run.world.person("dev")
    run.git(dev, "init -q")
    run.commit(dev, "Start", {"cart.py": "def total(): ...\n"})
    run.git(dev, f"remote add origin {remote.path}")
    run.git(dev, "push -qu origin main")
    return dev, remote


def remember(run, clone, files):
    clone.remember(files)
    for name in (name for name, content in files.items() if content is not None):
        os.utime(clone.memory_dir / name, (run.now, run.now))


def id_of(run, clone, kind):
    return run.value(clone, f"recall context log --kind {kind}")[0]["id"][:7]


@story
def knowledge(run):
    dev, _ = started(run)
    run(dev, "recall knowledge")
    run(dev, "review")
    run.commit(dev, f"Keep sessions in Postgres\n\n{BODY}", {"store.py": "1\n"})
    session = Session(dev, start=run.now).ask("The totals are off by a cent on large carts")
    run(dev, f"capture session {session.edit().reply(CAUSE).path}")
    run.wait(60)
    run(dev, "capture lesson 'the sandbox rounds half up' --why 'its locale differs' --file cart.py")
    run(dev, "capture lesson 'sandbox rounds half up'")
    run(dev, "recall knowledge --candidates")
    run(dev, "recall resume")
    run(dev, "recall search redis")
    run(dev, "recall related 'large carts have totals that are a cent off, in the sandbox'")
    run(dev, "recall related 'write a haiku about autumn'")
    run(dev, "recall why store.py")
    run(dev, "review")
    cause, quoted, twin = run.value(dev, "review")
    run(dev, f"review keep {cause['id'][:7]} --text 'tax is rounded once'")
    run(dev, f"review drop {quoted['id'][:7]}")
    run(dev, f"review join {twin['id'][:7]} {twin['duplicate_of']['id'][:7]}")
    run(dev, f"pin {id_of(run, dev, 'lesson')}")
    run(dev, "recall knowledge --file cart.py")
    run(dev, f"unpin {id_of(run, dev, 'lesson')}")


@story
def notes(run):
    dev, _ = started(run)
    run(dev, "recall resume")
    run(dev, "recall branches")
    run(dev, "recall context log")
    run.git(dev, "switch -qc discounts")
    run(dev, "capture goal 'apply discounts before tax'")
    run(dev, "capture observe 'total() adds tax per line' --file cart.py")
    run(dev, "capture think -", stdin="the discount has to come\nbefore tax")
    run(dev, "capture rejected 'round each line' --why 'totals drift by a *cent*'")
    run(dev, "capture decision 'prices are floats' --file cart.py")
    run(dev, f"capture decision 'prices are cents' --why drift --file cart.py --replaces {id_of(run, dev, 'decision')}")
    run(dev, "capture pattern 'one test module for each source module' --private")
    dev.write("cart.py", "def total(discount): ...\n")
    run(dev, "capture act 'gave total() a discount' --file cart.py")
    run(dev, "capture milestone 'totals take a discount'")
    run(dev, "capture todo 'confirm the rounding rule'")
    run.git(dev, "add cart.py")
    run(dev, "commit -qm 'Apply discounts'", has_json=False)
    run(dev, "capture next 'make refunds honour the discount'")
    run(dev, "capture checkpoint R42 --status blocked -m 'waiting for finance'")
    run(dev, "capture message 'staging is down' --to mate@example.com")
    run(dev, f"capture done {id_of(run, dev, 'todo')}")
    run.wait(2 * 86400)
    run(dev, "recall resume")
    run(dev, "recall resume --format markdown", has_json=False)
    run(dev, "recall resume --budget 420")
    run(dev, "recall resume --at HEAD")
    run(dev, "recall resume elsewhere --budget 200")
    run(dev, "recall pack")
    run(dev, "recall context log")
    run(dev, "recall context log --kind Decision --all-branches --limit 1")
    run(dev, "recall search 'why cents?'")
    run(dev, "recall search discount --kind act --since 2w --author dev --branch discounts")
    run(dev, "recall search walrus")
    run(dev, "recall why cart.py:1")
    run(dev, "recall why HEAD")
    run(dev, "recall why main..")
    run(dev, "recall why main.. --format markdown")
    run(dev, "recall context diff HEAD")
    run(dev, "recall context restore HEAD")
    run(dev, "recall context restore HEAD --dry-run")
    run(dev, "recall context restore HEAD --yes")
    run(dev, "recall context restore HEAD --yes")
    run(dev, "capture goal --clear")
    run(dev, f"capture done {id_of(run, dev, 'todo')} --dropped")
    run.git(dev, "switch -q main")
    run.commit(dev, "Discounts, reworked", {"cart.py": "def total(rate): ...\n"})
    run(dev, "capture merged discounts HEAD")
    run(dev, "recall branches")
    run(dev, "recall projects")
    run(dev, "recall search cents --all-projects")
    run(dev, f"forget {run.value(dev, 'capture think secret')['id'][:7]}")
    purged = run.value(dev, "capture think leak")["id"][:7]
    run(dev, f"forget {purged} --purge")
    run(dev, f"forget {purged} --purge --yes")
    run(dev, "export --no-private")
    run(dev, "recall report -o ../report.html")


@story
def tasks(run):
    dev, remote = started(run)
    mate = run.world.person("mate")
    run.git(mate, f"clone -q {remote.path} .")
    run(dev, "recall tasks")
    decision = run.value(mate, "capture decision 'prices are cents'")["id"][:7]
    run.value(mate, "push")
    run.value(dev, "pull")
    first = run.value(dev, "capture todo 'confirm the rouding rule'")["id"][:7]
    second = run.value(dev, "capture todo 'test refunds'")["id"][:7]
    run(dev, "capture todo 'ask finance' --to Mate")
    run(dev, "capture todo 'ask legal' --to zed")
    run(dev, f"capture edit {first} 'confirm the rounding rule' --to me")
    run(dev, f"capture done {first} {second}")
    run(dev, f"capture reopen {second}")
    run(dev, "recall tasks --all-branches")
    run(dev, f"forget {decision}")
    run.value(dev, "push")
    run(mate, "pull")
    run(mate, "recall resume")
    run(mate, f"forget --undo {decision}")


@story
def mistakes(run):
    dev, _ = started(run)
    thought = run.value(dev, "capture think x")["id"][:7]
    for line in (
        "capture goal",
        "capture think ' '",
        "capture think x --file ../elsewhere",
        f"capture decision y --replaces {thought}",
        f"capture done {thought}",
        "capture done ffff",
        "capture session -m words",
        "capture session cart.py",
        "capture memory",
        "capture memory --agent nobody",
        "capture merged nothing HEAD",
        "recall context log --kind nonsense",
        "recall search x --since sometime",
        "recall why nowhere.py",
        "recall resume --at nowhere",
        "recall memory diff",
        "recall memory show ffff",
        "recall pack --session nobody",
        "forget",
        "forget --memory a.md",
        "config nonsense",
        "config budget lots",
        "config --unset",
        "push --personal",
        "release a.md",
        "feature list",
        "feature verify",
        "feature claim --release",
        "harness run --thread t",
        "import backup",
        "import h5i",
        "import harness-mem",
        "import events nowhere.jsonl",
    ):
        run(dev, line)


@story
def memory(run):
    dev, _ = started(run)
    run(dev, "recall memory log")
    remember(run, dev, {"MEMORY.md": "- [Tax](tax.md)\n", "tax.md": topic("Round once."), "logo.bin": b"\0\1"})
    run(dev, "capture memory -m 'tax rules'")
    run(dev, "capture memory")
    good = run.value(dev, "recall memory log")[0]["id"][:7]
    remember(run, dev, {"tax.md": topic("Round every line."), "logo.bin": None, "new.md": "new\n"})
    run(dev, "recall memory diff")
    run(dev, "capture memory")
    run(dev, "recall memory diff")
    run(dev, f"recall memory diff {good} {good}")
    run(dev, "recall memory log")
    run(dev, f"recall memory show {good}")
    run(dev, f"recall memory show {good} MEMORY.md")
    run(dev, f"recall memory show {good} logo.bin")
    run(dev, f"recall memory show {good} other.md")
    run(dev, "recall memory blame tax.md")
    run(dev, "recall search round")
    run(dev, f"recall memory restore {good}")
    run(dev, f"recall memory restore {good} tax.md --dry-run")
    run(dev, f"recall memory restore {good} --yes")
    run(dev, f"recall memory restore {good} --yes")
    run(dev, "recall resume")


@story
def sharing(run):
    dev, remote = started(run)
    mate = run.clone("mate", remote)
    run(mate, "pull")
    run(dev, "config")
    run(dev, "config private 'pay*'")
    run(dev, "config budget")
    run.quietly(dev, "capture decision 'prices are cents' --why drift")
    run.quietly(dev, "capture think 'ask for a raise' --private")
    run.quietly(dev, "capture message 'staging is down' --to mate@example.com")
    files = {"MEMORY.md": "- [Staging](staging.md)\n- [Pay](pay.md)\n", "staging.md": topic(f"{STEPS}\n{token()}")}
    files |= {
        "pay.md": topic("Salaries."),
        "me.md": topic("Terse.", "user"),
        "prod.md": topic(f"{STEPS}\nNot Fridays."),
    }
    remember(run, dev, files)
    run.quietly(dev, "capture memory -m deploys")
    run(dev, "push --dry-run")
    run(dev, "push")
    run(dev, "share push")
    run.quietly(mate, "capture todo 'review discounts'")
    run(mate, "pull --dry-run")
    run(mate, "pull")
    run(mate, "share pull")
    run(mate, "recall resume")
    run(dev, "release")
    run(dev, "config private --unset")
    run(dev, "release pay.md")
    run(dev, "release pay.md --yes")
    for person, day in ((dev, "Mondays"), (mate, "Sundays")):
        remember(run, person, {"prod.md": topic(f"{STEPS}\nNot {day}.")})
        run.quietly(person, "capture memory")
    run(dev, "share memory push")
    run(mate, "share memory pull")
    remember(run, mate, {"pay.md": None})
    run.quietly(mate, "capture memory")
    run(mate, "push")
    run(dev, "forget --memory staging.md --purge")
    run(dev, "forget --memory staging.md --purge --yes")
    run(dev, "push")
    run(mate, "pull --dry-run")
    run(mate, "push --yes")


@story
def sessions(run):
    dev, _ = started(run)
    run(dev, "recall sessions")
    dev.home.joinpath(".claude").mkdir()
    first = Session(dev, "first", start=run.now).ask("Add percentage discounts to the shopping cart totals")
    first.todos(Discounts="completed", Refunds="in_progress").say("Tax comes last.").edit()
    first.shell("pytest -q", "FAILED tests/test_cart.py::test_tax\n1 failed, 3 passed in 0.1s", failed=True)
    first.reply("Discounts now apply before tax. Shall I change refunds too?")
    os.utime(first.path, (run.now, run.now))
    remember(run, dev, {"tax.md": topic("Round once.")})
    run(dev, "init --agent claude")
    run.show(dev.path / ".claude/settings.local.json")
    run.show(dev.path / ".git/hooks/post-commit")
    payload = {"session_id": "second", "cwd": str(dev.path), "hook_event_name": "SessionStart"}
    run.hook(dev, payload)
    second = Session(dev, "second", start=run.now + 1).ask("Make refunds honour the discount as well").edit()
    run.hook(dev, payload | {"hook_event_name": "UserPromptSubmit", "transcript_path": str(second.path)})
    run(dev, "recall resume")
    run(dev, "capture session --all")
    run(dev, "capture session --finalize -m 'refunds are half done'")
    run(dev, "recall sessions")
    run(dev, "recall pack --session first")
    run(dev, "recall why cart.py")
    run(dev, "push --dry-run")
    run(dev, "export")
    run(dev, "hook setup --agent claude --mcp")
    run(dev, "hook remove")
    run(dev, "hook remove")


@story
def showing(run):
    dev, _ = started(run)
    run.quietly(dev, "capture decision 'prices are floats' --file cart.py")
    old = id_of(run, dev, "decision")
    run.quietly(dev, f"pin {old}")
    run.quietly(dev, f"capture decision 'prices are cents' --why 'floats drift' --file cart.py --replaces {old}")
    new = id_of(run, dev, "decision")
    session = Session(dev, "first", start=run.now).ask("The totals are off by a cent on large carts")
    session.todos(Totals="completed", Refunds="in_progress").edit().shell("pytest -q", "4 passed in 0.1s")
    session.shell("git commit -am 'Round once'").reply(f"Fixed. {CAUSE}")
    dev.write("cart.py", "def total(cents): ...\n")
    run.quietly(dev, f"commit -qam 'Round once\n\n{BODY}'")
    run.quietly(dev, f"capture session {session.path}")
    remember(run, dev, {"MEMORY.md": "- [Tax](tax.md)\n", "tax.md": topic("Round once."), "logo.bin": b"\0\1"})
    snapshot = run.value(dev, "capture memory -m 'tax rules'")["id"][:7]
    candidate = run.value(dev, "review")[0]["id"][:7]
    for name in (old, new, candidate, id_of(run, dev, "test"), "first", "first --all", "HEAD", snapshot):
        run(dev, f"show {name}")
    for name in ("tax.md", "logo.bin", "cart.py", "nowhere.md"):
        run(dev, f"show {name}")
    for line in ("resume", "search cents", "why cart.py:1", "serach cents", "recall show HEAD"):
        run(dev, line)


@story
def distilling(run):
    dev, _ = started(run)
    run(dev, "distill")
    run.quietly(dev, f"capture session {taught(dev, start=run.now).path}")
    dev.write("../answer", json.dumps({"items": [DECISION, LESSON, LESSON | {"quote": "nobody said this"}]}))
    run(dev, "distill --command 'echo Hello'")
    run(dev, "distill --command 'cat ~/answer'")
    run(dev, "distill --command 'cat ~/answer'")
    run(dev, "distill --command 'cat ~/answer' --again")


@story
def upkeep(run):
    dev, remote = started(run)
    lines = '{"kind": "todo", "text": "test refunds"}\n{"kind": "checkpoint", "text": "R1", "status": "blocked"}\n'
    run(dev, "import events - --dry-run", stdin=lines)
    run(dev, "import events -", stdin=lines)
    run(dev, "import events -", stdin=lines)
    h5i = H5i(dev)
    h5i.goal("main", "Ship discounts")
    h5i.note("main", "NOTE", "TODO: round once")
    h5i.checkpoint("main", "Totals work")
    run(dev, "import h5i")
    database = Database(dev)
    database.observe("Use cents")
    database.observe("Hidden", privacy_tags_json='["private"]')
    run(dev, "import harness-mem --dry-run")
    run(dev, "import harness-mem")
    run(dev, "export")
    run(dev, "doctor --fix")
    dev.clone_again(remote)
    run(dev, "import backup --list")
    run(dev, "import backup")
    dev.write(".git/refs/cairn/context", "nonsense\n")
    run(dev, "doctor")


@story
def control(run):
    dev, _ = started(run)
    Session(dev, "7c1d2e90", start=run.now).ask("Add rounding to the cart totals").reply("Added.")
    run(dev, "capture session")
    run(dev, "unpause")
    run(dev, "pause")
    run(dev, "pause")
    remember(run, dev, {"memo.md": topic("For the board.")})
    run(dev, "capture think unheard")
    run(dev, "recall resume")
    run(dev, "unpause")
    run(dev, "forget --session nobody")
    run(dev, "forget --session 7c1")
    run(dev, "forget --session 7c1 --purge")
    run(dev, "forget --session 7c1 --purge --yes")
    run(dev, "capture think mine --private")
    run(dev, "uninstall")
    run(dev, "uninstall --data")
    run(dev, "uninstall --data --yes")


@story
def everywhere(run):
    dev, _ = started(run)
    outside = dev.at(dev.home)
    for folder in (".claude", ".codex", "clients"):
        (dev.home / folder).mkdir()
    run(outside, "init --global --agent claude --agent codex --exclude clients")
    run(outside, "init --global --agent claude --agent codex --exclude clients --yes")
    run(outside, "config --global sync auto")
    run(outside, "config --global exclude")
    run(dev, "config exclude .")
    run(dev, "uninstall")
    run(outside, "uninstall --global --data")
    run(outside, "uninstall --global")
    run(outside, "uninstall --global")


@story
def backlog(run):
    dev, _ = started(run)
    run(dev, "harness ledger")
    run(dev, "harness init")
    run(dev, "harness prompt initializer --goal 'a shop'")
    run(dev, "feature add 'a user can log in' --id login --verify 'test -e login' --priority 1")
    run(dev, "feature add 'a user can pay' --id pay --verify 'echo no; false' --depends-on login")
    run.git(dev, "commit -qam Plan")
    run(dev, "feature next")
    run(dev, "feature claim --minutes 30")
    run(dev, "feature next")
    run(dev, "feature list")
    run(dev, "feature claim login --release")
    run(dev, "feature verify login")
    run(dev, "harness prompt coding")
    run(dev, "harness run --command 'touch login' --max-sessions 1")
    run(dev, "feature verify --all")
    run(dev, "recall resume")
    run(dev, "harness check --complete")
    dev.write("features.json", dev.path.joinpath("features.json").read_text().replace("echo no; false", "test -e pay"))
    run(dev, "feature accept")
    run.git(dev, "commit -qam Easier")
    run(dev, "harness run --command 'touch pay'")
    run(dev, "harness check")
    run(dev, "harness ledger")
    run(dev, "export")


@story
def morning(run):
    dev, _ = started(run)
    run(dev, "harness status")
    run.commit(dev, "Plan", {"features.json": morning_support.features("login", "cart", "pay", "search")})
    night = morning_support.Night(dev, start=run.now * 10**6)
    night.session("login", "contaminated", "the check of login failed with exit 1", work={"login": "?"}, cost_usd=0.4)
    night.session("login", "verified", cost_usd=1.25, tokens_in=1_200_000, tokens_out=9_400)
    night.note("asked", "login", "Should a session outlive the browser?", private=True)
    night.session("cart", "held", work={"e2e.sh": "true"}, paths=["e2e.sh"], cost_usd=2.0)
    night.session("pay", "contaminated", "it broke login", work={"pay": "?"}, output="expected 200\ngot 500")
    night.note("gave-up", "pay", "after 1 try")
    night.note("never-failed", "search")
    night.note("stopped", None, "nothing more could be done")
    run.wait(8 * 3600)
    dev.write("login", "")
    run.quietly(dev, "feature verify login")
    run(dev, "harness status")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("play", STORIES, ids=lambda play: play.__name__)
def test_output(world, snapshot, play, form):
    play(run := Transcript(world, form))
    assert run.text() == snapshot(name=f"{play.__name__}.{form}", extension_class=TextFile)


def commands(command, path=()):
    if not hasattr(command, "list_commands"):
        return [" ".join(path)]
    names = command.list_commands(None)
    return [found for name in names for found in commands(command.get_command(None, name), (*path, name))]


def test_every_command_is_in_a_story():
    played = "".join(path.read_text() for path in Path(__file__).parent.glob("__snapshots__/test_output/*json*"))
    missing = {name for name in commands(typer.main.get_command(app)) if not re.search(rf"\$ cairn {name}\b", played)}
    assert missing == {"mcp", "demo"}  # one serves a protocol, and the other only runs the rest
