"""Cost follows the work. These count what is read, or leave a wide margin, so that a slow machine passes."""

import time

import pytest
from support import topic

from cairn.memory import merge, notation
from cairn.memory.readings import Reading

pytestmark = pytest.mark.slow


def test_a_push_with_nothing_to_send_reads_no_old_snapshot(world, mate):
    dev = world.clone("dev")
    for number in range(12):
        dev.snapshot({"a.md": "line\n" * (number + 1), "me.md": topic("mine", "user")})
    dev.cairn("push")
    mate.cairn("pull")
    mate.snapshot({"b.md": "b"})
    mate.cairn("push")
    dev.cairn("pull")
    dev.cairn("config", "backup", "false")
    dev.remember({"me.md": topic("changed", "user")})
    # Whatever walked the history would now fail.
    for oldest in dev.git("rev-list", "--max-parents=0", "--glob=refs/cairn/*/claude").split():
        (dev.path / ".git/objects" / oldest[:2] / oldest[2:]).unlink()
    assert "Nothing to push" in dev.cairn("push") and "up to date" in dev.cairn("pull")


@pytest.mark.parametrize(
    "piece",
    [
        "<!--",
        "<!-- -->",
        "](",
        "](<",
        "[[",
        "]( ",
        " ",
        "\n",
        "  more\n",
        "- [a](a.md)\n",
        "a.",
        "`<private>",
        "modified: ",
    ],
)
def test_no_parser_of_the_index_is_quadratic(piece):
    content = "- [first](first.md)\n" * (piece == "  more\n") + piece * (2**17 // len(piece))
    references = notation.References([f"held/{number}.md" for number in range(500)])
    started = time.process_time()
    notation.index_overflow(content)
    assert not any(map(references.are_in, notation.entries(content)))
    assert "new" in merge.merge_index(content, content + "\nnew\n", content)
    assert Reading(content.encode()).unshared_types == set()
    assert time.process_time() - started < 20


def test_an_index_past_its_limit_is_held_and_named(dev):
    dev.snapshot({"a.md": "a", "MEMORY.md": "x" * (2**20 + 1)})
    assert "MEMORY.md, which is over the limit of 1 MiB" in dev.cairn("push")
