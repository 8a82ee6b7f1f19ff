import hashlib
import json
import tomllib

import pytest
from rig import records
from sessions_support import QUESTION, call_hook, stored, words
from support import texts

from cairn.hosts import gemini

ASKED = "Fix the cart total so it counts quantity."
THEIRS = '{"ui": {"theme": "dark"},\r\n "mcpServers": {"other": {"command": "o"}}}'


def set_up(clone, *options):
    return clone.cairn("hook", "setup", "--agent", "gemini", *options)


def policies(clone):
    return sorted(clone.home.glob(".gemini/policies/*"))


def chat(clone, start, slug):
    """A transcript, filed as Gemini CLI does for a session that was started in `start`."""
    index = clone.home / ".gemini/projects.json"
    known = json.loads(index.read_text())["projects"] if index.exists() else {}
    records.save(index, [{"projects": known | {str(start): slug}}])
    header, *rest = records.load("gemini/session.jsonl", clone)
    header["projectHash"] = hashlib.sha256(bytes(start)).hexdigest()
    path = clone.home / f".gemini/tmp/{slug}/chats/session-2026-12-25T11-40-{header['sessionId'][:8]}.jsonl"
    return records.save(path, [header, *rest])


def test_setup_is_idempotent_and_remove_leaves_nothing(dev):
    assert "trusted" in set_up(dev)
    path = dev.path / ".gemini/settings.json"
    first = path.read_bytes()
    set_up(dev)

    assert path.read_bytes() == first
    # Nothing under `tools`: allowing one shell command there denies all the others.
    assert list(json.loads(first)) == ["hooks"]
    assert list(json.loads(first)["hooks"]) == ["SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd"]
    [rule] = tomllib.loads(policies(dev)[0].read_text())["rule"]
    assert "cairn capture decision" in rule["commandPrefix"]
    assert not any(word in str(rule) for word in ("push", "restore", "purge"))
    assert dev.git("status", "--porcelain") == ""
    dev.cairn("hook", "remove")
    assert not path.parent.exists()
    assert policies(dev) == []


def test_other_settings_are_kept_and_given_back(dev):
    path = dev.write(".gemini/settings.json", THEIRS)

    set_up(dev, "--mcp")

    values = json.loads(path.read_text())
    assert (values["ui"], list(values["mcpServers"])) == ({"theme": "dark"}, ["other", "cairn"])
    dev.cairn("hook", "remove")
    assert path.read_bytes() == THEIRS.encode()


@pytest.mark.parametrize("content", ['{"ui": {}, // a trailing comma\n}', '{"hooks": 3}'])
def test_a_file_that_cannot_be_merged_is_refused(dev, content):
    path = dev.write(".gemini/settings.json", content)

    assert "settings.json" in dev.fails("hook", "setup", "--agent", "gemini")
    assert (path.read_text(), policies(dev)) == (content, [])


def test_tracked_settings_are_changed_only_for_the_team(dev):
    dev.commit("Add settings", {".gemini/settings.json": "{}\n"})

    assert "--shared" in dev.fails("hook", "setup", "--agent", "gemini")
    set_up(dev, "--shared")
    dev.git("commit", "-qam", "Share the hooks")
    set_up(dev)
    assert dev.git("status", "--porcelain") == ""


def test_removing_from_one_clone_keeps_anothers_rule(dev):
    dev.git("init", "-q", "../other")
    set_up(dev.at(dev.home / "other"))
    theirs = policies(dev)
    set_up(dev)

    dev.cairn("hook", "remove")

    assert policies(dev) == theirs != []


def test_a_transcript_is_read_once_despite_its_repeats(dev, tmp_path):
    path = records.save(tmp_path / "chat.jsonl", records.load("gemini/session.jsonl"))

    dev.cairn("capture", "session", path)

    assert texts(dev.log("request")) == [ASKED]
    assert texts(dev.log("think")) == ["I will read the cart first."]
    assert texts(dev.log("observe")) == ["read cart.py"]
    assert texts(dev.log("act"))[1:] == ['ran echo "1 failed"; exit 3', "edited cart.py"]
    assert texts(dev.log("reply")) == ["Fixed: total() now multiplies by quantity. Next: discounts."]
    assert dev.json("recall", "sessions")[0]["agent"] == "gemini"
    assert dev.json("capture", "session", path.rename(tmp_path / "moved.jsonl"))["events"] == 0


def test_a_commands_outcome_is_taken_from_its_text():
    context = {}
    steps = [step for record in records.load("gemini/session.jsonl") for step in gemini.read(record, context)]

    commands = [(step.status, step.output) for step in steps if step.kind == "command"]
    assert commands == [("failed", "1 failed"), ("ok", "GEMINI_CLI=1 session=")]


def test_paths_are_relative_to_where_the_session_started(dev, tmp_path):
    (dev.path / "web").mkdir()
    chat(dev, dev.path / "web", "web")
    chat(dev, tmp_path / "elsewhere", "elsewhere")

    assert dev.json("capture", "session", "--all")["transcripts"] == 1
    assert dev.json("recall", "sessions")[0]["files"] == ["web/cart.py"]


def test_a_subagents_edits_belong_to_its_parent(dev):
    path = chat(dev, dev.path, "shop")
    header = json.loads(path.read_text().partition("\n")[0])
    call = {"id": "c", "name": "write_file", "args": {"file_path": "tax.py"}, "status": "success"}
    helper = [
        header | {"sessionId": "helper", "kind": "subagent"},
        {"id": "1", "type": "user", "content": "Look at the tax rules"},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [call]},
    ]
    records.save(path.parent / header["sessionId"] / "helper.jsonl", helper)

    dev.cairn("capture", "session", "--all")

    [session] = dev.json("recall", "sessions")
    assert sorted(session["files"]) == ["cart.py", "tax.py"]
    assert texts(dev.log("request")) == [ASKED]


def user(*parts, **more):
    return {"type": "user", "content": [{"text": part} if isinstance(part, str) else part for part in parts], **more}


def model(said):
    return {"type": "gemini", "content": said}


def calls(tool, output, **given):
    result = [{"functionResponse": {"response": {"output": output}}}]
    return model("") | {"toolCalls": [{"name": tool, "args": given, "status": "success", "result": result}]}


def conversation(*messages):
    dated = ({"id": str(n), "timestamp": f"2026-03-01T10:00:{n:02}Z"} | each for n, each in enumerate(messages))
    return [{"sessionId": "chat", "projectHash": ""}, *dated]


def test_the_persons_words_inside_turns(dev, tmp_path):
    hint = "User steering update:\n<user_input>\nUse cents\n</user_input>\nInternal instruction: think again."
    written = "Wrote /home/dev/.gemini/tmp/shop/plans/tax.md."
    found = conversation(
        user(ASKED),
        calls("ask_user", '{"answers": {"0": "Never"}}', questions=[QUESTION]),
        user(hint, {"functionResponse": {}}),
        calls("write_file", written, file_path="tax.md", content="# Tax in floats"),
        calls("exit_plan_mode", "Plan rejected. User feedback: No\n\nThe plan is stored at: x", plan_filename="tax.md"),
        calls("replace", written, file_path="tax.md", old_string="floats", new_string="cents"),
        calls("exit_plan_mode", "Plan approved. Switching.", plan_filename="tax.md"),
        user(hint),
    )

    dev.cairn("capture", "session", records.save(tmp_path / "chat.jsonl", found))

    answer = ("answer", "How do we round? → Never")
    assert words(dev) == [(None, ASKED), answer, ("typed", "Use cents"), ("plan", "No"), (None, "Use cents")]
    refused, approved, approval = stored(dev, "plan", "approval")
    assert (refused["text"], approved["text"], approval["key"]) == ("# Tax in floats", "# Tax in cents", approved["id"])
    records.read_every_damaged_form(gemini.HOST, found)


def test_text_from_hooks_is_no_request(dev, tmp_path):
    added, reason = "<hook_context>Mind the tax</hook_context>", "Run the linter"
    found = conversation(
        *(user(f"{added}\n\n{ASKED}", added), model("Fixed."), user(reason), model("Linted.")),
        {"$set": {"sessionId": "chat"}},  # resumed, in the interface
        *(user("Again"), model("One."), user("Again", added, displayContent="Again"), model("Two.")),
        *(user(reason, displayContent="Again"), user(reason, displayContent=[{"functionResponse": {}}])),
        *(user("It is noon", displayContent="/time"), user("It is one", displayContent="/time")),
        *(user(f"{added}\n\nHeadless"), user(added), user("Resumed with no mark")),
    )
    path = records.save(tmp_path / "chat.jsonl", found[:5])
    stop = {"hook_event_name": "AfterAgent", "session_id": "chat", "transcript_path": str(path)}

    call_hook(dev, stop | {"prompt_response": "Fixed.\nLinted."}, "gemini")
    assert texts(stored(dev, "reply")) == ["Fixed.", "Linted."]
    dev.cairn("capture", "session", records.save(path, found))

    assert texts(stored(dev, "request")) == [
        ASKED,
        "Again",
        "Again",
        "/time",
        "/time",
        "Headless",
        "Resumed with no mark",
    ]
    assert texts(each for each in stored(dev, "request") if "headless" in each.get("data", {})) == [ASKED, "Headless"]


def test_damaged_records_are_survived():
    records.read_every_damaged_form(gemini.HOST, records.load("gemini/session.jsonl"))


def test_other_hosts_records_are_not_claimed():
    claudes = {"type": "user", "uuid": "u", "sessionId": "s", "message": {"content": "Hello"}}
    others = [*records.load("codex/2025.jsonl"), *records.load("codex/0.177.jsonl"), claudes]

    assert [record for record in others if gemini.read(record, {}) is not None] == []
