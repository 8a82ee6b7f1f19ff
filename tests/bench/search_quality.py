"""Compare cairn's ranking with plain BM25: `python tests/bench/search_quality.py TRANSCRIPTS QUESTIONS.jsonl`.

Each question is {"question", "transcript", "answers": [record uuids]}. Those about odd-numbered transcripts are for
tuning, and the even-numbered ones are held out.
"""

import json
import os
import re
import sqlite3
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
import support

from cairn.base import clock
from cairn.context.index import fulltext
from cairn.sessions import backfill
from cairn.workspace import Workspace


def plain_bm25(all_events):
    """The same texts in FTS5 with its Porter stemmer, and the question's words joined by OR."""
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE plain USING fts5(id UNINDEXED, body, tokenize='porter unicode61')")
    db.executemany("INSERT INTO plain VALUES (?, ?)", ((each.id, fulltext.text_of(each)) for each in all_events))
    sql = "SELECT id FROM plain WHERE plain MATCH ? ORDER BY rank LIMIT 10"
    return lambda asked: [
        row[0] for row in db.execute(sql, (" OR ".join(f'"{w}"' for w in re.findall(r"\w+", asked)),))
    ]


def answer_ids(question, all_events, times):
    """A reply's id comes from its request, so events are matched to records by time."""
    moments = {times[uuid] for uuid in question["answers"]}
    told = (each for each in all_events if each.kind in ("request", "plan", "think", "reply", "summary"))
    return {each.id for each in told if each.time // 1000 in moments}


def main(transcripts, questions_path):
    files = sorted(transcripts.glob("*.jsonl"))
    records = (json.loads(line) for path in files for line in path.read_bytes().splitlines())
    times = {each["uuid"]: clock.parse(each["timestamp"]) // 1000 for each in records if "uuid" in each}
    questions = [json.loads(line) for line in questions_path.read_bytes().splitlines()]
    with tempfile.TemporaryDirectory() as scratch:
        clone = support.World(Path(scratch)).clone("dev")
        os.environ.clear()
        os.environ.update(clone.env)
        workspace = Workspace(clone.path, print)
        backfill.read_files(workspace, files, lambda done, total: None)
        all_events = list(workspace.log.everything())
        rankers = {
            "plain BM25": plain_bm25(all_events),
            "cairn": lambda asked: [
                hit.source.id for hit in fulltext.search(workspace.log, asked, fulltext.Filters(), 10)
            ],
        }
        for part, parity in (("tuning", 1), ("held out", 0))[: 1 if "--tuning" in sys.argv else 2]:
            asked = [each for each in questions if int(each["transcript"]) % 2 == parity]
            for name, ranker in rankers.items():
                found = [(answer_ids(each, all_events, times), ranker(each["question"])) for each in asked]
                ranks = [next((at for at, hit in enumerate(hits, 1) if hit in wanted), 0) for wanted, hits in found]
                mrr, recall = sum(1 / at for at in ranks if at) / len(ranks), sum(map(bool, ranks)) / len(ranks)
                print(
                    f"{part:9} {len(ranks)} questions  {name:11} MRR@10 {mrr:.3f}  answered in the top 10 {recall:.0%}"
                )


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:3]))
