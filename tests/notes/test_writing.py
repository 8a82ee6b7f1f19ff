import pytest
from support import texts


def test_a_note_prints_its_item(dev):
    item = dev.json("capture", "decision", "-", "--why", "floats drift", stdin="\ufeffcents\r\nalways\r\n")
    assert {key: item[key] for key in ("kind", "text", "why", "author", "session", "commit", "flags")} == {
        "kind": "decision",
        "text": "cents\nalways",
        "why": "floats drift",
        "author": "Dev <dev@example.com>",
        "session": None,
        "commit": dev.head(),
        "flags": [],
    }
    assert dev.log() == [item]


def test_goals_belong_to_their_branch_and_can_be_cleared(dev):
    dev.git("switch", "-qc", "a")
    dev.note("goal", "first")
    dev.note("goal", "for a")
    dev.git("switch", "-qc", "b/c")
    dev.note("goal", "for b")
    assert (dev.resume("a")["goal"]["text"], dev.resume("a")["concurrent_goals"]) == ("for a", [])
    dev.note("goal", "--clear")
    assert dev.resume()["goal"] is None


def test_next_leads_and_done_closes(dev):
    first, second = dev.note("todo", "first"), dev.note("todo", "second")
    dev.note("next", "urgent")
    assert texts(dev.resume()["open"]) == ["urgent", "first", "second"]
    assert dev.json("capture", "done", first[:6])["text"] == "first"
    dev.note("done", second, "--dropped")
    briefing = dev.resume()
    assert (texts(briefing["open"]), texts(briefing["done"])) == (["urgent"], ["Start", "first"])
    assert "already closed" in dev.fails("capture", "done", first)


def test_a_checkpoint_is_one_task_under_the_users_key(dev):
    dev.note("checkpoint", "R42", "--status", "in-progress", "-m", "refunds")
    dev.note("checkpoint", "R42", "--status", "blocked")
    briefing = dev.resume()
    assert [(item["text"], item["flags"]) for item in briefing["open"]] == [("R42: refunds", ["blocked"])]
    assert briefing["next"] is None
    dev.note("checkpoint", "R42", "--status", "completed")
    assert (dev.resume()["open"], texts(dev.resume()["done"])[-1]) == ([], "R42: refunds")
    dev.note("checkpoint", "R42", "--status", "open")
    assert (texts(dev.resume()["open"]), texts(dev.resume()["done"])) == (["R42: refunds"], ["Start"])


def test_a_decision_can_replace_another(dev):
    dev.note("decision", "cents", "--replaces", dev.note("decision", "floats"))
    assert texts(dev.resume()["decisions"]) == ["cents"]


def test_a_milestone_names_the_commit_that_holds_its_work(dev):
    dev.write("clutter", "")
    before = dev.commit("Before")
    dev.note("milestone", "written after its commit")
    dev.write("cart.py", "new")
    dev.note("milestone", "written before its commit")
    assert dev.resume()["done"][0]["commit"] is None
    after = dev.commit("After", {"cart.py": "new"})
    assert [item["commit"] for item in dev.resume()["done"][:2]] == [after, before]


def test_files_are_named_from_the_top_wherever_the_command_runs(dev):
    dev.write("shop/money.py", "")
    assert dev.json("-C", "shop", "capture", "act", "x", "--file", "money.py")["files"] == ["shop/money.py"]
    assert "outside" in dev.fails("capture", "act", "x", "--file", "../elsewhere")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("think", "  "), "empty"),
        (("think", "é" * 32769), "64 KiB"),
        (("decision", "x", "--why", "y" * 65537), "64 KiB"),
        (("done", "abc1234"), "no note has the id"),
        (("decision", "x", "--replaces", "%"), "no note has the id"),
    ],
)
def test_bad_notes_are_refused(dev, arguments, cause):
    assert cause in dev.fails("capture", *arguments)
    assert dev.refs() == ""


def test_an_ambiguous_id_is_refused(dev):
    lines = "".join(
        f'{{"id": "ab{n:030}", "kind": "todo", "text": "t", "time": "2026-01-01T00:00:00Z"}}\n' for n in (1, 2)
    )
    dev.cairn("import", "events", "-", stdin=lines)
    assert "ambiguous" in dev.fails("capture", "done", "ab")
