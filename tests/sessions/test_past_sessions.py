"""Sessions that are not plain JSON Lines: in OpenCode's store or its exports, in one document, or compressed."""

import contextlib
import hashlib
import json
import os
import sqlite3
import sys
import time

import pytest
import rig
from rig import records
from sessions_support import call_hook, stored
from support import texts

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

pytestmark = pytest.mark.slow

ASKED = "Fix the cart total so it counts quantity."
LONG_AGO = 1_750_000_000_000
TABLES = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, parent_id, directory, time_created, permission);
CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, data);
CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, data);
CREATE INDEX IF NOT EXISTS by_session ON message (session_id);
CREATE INDEX IF NOT EXISTS by_message ON part (message_id, id);
"""


def database(clone):
    path = clone.home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


class Stored:
    """An OpenCode session. Without a `start`, its messages are dated as they are written."""

    def __init__(self, clone, name, directory=None, start=None, parent=None):
        self.clone, self.name, self.moment, self.messages = clone, name, start, []
        self.info = {"id": name, "parentID": parent, "directory": str(directory or clone.path)}
        self.info["time"] = {"created": self.now()}

    def now(self):
        if self.moment is None:
            time.sleep(0.002)
            return int(time.time() * 1000)
        self.moment += 1000
        return self.moment

    def add(self, role, *parts, **more):
        name, moment = f"msg_{self.name}_{len(self.messages):02}", self.now()
        info = {"id": name, "role": role, "time": {"created": moment, "completed": moment}, **more}
        self.messages.append({"info": info, "parts": [p | {"id": f"prt_{name}_{n}"} for n, p in enumerate(parts)]})
        return self

    def turn(self, asked, command="make", said="Done."):
        state = {"status": "completed", "input": {"command": command}, "metadata": {"exit": 0}}
        self.add("user", text(asked), text("Injected by a hook") | {"synthetic": True})
        self.add("assistant", {"type": "tool", "tool": "bash", "callID": f"call {asked}", "state": state})
        return self.add("assistant", text(said), finish="stop").save()

    def save(self):
        with contextlib.closing(sqlite3.connect(database(self.clone))) as db, db:
            db.executescript(TABLES)
            row = self.name, self.info["parentID"], self.info["directory"], self.info["time"]["created"]
            db.execute("REPLACE INTO session VALUES (?, ?, ?, ?, NULL)", row)
            for message in self.messages:
                info = message["info"]
                db.execute("REPLACE INTO message VALUES (?, ?, ?)", (info["id"], self.name, json.dumps(info)))
                for part in message["parts"]:
                    db.execute("REPLACE INTO part VALUES (?, ?, ?)", (part["id"], info["id"], json.dumps(part)))
        return self

    def export(self, encoding="utf-8"):
        content = json.dumps({"info": self.info, "messages": self.messages}, indent=2).replace("\n", "\r\n")
        return self.clone.write(self.clone.home / f"{self.name}.json", content.encode(encoding))


def text(said):
    return {"type": "text", "text": said}


def said(clone, *kinds):
    return texts(stored(clone, *(kinds or ["request"])))


def new_events(clone, *arguments):
    return clone.json("capture", "session", *arguments)["events"]


def compress(path):
    packed = path.with_name(path.name + ".zst")
    packed.write_bytes(zstd.compress(path.read_bytes()))
    path.unlink()
    return packed


def test_init_takes_this_projects_stored_sessions_once(dev):
    dev.git("worktree", "add", "-q", str(dev.home / "tree"))
    dev.git("init", "-q", "nested")
    first = Stored(dev, "ses_a", start=LONG_AGO).turn(ASKED)
    first.add("user", {"type": "compaction"}).add("assistant", text("So far: the cart."), summary=True).save()
    Stored(dev, "ses_child", start=LONG_AGO + 1100, parent="ses_a").turn("Orders", "make child", "The report.")
    Stored(dev, "ses_b", dev.home / "tree", LONG_AGO + 10**6).turn("In a worktree")
    Stored(dev, "ses_c", dev.path / "nested", LONG_AGO).turn("In another repository")
    Stored(dev, "ses_d", f"{dev.path}-other", LONG_AGO).turn("In another project")
    fork = Stored(dev, "ses_fork", start=LONG_AGO).turn("Copied from elsewhere")
    fork.info["time"]["created"] = fork.moment = LONG_AGO + 2 * 10**6
    fork.turn("In the fork")
    older = Stored(dev, "ses_older", dev.path / "gone", LONG_AGO + 3 * 10**6).add("user", text("In the older folder"))
    storage = database(dev).with_name("storage")
    [message] = older.messages
    dev.write(storage / "session/p/ses_older.json", json.dumps(older.info))
    dev.write(storage / f"message/ses_older/{message['info']['id']}.json", json.dumps(message["info"]))
    dev.write(storage / f"part/{message['info']['id']}/prt_1.json", json.dumps(message["parts"][0]))
    before = database(dev).read_bytes()

    dev.cairn("init", "--agent", "opencode")

    assert said(dev) == [ASKED, "In a worktree", "In the fork", "In the older folder"]
    told = stored(dev, "act", "report", "reply", "summary")
    ours = [(each["kind"], each["text"]) for each in told if each["session"] == "ses_a"]
    expected = {"report": "The report.", "reply": "Done.", "summary": "So far: the cart."}
    assert sorted(ours) == sorted([("act", "ran make"), ("act", "ran make child"), *expected.items()])
    assert stored(dev, "request")[0]["time"].startswith("2025-06-15")
    assert (sorted(os.listdir(storage.parent)), database(dev).read_bytes()) == (["opencode.db", "storage"], before)
    assert [new_events(dev, each) for each in ("--all", first.export("utf-8-sig"), first.export("utf-16"))] == [0] * 3


def test_what_must_stay_out_of_a_stored_session_does(dev):
    session = Stored(dev, "ses_a").turn("Before")
    Stored(dev, "ses_gone").turn("SECRET forgotten")
    dev.cairn("init", "--agent", "opencode")
    dev.cairn("forget", "--session", "ses_gone", "--purge", "--yes")
    dev.cairn("pause")
    session.turn("SECRET paused", "make SECRET")
    wrong_clock = Stored(dev, "ses_b", start=LONG_AGO).turn("SECRET under a wrong clock")
    dev.cairn("unpause")
    session.turn("Without hooks")
    session.add("user", {"type": "compaction"}).add("assistant", text("SECRET retold"), summary=True).save()
    off = Stored(dev, "ses_off").turn("SECRET off")
    payload = {"hook_event_name": "SessionStart", "session_id": "ses_off", "cwd": str(dev.path)}
    call_hook(dev, payload, "opencode", env={"CAIRN_OFF": "1"})

    dev.cairn("capture", "session")
    assert said(dev) == ["Before"]
    dev.cairn("capture", "session", "--all", session.export(), off.export(), wrong_clock.export())
    assert said(dev) == ["Before", "Without hooks"]
    assert "SECRET" not in dev.cairn("export")


def test_a_database_in_use_is_read_and_a_strange_one_is_named(dev):
    Stored(dev, "ses_a").turn("First")
    with contextlib.closing(sqlite3.connect(database(dev), isolation_level=None)) as running:
        running.execute("UPDATE part SET data = replace(data, 'First', 'In the log')")
        running.execute("BEGIN IMMEDIATE")
        assert dev.spawn("cairn", "capture", "session").returncode == 0
        assert said(dev) == ["In the log"]
        running.execute("ALTER TABLE part RENAME TO piece")
        running.execute("COMMIT")
    [unknown] = dev.json("capture", "session")["skipped"]
    database(dev).write_bytes(b"no database" * 100)
    [damaged] = dev.json("capture", "session")["skipped"]
    assert ("does not know" in unknown["reason"], "damaged" in damaged["reason"]) == (True, True)

    export = Stored(dev, "ses_b").export()
    export.write_bytes(export.read_bytes()[:-9])
    assert "cut short" in dev.fails("capture", "session", export)
    assert "subagent" in dev.fails("capture", "session", Stored(dev, "ses_c", parent="ses_a").export())


def test_an_older_gemini_chat_is_read_once_through_every_move(dev):
    start = dev.write("web/index.html", "").parent
    hashed = hashlib.sha256(bytes(start)).hexdigest()
    header = {"sessionId": "0123abcd-1", "projectHash": hashed, "startTime": "2025-10-01T10:00:00Z"}
    call = {"id": "c", "name": "replace", "args": {"file_path": "index.html"}, "status": "success"}
    messages = [
        {"id": "1", "type": "user", "content": f"<hook_context>Ours</hook_context>\n\n{ASKED}"},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [call]},
        {"id": "3", "type": "gemini", "content": "Done."},
    ]
    name = "chats/session-2025-10-01T10-00-0123abcd.json"
    chat = json.dumps(header | {"messages": messages}, indent=2)
    dev.write(dev.home / ".gemini/tmp" / hashed / name, chat)  # dated now, as a copy is
    dev.write(dev.home / ".gemini/tmp" / ("0" * 64) / name.replace("abcd", "0000"), chat.replace("abcd-1", "0000-2"))

    dev.cairn("init", "--agent", "gemini")
    assert said(dev, "request", "act", "reply") == [ASKED, "edited web/index.html", "Done."]
    assert [each["state"] for each in dev.json("recall", "sessions")] == ["finished"]

    dev.write(dev.home / ".gemini/projects.json", json.dumps({"projects": {str(start): "web"}}))
    converted = dev.write(dev.home / ".gemini/tmp/web" / name, chat).with_suffix(".jsonl")
    os.utime(records.save(converted, [header, *messages]), (0, 0))
    read = dev.json("capture", "session", "--all")
    assert (read["transcripts"], read["events"]) == (1, 0)
    resumed = [{"$set": {"sessionId": header["sessionId"]}}, {"id": "4", "type": "user", "content": "And now the tax"}]
    records.save(converted, [header, *messages, *resumed])
    assert new_events(dev, "--all") == 1


def test_a_compressed_rollout_goes_on_where_the_plain_one_stopped(dev):
    def asks(words):
        payload = {"type": "user_message", "message": words}
        turn = [{"type": "task_started", "turn_id": words.ljust(32, "-")}, payload, {"type": "task_complete"}]
        found.extend({"timestamp": "2026-03-01T11:00:00Z", "type": "event_msg", "payload": each} for each in turn)
        records.save(path, found)

    path = dev.home / ".codex/sessions/2026/03/01/rollout-2026-03-01T10-00-00-a.jsonl"
    found = [{"type": "session_meta", "payload": {"id": "a", "cwd": str(dev.path)}}]
    asks("Read while plain")
    os.utime(path, (0, 0))
    dev.cairn("capture", "session")
    asks("Before the setup")
    dev.cairn("hook", "setup", "--agent", "codex")
    dev.cairn("pause")
    asks("Paused")
    dev.cairn("unpause")
    asks("Without hooks")
    packed = compress(path)

    dev.cairn("capture", "session")
    assert sorted(said(dev)) == ["Before the setup", "Read while plain"]
    assert (new_events(dev, packed), new_events(dev, "--all")) == (1, 0)
    assert sorted(said(dev)) == ["Before the setup", "Read while plain", "Without hooks"]

    header = json.dumps(found[0]).encode() + b"\n"
    dev.write(path.with_name("rollout-bomb.jsonl.zst"), zstd.compress(header) + zstd.compress(bytes(2**20)) * 5000)
    dev.write(path.with_name("rollout-cut.jsonl.zst"), packed.read_bytes()[:-5])
    bomb, cut = dev.json("capture", "session")["skipped"]
    assert ("too large" in bomb["reason"], "cut short" in cut["reason"]) == (True, True)


def test_the_real_opencode_before_and_with_the_plugin(dev):
    def work(asked):
        task = rig.call("task", description="Look", prompt="Look at it", subagent_type="general")
        edit = rig.create("opencode", dev.path / "pricing.py", asked) | {"text": "First the module."}
        turns = [task, rig.shell("opencode", "echo child"), {"text": "The report."}, edit, {"text": "Done."}]
        rig.run(dev, "opencode", asked, turns)

    kinds = ("request", "observe", "act", "report", "think", "reply")
    steps = ["ran echo child", "The report.", "asked a subagent: Look", "First the module.", "edited pricing.py"]
    work(ASKED)
    dev.cairn("init", "--agent", "opencode")
    assert sorted(said(dev, *kinds)) == sorted([ASKED, *steps, "Done."])

    work("Now round the totals, please.")
    assert sorted(said(dev, *kinds)) == sorted([ASKED, "Now round the totals, please.", *[*steps, "Done."] * 2])
    read = dev.json("capture", "session")
    assert (read["transcripts"], read["events"], read["unhooked"]) == (2, 0, [])

    session, export = stored(dev, "request")[1]["session"], dev.home / "export.json"
    rig.with_host(dev, "opencode", [], "sh", "-c", 'opencode export "$0" > "$1"', session, export)
    read = dev.json("capture", "session", export)
    assert (read["transcripts"], read["events"]) == (1, 0)
