"""Whose commits are whose, on a branch that a session and a person both moved."""

from cairn.git import bystanders, identity
from cairn.git.repo import Repo

SESSION = {"GIT_COMMITTER_NAME": f"Dev {identity.HARNESS_MARK}"}


def without_session(dev, start):
    repo = Repo(dev.path)
    theirs = bystanders.as_people_left_it(repo, "main", start)
    return theirs and bystanders.without_session(repo, start, theirs)


def test_a_persons_commits_are_kept_unless_they_need_the_sessions(dev):
    start = dev.head()
    first = dev.commit("Before", {"before": "x"})
    dev.commit("Its", {"its": "x"}, env=SESSION)
    assert without_session(dev, start) == first

    dev.commit("After", {"after": "x"}, env={"GIT_AUTHOR_NAME": "Ann"})
    kept = without_session(dev, start)
    assert dev.git("log", "--format=%an %s", f"{start}..{kept}").splitlines() == ["Ann After", "Dev Before"]
    assert dev.git("diff", "--name-only", start, kept).split() == ["after", "before"]

    dev.commit("Builds on it", {"its": "y"})
    assert without_session(dev, start) is None


def test_where_a_session_moves_the_branch_is_no_baseline(dev):
    start = dev.commit("Landed")
    dev.git("reset", "-q", "--hard", "HEAD^", env=SESSION)
    assert without_session(dev, start) == start
    dev.commit("Mine")
    assert without_session(dev, start) is None
