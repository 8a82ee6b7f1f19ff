"""Time whole processes beside their floors: `python tests/bench/speed.py [--sizes 1000,100000] [--only PART]`."""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
import histories
import support

TYPER = "import typer; app = typer.Typer(); app.command()(lambda: None); app()"
FLOORS = {"python": "pass", "pygit2": "import pygit2", "typer": TYPER, "typer+pygit2": f"import pygit2; {TYPER}"}
_counter = itertools.count()


def once(clone, command, stdin=""):
    """Seconds and peak megabytes of one process."""
    # Without a host's process to watch, each start would first have to settle the other measures' sessions.
    env = clone.env | {"CAIRN_HOOK_WAIT": "", "GIT_TEST_FSYNC": "1", "CAIRN_HOST_PID": str(os.getpid())}
    # Whatever the process detaches inherits this pipe, so the next measurement can wait for it.
    reading, writing = os.pipe()
    started = time.perf_counter()
    with subprocess.Popen(
        command, cwd=clone.path, env=env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, pass_fds=[writing]
    ) as child:
        child.stdin.write(stdin.encode())
        child.stdin.close()
        _, status, usage = os.wait4(child.pid, 0)
        elapsed, child.returncode = time.perf_counter() - started, 0
    os.close(writing)
    os.read(reading, 1)
    os.close(reading)
    assert status == 0, command
    return elapsed, usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)


def medians(measures, rounds):
    """The measures take turns, so that a slow moment of the machine hits all alike."""
    times = {name: [] for name in measures}
    for _ in range(rounds + 1):
        for name, measure in measures.items():
            times[name].append(measure()[0])
    return {name: statistics.median(each[1:]) for name, each in times.items()}


def show(label, value, floor, limit):
    verdict = "ok" if value / floor <= limit else "MISS"
    print(f"{label:52} {value * 1000:9.0f} ms {value / floor:6.2f} x  (at most {limit})  {verdict}", flush=True)


def command(clone, line, prepare=None, stdin=""):
    def measure():
        if prepare:
            prepare()
        return once(clone, line.split(), stdin)

    return measure


def build(world, size):
    remote, (dev, mate) = world.bare(f"remote{size}"), (world.clone(f"{name}{size}") for name in ("dev", "mate"))
    text_bytes = histories.write_log(dev, size)
    dev.git("gc", "-q")
    packed = sum(path.stat().st_size for path in dev.path.glob(".git/objects/pack/*.pack"))
    rebuild = once(dev, ["cairn", "recall", "resume"])
    print(f"{size:,} events: {(packed - text_bytes) / size:.0f} packed bytes an event beyond its text (at most 200); "
          f"the index is rebuilt in {rebuild[0]:.1f} s and {rebuild[1]:.0f} MB", flush=True)  # fmt: skip
    dev.cairn("hook", "setup")
    dev.note("decision", "why", "--file", "cart.py")
    dev.commit("Work", {"cart.py": "changed\n"})
    dev.snapshot({f"{number}.md": support.topic(histories.prose(80)) for number in range(100)})
    for clone, verb in ((dev, "push"), (mate, "pull")):
        clone.git("remote", "set-url", "origin", remote.path)
        print(f"  the first {verb}: {once(clone, ['cairn', verb])[0]:.1f} s", flush=True)
    return dev, mate, rebuild[0]


def commands(world, sizes, rounds):
    built = {size: build(world, size) for size in sizes}
    usual = 100_000 if 100_000 in sizes else sizes[-1]
    dev = built[usual][0]
    stop = json.dumps({"hook_event_name": "Stop", "session_id": "s"})
    start = json.dumps({"hook_event_name": "SessionStart", "session_id": "new"})
    resumed = json.dumps({"hook_event_name": "SessionStart", "session_id": "r", "source": "resume"})

    def settle():
        """Take in what the other measures wrote, so that there is nothing new."""
        dev.cairn("recall", "search", "anything")

    def rest():
        """End every session, as the evening before does. The last one's catch-up prepares the next briefing."""
        once(dev, ["cairn-hook", "claude"], stop)
        for watched in json.loads((dev.state_dir / "sessions.json").read_text()).values():
            if watched.get("live"):
                end = {"hook_event_name": "SessionEnd", "session_id": watched["session"]}
                once(dev, ["cairn-hook", "claude"], json.dumps(end))
        assert (dev.state_dir / "prepared.json").exists()

    def prompt(words):
        """Each time a session's first, which is the most work."""

        def measure():
            payload = {"hook_event_name": "UserPromptSubmit", "session_id": f"p{next(_counter)}", "prompt": words}
            return once(dev, ["cairn-hook", "claude"], json.dumps(payload))

        return measure

    def ten_notes(clone):
        lines = (json.dumps({"kind": "think", "text": f"note {next(_counter)}"}) + "\n" for _ in range(10))
        clone.cairn("import", "events", "-", stdin="".join(lines))

    measures = {name: lambda code=code: once(dev, [sys.executable, "-c", code]) for name, code in FLOORS.items()}
    measures |= {
        "turn-end hook": command(dev, "cairn-hook claude", stdin=stop),
        "prompt hook, no search": prompt("go ahead"),
        "prompt hook, 25 words": prompt(f"{dev.log('decision')[5]['text']} {histories.prose(12)} src/7.py"),
        "prompt hook, 1,000 words": prompt("\n".join(histories.prose(10) for _ in range(100))),
        "post-commit hook": command(dev, "cairn-hook git post-commit"),
        "session-start hook": command(dev, "cairn-hook claude", rest, start),
        "session-start hook, resumed": command(dev, "cairn-hook claude", settle, resumed),
        "recall search": command(dev, f"cairn recall search {histories.QUERY}", settle),
        "recall why": command(dev, "cairn recall why cart.py:1"),
        "capture memory": command(dev, "cairn capture memory", lambda: dev.remember({"0.md": str(next(_counter))})),
    }
    for size, (writer, reader, _) in built.items():
        measures[f"recall resume {size}"] = command(writer, "cairn recall resume")
        measures[f"capture think {size}"] = command(writer, "cairn capture think x")
        measures[f"push {size}"] = command(writer, "cairn push", lambda writer=writer: ten_notes(writer))
        measures[f"pull {size}"] = command(reader, "cairn pull")
    took = medians(measures, rounds)
    print("Floors:", ", ".join(f"{name} {took[name] * 1000:.0f} ms" for name in FLOORS))
    for name, floor, limit in (
        ("turn-end hook", "python", 2.5),
        ("prompt hook, no search", "python", 2.5),
        ("prompt hook, 25 words", "python", 4),
        ("prompt hook, 1,000 words", "python", 4),
        ("post-commit hook", "python", 2.5),
        ("session-start hook", "python", 4),
        ("session-start hook, resumed", "pygit2", 1),
        (f"recall resume {usual}", "typer", 1.5),
        ("recall search", "typer", 1.5),
        ("recall why", "typer", 1.5),
        (f"capture think {usual}", "typer+pygit2", 1.3),
        ("capture memory", "typer+pygit2", 1.3),
    ):
        show(f"{name} / {floor}", took[name], took[floor], limit)
    for size, name in itertools.product(sizes[1:], ("recall resume", "capture think", "push", "pull")):
        show(
            f"{name} {size} / {sizes[0]}",
            took[f"{name} {size}"],
            took[f"{name} {sizes[0]}"],
            1.25 if size <= 100_000 else 1.5,
        )
    if {100_000, 1_000_000} <= built.keys():
        show("index rebuild 1000000 / 100000", built[1_000_000][2], built[100_000][2], 12)
    print(
        "recall report: {:.1f} s, {:.0f} MB".format(*once(dev, ["cairn", "recall", "report", "-o", "../report.html"]))
    )


def transcript(world, sizes, rounds):
    clones = [world.clone(f"reader{number}") for number in range(3)]
    path = world.root / "transcript.jsonl"
    histories.write_transcript(path, clones[0].path, 100 * 10**6)
    bare = [sys.executable, "-c", f"import json\nfor line in open({str(path)!r}, 'rb'): json.loads(line)"]
    runs = [(*once(clone, ["cairn", "capture", "session", path]), once(clone, bare)[0]) for clone in clones]
    seconds, megabytes, floor = map(statistics.median, zip(*runs, strict=True))
    show(f"100 MB transcript ({megabytes:.0f} MB, at most 150) / json.loads", seconds, floor, 6)


def commonplace_word(world, sizes, rounds):
    """A search for a word that every event has, alone and among rarer ones."""
    clone = world.clone("commonplace")
    histories.write_log(clone, 100_000, in_every_event="ledger")
    queries = {"a word in every event": "ledger", "that word and rarer ones": f"ledger {histories.QUERY}"}
    measures = {name: command(clone, f"cairn recall search {query}") for name, query in queries.items()}
    took = medians(measures | {"typer": lambda: once(clone, [sys.executable, "-c", TYPER])}, rounds)
    for name in queries:
        show(f"recall search, {name} / typer", took[name], took["typer"], 1.5)


def large_repository(world, sizes, rounds):
    """Notes that cite its oldest commits, which is the worst case for the checks against git."""
    measures = {}
    for size in (50, 50_000):
        clone = world.person(f"large{size}")
        clone.git("init", "-q")
        histories.write_code(clone, size)
        clone.git("gc", "-q")
        for back in (size - 1, size // 2, 0):
            head = clone.git("rev-parse", f"HEAD~{back}")
            line = {"id": head[:32], "kind": "milestone", "text": "old", "branch": "main", "head": head}
            moment = clone.git("log", "-1", "--format=%cI", head)
            clone.cairn("import", "events", "-", stdin=json.dumps(line | {"time": moment}))
        clone.note("decision", "cents", "--file", "0/0/0.py")
        measures[size] = command(clone, "cairn recall resume")
    measures["status"] = command(clone, "git status --porcelain")
    took = medians(measures, rounds)
    print(f"recall resume, 50,000 commits and files: {took[50_000] * 1000:.0f} ms; with 50: {took[50] * 1000:.0f} ms; "
          f"git status there: {took['status'] * 1000:.0f} ms")  # fmt: skip


def idle_push(world, sizes, rounds):
    measures = {}
    for size in (30, 3000):
        clone, remote = world.clone(f"idle{size}"), world.bare(f"idle-remote{size}")
        clone.git("remote", "set-url", "origin", remote.path)
        clone.snapshot({f"{number}.md": support.topic(histories.prose(80)) for number in range(100)})
        histories.write_snapshots(clone, size)
        print(f"the first push of {size:,} snapshots: {once(clone, ['cairn', 'push'])[0]:.1f} s", flush=True)
        measures[size] = command(clone, "cairn push")
    took = medians(measures, rounds)
    show("push with nothing to send, 3000 snapshots / 30", took[3000], took[30], 1.25)


def negotiation(world, sizes, rounds):
    """The early committer date must not make git walk the code's history."""
    measures = {}
    for size in (50, 50_000):
        remote, writer, reader = (
            world.bare(f"code{size}"),
            *(world.person(f"{n}{size}") for n in ("writer", "reader")),
        )
        writer.git("init", "-q")
        histories.write_code(writer, size)
        writer.git("remote", "add", "origin", remote.path)
        writer.git("push", "-q", "origin", "main")
        reader.git("clone", "-q", remote.path.as_uri(), ".")
        writer.snapshot({"a.md": "a"})
        measures["push", size] = command(writer, "cairn push", lambda writer=writer: writer.note("think", "x"))
        measures["pull", size] = command(reader, "cairn pull")
    took = medians(measures, rounds)
    for verb in ("push", "pull"):
        show(f"{verb} of a note, 50000 code commits / 50", took[verb, 50_000], took[verb, 50], 1.25)


if __name__ == "__main__":
    parts = {"commands": commands, "transcript": transcript, "repository": large_repository}
    parts |= {"idle": idle_push, "negotiation": negotiation, "search": commonplace_word}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="1000,100000,1000000")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--keep", type=Path, help="build in this new directory, and keep it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.only or parts:
            parts[part](
                support.World((options.keep or Path(scratch)) / part),
                [*map(int, options.sizes.split(","))],
                options.rounds,
            )
