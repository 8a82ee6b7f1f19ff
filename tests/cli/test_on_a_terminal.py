from rich.cells import cell_len
from support import topic
from terminal import on_a_terminal


def test_a_question_fits_a_narrow_screen_and_no_is_not_an_error(world, dev):
    dev.note("decision", "Prices are cents")
    dev.cairn("commit", "--allow-empty", "-qm", "Count in cents")

    lines = on_a_terminal(dev, "cairn", "config", "sync", "auto", answer="n", columns=50, status=1).splitlines()

    question, _, outcome = lines.pop().partition("[y/N]: ")
    assert outcome == "Nothing was changed." and len(question) < 40
    assert max(map(len, lines)) <= 50
    assert all(line.startswith("  ") for line in lines if "Let the hooks" not in line and "past ones" not in line)
    assert dev.json("config", "sync")["value"] == "off"


def test_wide_characters_count_twice_in_a_questions_details(dev):
    note = dev.note("decision", "価格はセント単位 " * 8 + "\x07")

    printed = on_a_terminal(dev, "cairn", "forget", note, "--purge", answer="n", columns=60, status=1)

    details = printed.partition("This removes")[0].splitlines()
    assert max(map(cell_len, details)) <= 60 and all(line.startswith("  ") for line in details)
    assert printed.count("価格はセント単位") == 8 and "\x07" not in printed


def test_a_screen_that_claims_no_width_still_shows_what_a_purge_takes(dev):
    note = dev.note("decision", "Prices are cents")
    dev.env["COLUMNS"] = "0"
    assert "Prices are cents" in on_a_terminal(dev, "cairn", "forget", note, "--purge", answer="n", status=1)


def test_a_push_that_is_declined_after_its_pull_does_not_say_that_nothing_changed(dev, mate):
    mate.snapshot({"a.md": topic("A"), "b.md": topic("B")})
    mate.cairn("push")
    dev.note("goal", "Add tax")
    dev.cairn("push")
    dev.snapshot({"a.md": None})
    mate.snapshot({"c.md": topic("C")})
    mate.cairn("push")

    printed = on_a_terminal(dev, "cairn", "push", answer="n", status=1)

    assert "c.md" in dev.memory() and printed.splitlines()[-1] == "Nothing was pushed."


def test_a_briefing_with_only_commits_says_why(dev):
    hint = "This branch has no session or note yet"
    dev.commit("Count in cents")
    assert hint in on_a_terminal(dev, "cairn", "resume")
    dev.note("decision", "Prices are cents")
    assert hint not in on_a_terminal(dev, "cairn", "resume")
    assert hint not in on_a_terminal(dev, "cairn", "resume", "--at", "HEAD~1")


def test_an_empty_briefing_says_so_once(world):
    newcomer = world.person("newcomer")
    newcomer.git("init", "-q")
    assert "nothing is recorded yet" in on_a_terminal(newcomer, "cairn", "resume").splitlines()[-1]
