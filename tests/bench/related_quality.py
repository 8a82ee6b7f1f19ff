"""Measure recall at a prompt without labels: `python tests/bench/related_quality.py FOLDER... [--verbose]`.

Each folder holds one project's transcripts. They are replayed in the order of their first prompts, and each prompt is
asked, on its branch, of what had been recorded by then. An earlier session is relevant if it edited a file that the
asking one goes on to edit, leaving out the files that many sessions edit.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parent.parent))
import support

from cairn import Cairn
from cairn.workspace import Workspace

COMMON = 0.25  # a file that a larger share of the sessions edit says nothing


class Prompt(NamedTuple):
    session: str
    time: int
    text: str
    branch: str
    edited: set[str]


def repository(world, name):
    clone = world.clone(name)
    os.environ.clear()
    os.environ.update(clone.env)
    return clone


def first_prompts(events):
    by_session = defaultdict(list)
    for event in events:
        by_session[event.session].append(event)
    for session, own in by_session.items():
        if request := next((event for event in own if event.kind == "request"), None):
            edited = {path for event in own if event.kind == "act" for path in event.files}
            yield Prompt(session, request.time, request.text, request.branch or "main", edited)


def replay(world, events, prompts):
    """Yields each prompt with the sessions that the two rankers offer, and with those that are relevant."""
    editing = Counter(path for prompt in prompts for path in prompt.edited)
    common = {path for path, count in editing.items() if count > max(2, COMMON * len(prompts))}
    clone, recorded = repository(world, "replay"), 0
    edited = defaultdict(set)  # so far, with the latest session last
    for prompt in prompts:
        past = [event for event in events[recorded:] if event.time < prompt.time]
        recorded += len(past)
        workspace = Workspace(clone.path, print)
        workspace.log.adopt(past)
        workspace.close()
        for event in (event for event in past if event.session != prompt.session):
            edited[event.session] = edited.pop(event.session, set()) | set(event.files if event.kind == "act" else ())
        if not prompt.edited - common:
            continue
        clone.git("checkout", "-q", *(["--detach"] if prompt.branch == "HEAD" else ["-B", prompt.branch]))
        offers = {
            "the most recent": list(edited)[-3:],
            "cairn": [item.session for item in Cairn.open(clone.path).related(prompt.text)],
        }
        yield prompt, offers, {session for session, paths in edited.items() if paths & prompt.edited - common}


def report(folder, is_verbose):
    with tempfile.TemporaryDirectory() as scratch:
        world = support.World(Path(scratch))
        reader = repository(world, "reader")
        reader.cairn("capture", "session", *sorted(folder.rglob("*.jsonl")))
        events = [event for event in Workspace(reader.path, print).log.everything() if event.session]
        results = list(replay(world, events, sorted(first_prompts(events), key=lambda prompt: prompt.time)))
    answerable = [result for result in results if result[2]]
    print(f"{folder.name}: {len(results)} prompts led to edits; {len(answerable)} had a relevant earlier session")
    for ranker in results[0][1] if answerable else ():
        found = sum(bool(relevant.intersection(offers[ranker])) for _, offers, relevant in answerable)
        print(
            f"  {ranker:16} a relevant one among the three: {found / len(answerable):4.0%}   "
            f"offers that are relevant: {precision(answerable, ranker):4.0%}, "
            f"or of all prompts {precision(results, ranker):4.0%}"
        )
    for prompt, offers, relevant in results if is_verbose else ():
        marks = "".join("+" if session in relevant else "-" for session in offers["cairn"])
        print(f"  {marks:3} of {len(relevant):2}  {' '.join(prompt.text.split())[:90]}")


def precision(results, ranker):
    verdicts = [session in relevant for _, offers, relevant in results for session in offers[ranker]]
    return sum(verdicts) / max(1, len(verdicts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--verbose", action="store_true", help="a line for each prompt")
    options = parser.parse_args()
    for each in options.folders:
        report(each.resolve(), options.verbose)
