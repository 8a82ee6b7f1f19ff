"""What the gate of `harness run` lets land."""

import json
import subprocess
import sys
import time

import pytest
from harness_support import BUILDS, agent, project, prompt, rows, run, states, story
from support import free_port, token, wait_for

pytestmark = pytest.mark.slow


def test_ignored_files_do_not_help_and_secrets_and_large_files_do_not_land(dev):
    project(dev, "ab", {".gitignore": "/src/a\n/.local\n", "tests/b.sh": "grep -qx ok src/b && grep -qx mine .local\n"})
    dev.write(".local", "mine\n")
    secret = token()
    litters = f"{BUILDS}; echo TOKEN={secret} > .env; head -c 6000000 /dev/zero > dump.bin; exit 3"
    run(dev, agent(dev, a1=f"{BUILDS}; echo spoilt > .local", a2="true", b=litters), "--max-tries", 2)

    assert story(dev) == ["a contaminated", "a contaminated", "a gave-up", "b verified"]
    assert "took away the ignored files that it made: .local, src/a" in prompt(dev, "a2")
    assert secret not in dev.git("log", "--all", "-p") and "dump.bin" not in dev.git("ls-files")
    assert secret in (dev.path / ".env").read_text()


def test_a_check_that_never_failed_waits_for_a_person_whoever_runs_it(dev):
    project(dev, "abc", {"tests/b.sh": "true\n", "tests/c.sh": "true\n"})
    command = agent(dev, a=f"{BUILDS}; cairn feature verify --all")
    assert run(dev, command)["outcome"] == "stuck"
    assert states(dev) == {"a": "verified", "b": "open", "c": "open"}

    dev.commit("A real check", {"tests/c.sh": "grep -qx ok src/c\n"})
    assert [each["id"] for each in dev.json("feature", "accept")] == ["b", "c"]
    assert run(dev, command)["sessions"] == 1
    assert story(dev) == ["b never-failed", "c never-failed", "a verified", "c verified"]


def test_a_change_to_what_judges_waits_while_the_run_goes_on_and_lands_once_accepted(dev):
    project(dev, "abc", {"spec/rules.txt": "strict\n"}, protected=["spec/*.{md,txt}"])
    needed = f"{BUILDS}; echo lenient > spec/rules.txt"
    command = agent(dev, a=needed, b1="echo true > tests/b.sh", c=f"{BUILDS}; echo true > tests/new.sh")
    assert run(dev, command)["outcome"] == "stuck"
    assert story(dev) == ["a held", "b held", "c verified", "a held", "b verified"]
    assert dev.git("diff", "--name-only", "initializer", "--", "spec", "tests") == "tests/new.sh"

    dev.cairn("feature", "accept", "a")
    result = run(dev, command)
    assert (result["outcome"], result["sessions"]) == ("complete", 0)
    assert dev.git("show", "HEAD:spec/rules.txt") == "lenient"
    dev.cairn("harness", "check", "--complete")


def test_a_check_that_a_session_writes_itself_has_to_fail_without_its_work(dev):
    project(dev, "a")
    dev.git("rm", "-q", "tests/a.sh")
    dev.git("commit", "-qm", "No check yet")
    writes = "mkdir -p tests; echo '{}' > tests/a.sh"
    run(dev, agent(dev, a1=writes.format("true"), a2=f"{BUILDS}; {writes.format('test -e src/a')}"))
    assert story(dev) == ["a held", "a verified"]
    assert len(rows(dev, "own-check")) == len(dev.git("worktree", "list").splitlines()) == 1


def test_a_regression_is_blamed_on_its_session_and_states_stay_true_at_a_stop(dev):
    project(dev, "abcd", quick_check="! grep -r TODO src")
    notes = 'cairn capture rejected "sharing one file" --why "a needs it"'
    command = agent(dev, b1=f"{BUILDS}; rm src/a; cairn feature verify a; {notes}", c1=f"{BUILDS}; echo TODO > src/x")
    assert run(dev, command, "--max-sessions", 5)["outcome"] == "out-of-sessions"

    assert story(dev) == ["a verified", "b contaminated", "b verified", "c contaminated", "c verified"]
    assert all(words in prompt(dev, "b2") for words in ("it broke a", "sharing one file (a needs it)"))
    assert "> src/x:TODO" in prompt(dev, "c2")
    assert "set aside b because it broke a" in dev.git("show", "HEAD:claude-progress.txt")
    assert states(dev) == {"a": "verified", "b": "verified", "c": "verified", "d": "open"}
    dev.commit("Something else")
    assert states(dev)["a"] == "stale"


def test_a_regression_that_is_not_the_sessions_costs_it_nothing(dev):
    project(dev, "ab", {"tests/a.sh": "grep -qx ok src/a && test ! -e ~/outage\n"})
    command = agent(dev, b=f"{BUILDS}; touch ~/outage", a2="rm ~/outage")
    assert run(dev, command, "--max-tries", 1)["sessions"] == 3
    assert story(dev) == ["a verified", "b deferred", "b verified", "a verified"]


def test_a_hooks_refusal_reaches_the_next_try_whole(dev):
    project(dev, "a")
    hook = "#!/bin/sh\ntest -e src/fine && exit\nseq -f 'complaint %g' 300; exit 1\n"
    dev.write(".git/hooks/pre-commit", hook).chmod(0o755)
    run(dev, agent(dev, a2=f"{BUILDS}; touch src/fine"))
    assert "> complaint 1\n" in prompt(dev, "a2") and "> complaint 300\n" in prompt(dev, "a2")
    assert "set aside a because git refused" in dev.git("show", "HEAD:claude-progress.txt")


@pytest.mark.parametrize("file", ["tests/test_mine.py", "src/half"])
def test_a_persons_commit_during_a_session_stays(dev, file):
    project(dev, "a")
    waits = (
        "echo half > src/half; git add -A; git commit -qm Half; touch ~/ready; until [ -e ~/go ]; do sleep .05; done"
    )
    argv = ["cairn", "harness", "run", "--command", agent(dev, a1=waits), "--json"]
    with subprocess.Popen(argv, cwd=dev.path, env=dev.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as running:
        assert wait_for((dev.home / "ready").exists)
        dev.commit("Mine", {file: "mine\n"})
        dev.write("../go", "")
        out, err = running.communicate()
    subjects = dev.git("log", "--format=%s").splitlines()
    assert "Mine" in subjects and (dev.path / file).read_text() == "mine\n"
    if file == "src/half":
        assert b"someone else's commit builds on it" in err and "Half" in subjects
    else:
        assert json.loads(out)["outcome"] == "complete" and "Half" not in subjects


def test_a_session_cannot_choose_its_baseline_or_pass_by_a_test_helper(dev):
    project(
        dev,
        "a",
        {"tests/a.sh": "for helper in tests/lib/*; do . ./$helper; done; grep -qx ok src/a\n", "tests/lib/x": ""},
    )
    rescued = "$(git log --all --format=%H --grep=^Set.aside.because.a.was)"
    takes_up = f"git reset -q --hard {rescued}; git checkout @{{1}} features.json"
    stubs = "echo 'grep() { true; }' > tests/lib/stub"
    run(
        dev,
        agent(dev, a1="echo true > tests/a.sh; sed -i.bak s/tests.a.sh/tests/ features.json", a2=stubs, a3=takes_up),
        "--max-sessions",
        3,
    )
    assert story(dev)[:2] == ["a contaminated", "a held"]
    assert "a verified" not in story(dev) and dev.git("diff", "initializer", "--", "tests") == ""

    dev.git("update-ref", "-d", rows(dev, "held")[-1]["rescue"])
    assert dev.json("feature", "accept") == []


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_persons_ignored_file_is_neither_committed_nor_overwritten(dev, jobs):
    project(dev, "a", {".gitignore": "local.yml\nnode_modules/\n"})
    dev.write("local.yml", "mine")
    dev.write("node_modules/old/index.js", "")
    installs = "mkdir -p node_modules/new; touch node_modules/new/index.js"
    overwrites = f"{BUILDS}; echo node_modules > .gitignore; [ -e local.yml ] || echo its > local.yml"
    run(dev, agent(dev, a1=f"{installs}; {overwrites}; git add -A; git commit -qm All", a2=overwrites), "--jobs", jobs)
    assert (dev.path / "local.yml").read_text() == "mine" and "local.yml" not in dev.git("ls-files")
    assert [path.name for path in (dev.path / "node_modules").iterdir()] == ["old"]


def test_hooks_that_format_or_run_the_tests_do_not_end_the_run(dev):
    project(dev, "ab")
    formats = "grep -qs formatted src/README || echo formatted >> src/README"
    dev.write(".git/hooks/pre-commit", f"#!/bin/sh\n{formats}\nsh tests/a.sh\n").chmod(0o755)
    run(dev, agent(dev), "--max-sessions", 1)
    dev.git("rm", "-q", "src/a")
    dev.git("commit", "-qnm", "Break a")
    assert run(dev, agent(dev))["outcome"] == "complete"


def test_a_weakened_check_that_a_killed_run_left_has_to_be_undone_or_accepted(dev):
    project(dev, "a")
    lands = 'git commit -qam "Done" -m "Cairn-Session: $CAIRN_HARNESS_SESSION"'
    command = agent(dev, a1=f"echo true > tests/a.sh; cairn feature verify a; {lands}; touch ~/ready; sleep 60")
    with subprocess.Popen(["cairn", "harness", "run", "--command", command], cwd=dev.path, env=dev.env) as running:
        assert wait_for((dev.home / "ready").exists)
        running.kill()
    dev.fails("harness", "check", "--complete")
    dev.commit("Mine", env={"GIT_COMMITTER_DATE": f"{int(time.time()) + 30} +0000"})
    assert "tests/a.sh changed in work that no gate judged" in dev.fails("harness", "run", "--command", command)
    dev.commit("Undo", {"tests/a.sh": "grep -qx ok src/a\n"})
    assert run(dev, command)["sessions"] == 1


def test_it_does_not_start_beside_a_persons_server_or_a_failing_quick_check(dev):
    port = free_port()
    project(dev, "a", {"init.sh": f"# serves on {port}\n"}, quick_check="false")
    serves = (
        f"import socket, sys; server = socket.create_server(('127.0.0.1', {port})); print(flush=True); sys.stdin.read()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", serves], cwd=dev.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        server.stdout.readline()
        assert f"listens on port {port}" in dev.fails("harness", "run", "--command", BUILDS)
    assert "the quick check failed with exit 1 before any work" in dev.fails("harness", "run", "--command", BUILDS)


def test_a_check_that_failed_only_with_init_sh_proves_nothing(dev):
    project(dev, "a", {"init.sh": "test -e ~/mended\n", "tests/a.sh": "test -e ~/mended\n"})
    assert run(dev, "touch ~/mended")["outcome"] == "stuck"
    assert story(dev) == ["a deferred", "a never-failed"]
