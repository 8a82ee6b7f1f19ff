"""Several sessions, and several runs, at once."""

import signal
import subprocess

import pytest
from harness_support import BUILDS, agent, project, rows, run, states, story
from support import has_ended, wait_for

pytestmark = pytest.mark.slow

MEETS = 'touch ~/"here-$CAIRN_JOB"; until [ -e ~/here-1 ] && [ -e ~/here-3 ]; do sleep .05; done'
COMMITS = "git add -A; git commit -qm Mine"
RITUAL = 'cairn feature verify "$CAIRN_FEATURE"; echo "did $CAIRN_FEATURE" >> claude-progress.txt'


def leaves_nothing_behind(clone):
    return len(clone.git("worktree", "list").splitlines()) == len(clone.git("branch").splitlines()) == 1


def test_jobs_work_at_once_and_land_one_at_a_time(dev):
    project(dev, "abcd")
    adds = "cairn feature add {0} --id {0} --verify 'test -e src/{0}'"
    decides = 'cairn capture decision "the way of $CAIRN_FEATURE" --why fits'
    command = agent(
        dev,
        a=f"{MEETS}; {BUILDS}; echo a > src/README; {decides}; {adds.format('e')}; {RITUAL}; {COMMITS}",
        b=f"{MEETS}; {BUILDS}; {decides}; {adds.format('f')}; {RITUAL}",
        c1=f"{MEETS}; {BUILDS}; echo c > src/README",
        d1=f"{BUILDS}; rm src/b",
    )
    assert run(dev, command, "--jobs", 3, "--max-tries", 2)["outcome"] == "complete"
    assert story(dev) == [
        *("a verified", "b verified", "c deferred"),
        *("c verified", "d contaminated", "e verified"),
        *("d verified", "f verified"),
    ]
    assert dev.git("show", f"{rows(dev, 'deferred')[0]['rescue']}:src/README") == "c"
    assert {"did a", "did b"} < set(dev.git("show", "HEAD:claude-progress.txt").splitlines())
    why = dev.cairn("why", "src/b:1")
    assert "the way of b" in why and "the way of a" not in why
    assert leaves_nothing_behind(dev)
    dev.cairn("harness", "check", "--complete")


def test_a_job_has_the_clones_hooks_and_they_are_no_part_of_its_work(dev):
    project(dev, "a")
    dev.cairn("hook", "setup", *(f"--agent={name}" for name in ("codex", "gemini", "copilot")))
    looks = "test -d .codex && grep -l cairn-hook .gemini/* .github/hooks/* .cursor/* > ~/hooked"
    done = dev.run(
        "harness", "run", "--command", agent(dev, a=f"{looks}; {BUILDS}; echo x > .gemini/ours.md; {COMMITS}"), "-j2"
    )
    assert (dev.home / "hooked").read_text().split() == [".gemini/settings.json", ".github/hooks/cairn.json"]
    assert story(dev) == ["a verified"] and leaves_nothing_behind(dev)
    assert dev.git("ls-files", ".codex", ".gemini", ".github") == ".gemini/ours.md"
    told = done.stdout + done.stderr + dev.cairn("harness", "status") + dev.git("log", "--all", "--name-only")
    assert [name for name in (".codex", ".gemini", ".github") if name in told.replace(".gemini/ours.md", "")] == []
    assert not (dev.path / ".git/cairn-harness/kept").exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_interrupted_jobs_lose_nothing(dev, how):
    project(dev, "ab")
    waits = 'echo half > "draft-$CAIRN_FEATURE"; echo $$ > ~/new$$; mv ~/new$$ ~/"pid-$CAIRN_JOB"; sleep 60'
    command = agent(dev, a1=waits, b1=waits)
    pids = [dev.home / "pid-1", dev.home / "pid-2"]
    with subprocess.Popen(
        ["cairn", "harness", "run", "--command", command, "-j2"], cwd=dev.path, env=dev.env
    ) as running:
        assert wait_for(lambda: all(pid.exists() for pid in pids))
        assert dev.json("harness", "status")["state"] == "running"
        running.send_signal(how)
    assert all(has_ended(int(pid.read_text())) for pid in pids)
    assert dev.json("harness", "status")["state"] == ("dead" if how == signal.SIGKILL else "stopped")
    assert run(dev, command)["outcome"] == "complete"
    assert [dev.git("show", f"{row['rescue']}:draft-{row['feature']}") for row in rows(dev, "contaminated")] == [
        "half"
    ] * 2
    assert leaves_nothing_behind(dev)


@pytest.mark.parametrize("where", ["worktree", "clone"])
def test_what_another_run_has_built_is_not_built_again(world, dev, mate, where):
    project(dev, "ab")
    dev.git("push", "-q", "--tags", "origin", "main")
    if where == "clone":
        dev.cairn("push")
        mate.git("pull", "-q", "--tags")
        other = mate
    else:
        dev.git("worktree", "add", "-q", "-b", "other", "../other")
        other = dev.at(dev.home / "other")
    dev.note("think", "not for publishing yet")
    run(dev, BUILDS, "--max-sessions", 1)
    assert "a was built by" in other.run("harness", "run", "--command", BUILDS).stderr
    assert states(other) == {"a": "open", "b": "verified"}
    assert run(dev, BUILDS)["sessions"] == 0
    assert "not for publishing" not in world.origin.everything()
    assert ("built a" in world.origin.everything()) == (where == "clone")
