import json
import shutil

from sessions_support import Session
from support import texts

NOTES = {
    "rounding": "We rounded every line and the totals drifted",
    "snake": "renamed apply_discount_rate in shop/pricing/money.py",
    "camel": "parseHTTPResponse is slow",
    "accent": "Le café de Straße ferme",
    "chinese": "我们决定使用整数存储价格",
    "greek": "ο καφές",
    "japanese": "キャッシュを無効にした",
    "hyphen": "the foo-bar flag lives in a.py",
    "apart": "bar comes before foo, in py or in a shell",
}


def load(clone, records):
    clone.cairn("import", "events", "-", stdin="".join(json.dumps(record) + "\n" for record in records))


def search(clone, *arguments):
    return texts(clone.json("recall", "search", *arguments))


def test_words_are_found_as_people_type_them(dev):
    load(dev, [{"kind": "think", "text": text} for text in NOTES.values()])
    wanted = {
        "why was rounding a problem?": "rounding",
        "discount": "snake",
        "applyDiscountRate": "snake",
        "pricing": "snake",
        "response": "camel",
        "parsehttpresponse": "camel",
        "cafe strasse": "accent",
        "价格": "chinese",
        "价": "chinese",
        "無効": "japanese",
        "καφες": "greek",
        "foo-bar": "hyphen",
        "a.py": "hyphen",
    }
    assert {query: search(dev, query)[:1] for query in wanted} == {
        query: [NOTES[name]] for query, name in wanted.items()
    }


def test_any_text_is_a_valid_query(dev):
    dev.note("think", "alpha")
    for query in (
        '"',
        "NEAR(",
        "* OR",
        "words:x",
        "",
        "'; DROP TABLE events; --",
        "\udcff",
        "😀",
        "--force",
        "x " * 5000,
    ):
        assert search(dev, query) == []
    assert search(dev, 'AND "alpha') == ["alpha"]


def test_filters(dev):
    base = {"kind": "think", "branch": "main", "time": "2020-01-01"}
    load(
        dev,
        [
            base | {"text": "tax kind", "kind": "decision"},
            base | {"text": "tax branch", "branch": "other"},
            base | {"text": "tax author", "author": "Mate <mate@example.com>"},
            {"kind": "think", "text": "tax since"},
        ],
    )
    for option, value in (("kind", "decision"), ("branch", "other"), ("author", "MATE"), ("since", "3d")):
        assert search(dev, "tax", f"--{option}", value) == [f"tax {option}"]
    assert len(search(dev, "tax", "--limit", "2")) == 2


def test_a_note_is_found_by_the_notes_around_it(dev):
    Session(dev).ask("Why do invoices drift by a cent?").reply("Each line was rounded separately.").read()
    Session(dev, "other").ask("Write the manual").reply("Written.").read()
    assert search(dev, "invoices drift") == ["Why do invoices drift by a cent?", "Each line was rounded separately."]


def test_memory_is_searched_as_it_is_now_with_a_snippet(dev):
    dev.note("think", "unrelated")
    dev.snapshot({"tax.md": "padding " * 200 + "VAT is charged last " + "padding " * 200})
    (found,) = dev.json("recall", "search", "charging")
    assert found["files"] == ["tax.md"] and "VAT is charged last" in found["snippet"] and len(found["snippet"]) < 210
    dev.snapshot({"tax.md": "nothing"})
    assert search(dev, "charging") == []


def test_projects_and_searching_all_of_them(world, dev):
    for name in ("blog", "gone"):
        dev.git("init", "-q", dev.home / name)
        dev.at(dev.home / name).note("goal", f"cache the {name}")
    dev.note("next", "cache the cart")
    shutil.rmtree(dev.home / "gone")
    outside = dev.at(dev.home)
    assert [(each["goal"], each["next"], each["missing"]) for each in outside.json("recall", "projects")] == [
        (None, "cache the cart", False),
        ("cache the gone", None, True),
        ("cache the blog", None, False),
    ]
    result = outside.run("recall", "search", "cache", "--all-projects", "--json")
    assert sorted(texts(json.loads(result.stdout))) == ["cache the blog", "cache the cart"] and "gone" in result.stderr
    assert len(outside.json("recall", "projects", "--prune")) == 2


def test_the_pack_leaves_private_notes_out_unless_asked(dev):
    Session(dev).ask("Add refunds to the cart page").todos(page="pending").read()
    for number in range(3):
        dev.note("decision", f"decision {number}")
    for kind in ("decision", "todo"):
        dev.note(kind, "hush", "--private")
    dev.note("checkpoint", "R1", "--status", "blocked", "-m", "hush", "--private")
    pack = dev.json("recall", "pack", "--limit", "2")
    assert (texts(pack["decisions"]), texts(pack["session_state"]["unfinished_tasks"])) == (
        ["decision 2", "decision 1"],
        ["page"],
    )
    assert "hush" not in json.dumps(pack)
    dev.cairn("recall", "pack", "--include-private", "--session", "s", "--output", dev.home / "pack.json")
    assert json.loads((dev.home / "pack.json").read_text())["decisions"][0]["text"] == "hush"
    assert "no session" in dev.fails("recall", "pack", "--session", "x")
