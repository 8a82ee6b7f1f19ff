"""A fetched log that is small on the wire and huge when read."""

import json
import resource

import pytest
from support import texts

from cairn.base import limits
from cairn.base.errors import LimitError
from cairn.git import census
from cairn.git.repo import Repo

SHARED = "refs/cairn/shared/context"


def line(number=0, **more):
    return (
        json.dumps({"id": f"{number:032x}", "kind": "think", "time": "2026-01-01T00:00:00Z", "text": "x", **more})
        + "\n"
    )


def blob(remote, content):
    return "100644 blob " + remote.git("hash-object", "-w", "--stdin", stdin=content)


def folder(remote, entries):
    return "040000 tree " + remote.git("mktree", stdin="".join(f"{entry}\t{name}\n" for name, entry in entries.items()))


def repeated(remote, entry, *widths):
    for width in widths:
        entry = folder(remote, {f"{number}.jsonl": entry for number in range(width)})
    return entry


def publish(remote, top):
    commit = remote.git("commit-tree", folder(remote, top).split()[2], "-m", "Log\n\nCairn-Format: 1")
    remote.git("update-ref", SHARED, commit)


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


LOGS = {
    "4,096 MiB": lambda remote: {"log": repeated(remote, blob(remote, line(text="x" * 900_000)), 100, 100)},
    "5,000,000 events": lambda remote: {"log": repeated(remote, blob(remote, line() * 10_000), 600)},
    "100,000 entries": lambda remote: {"other": repeated(remote, blob(remote, ""), *[10] * 12)},
    "MiB in all": lambda remote: {"attachments": repeated(remote, blob(remote, "GIF8" * 1_000_000), 2000)},
    "empty or malformed": lambda remote: {"log": repeated(remote, blob(remote, "\n" * 3_000_000), 1)},
    "malformed lines": lambda remote: {"log": repeated(remote, blob(remote, '{"id":1}\n' * 1_500_000), 1)},
    "submodule": lambda remote: {"log": repeated(remote, "160000 commit " + "1" * 40, 1)},
}


@pytest.mark.parametrize("cause", LOGS)
def test_a_log_past_a_limit_is_refused_quickly_and_whole(world, dev, cause):
    publish(world.origin, LOGS[cause](world.origin))
    start = processor_seconds()
    message = dev.fails("pull")
    assert "took nothing from origin" in message and cause in message
    assert processor_seconds() - start < 5 and dev.refs() == ""


def test_the_limit_is_on_the_total_and_follows_a_log_that_shrinks(world, dev, monkeypatch):
    monkeypatch.setattr(limits, "LOG_LINES", 5)
    remote = world.origin
    first, second = (blob(remote, "".join(map(line, numbers))) for numbers in ((1, 2, 3), (4, 5, 6)))
    publish(remote, {"log": folder(remote, {"a.jsonl": first})})
    dev.cairn("pull")
    publish(remote, {"log": folder(remote, {"a.jsonl": first, "b.jsonl": second})})
    assert "5 events" in dev.fails("pull")
    publish(remote, {"log": folder(remote, {"b.jsonl": second})})
    dev.cairn("pull")
    assert len(dev.log()) == 6


def test_one_picture_that_many_events_name_is_read_once(world, dev):
    remote = world.origin
    picture = blob(remote, "GIF8" * 1_000_000)
    named = {"attachments": {f"{number}.gif": picture.split()[2] for number in range(20)}}
    batch = blob(remote, "".join(line(number, data=named) for number in range(200)))
    publish(remote, {"log": repeated(remote, batch, 3), "attachments": repeated(remote, picture, 1)})
    start = processor_seconds()
    dev.cairn("pull")
    assert processor_seconds() - start < 5 and set(texts(dev.log())) == {"x"}


def test_tombstones_that_name_one_large_blob_many_times(world):
    remote = world.origin
    publish(remote, {"stones": repeated(remote, blob(remote, json.dumps({"events": ["a" * 32] * 30_000})), 100)})
    with pytest.raises(LimitError, match="64 MiB"):
        census.check_tombstones(Repo(remote.path).objects, remote.git("rev-parse", SHARED), "origin")
