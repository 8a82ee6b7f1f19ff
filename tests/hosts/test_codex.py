import json
import shutil
import tomllib

import pytest
from rig import records
from sessions_support import QUESTION, stored, words
from support import texts

from cairn.hosts import codex

ASKED = "Fix the cart total so it counts quantity."
OLDER = ["2025", "0.77", "0.125", "0.146"]
THEIRS = '{\n\t"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}, "x": 1}'


def rollout(clone, found, name="a"):
    return records.save(clone.home / f".codex/sessions/2026/03/01/rollout-2026-03-01T10-00-00-{name}.jsonl", found)


def event(kind, **payload):
    return {"timestamp": "2026-03-01T11:00:00Z", "type": "event_msg", "payload": {"type": kind, **payload}}


def set_up(clone, *options):
    return clone.cairn("hook", "setup", "--agent", "codex", *options)


def files(clone):
    return {path: path.read_bytes() for path in (clone.path / ".codex").rglob("*") if path.is_file()}


def test_setup_is_idempotent_and_remove_leaves_nothing(dev):
    assert "trust the project" in " ".join(set_up(dev, "--mcp").split())
    first = files(dev)
    set_up(dev, "--mcp")
    set_up(dev)

    assert files(dev) == first
    hooks = json.loads(first[dev.path / ".codex/hooks.json"])["hooks"]
    assert list(hooks) == ["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd", "SubagentStart"]
    rules = first[dev.path / ".codex/rules/cairn.rules"].decode()
    assert '["cairn", "capture", "decision"]' in rules
    assert not any(word in rules for word in ("push", "restore", "purge"))
    assert dev.git("status", "--porcelain") == ""
    dev.cairn("hook", "remove")
    assert not (dev.path / ".codex").exists()


@pytest.mark.parametrize(
    "config", ["", '# mine\nmodel = "x"', '[mcp_servers.other]\r\ncommand = "o"\r\n', "[[a]]\n[b]\n[[a]]\n# end\n"]
)
def test_other_settings_are_kept_and_given_back(dev, config):
    hooks, toml = dev.write(".codex/hooks.json", THEIRS), dev.write(".codex/config.toml", config)
    before = files(dev)

    set_up(dev, "--mcp")

    # Codex keys trust by position, so theirs must stay first.
    assert json.loads(hooks.read_text())["hooks"]["Stop"][0]["hooks"][0]["command"] == "say done"
    assert tomllib.loads(toml.read_text())["mcp_servers"]["cairn"]["args"] == ["mcp"]
    dev.cairn("hook", "remove", "--agent", "codex")
    assert files(dev) == before


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("hooks.json", "{"),
        ("config.toml", "model ="),
        ("config.toml", "mcp_servers = {}"),
        ("rules/cairn.rules", "# x"),
    ],
)
def test_a_file_that_cannot_be_merged_is_refused(dev, name, content):
    path = dev.write(f".codex/{name}", content)

    assert name in dev.fails("hook", "setup", "--agent", "codex", "--mcp")
    assert files(dev) == {path: content.encode()}


def test_a_server_table_that_was_edited_is_not_cut_in_half(dev):
    set_up(dev, "--mcp")
    config = dev.path / ".codex/config.toml"
    config.write_text(edited := config.read_text() + "enabled = false\n")

    assert "has been edited" in dev.fails("hook", "remove")
    assert config.read_text() == edited


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("updated", [False, True])
def test_a_server_table_from_the_first_release_is_updated_and_removed(dev, ending, updated):
    table = '# cairn\n[mcp_servers.cairn]\ncommand = "/old/cairn"\nargs = ["mcp"]\n'
    before, after = 'model = "x"\n', "# mine\n[tui]\n"
    config = dev.write(".codex/config.toml", (before + table + after).replace("\n", ending).encode())

    if updated:
        set_up(dev, "--mcp")
        assert tomllib.loads(config.read_text())["mcp_servers"]["cairn"]["command"] != "/old/cairn"
    dev.cairn("hook", "remove")

    assert config.read_bytes() == (before + after).replace("\n", ending).encode()


def test_hooks_that_the_team_tracks_are_left_alone(dev):
    set_up(dev, "--shared")
    dev.git("add", ".codex")
    dev.git("commit", "-qm", "Share the hooks")

    set_up(dev)

    assert dev.git("status", "--porcelain") == ""
    assert dev.git("ls-files", ".codex").split() == [".codex/hooks.json", ".codex/rules/cairn.rules"]


def test_setup_in_a_linked_worktree_writes_where_codex_looks(dev):
    dev.git("worktree", "add", "-q", "../side")

    set_up(dev.at(dev.home / "side"))

    assert (dev.path / ".codex/hooks.json").exists()
    assert list((dev.home / "side/.codex").iterdir()) == []
    dev.cairn("hook", "remove")
    assert list(dev.home.glob("*/.codex")) == []


@pytest.mark.parametrize("version", OLDER)
def test_older_rollouts(dev, version):
    rollout(dev, records.load(f"codex/{version}.jsonl", dev))

    dev.cairn("capture", "session", "--all")

    dev.cairn("capture", "session", next(dev.home.glob(".codex/sessions/*/*/*/*")))  # naming it settles its last words
    assert texts(dev.log("request")) == [ASKED]
    assert texts(dev.log("think")) == ["I will read the cart first."]
    assert texts(dev.log("reply")) == ["Fixed, but one test still fails."]
    assert texts(dev.log("act")) == ["ran pytest -q", "edited cart.py"]
    assert texts(dev.log("task")) == ["Mend the test", "Count quantity"]
    assert dev.resume()["tests"]["failed"] == ["test_cart.py::test_total"]


@pytest.mark.parametrize("version", OLDER)
def test_the_exit_code_is_found_once(version):
    context = {}
    steps = [step for record in records.load(f"codex/{version}.jsonl") for step in codex.read(record, context)]

    assert [step.status for step in steps if step.kind == "command"] == ["failed"]


def test_a_plan_that_was_set_from_javascript():
    script = """tools.update_plan({plan: [{step: 'Read', status: 'completed'}, {"step":"Fix","status":"pending"}]})"""
    call = {"type": "custom_tool_call", "name": "exec", "call_id": "c", "input": script}

    assert codex.read({"type": "response_item", "payload": call}, {})[-1].tasks == (
        ("Read", "completed"),
        ("Fix", "open"),
    )


def test_a_current_rollout_from_another_machine(dev, tmp_path):
    dev.cairn("capture", "session", records.save(tmp_path / "r.jsonl", records.load("codex/0.177.jsonl")))

    assert texts(dev.log("request")) == ["What is next?", ASKED]
    assert texts(dev.log("reply")) == ["Discounts.", "Fixed: total() now multiplies by quantity. Next: discounts."]
    assert texts(dev.log("observe")) == ["read cart.py"]
    assert texts(dev.log("summary")) == ["Summary: fixed total(); discounts next."]
    [session] = dev.json("recall", "sessions")
    assert (session["agent"], session["files"]) == ("codex", ["cart.py"])


@pytest.mark.parametrize("version", ["0.125", "0.177"])
def test_reading_in_pieces_gives_the_same_events(dev, tmp_path, version):
    found = records.load(f"codex/{version}.jsonl", dev)
    for end in [*range(3, len(found), 3), None]:
        rollout(dev, found[:end])
        dev.cairn("capture", "session", "--all")

    assert dev.log("reply")
    assert dev.json("capture", "session", records.save(tmp_path / "copy.jsonl", found))["events"] == 0


def test_sessions_with_the_same_words_are_both_recorded_but_a_fork_adds_only_its_own(dev):
    for version in ("0.77", "0.177"):
        first = records.load(f"codex/{version}.jsonl", dev)
        header = {**first[0], "payload": {**first[0]["payload"], "id": f"other-{version}"}}
        rollout(dev, first, f"{version}-a")
        rollout(dev, [header, *first[version == "0.77" :]], f"{version}-b")

    dev.cairn("capture", "session", "--all")

    assert sorted(texts(dev.log("request"))) == [ASKED, ASKED, ASKED, "What is next?"]


def test_the_same_words_in_a_later_turn_count_again(dev):
    again = [event("user_message", message="Try it again"), event("turn_aborted")]
    rollout(dev, [*records.load("codex/0.125.jsonl", dev), *again, *again])

    dev.cairn("capture", "session", "--all")

    assert texts(dev.log("request")) == ["Try it again", "Try it again", ASKED]


def item(kind, **payload):
    return event(kind, **payload) | {"type": "response_item"}


def asks(tool, call, question, output):
    arguments = json.dumps({"questions": [question]})
    return [
        item("function_call", name=tool, call_id=call, arguments=arguments),
        item("function_call_output", call_id=call, output=json.dumps(output)),
    ]


def with_the_persons_words(clone):
    def answered(call, *answers):
        return asks("request_user_input", call, QUESTION | {"id": "q"}, {"answers": {"q": {"answers": answers}}})

    late = json.dumps([{"question": "Which tax?", "answer": "VAT"}])
    hooks = '<hook_prompt hook_run_id="stop:1">Run the linter</hook_prompt>'
    return [
        event("session_meta", id="thread", cwd=str(clone.path), source="cli") | {"type": "session_meta"},
        event("task_started"),
        event("user_message", message="Plan it"),
        *answered("a", "Never", "user_note: Kim says so"),
        *answered("b", "None of the above", "user_note: To five cents"),
        event("item_completed", item={"type": "Plan", "text": "# Round to five cents"}),
        event("task_complete"),
        event("task_started"),
        event("user_message", message="Implement the plan."),
        event("patch_apply_end", call_id="c", changes={"cart.py": {}}),
        *asks("request_user_input_async", "d", {"title": "Which tax?", "options": ["VAT", "GST"]}, {"accepted": True}),
        event("user_message", message=f"<send_user_message_question_reply>{late}</send_user_message_question_reply>"),
        event("user_message", message="Add a test for the rounding of refunds too"),
        item("message", role="user", content=[{"text": hooks}]),
        event("task_complete", last_agent_message="Rounded."),
    ]


def test_the_persons_words_inside_turns(dev):
    dev.cairn("capture", "session", rollout(dev, with_the_persons_words(dev)))

    assert words(dev) == [
        (None, "Plan it"),
        ("answer", "How do we round? → Never\nKim says so"),
        ("answer", "How do we round? → To five cents"),
        (None, "Implement the plan."),
        ("answer", "Which tax? → VAT"),
        ("typed", "Add a test for the rounding of refunds too"),
    ]
    passed_over = [each.get("data", {}).get("passed_over") for each in stored(dev, "request")]
    assert passed_over == [None, ["Per line", "Once, at the end"], None, None, ["GST"], None]
    plan, approval, reply = stored(dev, "plan", "approval", "reply")
    assert (approval["key"], reply["data"]["edited"]) == (plan["id"], True)
    records.read_every_damaged_form(codex.HOST, with_the_persons_words(dev))


def test_what_the_first_release_stored_keeps_its_ids(dev, first_release):
    path = rollout(dev, with_the_persons_words(dev))
    first_release(dev, "capture", "session", path)
    shutil.rmtree(dev.state_dir / "transcripts")

    assert dev.json("capture", "session", path)["events"] == 3  # two answers and the approval


def test_a_rollout_without_events_still_has_its_messages(dev):
    found = [each for each in records.load("codex/0.77.jsonl", dev) if each["type"] != "event_msg"]

    dev.cairn("capture", "session", rollout(dev, found))

    assert texts(dev.log("request")) == [ASKED]
    assert texts(dev.log("reply")) == ["Fixed, but one test still fails."]


def test_only_this_projects_rollouts_are_found(dev):
    rollout(dev, records.load("codex/0.77.jsonl"), "elsewhere")
    rollout(dev, [each for each in records.load("codex/2025.jsonl") if "<cwd>" not in str(each)], "nowhere")
    rollout(dev, records.load("codex/2025.jsonl", dev), "here")

    assert dev.json("capture", "session", "--all")["transcripts"] == 1


def test_a_subagents_edits_belong_to_its_parent(dev):
    parent = records.load("codex/0.125.jsonl", dev)
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent[0]["payload"]["id"]}}}
    header = {"type": "session_meta", "payload": {"id": "helper", "cwd": str(dev.path), "source": source}}
    edit = event("patch_apply_end", call_id="c", success=True, changes={"tax.py": {}})
    rollout(dev, [header, event("user_message", message="Look at the tax rules"), edit], "b")

    dev.cairn("capture", "session", rollout(dev, parent))

    [session] = dev.json("recall", "sessions")
    assert sorted(session["files"]) == ["cart.py", "tax.py"]
    assert texts(dev.log("request")) == [ASKED]


def test_a_subagent_reports_only_its_own_turns(dev):
    parent = records.load("codex/0.125.jsonl", dev)
    session = parent[0]["payload"]["id"]
    earlier, thread, later = (f"01a2cb01-{time}-7651-9bb1-7ef01bf33516" for time in ("5f94", "66ad", "66dd"))
    ends = [
        event("task_complete", turn_id=earlier, last_agent_message="The parent's reply, copied"),
        event("task_complete", turn_id=later, last_agent_message="The report"),
    ]
    spawned = {"thread_spawn": {"parent_thread_id": "another subagent"}}
    for name, identity, source in (("b", thread, spawned), ("c", f"{thread[:-1]}7", "review")):
        header = {"id": identity, "session_id": session, "cwd": str(dev.path), "source": {"subagent": source}}
        rollout(dev, [{"type": "session_meta", "payload": header}, *ends], name)
    rollout(dev, parent)

    dev.cairn("capture", "session", "--all")

    assert [(each["text"], each["session"]) for each in dev.log("report")] == [("The report", session)]


@pytest.mark.parametrize("version", [*OLDER, "0.177"])
def test_damaged_records_are_survived(version):
    records.read_every_damaged_form(codex.HOST, records.load(f"codex/{version}.jsonl"))


def test_other_hosts_records_are_not_claimed():
    others = [*records.load("gemini/session.jsonl"), *records.load("events.jsonl"), {"type": "message", "role": "user"}]

    assert [record for record in others if codex.read(record, {}) is not None] == []
