"""cairn's commits stay out of the user's way, and do not make git's own work grow."""

import re

import pytest


def add_commits(clone, number):
    commits = (
        f"commit refs/heads/main\ncommitter A <a@example.com> {1_700_000_000 + 3600 * n} +0000\ndata 4\nCode\n"
        for n in range(number)
    )
    clone.git("update-ref", "-d", "refs/heads/main")
    clone.git("fast-import", "--quiet", stdin="".join(commits))


@pytest.mark.parametrize("order", ["--date-order", "--graph", "--no-decorate"])
def test_the_log_of_all_refs_opens_with_the_users_commits(dev, order):
    dev.commit("Old work", env={"GIT_COMMITTER_DATE": "2021-01-01T00:00:00Z"})
    dev.snapshot({"a.md": "a"})
    dev.cairn("forget", dev.note("think", "purged"), "--purge", "--yes")
    dev.note("think", "kept")
    dev.cairn("push")
    assert sorted(re.findall(r"\w.*", dev.git("log", "--all", order, "-2", "--format=%s"))) == ["Old work", "Start"]
    authored = dev.git("log", "-1", "--format=%at", "refs/cairn/context")
    assert int(authored) >= int(dev.git("log", "-1", "--format=%at", "HEAD"))


def test_an_exchange_walks_little_of_the_code_and_of_the_log(world, dev, mate):
    add_commits(dev, 3000)
    dev.git("push", "-qf", "origin", "main")
    mate.git("fetch", "-q")
    mate.git("reset", "-q", "--hard", "origin/main")
    dev.snapshot({"a.md": "a"})
    for number in range(30):
        dev.note("think", str(number))
        if number % 10 == 0:
            dev.cairn("push")
    dev.cairn("push")
    mate.cairn("pull")
    dates = [int(date) for date in dev.git("log", "--format=%ct", "refs/cairn/context").split()]
    assert dates == sorted(set(dates), reverse=True)
    assert dev.git("log", "--all", "-400", "--format=%s").split() == ["Code"] * 400

    dev.note("think", "one more")
    for clone, verb in ((dev, "push"), (mate, "pull")):
        reads, packets = clone.home / "reads", clone.home / "packets"
        clone.cairn(verb, env={"GIT_TRACE_PACK_ACCESS": str(reads), "GIT_TRACE_PACKET": str(packets)})
        assert 0 < len(set(re.findall(r"pack (\d+)$", reads.read_text(), re.MULTILINE))) < 1500
        assert packets.read_text().count("> have ") < 20


def test_the_users_push_settings_are_for_code(world, dev):
    dev.git("config", "push.gpgSign", "true")
    dev.git("config", "push.pushOption", "merge_request.create")
    dev.git("config", "push.negotiate", "true")
    dev.git("config", "push.autoSetupRemote", "true")
    dev.note("think", "sent")
    assert "warning" not in dev.run("push").stderr
    assert "sent" in world.origin.everything()
