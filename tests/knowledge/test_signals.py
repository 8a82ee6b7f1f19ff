"""What each signal takes from a text, and what it leaves."""

import time

import pytest

from cairn.knowledge import from_commits, from_plans, from_replies
from cairn.sessions import commit_message

CAUSE = "tax was rounded on each line, and the halves added up to a cent."
PLAN = """# Plan: Keep prices in cents

## Context

Floats drift on refunds. Finance reconciles to the cent.

```python
0.1 + 0.2
```

## Steps

1. Change `Price` in `shop/money.py`.

## Alternatives considered

- Decimal everywhere, which the payment library cannot take without converting each value.
- Rounding at display time, which hides the drift but leaves the ledger wrong.

## Out of scope

- Currencies with three decimals
- Old invoices
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_plan_gives_its_reasons_and_not_its_steps(ending):
    plan = PLAN.replace("\n", ending)
    context, decimal, rounding, scope = from_plans.read(plan)
    assert (context.kind, context.text) == ("decision", "Keep prices in cents")
    assert context.why == "Floats drift on refunds. Finance reconciles to the cent."
    assert (decimal.kind, rounding.kind) == ("rejected", "rejected")
    assert scope.text == "Keep prices in cents (out of scope): Currencies with three decimals; Old invoices"
    assert all(excerpt.quote in plan for excerpt in (context, decimal, rounding, scope))


def test_a_plan_of_steps_alone_gives_nothing():
    assert from_plans.read("# Plan: Rename\n\n## Steps\n\n```sh\ngit mv a b\n```\n\n1. Run it\n") == []


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (f"Fixed in cart.py:12. The bug was that {CAUSE}\n\nAll tests pass.", f"The bug was that {CAUSE}"),
        (f"## Root cause\n\nThe {CAUSE}\n\n## Fix\n\nRound once.", f"The {CAUSE}"),
        (f"**Root cause:** {CAUSE}", f"Root cause: {CAUSE}"),
        (f"Found it! Line 12:\n\n```py\nround(x)\n```\n\nThe {CAUSE}", f"The {CAUSE}"),
        (
            "The real issue was:\n- tax on each line\n- no test of it",
            "The real issue was: tax on each line; no test of it",
        ),
        ("The bug is now fixed, and all of the forty tests in the suite pass.", None),
        (f"The problem is probably that {CAUSE}", None),
        (f"```\nThe bug was that {CAUSE}\n```", None),
        ("The issue is clear now. Look at the state of your session here:\n\n```\nx\n```", None),
        ("Never use floats here, and always round once instead of on each line.", None),
    ],
)
def test_a_reply_gives_the_cause_that_it_states(reply, text):
    found = from_replies.read(reply)
    assert [excerpt.text for excerpt in found] == ([text] if text else [])
    assert all(excerpt.quote in reply for excerpt in found)


def test_a_limit_counts_as_a_cause_only_where_code_was_changed_for_it():
    reply = "Done. The library doesn't read the global ignore file, so the check now runs git."
    assert from_replies.read(reply) == []
    assert [each.text for each in from_replies.read(reply, follows_edits=True)] == [reply.removeprefix("Done. ")]


@pytest.mark.parametrize(
    ("message", "found"),
    [
        ("Use cents\n\nFloats drift on\nlarge refunds.\n\nSigned-off-by: A <a@b>", ("decision", "Use cents")),
        (
            "fix(cart): round once\n\nFloats drift on large refunds.\n\n- one\n- two",
            ("lesson", "fix(cart): round once"),
        ),
        (
            f'Revert "Use floats"\n\nThis reverts commit {"a" * 40}.\n\nFloats drift on large refunds.',
            ("rejected", "Use floats"),
        ),
        (f'Revert "Use floats"\n\nThis reverts commit {"a" * 40}.', None),
        ("Use cents\n\n- Add a price type to the cart\n- Update the tests for it", None),
        ("Use cents\n\nAdd a price type to the cart and update its tests.", None),
        ("Use cents\n\nCo-Authored-By: Some One Else <a@b>\nTool-Session: 1 2 3 4 5", None),
        ("Use cents\n\nThe cart now shows its total in cents on every page.", None),
        ("docs: explain cents\n\nFloats drift on large refunds.", None),
        ("fixup! Use cents\n\nFloats drift on large refunds.", None),
    ],
)
def test_a_commit_gives_its_reason(message, found):
    excerpt = from_commits.read(message)
    assert (excerpt and (excerpt.kind, excerpt.text)) == found
    assert excerpt is None or (excerpt.why == "Floats drift on large refunds." and excerpt.quote in message)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("git add . && git commit -m \"$(cat <<'EOF'\nOne\n\nTwo\nEOF\n)\"", "One\n\nTwo"),
        ("git commit -F - <<END\nOne\n\nTwo\n\nThree is cut sh", "One\n\nTwo"),
        ("git commit -am One -m 'Two; and so' && git push", "One\n\nTwo; and so"),
        ("git commit -m One", ""),
        ("cat > f <<EOF\nOne\n\nTwo\nEOF\ngit commit -m One", ""),
    ],
)
def test_a_commits_message_is_read_from_its_command(command, message):
    assert commit_message.given_in(command) == message


@pytest.mark.parametrize(
    "piece", ["The bug was ", "Found it!\n\n", "- a\n", "[", "* ", "A-B: c\n", "**Issue**\n\n", ">"]
)
def test_repetitive_text_does_not_stall(piece):
    body = piece * (8000 // len(piece))
    started = time.process_time()
    from_replies.read(f"The bug was\n\n{body}", follows_edits=True)
    from_plans.read(f"# Plan\n## Context\n{body}")
    from_commits.read(f"Subject\n\n{body}")
    assert time.process_time() - started < 2


def test_a_plan_gives_its_approach_with_its_problem_and_a_rationale_among_its_steps():
    plan = (
        "# Filter logs\n\n## Problem\n\nKeys leak into the stored logs.\n\n## Approach\n\nPipe each log through a "
        "filter.\n\n## Steps\n\n1. Add it.\n\n**Rationale**: a filter that fails stops the write, or keys leak unseen."
    )
    main, rationale = from_plans.read(plan)
    assert main.why == "Keys leak into the stored logs. Pipe each log through a filter."
    assert rationale.text == "Filter logs: Rationale: a filter that fails stops the write, or keys leak unseen."


def test_a_summary_that_only_tells_the_change_counts_only_if_it_was_approved():
    plan = "# Return cents\n\n## Summary\n\nChange `total` to return cents instead of floats."
    assert from_plans.read(plan) == []
    assert len(from_plans.read(plan, is_approved=True)) == 1
    assert len(from_plans.read(f"{plan} Refunds drift otherwise.")) == 1
    assert len(from_plans.read(plan.replace("Summary", "Context"))) == 1


def test_the_problem_of_a_numbered_point_is_a_lesson_and_its_analysis_is_nothing():
    (found,) = from_plans.read(
        "# Review\n\n## Findings\n\n### 2. Lost rate\n\n**The Problem:**\n\nThe converter drops the rate field.\n\n"
        "### 3. More\n\n**Why it works today:** nothing that ships reads the rate after the converter has run."
    )
    assert (found.kind, found.text, found.why) == ("lesson", "Lost rate", "The converter drops the rate field.")


@pytest.mark.parametrize(
    "section",
    [
        "## What is NOT rounded (by design)\n\n- Quotes, which nobody pays\n- Old invoices, as the LEDGER has them",
        "Round before the total is stored. This ensures:\n- the LEDGER and the invoice agree",
        "**Prerequisite:** the LEDGER has only a creation time, and the file name needs the start.",
        "- Replacing is simpler than appending, as the whole LEDGER is at hand by then",
    ],
)
def test_a_plan_gives_a_choice_that_it_explains(section):
    (found,) = from_plans.read(f"# Cents\n\n## Steps\n\n{section}")
    assert found.kind == "decision" and "LEDGER" in found.quote


def test_a_cause_in_bold_belongs_to_the_line_that_announces_it():
    (found,) = from_replies.read(f"The actual issue was:\n\n**{CAUSE}**\n\nShall I revert it?")
    assert found.text == f"The actual issue was: {CAUSE}"


def test_a_commit_of_debug_output_is_a_chore():
    assert from_commits.read("Add debug logging\n\nThe child process discarded all of its output.") is None
