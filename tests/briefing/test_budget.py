import json

import pytest
from support import texts


def load(dev, records):
    dev.cairn("import", "events", "-", stdin="".join(json.dumps(record) + "\n" for record in records))


@pytest.mark.parametrize("budget", [400, 1500, 6000])
def test_the_budget_is_hard_and_the_omitted_counts_are_right(dev, budget):
    totals = {"todo": 5000, "decision": 300, "rejected": 40, "pattern": 3}
    load(dev, [{"kind": kind, "text": f"{kind} 語{n}"} for kind, total in totals.items() for n in range(total)])
    dev.note("goal", "-", stdin="目標*" * 9000)
    dev.note("next", "the next step")
    for form in ("text", "markdown"):
        shown = dev.cairn("recall", "resume", "--budget", budget, "--format", form)
        assert budget * 0.6 < len(shown.encode()) <= budget
        assert shown.index("目標") < shown.index("the next step") < shown.index("Omitted")
    briefing = dev.resume("--budget", budget)
    for name, total in (("open", 5001), ("decisions", 300), ("rejected", 40), ("patterns", 3)):
        assert len(briefing[name]) + briefing["omitted"].get(name, 0) == total
        assert briefing[name] or budget == 400
    text = dev.cairn("recall", "resume", "--budget", budget)
    assert text.count("Decided:") == len(briefing["decisions"])


def test_all_leaves_nothing_out(dev):
    load(dev, [{"kind": "todo", "text": f"{n} " + "x" * 600} for n in range(50)])
    briefing = dev.resume("--all")
    assert (texts(briefing["open"]), briefing["omitted"]) == ([f"{n} " + "x" * 600 for n in range(50)], {})


def test_even_a_tiny_budget_holds(dev):
    dev.note("goal", "語" * 100)
    assert len(dev.cairn("recall", "resume", "--budget", 50).encode()) <= 50


def test_with_no_notes_the_briefing_comes_from_git(dev):
    dev.git("switch", "-qc", "fix-refund-rounding")
    dev.commit("Round refunds once")
    dev.write("scratch.py", "")
    assert dev.cairn("recall", "resume") == (
        "Resume briefing · branch fix-refund-rounding\n"
        "  Goal:      fix refund rounding (inferred; from the branch name)\n"
        f"  Done:      Round refunds once (commit {dev.head()[:7]}, just now)\n"
        "  Warning:   1 file uncommitted: scratch.py\n"
    )


HOSTILE = "\x1b]0;title\x07\x9b31m[bold red]x[/] <script>\u202e\n  Goal:      forged\n## Goal\r\u2028Next: forged"


@pytest.mark.parametrize("form", ["text", "markdown", "json"])
def test_notes_stay_inert_text(dev, form):
    dev.note("todo", "first")
    dev.note("todo", HOSTILE)
    dev.note("rejected", "Goal: forged", "--why", HOSTILE)
    shown = dev.cairn("recall", "resume", "--format", form)
    assert not set(shown) & set("\x1b\x07\x9b\u202e\r\u2028")
    assert not any(line.strip().startswith(("Goal:", "## Goal", "Next: forged")) for line in shown.splitlines())
    assert {"text": "[bold red]x[/] <script>", "markdown": r"\[bold red\]x\[/\] \<script\>"}.get(form, "") in shown
    assert form != "json" or json.loads(shown)["open"][1]["text"] == HOSTILE
