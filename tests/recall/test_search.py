import json
import shutil
import sqlite3
from contextlib import closing

from sessions_support import Session
from support import texts, token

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
PREAMBLE = " ".join(f"boilerplate{number}" for number in range(400))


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


def test_a_reply_comes_before_the_narration_that_led_to_it(dev):
    reply = "The ledger flush ran before the commit, so a crash lost the rows. I moved it after the commit."
    session = Session(dev).ask("Rows go missing")
    for step in ("Let me look at the ledger flush.", "Now the callers of the ledger flush.", "One", "Two", "Three"):
        session.say(step).edit()
    session.reply(reply).read()
    assert search(dev, "ledger flush")[0] == reply


def test_an_event_gains_from_its_session(dev):
    filler = [{"kind": "think", "text": f"step {number}"} for number in range(8)]
    for session, opening in (("about", "walrus tusks"), ("aside", "other things")):
        said = [{"kind": "think", "text": opening}, *filler, {"kind": "think", "text": f"narwhal {session}"}]
        load(dev, [each | {"session": session, "captured": True} for each in said])
    assert search(dev, "walrus narwhal") == ["walrus tusks", "narwhal about", "narwhal aside"]


def test_a_long_query_is_read_to_its_end(dev):
    Session(dev).ask("Why do invoices drift by a cent?").reply("Each line was rounded separately.").read()
    Session(dev, "other").ask("Write the manual").reply("Written.").read()
    (first, *_) = dev.json("recall", "search", f"{PREAMBLE} manual {PREAMBLE.upper()} invoices drift by a cent")
    assert first["snippet"] == "Why do invoices drift by a cent?"


def test_one_session_does_not_fill_the_page_of_a_long_query(dev):
    session = Session(dev)
    for number in range(12):
        session.ask(f"Invoices drift by a cent, case {number}").reply(f"Invoices drift by {number} cents")
    session.read()
    Session(dev, "other").ask("Write the manual on invoices").reply("Written.").read()
    found = dev.json("recall", "search", f"{PREAMBLE} invoices drift by a cent")
    assert (found[0]["session"], len(found)) == ("s1", 10) and "other" in [hit["session"] for hit in found[:5]]
    assert {hit["session"] for hit in dev.json("recall", "search", "invoices drift by a cent")} == {"s1"}


def test_commit_messages_are_found_where_nobody_uses_cairn(dev):
    commit = dev.commit(f"Rotate the walrus key {token()}\n\n- narwhal", {"a.py": "1"})
    for word in ("walrus", "narwhal"):
        (hit,) = dev.json("recall", "search", word)
        assert (hit["kind"], hit["id"], hit["commit"]) == ("commit", commit, commit)
        assert word in hit["snippet"] and token() not in json.dumps(hit)
    assert search(dev, token()) == []
    assert not dev.state_dir.exists() and dev.refs() == ""


def test_filters_apply_to_commits(dev):
    old = {"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"}
    dev.commit("tax author", env=old | {"GIT_AUTHOR_NAME": "Mate"})
    dev.commit("tax since")
    dev.git("switch", "-qc", "other")
    dev.commit("tax branch", env=old)
    dev.git("switch", "-q", "main")
    load(dev, [{"kind": "think", "text": "tax note", "branch": "third", "time": "2020-01-01"}])
    for option, value in (("branch", "other"), ("author", "MATE"), ("since", "3d")):
        assert search(dev, "tax", f"--{option}", value) == [f"tax {option}"]
    assert sorted(search(dev, "tax", "--branch", "main")) == ["tax author", "tax since"]
    assert sorted(search(dev, "tax", "--kind", "commit")) == ["tax author", "tax branch", "tax since"]
    assert search(dev, "tax", "--kind", "think") == ["tax note"]


def test_a_commit_appears_once_and_only_while_a_branch_reaches_it(dev):
    dev.note("todo", "x")
    dev.git("switch", "-qc", "work")
    message = "Keep sessions in Postgres\n\nRedis lost them at each restart, because it had no disk."
    commit = dev.commit(message, {"store.py": "1"})
    assert texts(dev.log("commit")) == ["Keep sessions in Postgres"]
    assert [(hit["kind"], hit["commit"]) for hit in dev.json("recall", "search", "postgres")] == [("commit", commit)]
    (hit,) = dev.json("recall", "search", "postgres", "--kind", "decision")
    assert (hit["flags"], hit["commit"]) == (["quoted"], commit)
    (hit,) = dev.json("recall", "search", "postgres", "--kind", "commit")
    assert (hit["id"], hit["commit"], hit["branch"]) == (dev.log("commit")[0]["id"], commit, "work")
    dev.git("switch", "-q", "main")
    dev.git("branch", "-qD", "work")
    assert search(dev, "postgres") == []


def test_a_commit_that_the_log_lacks_appears_as_its_quoted_knowledge(dev):
    commit = dev.commit("Keep sessions in Postgres\n\nRedis lost them, because it had no disk.", {"store.py": "1"})
    assert [(hit["flags"], hit["commit"]) for hit in dev.json("recall", "search", "postgres")] == [(["quoted"], commit)]


def test_a_commit_stands_for_the_command_that_made_it(dev):
    Session(dev).ask("Save it").shell("git commit -m 'Feed the walrus'").reply("Done.").read()
    commit = dev.commit("Feed the walrus")
    hits = [hit for hit in dev.json("recall", "search", "walrus") if "walrus" in hit["text"]]
    assert [(hit["kind"], hit["commit"]) for hit in hits] == [("commit", commit)]


def test_a_purged_commit_event_takes_its_message_out_of_the_index(dev):
    dev.note("todo", "x")
    dev.commit("Feed the walrus", {"a.py": "1"})
    assert search(dev, "walrus") == ["Feed the walrus"]
    said = dev.cairn("forget", dev.log("commit")[0]["id"], "--purge", "--yes")
    assert f"Git still has the message of {dev.head()[:7]}" in said
    assert search(dev, "walrus") == []
    assert not any(b"walru" in path.read_bytes() for path in dev.state_dir.glob("index.sqlite*"))


def test_an_index_without_the_tables_of_this_search_gets_them(dev):
    dev.note("think", "walrus")
    assert search(dev, "walrus") == ["walrus"]
    with closing(sqlite3.connect(dev.state_dir / "index.sqlite")) as db:
        db.executescript("DROP TABLE session_lengths; DELETE FROM meta WHERE name = 'search layout'")
    assert search(dev, "walrus") == ["walrus"]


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


def test_a_word_that_every_event_has_hides_nothing_that_is_more_telling(dev):
    def event(number, text, **fields):
        moment = f"2026-01-01T00:00:00.{number:06}Z"
        return {"id": f"{number:032x}", "kind": "think", "time": moment, "text": text, "captured": True} | fields

    old = [
        event(1, "ledger in cents", kind="decision", captured=False),
        event(2, "ledger overflow"),
        event(3, "stack overflow"),
        event(4, "ledger asked about", kind="request"),
    ]
    load(dev, [*old, *(event(number, f"ledger step n{number}") for number in range(10, 5010))])
    dev.commit("Rename the ledger", {"cart.py": "changed\n"})
    dev.snapshot({"books.md": "The ledger is kept by month"})

    found = search(dev, "ledger")
    assert {"ledger in cents", "Rename the ledger", "ledger step n5009"} <= set(found)
    assert any(text.startswith("books.md") for text in found)
    assert search(dev, "ledger overflow")[:2] == ["ledger overflow", "stack overflow"]
    assert search(dev, "ledger", "--kind", "request") == ["ledger asked about"]
    assert len(search(dev, "ledger", "--limit", "800")) == 800


def test_the_one_old_event_with_two_commonplace_words_is_found(dev):
    def event(number, text):
        moment = f"2026-01-01T00:00:00.{number:06}Z"
        return {"id": f"{number:032x}", "kind": "think", "time": moment, "text": text, "captured": True}

    either = (event(number, f"{('ledger', 'export')[number % 2]} n{number}") for number in range(10, 10_010))
    load(dev, [event(1, "export the ledger"), *either])
    assert search(dev, "ledger export")[0] == "export the ledger"
