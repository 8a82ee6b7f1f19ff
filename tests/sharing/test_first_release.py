"""Teams upgrade one person at a time. The teammate here runs the code of version 0.1.0."""

import shutil

import pytest
from knowledge_support import CAUSE, carries_out_a_plan, finds_a_cause, knowledge
from support import texts, token, topic

pytestmark = pytest.mark.slow

STEPS = "Deploy from the root once the tests pass. Run the migrations, restart the workers, then check the dashboard."


def test_both_go_on_syncing_and_a_purge_spares_the_lookalike(world, dev, mate, first_release):
    dev.note("next", "from the newer")
    dev.snapshot({"staging.md": topic(f"{STEPS} LEAKED"), "short.md": "LEAKED", "own.md": topic("WITHDRAWN")})
    dev.cairn("push")
    first_release(mate, "pull")
    mate.remember({"prod.md": topic(f"{STEPS} Never on Fridays.")})
    first_release(mate, "capture", "todo", "from the older")
    first_release(mate, "push")
    dev.cairn("forget", "--memory", "staging.md", "--purge", "--yes")
    dev.cairn("push")
    first_release(mate, "push")
    assert sorted(mate.memory()) == ["own.md", "prod.md", "short.md"]

    dev.cairn("forget", "--memory", "short.md", "--purge", "--yes")
    dev.cairn("push")
    first_release(mate, "forget", "--memory", "own.md", "--purge", "--yes")
    first_release(mate, "push")
    dev.cairn("push")
    assert dev.memory() == mate.memory() == {"prod.md": topic(f"{STEPS} Never on Fridays.")}
    assert texts(dev.resume()["open"]) == ["from the newer", "from the older"]
    assert "from the newer" in first_release(mate, "recall", "resume")
    assert not [word for word in ("LEAKED", "WITHDRAWN") if word in world.origin.everything("--all")]


@pytest.mark.parametrize("is_cloned_again", [False, True])
def test_what_it_held_back_stays_held_after_the_upgrade(world, dev, first_release, is_cloned_again):
    files = {"pay.md": "PERSONAL\n", "ci.md": f"key {token()}\n", "MEMORY.md": "- [Pay](pay.md) PERSONAL\n- k\n"}
    dev.remember(files)
    for command in ("config private pay*", "capture memory", "push"):
        first_release(dev, *command.split())
    if is_cloned_again:
        dev.clone_again(world.origin)
    else:
        shutil.rmtree(dev.home / ".local")
        dev.cairn("config", "private", "--unset")
    assert "Nothing to push" in dev.cairn("push")
    assert dev.memory() == files and "PERSONAL" not in world.origin.everything()


def test_its_masking_of_a_mention_takes_nothing_from_anyone(world, dev, mate, first_release):
    content = "one\n\nWrap names in `<private>` tags.\n\nNever log cards.\n"
    dev.snapshot({"a.md": content})
    dev.cairn("push")
    first_release(mate, "pull")
    mate.remember({"a.md": content.replace("one", "two") + "Under the mask.\n"})
    first_release(mate, "push")
    dev.snapshot({"b.md": "b"})
    dev.cairn("push")
    first_release(mate, "pull")
    assert "Under the mask" in mate.memory()["a.md"] and dev.memory()["a.md"] == content.replace("one", "two")
    dev.snapshot({"a.md": dev.memory()["a.md"] + "Nor addresses.\n", "b.md": None})
    assert "that a clone on cairn 0.1 masked" in dev.run("push").stderr
    dev.cairn("push", "--yes")
    first_release(mate, "push")
    newcomer = world.clone("newcomer")
    for clone in (newcomer, dev):
        clone.cairn("push")
        assert clone.memory() == {"a.md": content.replace("one", "two") + "Nor addresses.\n"}


def test_it_pulls_what_was_kept_and_passes_it_on(dev, mate, first_release):
    finds_a_cause(dev)
    carries_out_a_plan(dev)
    retired = dev.note("decision", "RETIRED")
    dev.cairn("push")
    lesson, _ = dev.json("review", "keep", *(entry["id"] for entry in dev.json("review")))
    dev.cairn("review", "drop", retired)
    dev.cairn("pin", lesson["id"])
    dev.cairn("push")
    first_release(mate, "pull")
    briefing = first_release(mate, "recall", "resume")
    assert "Decided:   Keep prices in cents: Floats drift" in briefing and "RETIRED" not in briefing
    assert CAUSE in first_release(mate, "recall", "search", "walrus", "--kind", "lesson")
    assert knowledge(mate)[0] == lesson | {"flags": ["pinned"]}
