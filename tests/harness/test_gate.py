import json
import subprocess

import pytest
from sessions_support import Session
from support import has_ended

pytestmark = pytest.mark.slow

PNG = "printf '\\211PNG picture' > \"$CAIRN_ARTIFACTS/page.png\""


def listed(clone, **features):
    entries = [{"id": name, "description": name, "passes": False, **given} for name, given in features.items()]
    return clone.write("features.json", json.dumps(entries, indent=2))


def edit(clone, change):
    entries = json.loads((clone.path / "features.json").read_text())
    change(entries)
    clone.write("features.json", json.dumps(entries))


def states(clone):
    return {each["id"]: each["state"] for each in clone.json("feature", "list")}


def problems(clone, *arguments):
    result = clone.run("harness", "check", "--json", *arguments)
    found = [(each["code"], each["feature"]) for each in json.loads(result.stdout)["problems"]]
    assert result.returncode == bool(found)
    return found


def test_init_commits_only_what_it_wrote(dev):
    dev.write("init.sh", "mine")
    dev.write("cart.py", "staged")
    dev.git("add", "cart.py")
    assert dev.json("harness", "init")["adopted"] == ["init.sh"]
    assert dev.git("show", "--format=", "--name-only", "initializer").split() == [
        "claude-progress.txt",
        "e2e.sh",
        "features.json",
    ]
    assert dev.git("status", "--porcelain").splitlines() == ["M  cart.py", "?? init.sh"]
    assert dev.json("harness", "init")["written"] == []
    dev.cairn("feature", "add", "log in", "--id", "login")
    assert "not verified" in dev.fails("feature", "verify", "login")


def test_evidence_goes_stale_with_the_code_and_a_failure_sets_the_flag_back(dev):
    path = listed(
        dev,
        whole={"verify": "test -e works; touch cache"},
        part={"verify": "test -e works && touch log", "paths": ["shop/"]},
        none={},
    )
    dev.write("works", "")
    dev.write("shop/a.py", "")
    assert "none" in dev.fails("feature", "verify", "--all")
    dev.write("claude-progress.txt", "did it\n")
    dev.git("add", ".")
    dev.git("commit", "-qm", "Work")
    assert states(dev) == {"whole": "verified", "part": "verified", "none": "failing"}
    (dev.path / "works").unlink()
    assert (states(dev)["whole"], states(dev)["part"]) == ("stale", "verified")
    dev.write("shop/new.py", "")
    assert states(dev)["part"] == "stale"
    dev.fails("feature", "verify", "part")
    assert [each["passes"] for each in json.loads(path.read_text())] == [True, False, False]
    briefing = dev.resume()
    assert (briefing["features"]["failing"], briefing["features"]["progress"], briefing["next"]["text"]) == (
        2,
        "did it",
        "part",
    )


def test_a_timeout_ends_the_whole_process_group(dev):
    listed(dev, slow={"verify": "trap '' TERM; sleep 60 & echo $! > ../pid; wait"})
    assert "timed out" in dev.run("feature", "verify", "slow", "--timeout", "0.5").stdout
    assert has_ended(int((dev.home / "pid").read_text()))


def test_a_failures_output_and_screenshot_reach_the_team_and_can_be_purged(world, dev, mate):
    for clone in (dev, mate):
        listed(clone, page={"verify": f"echo broken; {PNG}; exit 3"})
    dev.fails("feature", "verify", "page")
    dev.cairn("push")
    mate.cairn("pull")
    evidence = mate.json("feature", "list")[0]["evidence"]
    assert (evidence["exit"], evidence["output"], evidence["commit"]) == (3, "broken", dev.head())
    assert "\udc89PNG picture" in mate.everything("refs/cairn/context")
    mate.cairn("forget", evidence["id"], "--purge", "--yes")
    assert "\udc89PNG picture" not in mate.everything()


def test_next_respects_priority_dependencies_and_claims(dev):
    listed(
        dev,
        low={"priority": "low"},
        later={"priority": 0, "depends_on": ["high"]},
        high={"priority": "High", "verify": "true"},
        last={},
    )
    assert dev.json("feature", "claim", "--minutes", "0")["id"] == dev.json("feature", "claim")["id"] == "high"
    assert dev.json("feature", "next")["id"] == "low"
    dev.cairn("feature", "verify", "high")
    assert dev.json("feature", "next")["id"] == "later"


@pytest.mark.parametrize("remote", [False, True])
def test_of_racing_claims_one_wins(world, dev, remote):
    clones = [world.clone(f"dev{number}") for number in range(4)] if remote else [dev] * 4
    for clone in clones:
        listed(clone, only={})
        clone.note("think", "not for publishing yet")
    command = ["cairn", "feature", "claim", "only", *["--remote"] * remote]
    racers = [subprocess.Popen(command, cwd=clone.path, env=clone.env) for clone in clones]
    assert sorted(racer.wait() for racer in racers) == [0, 1, 1, 1]
    assert "not for publishing" not in world.origin.everything()


@pytest.mark.parametrize(
    "change",
    [
        lambda entries: entries.pop(0),
        lambda entries: entries[0].update(priority=9),
        lambda entries: entries[0].update(verify="true"),
        lambda entries: entries[0].update(status="superseded"),
    ],
)
def test_only_a_person_may_change_a_features_terms(dev, change):
    dev.cairn("harness", "init")
    listed(dev, a={"verify": "false", "priority": 1}, b={})
    dev.git("commit", "-qam", "Plan")
    assert problems(dev) == []
    edit(dev, change)
    dev.git("commit", "-qam", "Quietly")
    assert problems(dev) == [("unaccepted", "a")]
    assert "only a person" in dev.fails("feature", "accept", env={"CLAUDECODE": "1"})
    dev.cairn("feature", "accept", "a")
    assert problems(dev) == []


def test_a_flipped_flag_fails_the_check_and_a_pre_commit_hook(dev):
    listed(dev, a={"verify": "true"})
    dev.cairn("harness", "init")
    dev.write(".git/hooks/pre-commit", "#!/bin/sh\ncairn harness check\n").chmod(0o755)
    edit(dev, lambda entries: entries[0].update(passes=True))
    assert problems(dev) == [("no-evidence", "a")]
    dev.git("add", ".")
    edit(dev, lambda entries: entries[0].update(passes=False))
    assert "without evidence" in dev.spawn("git", "commit", "-m", "Staged lie").stderr
    assert problems(dev, "--complete") == [("incomplete", "a")]
    dev.cairn("feature", "verify", "a")
    dev.git("commit", "-qam", "Verified")
    assert problems(dev, "--complete") == []


def test_a_session_has_to_leave_a_commit_and_a_progress_line(dev):
    dev.cairn("harness", "init")
    Session(dev).ask("Add refunds to the cart page").edit().reply("Done.").read()
    assert problems(dev) == [("no-commit", None), ("no-progress", None)]
    dev.commit("Refunds")
    assert problems(dev) == [("no-progress", None)]
    dev.commit("Progress", {"claude-progress.txt": "Newest first.\n" + (dev.path / "claude-progress.txt").read_text()})
    assert (problems(dev), dev.resume()["features"]["progress"]) == ([], "Newest first.")


def test_prompts_carry_the_facts_and_their_version_follows_them(dev):
    listed(dev, first={"priority": 1}, second={"priority": 2})
    dev.note("decision", "prices are cents")
    usual = dev.json("harness", "prompt", "coding")
    assert all(
        words in usual["prompt"]
        for words in ("cairn feature verify first", "prices are cents", usual["policy_version"])
    )
    assert '"second"' not in usual["prompt"]
    dev.write(".cairn/prompts/coding.md", "Build $id for $5.\n")
    own = dev.json("harness", "prompt", "coding")
    assert own["prompt"].startswith("Build first for $5.") and "prices are cents" in own["prompt"]
    dev.write("e2e.sh", "exit 1")
    assert (
        len(
            {
                usual["policy_version"],
                own["policy_version"],
                dev.json("harness", "prompt", "initializer")["policy_version"],
            }
        )
        == 3
    )


def test_evidence_from_an_unmerged_branch_or_a_like_title_does_not_count(dev):
    entry = {"description": "User can add an item to the cart", "passes": False, "verify": "test -e works"}
    dev.commit("Plan", {"features.json": json.dumps([entry])})
    dev.git("switch", "-qc", "other")
    dev.commit("works")
    dev.cairn("feature", "verify", "--all")
    edit(
        dev,
        lambda entries: entries.insert(0, entry | {"description": "User can add an item to a list", "passes": True}),
    )
    assert list(states(dev).values()) == ["claimed", "verified"]
    dev.git("switch", "-qf", "main")
    edit(dev, lambda entries: entries[0].update(passes=True))
    assert [code for code, _ in problems(dev)] == ["no-evidence"]


def test_the_scaffolds_script_is_no_check_and_changing_it_makes_evidence_stale(dev):
    listed(dev, old={"passes": True}, new={"paths": ["cart.py"]})
    dev.cairn("harness", "init")
    assert dev.json("feature", "next")["id"] == "new"
    script = (dev.path / "e2e.sh").read_text()
    dev.write("e2e.sh", script.replace("    *)", "    new) true ;;\n    *)"))
    dev.cairn("feature", "verify", "new")
    dev.write("e2e.sh", script)
    assert states(dev) == {"old": "claimed", "new": "stale"}
