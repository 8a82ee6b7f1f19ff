"""Realistic histories, built with `git fast-import` in the stored format."""

import itertools
import json
import random
import subprocess
import time

from cairn.base import clock
from cairn.context import events
from cairn.context.events import Event

AUTHOR = "Dev <dev@example.com>"
_chance = random.Random(1)
# A vocabulary with Zipf's distribution, as prose has.
_WORDS = ["".join(_chance.choices("etaoinshrdlucmfw", k=_chance.randint(3, 9))) for _ in range(20_000)]
_WEIGHTS = list(itertools.accumulate(1 / (rank + 20) for rank in range(len(_WORDS))))
QUERY = " ".join(_WORDS[rank] for rank in (150, 900, 4000))


def prose(words):
    return " ".join(_chance.choices(_WORDS, cum_weights=_WEIGHTS, k=words))


def _turn(start, session, branch, is_first):
    """25 events: a request, its steps and its reply; and in a session's first turn, a few written notes."""
    path = f"src/{_chance.randrange(200)}.py"
    shapes = [("request", prose(25), {"intent": prose(8)} if is_first else {}, {})]
    for _ in range(5):
        shapes += [("think", prose(20), {}, {}), ("observe", f"read {path}", {}, {path: None})]
        shapes += [("act", f"edited {path}", {}, {path: None}), ("act", f"ran {prose(5)}", {"outcome": "ok"}, {})]
    shapes += [("test", "pytest -q", {"runner": "pytest -q", "verdict": "passed"}, {})]
    shapes += [("reply", prose(60), {"edited": True}, {})]
    shapes += [(kind, prose(12), {}, {}) for kind in (("decision", "todo") if is_first else ("think", "observe"))]
    for step, (kind, text, data, files) in enumerate(shapes):
        identity, moment = f"{_chance.getrandbits(128):032x}", start + step * 3_141_593
        about = {"author": AUTHOR, "agent": "claude", "session": session, "branch": branch}
        yield Event(identity, kind, moment, text, **about, captured=step < 23, data=data, files=files)


def write_log(clone, total, in_every_event=None):
    """Sessions of four turns, one batch and one commit a turn, a new branch every ten. Returns the text's size."""
    turns, text_bytes = total // 25, 0
    with subprocess.Popen(
        ["git", "fast-import", "--quiet"], cwd=clone.path, env=clone.env, stdin=subprocess.PIPE
    ) as git:
        for number in range(turns):
            start = clock.now() - (turns - number) * 20 * clock.MINUTE
            branch = "main" if number // 40 % 2 == 0 else f"topic-{number // 40}"
            batch = list(_turn(start, f"{number // 4:08x}-0000-4000-8000-{number // 4:012x}", branch, number % 4 == 0))
            if in_every_event:
                batch = [event._replace(text=f"{event.text} {in_every_event}") for event in batch]
            text_bytes += sum(len(event.text) for event in batch)
            data = b"".join(events.to_line(event) + b"\n" for event in batch)
            name = time.strftime("log/%Y-%m/%d/%H/%M%S-", time.gmtime(start // clock.SECOND)) + f"{number:016x}.jsonl"
            header = f"commit refs/cairn/context\ncommitter {AUTHOR} {start // clock.SECOND} +0000\n"
            header += f"data <<END\nLog\n\nCairn-Format: 1\nEND\nM 100644 inline {name}\ndata {len(data)}\n"
            git.stdin.write(header.encode() + data)
    return text_bytes


def write_code(clone, size):
    """As many commits as files, a minute apart, on main."""
    with subprocess.Popen(
        ["git", "fast-import", "--quiet"], cwd=clone.path, env=clone.env, stdin=subprocess.PIPE
    ) as git:
        for number in range(size):
            header = f"commit refs/heads/main\ncommitter {AUTHOR} {int(time.time()) - (size - number) * 60} +0000\n"
            change = (
                f"M 100644 inline {number // 2500}/{number // 50 % 50}/{number}.py\ndata <<END\nn = {number}\nEND\n"
            )
            git.stdin.write(f"{header}data <<END\nAdd {number}\nEND\n{change}".encode())
    clone.git("reset", "-q", "--hard")


def write_snapshots(clone, size):
    """Automatic snapshots on top of the latest one, each with a line more in one of its files."""
    ref, files = "refs/cairn/memory/claude", clone.memory()
    commits = []
    for number in range(size):
        path, moment = sorted(files)[number % len(files)], clock.now()
        files[path] += f"{prose(8)}\n"
        trailers = f"Snapshot-Id: {number:040x}\nTime: {clock.rfc3339(moment)}\nFiles: {len(files)}\nReason: auto"
        commits.append(
            f"commit {ref}\nauthor {AUTHOR} {moment // clock.SECOND} +0000\ncommitter {AUTHOR} {10**9 + number} +0000\n"
            f"data <<END\nMemory snapshot\n\n{trailers}\nCairn-Format: 1\nEND\n"
            + ("" if number else f"from {ref}^0\n")
            + f"M 100644 inline {path}\ndata <<END\n{files[path]}END\n"
        )
    clone.git("fast-import", "--quiet", stdin="".join(commits))
    clone.remember(files)


def write_transcript(path, cwd, size):
    """Mostly tool output, as real ones are: about 2.5 KB a record."""
    numbers, source = itertools.count(), "\n".join(f"    {prose(8)}" for _ in range(100))
    with open(path, "w", encoding="utf-8") as file:

        def record(kind, content, stop=None, **more):
            number = next(numbers)
            moment = clock.rfc3339(1_780_000_000 * clock.SECOND + number * clock.SECOND)
            about = {"type": kind, "uuid": f"{number:036}", "sessionId": "s", "cwd": str(cwd), "gitBranch": "main"}
            usage = {
                "input_tokens": 3,
                "output_tokens": 90,
                "cache_creation": {"ephemeral": 0},
                "service_tier": "standard",
            }
            message = {"role": kind, "content": content, "stop_reason": stop, "usage": usage}
            file.write(json.dumps({**about, "timestamp": moment, "message": message, **more}) + "\n")

        while file.tell() < size:
            record("user", prose(25))
            for tool in ("Read", "Read", "Edit", "Bash") * 3:
                call, given = (
                    f"toolu_{next(numbers):020}",
                    {"file_path": f"{cwd}/src/a.py", "command": f"grep {prose(3)}"},
                )
                if tool == "Edit":
                    record("assistant", [{"type": "text", "text": prose(20)}], "tool_use")
                record("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": given}], "tool_use")
                result = [{"type": "tool_result", "tool_use_id": call, "content": source[:2000]}]
                record("user", result, toolUseResult={"file": {"content": source[:2000]}})
            record("assistant", [{"type": "text", "text": prose(60)}], "end_turn")
