"""Two people on different real hosts and a throwaway clone pass one branch around. After setup, only git is typed."""

import shlex

import pytest
import rig
from support import take_only_branches, texts, token, topic, wait_for

pytestmark = pytest.mark.slow

CLAUDE = ("--allowedTools", "Bash,Write")
GOAL = "Make the cart apply discounts before tax"


def notes(host, *lines):
    return [rig.shell(host, f"cairn capture {line}") for line in lines]


def commits_and_pushes(clone, name):
    """The hook that git starts goes on in the background, as it does for users."""
    clone.git("add", "-A")
    clone.git("commit", "-qm", name)
    clone.git("push", "-qu", "origin", "HEAD", env={"CAIRN_HOOK_WAIT": "0"})
    assert wait_for(lambda: not processes_in(clone))


def processes_in(clone):
    return clone.spawn("pgrep", "-f", f"(cairn.hook.background|git -C) {clone.path}").stdout.split()


def test_a_branch_goes_round_through_an_offline_spell_and_a_racing_push(world, dev, mate):
    origin = world.origin
    for clone, host in ((dev, "claude"), (mate, "codex")):
        clone.cairn("init", "--agent", host)
        clone.cairn("config", "sync", "auto")
    take_only_branches(origin, '[ -n "$BEHIND_A_PROXY" ]')

    # Dev starts, with Claude Code.
    dev.git("switch", "-qc", "discounts")
    memory = {"MEMORY.md": "- [Tax](tax.md)\n- [Me](me.md)\n", "tax.md": topic("Tax comes last")}
    dev.remember(memory | {"me.md": topic("WALRUS is my password hint", kind="user")})
    work = [rig.create("claude", dev.path / "pricing.py", "RATE = 2")]
    work += notes("claude", f"rejected 'Round each line' --why 'totals drift with {token()}'")
    rig.run(dev, "claude", GOAL, [*work, {"text": "The discount is in."}], *CLAUDE)
    aside = [*notes("claude", "todo 'Ask about the WALRUS raise' --private"), {"text": "WALRUS noted."}]
    rig.run(dev, "claude", "Remind me privately of the WALRUS raise", aside, *CLAUDE)
    commits_and_pushes(dev, "Add the discount")

    # Mate goes on, with Codex, and then works on a train.
    mate.git("fetch", "-q")
    mate.git("switch", "-q", "discounts")
    briefed = rig.run(mate, "codex", "Carry on", [{"text": "On it."}]).requests[0]
    assert "Round each line" in briefed and "tax.md" in briefed
    mate.git("remote", "set-url", "origin", world.root / "nowhere.git")
    offline = rig.run(mate, "codex", "Go on", [*notes("codex", "decision 'Prices are cents'"), {"text": "Noted."}])
    assert "automatic `cairn pull` failed" in offline.requests[0] and "Prices are cents" not in origin.everything()
    mate.git("remote", "set-url", "origin", origin.path)

    # Mate is back. Just as that push arrives, Dev's gets in first.
    dev.git("remote", "set-url", "origin", world.root / "nowhere.git")
    rig.run(dev, "claude", "One more", [*notes("claude", "lesson 'Refunds are slow'"), {"text": "Noted."}], *CLAUDE)
    dev.git("remote", "set-url", "origin", origin.path)
    raced = world.root / "raced"
    as_dev = shlex.join(["env", "-i", *(f"{name}={value}" for name, value in dev.env.items())])
    race = f"[ -e {raced} ] || {{ touch {raced}; {as_dev} git -C {dev.path} push -q origin HEAD:refs/heads/spare; }}"
    mate.git("config", "remote.origin.receivepack", f"{race} >/dev/null </dev/null; git receive-pack")
    rig.run(mate, "codex", "Back online", [{"text": "Good."}])
    assert raced.exists()
    mate.git("config", "--unset", "remote.origin.receivepack")
    mate.write("cents.py", "CENT = 1\n")
    commits_and_pushes(mate, "Count in cents")

    # A throwaway clone, which can push only branches.
    cloud = world.clone("cloud", "--depth=1", "--single-branch", "--branch=discounts")
    cloud.env |= {"CAIRN_SYNC": "auto", "BEHIND_A_PROXY": "1"}
    cloud.cairn("init", "--agent", "claude")
    cloud.remember({"tax.md": topic("Tax comes last, after shipping")})
    run = rig.run(cloud, "claude", "Finish it", [*notes("claude", "todo 'Confirm with finance'"), {"text": "Done."}])
    assert all(known in run.requests[0] for known in ("Round each line", "Prices are cents", "Refunds are slow"))
    assert origin.git("for-each-ref", "refs/heads/cairn") != ""

    for clone, host in ((dev, "claude"), (mate, "codex")):
        rig.run(clone, host, "Where are we?", [{"text": "Here."}])
        shared = {"Round each line", "Prices are cents", "Refunds are slow", "Confirm with finance"}
        assert shared <= set(texts(clone.log("rejected", "decision", "lesson", "todo")))
        assert "sync-failed" not in [warning["code"] for warning in clone.resume()["warnings"]]
    assert "WALRUS" not in origin.everything() and token() not in origin.everything()
    assert "me.md" in dev.memory() and dev.memory()["tax.md"] == cloud.memory()["tax.md"] != memory["tax.md"]
    assert not [name for name in dev.memory() if "conflict" in name]
    assert [pid for clone in (dev, mate, cloud) for pid in processes_in(clone)] == []
