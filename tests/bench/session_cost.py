"""What one session costs, and how many catch-ups a burst starts: `python tests/bench/session_cost.py [--repeats 3]`.

It plays Claude Code through 8 turns, 100 tool calls and 2 commits, and runs the hook lines that `init` installed. The
floors run between the steps. Detached work ends before the next step, as it would while a person reads. Linux only.
"""

import argparse
import ctypes
import json
import os
import random
import resource
import shutil
import statistics
import sys
import sysconfig
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent))
import support
from sessions_support import Session

TOOLS = {"Bash": 29, "Read": 27, "Edit": 22, "Grep": 13, "TodoWrite": 4, "Write": 2, "Glob": 1}
PROMPTS = (
    "Make the readers refuse malformed input when they are asked to be strict.",
    "A key that appears twice should be refused as well.",
    "Say in the error on which line the input went wrong.",
    "Run the tests, then commit.",
    "Whatever the strict readers accept, the writers should be able to write back.",
    "Empty fields get the wrong quotes. Please fix that.",
    "Warn that the lenient default is deprecated.",
    "Test once more and commit.",
)
EDITED = ("csv.py", "configparser.py", "shlex.py", "netrc.py", "plistlib.py", "textwrap.py")
MODULES = 60
BURST, AT_ONCE = 200, 8
PR_SET_CHILD_SUBREAPER = 36


class Cost(NamedTuple):
    waited: float
    cpu_waited: float
    cpu: float  # with what was detached


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def collect_orphans():
    with suppress(ChildProcessError):
        while True:
            os.wait()


def cost_of(clone, *command, stdin=""):
    cpu, began = children_cpu(), time.perf_counter()
    result = clone.spawn(*command, stdin=stdin)
    waited, cpu_waited = time.perf_counter() - began, children_cpu() - cpu
    assert result.returncode == 0, result.stderr
    collect_orphans()
    return Cost(waited, cpu_waited, children_cpu() - cpu)


def project(world, name, certificates):
    """Real code: modules of the standard library."""
    clone = world.clone(name)
    clone.env |= {"CAIRN_HOOK_WAIT": "0", "GIT_TEST_FSYNC": "1", "CLAUDE_PROJECT_DIR": str(clone.path)}
    if not certificates:
        clone.env |= {"SSL_CERT_FILE": os.devnull, "SSL_CERT_DIR": str(clone.home)}
    library = Path(sysconfig.get_path("stdlib"))
    names = dict.fromkeys([*EDITED, *sorted(path.name for path in library.glob("[a-z]*.py"))])
    (clone.path / "src").mkdir()
    for module in list(names)[:MODULES]:
        shutil.copy(library / module, clone.path / "src")
    clone.git("add", "-A")
    clone.git("commit", "-qm", "Add the modules")
    return clone


class Replay:
    def __init__(self, world, name, certificates):
        self.clone = project(world, name, certificates)
        self.control = project(world, f"{name}-without", certificates)  # makes the same commits with no hooks
        cost_of(self.clone, "cairn", "init", "--agent", "claude")
        for clone in (self.clone, self.control):  # a new branch, so the start finds no prepared briefing
            clone.git("checkout", "-qb", "strict-readers")
        self.hooks = json.loads((self.clone.path / ".claude/settings.local.json").read_text())["hooks"]
        self.session = Session(self.clone, branch="strict-readers")
        self.costs, self.floors = defaultdict(list), defaultdict(list)
        self.random = random.Random(7)

    def calls(self, event, **fields):
        """The command and the input of each of the event's hooks."""
        place = {"transcript_path": str(self.session.path), "cwd": str(self.clone.path)}
        payload = json.dumps({"hook_event_name": event, "session_id": self.session.name, **place, **fields})
        return [(hook["command"], payload) for group in self.hooks[event] for hook in group["hooks"]]

    def fire(self, event, **fields):
        for line, payload in self.calls(event, **fields):
            self.costs[event].append(cost_of(self.clone, "sh", "-c", line, stdin=payload))
        for code in ("pass", "import pygit2"):
            self.floors[code].append(cost_of(self.clone, sys.executable, "-c", code))

    def play(self):
        tools = [tool for tool, count in TOOLS.items() for _ in range(count)]
        self.random.shuffle(tools)
        self.fire("SessionStart", source="startup")
        for turn, prompt in enumerate(PROMPTS):
            self.fire("UserPromptSubmit", prompt=prompt)
            self.session.ask(prompt)
            for number in range(turn, len(tools), len(PROMPTS)):
                if number % 3 == 1:
                    self.session.say(f"Case {number} comes first, since the lenient path hides its error.")
                self.use(tools[number], number, turn)
            if "commit" in prompt:
                self.commit(f"Make the readers stricter, part {turn}")
            reply = f"Step {turn + 1} is in place, and the tests pass."
            self.session.reply(reply)
            self.fire("Stop", last_assistant_message=reply)
        self.fire("SessionEnd", reason="other")
        stored = self.clone.everything("refs/cairn/context")  # by git alone, since any command would catch up
        assert all(words in stored for words in (*PROMPTS, *self.clone.git("rev-list", "-2", "HEAD").split()))

    def use(self, tool, number, turn):
        path = self.clone.path / "src" / self.random.choice([EDITED[turn % 6], EDITED[(turn + 1) % 6]])
        source = path.read_text()
        found = "\n".join(line for line in source.splitlines() if "def " in line)[:1500]
        if tool == "Read":
            shown = "\n".join(source.splitlines()[:200])
            self.session.tool(tool, {"file_path": str(path)}, shown, toolUseResult={"file": {"content": shown}})
        elif tool in ("Edit", "Write"):
            added = f"\n\ndef check_{number}(value):\n    if value is None:\n        raise ValueError({number})\n"
            if tool == "Write":
                path, source = path.with_name(f"checks_{number}.py"), ""
            for clone in (self.clone, self.control):
                clone.write(f"src/{path.name}", source + added)
            given = {"file_path": str(path), "new_string": added}
            self.session.tool(tool, given, "Updated.", toolUseResult={"originalFile": source})
        elif tool == "TodoWrite":
            self.session.todos(**dict.fromkeys(PROMPTS[:turn], "completed"), **{PROMPTS[turn]: "pending"})
        elif tool != "Bash":
            self.session.tool(tool, {"pattern": "def "}, found, toolUseResult={"content": found})
        elif number % 3:
            self.session.shell(f"grep -n 'def ' src/{path.name}", found)
        else:
            self.session.shell("pytest -q", f"{40 + number} passed in 1.20s")

    def commit(self, subject):
        call = self.session.call("Bash", {"command": f"git add -A && git commit -m '{subject}'"})
        for clone in (self.clone, self.control):
            clone.git("add", "-A")
        hooked, plain = (cost_of(clone, "git", "commit", "-qm", subject) for clone in (self.clone, self.control))
        self.costs["commit, over plain git"].append(Cost(*(a - b for a, b in zip(hooked, plain, strict=True))))
        self.session.result(call, subject)

    def figures(self):
        """By label: seconds, and their ratio to the floor."""
        python = Cost(*map(statistics.median, zip(*self.floors["pass"], strict=True)))
        pygit2 = statistics.median(cost.cpu for cost in self.floors["import pygit2"])
        rows = {}
        for title, field, floor in (
            ("Waiting, over bare Python (at most 55)", "waited", python.waited),
            ("CPU while the agent waits, over bare Python", "cpu_waited", python.cpu),
            ("CPU with detached work, over `import pygit2` (at most 22)", "cpu", pygit2),
        ):
            parts = {step: sum(getattr(cost, field) for cost in costs) for step, costs in self.costs.items()}
            rows[title, ""] = (sum(parts.values()), sum(parts.values()) / floor)
            rows |= {(title, step): (seconds, seconds / floor) for step, seconds in parts.items()}
        return rows

    def burst(self):
        """The most catch-ups that were alive at once."""
        most = 0
        with ThreadPoolExecutor(AT_ONCE) as pool:
            calls = (call for number in range(BURST) for call in self.calls("Stop", session_id=f"burst{number % 8}"))
            hooks = [pool.submit(self.clone.spawn, "sh", "-c", line, stdin=payload) for line, payload in calls]
            while not all(hook.done() for hook in hooks):
                most = max(most, living_catch_ups())
                time.sleep(0.02)
        collect_orphans()
        assert not list(self.clone.state_dir.glob("spool/*"))
        return most


def living_catch_ups():
    found = []
    for process in psutil.Process().children():
        with suppress(psutil.Error):
            if "cairn.hook.background" in process.cmdline():
                found.append(process)
    return sum(map(is_alive, found))  # again, or one that ended during the scan would count beside its successor


def is_alive(process):
    try:
        return bool(process.cmdline())
    except psutil.Error:
        return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-certificates", action="store_true", help="give every process an empty CA store")
    parser.add_argument("--no-burst", action="store_true")
    options = parser.parse_args()
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit("cannot adopt orphans, so detached work would go uncounted")
    with tempfile.TemporaryDirectory() as root:
        world = support.World(Path(root).resolve())
        runs = []
        for number in range(options.repeats):
            replay = Replay(world, f"dev{number}", not options.no_certificates)
            replay.play()
            runs.append(replay.figures())
        print(f"Medians of {len(runs)}; the transcript has {replay.session.path.stat().st_size / 1000:,.0f} kB")
        for title, step in runs[0]:
            seconds, ratio = map(statistics.median, zip(*(run[title, step] for run in runs), strict=True))
            print(f"{f'  {step}' if step else title:60} {seconds * 1000:7.0f} ms {ratio:6.1f} x", flush=True)
        if not options.no_burst:
            print(f"Catch-ups alive at once, in a burst of {BURST} hooks (at most 2): {replay.burst()}")


if __name__ == "__main__":
    main()
