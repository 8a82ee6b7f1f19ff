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


def test_a_briefing_with_only_commits_says_why(dev):
    dev.commit("Count in cents")
    assert "No session or note is recorded here yet" in on_a_terminal(dev, "cairn", "resume")
    dev.note("decision", "Prices are cents")
    assert "No session" not in on_a_terminal(dev, "cairn", "resume")
