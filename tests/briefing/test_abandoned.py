from clock_support import off_by
from support import texts


def tries(clone, branch):
    clone.git("switch", "-qc", branch)
    clone.commit(f"Try {branch}")
    clone.note("decision", f"use {branch}")


def test_a_deleted_branch_leaves_what_it_rejected_pinned_or_said_of_our_files(dev):
    dev.git("switch", "-qc", "cents")
    dev.commit("Cents")
    dev.note("decision", "cents")
    dev.git("switch", "-q", "main")
    dev.git("merge", "-q", "cents")
    dev.git("branch", "-qd", "cents")
    tries(dev, "redis")
    dev.note("rejected", "sessions in redis")
    dev.note("lesson", "carts are large", "--file", "cart.py")
    dev.cairn("pin", dev.note("pattern", "one pool"))
    dev.git("switch", "-q", "main")
    assert texts(dev.resume()["decisions"]) == ["use redis", "cents"]
    dev.git("branch", "-qD", "redis")
    briefing = dev.resume()
    kept = [item for key in ("decisions", "rejected", "patterns", "lessons") for item in briefing[key]]
    assert (texts(kept), briefing["omitted"]) == (["cents", "sessions in redis", "one pool"], {})
    dev.write("cart.py", "changed\n")
    assert texts(dev.resume()["lessons"]) == ["carts are large"]
    for listing in (dev.json("recall", "knowledge"), dev.json("search", "redis", "--kind", "decision")):
        assert ["abandoned" in item["flags"] for item in listing if item["text"] == "use redis"] == [True]


def test_a_branch_that_was_not_fetched_goes_on_until_it_is_long_silent(world, dev, mate):
    tries(dev, "redis")
    dev.git("push", "-q", "origin", "redis")
    dev.cairn("push")
    dev.git("switch", "-q", "main")
    narrow = world.clone("narrow", "--single-branch")
    for clone in (mate, narrow):
        clone.cairn("pull")
        assert texts(clone.resume()["decisions"]) == ["use redis"]
    with off_by(30, narrow):
        assert texts(narrow.resume()["decisions"]) == texts(dev.resume()["decisions"]) == ["use redis"]
    with off_by(90, dev):
        assert dev.resume()["decisions"] == []
        assert texts(dev.resume("redis")["decisions"]) == ["use redis"]
    mate.git("fetch", "-q")
    dev.git("push", "-q", "origin", ":redis")
    mate.git("fetch", "-qp")
    assert mate.resume()["decisions"] == []


def test_a_deleted_branch_whose_work_may_have_landed_goes_on_for_a_while(dev):
    for branch in ("squashed", "dropped"):
        dev.git("switch", "-qc", branch, "main")
        dev.commit(branch, {f"{branch}.py": "a\n"})
        dev.note("decision", branch)
    dev.git("switch", "-qc", "empty", "main")
    dev.note("decision", "empty")
    dev.git("switch", "-q", "main")
    dev.commit("With a suggestion (#2)", {"squashed.py": "b\n"})
    dev.git("branch", "-qD", "squashed", "dropped", "empty")
    assert sorted(texts(dev.resume()["decisions"])) == ["empty", "squashed"]
    with off_by(90, dev):
        assert dev.resume()["decisions"] == []
