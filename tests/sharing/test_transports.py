import subprocess

import pytest
import servers
from support import take_only_branches, texts, token

pytestmark = pytest.mark.slow


def hands_off(dev, mate, *remote):
    for sender, receiver, name in ((dev, mate, "a"), (mate, dev, "b")):
        sender.note("think", name)
        sender.snapshot({f"{name}.md": name})
        sender.cairn("push", *remote)
        receiver.cairn("pull", *remote)
    assert texts(dev.log()) == texts(mate.log()) == ["b", "a"]
    assert dev.memory() == mate.memory() == {"a.md": "a", "b.md": "b"}


def test_ssh_with_the_users_ssh_command_and_url_rewrite(world, dev, mate):
    with servers.sshd(world.origin) as (url, client):
        for clone in (dev, mate):
            clone.env["GIT_ALLOW_PROTOCOL"] = "ssh"
            clone.git("config", "core.sshCommand", client)
            clone.git("config", f"url.{url}.insteadOf", "forge:shop")
            clone.git("remote", "set-url", "origin", "forge:shop")
        hands_off(dev, mate)


@pytest.fixture
def server(world, dev, mate):
    login = "dev:" + token("", 20)
    with servers.http(world.origin, login) as running:
        for clone in (dev, mate):
            clone.env |= {"GIT_ALLOW_PROTOCOL": "http", "GIT_TERMINAL_PROMPT": "0"}
            clone.git("remote", "set-url", "origin", running.url)
            clone.git("config", "credential.helper", "store")
            clone.write(
                clone.home / ".git-credentials",
                running.url.replace("://", f"://{login}@").removesuffix("/shop.git") + "\n",
            )
        yield running


def test_http_with_a_credential_helper(server, dev, mate):
    hands_off(dev, mate)
    assert "wrong-word" not in dev.fails("push", server.url.replace("://", "://dev:wrong-word@"))


@pytest.mark.parametrize("cut", ["request", "response"])
def test_a_push_that_is_cut_off_loses_and_repeats_nothing(server, dev, mate, cut):
    dev.note("think", "one")
    snapshot = dev.snapshot({"a.md": "a"})
    server.cut = cut
    dev.fails("push")
    server.cut = None
    dev.cairn("push")
    mate.cairn("pull")
    assert (texts(mate.log()), [each["id"] for each in mate.json("recall", "memory", "log")]) == (["one"], [snapshot])


def test_a_remote_given_as_a_url(world, dev, mate):
    hands_off(dev, mate, world.bare("other").path.as_uri())
    assert world.origin.refs() == ""


def test_a_push_url_that_is_another_repository(world, dev, mate):
    fork = world.bare("fork")
    mate.note("think", "upstream")
    mate.cairn("push")
    dev.git("remote", "set-url", "--push", "origin", fork.path)
    upstream = world.origin.refs()
    for text in ("one", "two"):
        dev.note("think", text)
        dev.cairn("push")
    mate.cairn("pull", fork.path)
    assert (texts(mate.log()), world.origin.refs()) == (["two", "one", "upstream"], upstream)


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none", "--filter=tree:0"])
def test_shallow_and_partial_clones(world, mate, option):
    world.origin.git("config", "uploadpack.allowFilter", "true")
    mate.commit("Second")
    mate.git("push", "-q")
    thin = world.clone("thin", option)
    hands_off(mate, thin)
    assert thin.resume()["memory"]["files"] == 2


def test_a_remote_that_takes_only_branches_is_found_out(world, dev, mate):
    take_only_branches(world.origin)
    hands_off(dev, mate)
    mate.note("think", "and back")
    assert "it took branches" not in mate.run("push").stderr
    dev.cairn("pull")
    assert "and back" in texts(dev.log("think")) and world.origin.refs() == ""


def test_a_transport_that_is_set_is_kept_to_and_others_find_it(world, dev, mate):
    take_only_branches(world.origin)
    other = world.clone("other")
    other.cairn("config", "transport", "refs")
    other.note("think", "x")
    assert "cairn config transport auto" in other.fails("push")
    dev.cairn("config", "transport", "branches")
    hands_off(dev, mate)
    assert "cairn config transport auto" in other.run("pull").stderr


def test_one_who_can_push_only_branches_works_with_those_who_use_refs(world, dev, mate, first_release):
    take_only_branches(world.origin, '[ -n "$BEHIND_A_PROXY" ]')
    cloud = world.clone("cloud", "--depth=1", "--single-branch")
    cloud.env["BEHIND_A_PROXY"] = "1"
    leaked = dev.note("decision", "WALRUS")
    dev.snapshot({"a.md": "one\n"})
    dev.cairn("push")
    cloud.cairn("pull")
    cloud.note("todo", "from the cloud")
    for number in "12":
        cloud.snapshot({"a.md": f"changed {number}\n", "b.md": "two\n"})
        cloud.cairn("push")
        dev.cairn("push")
        assert dev.memory() == {"a.md": f"changed {number}\n", "b.md": "two\n"}

    dev.cairn("forget", leaked, "--purge", "--yes")
    dev.snapshot({"a.md": "one more\n"})
    dev.cairn("push")
    cloud.cairn("push")
    first_release(mate, "pull")

    for clone in (dev, cloud, mate):
        assert texts(clone.log("todo", "decision")) == ["from the cloud"]
        assert clone.memory() == {"a.md": "one more\n", "b.md": "two\n"}
    assert "WALRUS" not in world.origin.everything("--all")


def test_a_refusal_where_refs_were_accepted_before_is_an_error(world, dev):
    dev.note("think", "one")
    dev.cairn("push")
    take_only_branches(world.origin)
    dev.note("think", "two")

    assert "rejected the push (only branches)" in dev.fails("push")
    assert world.origin.git("for-each-ref", "refs/heads/cairn") == ""


def test_a_purge_that_reaches_only_the_branches_says_so(world, dev, mate):
    leaked = dev.note("decision", "WALRUS")
    dev.cairn("push")
    take_only_branches(world.origin)
    mate.cairn("pull")
    mate.cairn("forget", leaked, "--purge", "--yes")

    assert "refused the purge under refs/cairn/shared/" in mate.run("push").stderr
    assert "WALRUS" not in world.origin.everything("--branches")


def test_a_refused_first_push_leaves_no_branches(world, dev, mate):
    dev.note("think", "one")
    dev.cairn("push")
    new_content = '[ -z "$(git rev-list "$3" --not --all)" ]'
    world.origin.write("hooks/update", f"#!/bin/sh\n{new_content}\n").chmod(0o755)
    mate.note("think", "two")

    assert "rejected the push" in mate.fails("push")
    assert world.origin.git("for-each-ref", "refs/heads/cairn") == ""


def test_a_refusal_of_both_transports_is_an_error(world, dev):
    world.origin.write("hooks/update", '#!/bin/sh\necho "read-only"; exit 1\n').chmod(0o755)
    dev.note("think", "x")
    assert "rejected the push (read-only)" in dev.fails("push")


def test_a_remote_that_was_rewound_rolls_nothing_back(world, dev, mate):
    dev.note("think", "one")
    dev.snapshot({"a.md": "one"})
    dev.cairn("push")
    old = world.origin.git("for-each-ref", "--format=update %(refname) %(objectname)")
    dev.note("think", "two")
    dev.snapshot({"a.md": "two", "b.md": "b"})
    dev.cairn("push")
    mate.cairn("pull")
    world.origin.git("update-ref", "--stdin", stdin=old + "\n")
    mate.cairn("push")
    late = world.clone("late")
    late.cairn("pull")
    assert late.memory() == mate.memory() == {"a.md": "two", "b.md": "b"}
    assert texts(late.log()) == ["two", "one"]


def test_eight_clones_pushing_at_once_all_succeed(world, dev):
    clones = [world.clone(f"dev{number}") for number in range(8)]
    for number, clone in enumerate(clones):
        clone.note("think", str(number))
        clone.snapshot({f"{number}.md": "x", "MEMORY.md": f"- [{number}]({number}.md)\n"})
    pushes = [subprocess.Popen(["cairn", "push"], cwd=clone.path, env=clone.env) for clone in clones]
    assert [push.wait() for push in pushes] == [0] * 8
    dev.cairn("pull")
    assert (len(dev.log()), len(dev.memory()), len(dev.memory()["MEMORY.md"].splitlines())) == (8, 9, 8)
