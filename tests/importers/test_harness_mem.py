import json
import sqlite3

import pytest
from harness_mem_support import WORK, Database
from support import texts, token

from cairn.context.events import derived_id


@pytest.fixture
def db(dev):
    return Database(dev)


def test_knowledge_comes_in_and_what_is_private_does_not(dev, db):
    db.observe("Use cents<PRIVATE a=1> HIDDEN</private>", supersedes=db.observe("Use floats"))
    db.observe(f"Deploy with {token()}", "lesson", project="shop")
    db.observe("Mail [REDACTED]", "pattern", title="Mail HIDDEN@example.com", privacy_tags_json='["redact"]')
    db.observe("All green", "context", title="Totals <private>HIDDEN")
    for tags in ('["Private"]', '["secret"]', "not json", '"private"'):
        db.observe("HIDDEN", privacy_tags_json=tags)
    db.observe("HIDDEN", project="/elsewhere/shop")
    db.observe("HIDDEN", archived_at="2026-03-03T00:00:00Z")
    db.observe("HIDDEN", expires_at="2020-01-01T00:00:00Z")
    db.observe("HIDDEN", event="user_prompt", supersedes=db.observe("HIDDEN"))
    db.observe("HIDDEN", title="assistant_response")
    db.observe("HIDDEN", created_at="yesterday")
    before = db.files()

    planned = dev.json("import", "harness-mem", "--dry-run")
    assert not dev.refs()
    assert dev.json("import", "harness-mem") == planned | {"dry_run": False}
    assert [sum(entry["count"] for entry in planned[name]) for name in ("skipped", "damaged")] == [10, 1]
    briefing = dev.resume()
    assert texts(briefing["decisions"]) == ["Use cents"]
    assert texts(briefing["patterns"]) == ["Mail [REDACTED]", "Deploy with [masked:github-token]"]
    assert texts(dev.log("observe")) == ["Totals: All green"]
    stored, refs = dev.everything(), dev.refs()
    assert [word for word in ("HIDDEN", "RAW", token()) if word in stored] == []
    assert dev.json("import", "harness-mem")["added"] == 0
    assert (dev.refs(), db.files()) == (refs, before)


def test_sessions_and_the_newest_handoff(dev, db):
    db.session("secretive", "2026-03-01", "## Overview\nHIDDEN\n")
    db.observe("x", session_id="secretive", project="other", privacy_tags_json='["sensitive"]')
    markdown = "# Session Handoff\n## Overview\nOld work\n## Open Loops\n- Stale\n## Risks\n- No risks captured.\n"
    db.session("old", "2026-03-02", markdown + "## Latest Exchange\n- HIDDEN\n")
    db.session("new", "2026-03-03")
    handoff = {"overview": "Chose cents.", "next_actions": ["Test refunds"], "latest_exchange": {"user": "HIDDEN"}}
    db.observe(json.dumps({"handoff": handoff}), "summary", "session_end", session_id="new")
    dev.cairn("import", "harness-mem")
    briefing = dev.resume()
    assert texts(briefing["open"]) == ["Test refunds"]
    assert [briefing["last_session"][name] for name in ("summary", "state")] == ["Chose cents.", "finished"]
    assert sorted(texts(dev.log("end"))) == ["", "Chose cents.", "Old work"]
    assert "HIDDEN" not in dev.everything()


def test_work_items_follow_their_source_and_survive_an_export(dev, db, mate):
    db.script(WORK)
    for name, status in (("Tax", "in_progress"), ("Refunds", "blocked"), ("Odd", "unheard-of")):
        db.add("mem_work_items", work_id=name[0], title=name, status=status, project="shop", created_at="2026-03-02")
    assert len(dev.json("import", "harness-mem")["damaged"]) == 1
    assert texts(dev.resume()["open"]) == ["T: Tax", "R: Refunds"]
    db.script("UPDATE mem_work_items SET status = 'closed', closed_at = '2026-03-04' WHERE work_id = 'T'")
    dev.cairn("import", "harness-mem")
    assert dev.json("import", "harness-mem")["added"] == 0
    mate.cairn("import", "events", "-", stdin=dev.cairn("export"))
    for briefing in (dev.resume(), mate.resume()):
        assert [(each["text"], "blocked" in each["flags"]) for each in briefing["open"]] == [("R: Refunds", True)]
        assert texts(briefing["done"]) == ["Start", "T: Tax"]


def test_writes_still_in_the_wal_are_read(dev, db):
    daemon = sqlite3.connect(db.path)
    daemon.execute("SELECT count(*) FROM mem_events").fetchall()
    db.observe("Recent", project="renamed")
    assert db.path.with_name("harness-mem.db-wal").stat().st_size > 0
    command = ("cairn", "import", "harness-mem", db.path)
    assert "--project" in dev.spawn(*command).stderr
    assert dev.spawn(*command, "--project", "renamed").returncode == 0
    daemon.close()
    assert texts(dev.log("decision")) == ["Recent"]


def test_a_missing_or_foreign_file_is_refused(dev):
    assert "no harness-mem database" in dev.fails("import", "harness-mem")
    assert "cannot read" in dev.fails("import", "harness-mem", "cart.py")
    assert not (dev.home / ".harness-mem").exists()


def test_a_summary_that_may_quote_a_prompt_is_not_pushed_and_a_later_tag_is_honoured(world, dev, db):
    db.observe("PERSONAL words", event="user_prompt", session_id="s1")
    db.observe("PERSONAL later")
    db.session("s1", "2026-03-02", "## Overview\nPERSONAL words\n## Next Actions\n- again\n- old")
    dev.cairn("import", "harness-mem")
    db.script("UPDATE mem_observations SET privacy_tags_json = '[\"private\"]' WHERE id = 'obs_2'")
    db.session("s2", "2026-03-03", "## Next Actions\n- again")
    dev.cairn("import", "harness-mem")
    dev.cairn("push")
    assert "PERSONAL" not in world.origin.everything()
    assert (dev.resume()["decisions"], texts(dev.resume()["open"])) == ([], ["again"])
    assert dev.json("import", "harness-mem")["added"] == 0


def test_prompts_and_replies_under_other_names_are_not_published(world, dev, db):
    db.observe("Use cents")
    db.observe("SPOKEN", title="task_complete")
    db.observe("SPOKEN", title="Fixed the cart", payload='{"role": "assistant", "content": "RAW"}')
    db.observe("SPOKEN", event="session_summary")
    db.observe("SPOKEN", title="post-compact checkpoint")
    db.observe("SPOKEN", title="workgraph_followup_suggestion")
    db.observe("DOUBTFUL payload", payload="{")
    db.observe("DOUBTFUL origin", event_id="pruned")
    db.observe("DOUBTFUL handoff", title="continuity_handoff")
    db.session("s", "2026-03-02", "## Overview\nDOUBTFUL\n## Open Loops\n- DOUBTFUL?\n## Next Actions\n- DOUBTFUL.")
    moved = db.path.parent.rename(dev.home / "elsewhere")
    dev.cairn("import", "harness-mem", env={"HARNESS_MEM_HOME": str(moved)})
    dev.cairn("push")
    assert "SPOKEN" not in (stored := dev.everything()) and "RAW" not in stored
    assert "DOUBTFUL" not in (published := world.origin.everything()) and "Use cents" in published
    assert (len(dev.resume()["open"]), len(dev.resume()["decisions"])) == (2, 3)


def test_what_0_1_imported_waits_until_another_import_has_vetted_it(world, dev, db):
    rows = [
        (db.observe("Use cents"), "decision", "Use cents"),
        (db.observe("SPOKEN", payload='{"role": "assistant"}'), "decision", "SPOKEN"),
        ("loop", "todo", "SPOKEN?"),
    ]
    common = {"time": "2026-03-02T09:00:00Z", "branch": "main", "data": {"source": "harness-mem"}}
    old = [{"id": derived_id("harness-mem", row, kind), "kind": kind, "text": body} for row, kind, body in rows]
    dev.cairn("import", "events", "-", stdin="\n".join(json.dumps(event | common) for event in old))
    dev.note("think", "typed")
    assert "cairn import harness-mem" in dev.run("push").stderr
    assert "Use cents" not in world.origin.everything()
    dev.cairn("import", "harness-mem")
    refs = dev.refs()
    dev.cairn("import", "harness-mem")
    assert dev.refs() == refs
    assert "held back" not in dev.run("push").stderr
    assert "Use cents" in (published := world.origin.everything()) and "SPOKEN" not in published
