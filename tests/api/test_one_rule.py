"""Rules that several commands share, and that must not differ between them."""

import json
import sys

import pytest
from sessions_support import Session
from support import texts

from cairn import hosts

REQUEST = "Add percentage discounts to the shopping cart totals"


def test_the_briefing_the_pack_and_the_overviews_agree_on_the_goal(dev):
    def goals():
        found = (dev.resume()["goal"], dev.json("recall", "pack")["goal"])
        overviews = (dev.json("recall", "branches")[0]["goal"], dev.json("recall", "projects")[0]["goal"])
        return {*(goal and goal["text"] for goal in found), *overviews}

    dev.git("switch", "-qc", "work")
    Session(dev, branch="work").ask(REQUEST).edit().reply("Added.").read()
    assert goals() == {REQUEST}
    dev.note("goal", "ship discounts")
    assert goals() == {"ship discounts"}
    dev.note("goal", "--clear")
    assert goals() == {None}


@pytest.mark.parametrize("options", [(), ("--session", "s2")])
def test_the_pack_has_no_private_summary(dev, options):
    line = {"id": "ab" * 16, "kind": "end", "time": "2026-01-01T00:00:00Z", "text": "walrus", "session": "s2"}
    dev.cairn("import", "events", "-", stdin=json.dumps(line | {"branch": "main", "private": True}))
    assert "walrus" not in dev.cairn("recall", "pack", *options)
    assert "walrus" in dev.cairn("recall", "pack", "--include-private", *options)


def test_the_pack_has_no_words_of_a_private_turn(dev):
    session = Session(dev).ask("Note privately that the walrus wants a raise")
    session.shell("cairn capture think --private raise").reply("Noted the walrus.").read()
    assert "walrus" not in dev.cairn("recall", "pack")
    assert "walrus" in dev.cairn("recall", "pack", "--include-private")


def test_a_key_is_never_the_start_of_another_tasks_id(dev):
    key = dev.note("todo", "unrelated")[:2]
    checkpoint = dev.note("checkpoint", key, "--status", "open")
    dev.note("done", key)
    assert "already closed" in dev.fails("capture", "done", key)
    dev.cairn("forget", checkpoint)
    assert "already closed" in dev.fails("capture", "done", key)
    assert texts(dev.resume()["open"]) == ["unrelated"]


def test_the_briefings_json_always_has_the_same_keys(dev):
    empty = dev.resume()
    Session(dev).ask(REQUEST).read()
    assert empty.keys() == dev.resume().keys() and empty["parallel_sessions"] == []


def test_a_detached_head_is_called_that(dev, mate):
    mate.note("think", "here")
    dev.git("switch", "-q", "--detach")
    dev.note("message", "look at this")
    dev.cairn("push")
    mate.cairn("pull")
    briefing = mate.cairn("recall", "resume")
    assert "None" not in briefing and briefing.count("on a detached HEAD") == 1


@pytest.mark.parametrize("name", ["work", "origin/work", "refs/heads/work"])
def test_a_branch_has_the_same_names_everywhere(dev, name):
    dev.git("switch", "-qc", "work")
    dev.note("todo", "refunds")
    dev.git("switch", "-q", "main")
    assert texts(dev.resume(name)["open"]) == ["refunds"]
    assert texts(dev.json("recall", "context", "log", "--branch", name)) == ["refunds"]
    assert texts(dev.json("recall", "search", "refunds", "--branch", name)) == ["refunds"]
    assert dev.json("capture", "merged", name, "HEAD")["text"] == "work was merged into main"


def test_the_list_of_projects_follows_a_restore(dev):
    dev.note("goal", "first")
    dev.cairn("recall", "context", "restore", dev.note("goal", "second"), "--yes")
    assert dev.json("recall", "projects")[0]["goal"] == "first"


def test_a_file_that_is_not_there_is_said(dev):
    result = dev.run("capture", "act", "moved it", "--file", "cart.py", "--file", "crat.py")
    assert result.stderr == "warning: there is no file crat.py; the note names it all the same\n"
    assert dev.log("act")[0]["files"] == ["cart.py", "crat.py"]


@pytest.mark.parametrize(
    "line",
    [
        ["recall", "search", "x", "--limit", "9" * 30],
        ["recall", "context", "log", "--limit", "9" * 30],
        ["recall", "sessions", "--limit", "9" * 30],
        ["recall", "pack", "--limit", "9" * 30],
        ["recall", "resume", "--budget", "9" * 30],
        ["recall", "resume", "\udcff\udcfe"],
        ["recall", "context", "log", "--branch", "\udcff"],
        ["recall", "search", "\udcff", "--author", "\udcff", "--since", "99999w"],
        ["capture", "message", "x", "--to", "\udcff@example.com"],
        ["capture", "checkpoint", "\udcff", "--status", "open"],
    ],
    ids=ascii,
)
def test_odd_arguments_get_an_answer(dev, line):
    dev.note("think", "x")
    assert dev.run(*line).returncode == 0


def test_an_odd_kind_gets_a_message(dev):
    assert "there is no kind" in dev.run("recall", "search", "x", "--kind", "\udcff").stderr


def test_config_mends_each_value_that_it_calls_invalid(dev):
    dev.write(".git/cairn/config.yaml", "budget: lots\nbackup: perhaps\nprivate: 3\nremote: team\n")
    assert "budget" in dev.fails("recall", "resume")
    assert "backup" in dev.fails("config", "budget", "4000")  # stored, and now the next one is named
    assert "private" in dev.fails("config", "backup", "false")
    dev.cairn("config", "private", "--unset")
    assert [dev.json("config")[key]["value"] for key in ("budget", "backup", "remote")] == [4000, False, "team"]


def test_a_new_host_needs_only_its_module_and_its_name(project, dev, monkeypatch):
    module = type(sys)("cairn.hosts.newcomer")
    module.HOST = hosts.host("gemini")._replace(title="Newcomer")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setattr(hosts, "NAMES", (*hosts.NAMES, "newcomer"))
    dev.write("../learned/a.md", "a")
    project.configure("memory_dir.newcomer", "~/learned")
    assert project.capture_memory(agent="newcomer").snapshot.files == 1
    assert "newcomer" in project.resume().as_text()
