"""Time whole processes beside their floors: `python tests/bench/speed.py [--sizes 1000,100000] [--only PART]`."""

import argparse
import compileall
import io
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
import histories
import support

TYPER = "import typer; app = typer.Typer(); app.command()(lambda: None); app()"
FLOORS = {"python": "pass", "pygit2": "import pygit2", "typer": TYPER, "typer+pygit2": f"import pygit2; {TYPER}"}
STOP = json.dumps({"hook_event_name": "Stop", "session_id": "s"})
START = json.dumps({"hook_event_name": "SessionStart", "session_id": "new"})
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


def history(world, size):
    """A clone with a packed log and no index, and that log's bytes beyond its text."""
    dev = world.clone(f"dev{size}")
    text_bytes = histories.write_log(dev, size)
    dev.git("gc", "-q")
    packed = sum(path.stat().st_size for path in dev.path.glob(".git/objects/pack/*.pack"))
    return dev, packed - text_bytes


def take_into_use(dev):
    """Returns the seconds of the first catch-up, which makes the backup and the words for recall at a prompt."""
    dev.spawn("cairn", "hook", "setup").check_returncode()
    dev.spawn("cairn", "capture", "decision", "why", "--file", "cart.py").check_returncode()
    dev.write("cart.py", "changed\n")
    began = time.perf_counter()
    dev.spawn("git", "commit", "-qam", "Work", timeout=None).check_returncode()
    caught_up = time.perf_counter() - began
    dev.remember({f"{number}.md": support.topic(histories.prose(80)) for number in range(100)})
    dev.spawn("cairn", "capture", "memory").check_returncode()
    return caught_up


def first_exchange(clone, verb, remote):
    clone.git("remote", "set-url", "origin", remote.path)
    return once(clone, ["cairn", verb])


def build(world, size):
    (dev, overhead), mate, remote = history(world, size), world.clone(f"mate{size}"), world.bare(f"remote{size}")
    rebuild = once(dev, ["cairn", "recall", "resume"])
    print(f"{size:,} events: {overhead / size:.0f} packed bytes an event beyond its text (at most 200); "
          f"the index is rebuilt in {rebuild[0]:.1f} s and {rebuild[1]:.0f} MB", flush=True)  # fmt: skip
    print(f"  the first catch-up: {take_into_use(dev):.1f} s", flush=True)
    for clone, verb in ((dev, "push"), (mate, "pull")):
        print(f"  the first {verb}: {first_exchange(clone, verb, remote)[0]:.1f} s", flush=True)
    return dev, mate, rebuild[0]


def rest(dev):
    """End every session, as the evening before does. The last one's catch-up prepares the next briefing."""
    once(dev, ["cairn-hook", "claude"], STOP)
    for watched in json.loads((dev.state_dir / "sessions.json").read_text()).values():
        if watched.get("live"):
            end = {"hook_event_name": "SessionEnd", "session_id": watched["session"]}
            once(dev, ["cairn-hook", "claude"], json.dumps(end))
    assert (dev.state_dir / "prepared.json").exists()


def usual_size(sizes):
    return 100_000 if 100_000 in sizes else sizes[-1]


def commands(world, options):
    """Each hook and everyday command, at each size."""
    sizes = options.sizes
    built = {size: build(world, size) for size in sizes}
    usual = usual_size(sizes)
    dev = built[usual][0]
    resumed = json.dumps({"hook_event_name": "SessionStart", "session_id": "r", "source": "resume"})

    def settle():
        """Take in what the other measures wrote, so that there is nothing new."""
        dev.cairn("recall", "search", "anything")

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
        "turn-end hook": command(dev, "cairn-hook claude", stdin=STOP),
        "prompt hook, no search": prompt("go ahead"),
        "prompt hook, 25 words": prompt(f"{dev.log('decision')[5]['text']} {histories.prose(12)} src/7.py"),
        "prompt hook, 1,000 words": prompt("\n".join(histories.prose(10) for _ in range(100))),
        "post-commit hook": command(dev, "cairn-hook git post-commit"),
        "session-start hook": command(dev, "cairn-hook claude", lambda: rest(dev), START),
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
    took = medians(measures, options.rounds)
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


def session_start(world, options):
    """Only the start of a session, when nothing has changed since the last catch-up."""
    dev, _ = history(world, usual_size(options.sizes))
    take_into_use(dev)
    hook = command(dev, "cairn-hook claude", lambda: rest(dev), START)
    took = medians({"hook": hook, "python": lambda: once(dev, [sys.executable, "-c", "pass"])}, options.rounds)
    show("session-start hook / python", took["hook"], took["python"], 4)


def bulk(world, options):
    """Only the index's rebuild and the first push, at the largest size."""
    size = options.sizes[-1]
    dev, _ = history(world, size)
    clones = {"this tree": dev}
    if options.before:
        clones[options.before] = with_code_of(options.before, world, dev)
    took = []
    for number, (name, clone) in enumerate(clones.items()):
        rebuild = once(clone, ["cairn", "recall", "resume"])
        clone.write(".cairn.yaml", "recall: false\n")  # its words take minutes to make, and no push reads them
        take_into_use(clone)
        push = first_exchange(clone, "push", world.bare(f"remote{number}"))
        print(f"{size:,} events, {name}: the index is rebuilt in {rebuild[0]:.1f} s and {rebuild[1]:.0f} MB "
              f"(at most 300); the first push takes {push[0]:.1f} s and {push[1]:.0f} MB", flush=True)  # fmt: skip
        took.append((rebuild[0], push[0]))
    if options.before:
        for label, now, before in zip(("index rebuild", "first push"), *took, strict=True):
            show(f"{label} / {options.before}", now, before, 0.5)


def with_code_of(commit, world, dev):
    """A copy of the clone, in which programs run the code of one of this project's commits."""
    copy = world.person("before")
    shutil.copytree(dev.path, copy.path, dirs_exist_ok=True)
    code = copy.home / "code"
    archive = subprocess.run(["git", "archive", commit, "src"], cwd=support.PROJECT, capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(code, filter="data")
    compileall.compile_dir(code, quiet=1)
    copy.env["PYTHONPATH"] = str(code / "src")
    return copy


def transcript(world, options):
    """Reading a transcript of 100 MB."""
    clones = [world.clone(f"reader{number}") for number in range(3)]
    path = world.root / "transcript.jsonl"
    histories.write_transcript(path, clones[0].path, 100 * 10**6)
    bare = [sys.executable, "-c", f"import json\nfor line in open({str(path)!r}, 'rb'): json.loads(line)"]
    runs = [(*once(clone, ["cairn", "capture", "session", path]), once(clone, bare)[0]) for clone in clones]
    seconds, megabytes, floor = map(statistics.median, zip(*runs, strict=True))
    show(f"100 MB transcript ({megabytes:.0f} MB, at most 150) / json.loads", seconds, floor, 6)


def commonplace_word(world, options):
    """A search for a word that every event has, alone and among rarer ones."""
    clone = world.clone("commonplace")
    histories.write_log(clone, 100_000, in_every_event="ledger")
    queries = {"a word in every event": "ledger", "that word and rarer ones": f"ledger {histories.QUERY}"}
    measures = {name: command(clone, f"cairn recall search {query}") for name, query in queries.items()}
    took = medians(measures | {"typer": lambda: once(clone, [sys.executable, "-c", TYPER])}, options.rounds)
    for name in queries:
        show(f"recall search, {name} / typer", took[name], took["typer"], 1.5)


def large_repository(world, options):
    """A large repository, with notes that cite its oldest commits: the worst case for the checks against git."""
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
    took = medians(measures, options.rounds)
    print(f"recall resume, 50,000 commits and files: {took[50_000] * 1000:.0f} ms; with 50: {took[50] * 1000:.0f} ms; "
          f"git status there: {took['status'] * 1000:.0f} ms")  # fmt: skip


def idle_push(world, options):
    """A push with nothing to send, after few snapshots and after many."""
    measures = {}
    for size in (30, 3000):
        clone, remote = world.clone(f"idle{size}"), world.bare(f"idle-remote{size}")
        clone.git("remote", "set-url", "origin", remote.path)
        clone.snapshot({f"{number}.md": support.topic(histories.prose(80)) for number in range(100)})
        histories.write_snapshots(clone, size)
        print(f"the first push of {size:,} snapshots: {once(clone, ['cairn', 'push'])[0]:.1f} s", flush=True)
        measures[size] = command(clone, "cairn push")
    took = medians(measures, options.rounds)
    show("push with nothing to send, 3000 snapshots / 30", took[3000], took[30], 1.25)


def negotiation(world, options):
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
    took = medians(measures, options.rounds)
    for verb in ("push", "pull"):
        show(f"{verb} of a note, 50000 code commits / 50", took[verb, 50_000], took[verb, 50], 1.25)


def numbers(given):
    return sorted(map(int, given.split(",")))


if __name__ == "__main__":
    parts = {"commands": commands, "transcript": transcript, "repository": large_repository}
    parts |= {"idle": idle_push, "negotiation": negotiation, "search": commonplace_word}
    within_commands = {"start": session_start, "bulk": bulk}
    choices = parts | within_commands
    described = "\n".join(f"  {name:12} {part.__doc__}" for name, part in choices.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"parts:\n{described}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sizes", type=numbers, default="1000,100000,1000000")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", choices=choices, action="append")
    parser.add_argument("--before", metavar="COMMIT", help="with `--only bulk`, also time the code of this commit")
    parser.add_argument("--keep", type=Path, help="build in this new directory, and keep it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.only or parts:
            choices[part](support.World((options.keep or Path(scratch)) / part), options)
