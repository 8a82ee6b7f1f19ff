"""Compare cairn's ranking with plain BM25: `python tests/bench/search_quality.py TRANSCRIPTS QUESTIONS.jsonl`.

A short question is {"question", "transcript", "answers": [record uuids]}. A long query has no "answers", and any hit
from its transcript's session answers it. Those about odd-numbered transcripts are for tuning, and the even-numbered
ones are held out; `--tuning` at the end leaves those out.
"""

import json
import os
import re
import sqlite3
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
import support

from cairn.base import clock
from cairn.context import kinds
from cairn.context.index import fulltext
from cairn.context.index.filters import Filters
from cairn.recall import search
from cairn.sessions import backfill
from cairn.workspace import Workspace

PAGE = 10
TOLD = ("request", "plan", "think", "reply", "summary", *kinds.KNOWLEDGE)


def plain_bm25(documents):
    """FTS5 with its Porter stemmer, and the question's words joined by OR. It ranks the documents' keys."""
    db, keys = sqlite3.connect(":memory:"), list(documents)
    db.execute("CREATE VIRTUAL TABLE plain USING fts5(body, tokenize='porter unicode61')")
    db.executemany("INSERT INTO plain (rowid, body) VALUES (?, ?)", enumerate(documents.values()))

    def ranked(asked):
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", asked))
        rows = db.execute("SELECT rowid FROM plain WHERE plain MATCH ? ORDER BY rank LIMIT ?", (words, PAGE))
        return [keys[row] for (row,) in rows]

    return ranked


def place(kind, session, time):
    """A reply's id comes from its request, so hits are matched to records by time."""
    return (session, time // 1000) if kind in TOLD else None


def report(title, questions, rankers, answers):
    for part, parity in (("tuning", 1), ("held out", 0))[: 1 if "--tuning" in sys.argv else 2]:
        asked = [each for each in questions if int(each["transcript"]) % 2 == parity]
        for name, ranker in rankers.items() if asked else ():
            ranks = [first_rank(ranker(each["question"]), answers(each)) for each in asked]
            mrr, recall = sum(1 / at for at in ranks if at) / len(ranks), sum(map(bool, ranks)) / len(ranks)
            print(f"{part:9} {len(ranks)} {title:6} {name:22} MRR@10 {mrr:.3f}  answered in the top 10 {recall:.0%}")


def first_rank(hits, wanted):
    return next((at for at, hit in enumerate(hits, 1) if hit in wanted), 0)


def main(transcripts, questions_path):
    files = sorted(transcripts.glob("*.jsonl"))
    places, sessions = {}, defaultdict(set)
    for path in files:
        for record in map(json.loads, path.read_bytes().splitlines()):
            if "uuid" in record:
                places[record["uuid"]] = place("reply", record["sessionId"], clock.parse(record["timestamp"]))
                sessions[path.stem].add(record["sessionId"])
    questions = [json.loads(line) for line in questions_path.read_bytes().splitlines()]
    with tempfile.TemporaryDirectory() as scratch:
        clone = support.World(Path(scratch)).clone("dev")
        os.environ.clear()
        os.environ.update(clone.env)
        workspace = Workspace(clone.path, print)
        backfill.read_files(workspace, files, lambda done, total: None)
        of_events, of_sessions = {}, defaultdict(str)
        for event in workspace.log.everything():
            of_events[event.id, place(event.kind, event.session, event.time)] = fulltext.text_of(event)
            of_sessions[event.session] += fulltext.text_of(event) + "\n"
        by_event = plain_bm25(of_events)

        def items(asked):
            return [hit.item for hit in search.find(workspace, asked, Filters(), PAGE)]

        def cairn_places(asked):
            return [place(item.kind, item.session, clock.parse(clock.rfc3339(item.time))) for item in items(asked)]

        report(
            "short",
            [each for each in questions if "answers" in each],
            {"plain BM25": lambda asked: [at for _, at in by_event(asked)], "cairn": cairn_places},
            lambda question: {places[uuid] for uuid in question["answers"]},
        )
        report(
            "long",
            [each for each in questions if "answers" not in each],
            {
                "plain BM25 of sessions": plain_bm25(of_sessions),
                "cairn": lambda asked: [item.session for item in items(asked)],
            },
            lambda question: sessions[question["transcript"]],
        )


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:3]))
