"""A session is recorded under the name of the person at work, whatever name a commit is made in."""

import os

import pytest
from sessions_support import Session, stored

from cairn.clone import wakeups
from cairn.git import identity

DEV, BOT, PATCHER = "Dev <dev@example.com>", "Bot <bot@example.com>", "Patcher <patcher@example.com>"
AUTHOR = {"GIT_AUTHOR_NAME": "Bot", "GIT_AUTHOR_EMAIL": "bot@example.com"}
COMMITTER = {"GIT_COMMITTER_NAME": "Bot", "GIT_COMMITTER_EMAIL": "bot@example.com"}
COMMIT = ("commit", "-qm", "Patch", "--allow-empty")


@pytest.fixture
def session(dev):
    dev.cairn("init", "--agent", "claude")
    running = Session(dev, pid=os.getpid())
    running.start()
    return running


def test_a_commit_in_another_name_does_not_give_that_name_the_session(session, dev):
    in_the_harness = AUTHOR | COMMITTER | {"GIT_COMMITTER_NAME": f"Bot {identity.HARNESS_MARK}"}
    cases = [
        ((*COMMIT, f"--author={PATCHER}"), {}, DEV),
        ((*COMMIT, "--amend"), {}, DEV),
        ((*COMMIT, f"--author={PATCHER}"), AUTHOR | COMMITTER, BOT),
        ((*COMMIT, "--author=Patcher <bot@example.com>"), AUTHOR | COMMITTER, BOT),
        ((*COMMIT, f"--author={PATCHER}"), in_the_harness, BOT),
        (("-c", "user.name=O'Patch", "-c", "User.Email=patcher@example.com", *COMMIT), {}, DEV),
        (("merge", "-q", "--no-ff", "-m", "Merge", "side"), AUTHOR, BOT),
    ]
    dev.git("branch", "side", dev.git("commit-tree", "-p", "HEAD", "-m", "Side", "HEAD^{tree}"))
    for number, (command, env, _) in enumerate(cases):
        session.ask(f"Apply patch {number}").edit().reply("Applied.")
        dev.git(*command, env=env)

    assert [each["author"] for each in stored(dev, "request")] == [author for _, _, author in cases]
    assert stored(dev, "commit")[0]["author"] == PATCHER


def test_a_command_in_the_users_own_hook_writes_under_the_users_name(session, dev):
    dev.write(".git/hooks/pre-commit", "#!/bin/sh\ncairn capture think Committing\n").chmod(0o755)
    session.ask("Apply the patch").edit()

    dev.git(*COMMIT, f"--author={PATCHER}")

    assert [each["author"] for each in stored(dev, "request", "think")] == [DEV, DEV]


def test_a_commands_other_settings_reach_the_hook(monkeypatch):
    others = r"'safe.directory'='/it'\''s here' 'gc.auto'= 'alias.x'='a '\''user.name'\''=b'"
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", f"'user.name'='A B' {others} 'author.email=a@example.com'")
    identity.forget_the_commands()
    assert os.environ["GIT_CONFIG_PARAMETERS"] == others


def test_a_catch_up_stands_in_only_for_the_same_persons_hooks(monkeypatch):
    usual = wakeups.queue_for_this_process("state", is_silenced=False)
    for name, value in AUTHOR.items():
        monkeypatch.setenv(name, value)
    assert wakeups.queue_for_this_process("state", is_silenced=False) != usual

    monkeypatch.setenv("GIT_AUTHOR_DATE", "@1700000000 +0000")
    monkeypatch.setenv("GIT_EXEC_PATH", "/usr/lib/git-core")
    assert wakeups.queue_for_this_process("state", is_silenced=False) == usual
