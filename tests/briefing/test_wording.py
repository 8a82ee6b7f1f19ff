"""The rules that read a request, a reply or a test command, apart from any repository."""

import time

import pytest

from cairn.sessions import complaints, defects, follow_ups, intent, questions, replies, suites, wrappers

OPTIONS = "**Option 1: Round each line**\nSimple, but totals drift.\n\n**Option 2: Round the total**\nExact.\n\n"


@pytest.mark.parametrize(
    ("reply", "question"),
    [
        (
            OPTIONS + "Shall I implement Option 1?",
            "Shall I implement Option 1? Option 1: Round each line; Option 2: Round the total",
        ),
        (
            "Refunds skip `tax.py`. They should call it first.\n\nWant me to fix that?",
            "Refunds skip `tax.py`. They should call it first. Want me to fix that?",
        ),
        (
            "Two remain.\n\nWould you like me to:\n1. Commit as it is?\n2. Go on debugging?",
            "Would you like me to: 1. Commit as it is?; 2. Go on debugging?",
        ),
        ("Where do rates live?\n\n- In the database\n- In a file", "Where do rates live? In the database; In a file"),
        (
            "1. Slow query\n2. Stale cache\n\nWhich first? I suggest 2.",
            "Which first? I suggest 2. 1. Slow query; 2. Stale cache",
        ),
        ("Let me know if you want me to port the docs.", "Let me know if you want me to port the docs."),
        (
            OPTIONS + "Option 2 is exact. Option 1 is simpler.\n\nWhich?",
            "Which? Option 1: Round each line; Option 2: Round the total",
        ),
        ("Hay dos:\n\n1. ISO\n2. Local\n\n¿Cuál prefieres?", "¿Cuál prefieres? 1. ISO; 2. Local"),
        ("两个方案：\n\n1. 流式\n2. 一次\n\n你想用哪个？", "你想用哪个？ 1. 流式; 2. 一次"),
        ("1. Added it\n2. Tested it\n\nReady to ship?", "Ready to ship?"),
        ("Added it. Shall I commit?", "Shall I commit?"),
        ("Why did it fail? The cache was stale.\n\nIt passes now.", None),
        ("Added. Is there anything else?", None),
        ("", None),
    ],
)
def test_a_closing_question_carries_what_it_refers_to(reply, question):
    assert questions.closing_question(reply) == question


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (
            "All tests pass. Here's what changed in `cart.go`:\n\nTotals round once.",
            "All tests pass. Totals round once.",
        ),
        ("Perfect! Let me sum up.\n\n## Summary\n\nI moved rounding to tax.py.", "I moved rounding to tax.py."),
        ("Two commits:\n- Round once\n- Test it\n\nShall I push?", "Two commits: Round once; Test it"),
        ("**Took** `**opts` and src/**/*.py as `r ** 2`.", "Took `**opts` and src/**/*.py as `r ** 2`."),
        ("已完成以下修改：\n\n- 新增导出函数\n- 增加日期过滤", "已完成以下修改： 新增导出函数; 增加日期过滤"),
        ("Finished. What now?\n1. Merge it\n2. Drop it\n\nWhich one?", "Finished."),
    ],
)
def test_a_reply_is_retold_in_clean_sentences(reply, told):
    assert replies.outcome(reply, 300) == replies.summary(reply) == told


def test_the_outcome_prefers_conclusions_but_the_team_gets_only_the_start():
    listed = "".join(f"- Changed the helper number {number} in the cart\n" for number in range(30))
    conclusion = "Refunds now go through the same rounding as sales, so the monthly report adds up to the cent again."
    reply = f"Done.\n\n## Files\n{listed}\n{conclusion}"
    assert replies.outcome(reply, 300) == f"Done. {conclusion}"
    assert replies.summary(reply).endswith("in the cart") and "Refunds" not in replies.summary(reply)


@pytest.mark.parametrize(
    ("reply", "when_looking", "when_editing"),
    [
        ("I read it.\n\nThe bug is in tax.py. It rounds twice.", "The bug is in tax.py. It rounds twice.", None),
        ("## Issues found\n\n1. Refunds run twice\n\n## Good\nTests.", "Refunds run twice", None),
        ("Added.\n\nThe export test still fails.", "The export test still fails.", "The export test still fails."),
        ("## Issues found\n\nNone.", None, None),
        ("The root cause was a stale cache.", None, None),
        ("I found the bug and fixed it.", None, None),
        ("The new test still fails without the patch.", None, None),
        ("I found a bug in the cursor, which is fixed in `cursor.py`.", None, None),
        ("I noticed a bug in the cursor.", "I noticed a bug in the cursor.", None),
        ("I noticed a bug. I left it.", "I noticed a bug. I left it.", "I noticed a bug. I left it."),
        ("## Important notes\n\nRun `make deploy` from the main branch.", None, None),
        ("## Important issues\n\nRefunds run twice.", "Refunds run twice.", None),
    ],
)
def test_a_fault_that_was_found_and_not_fixed(reply, when_looking, when_editing):
    assert (defects.diagnosed(reply, 300), defects.left(reply, 300)) == (when_looking, when_editing)


@pytest.mark.parametrize(
    ("asked", "leans"),
    [
        ("yes do it", True),
        ("option 2", True),
        ("2", True),
        ("could you repair that for me, when you have a moment?", True),
        ("the small ones first", True),
        ("Add refunds", False),
        ("this page should list refunds beside the orders", False),
        ("2 of the buttons overlap on a narrow screen", False),
    ],
)
def test_which_requests_mean_little_alone(asked, leans):
    assert follow_ups.leans_back(asked) is leans


@pytest.mark.parametrize(
    ("asked", "is_chore"),
    [
        ("Looks right to me, commit this", True),
        ("push when the build is green", True),
        ("Push notifications should go out when an order ships", False),
        ("Add refunds, commit them", False),
        ("When an order ships, push a notification to the phone", False),
        ("Pull the prices from the supplier every night", False),
        ("When the tests pass, push the new branch", True),
        ("ok, push", True),
    ],
)
def test_which_requests_are_chores(asked, is_chore):
    assert intent.is_chore(asked) is is_chore


@pytest.mark.parametrize(
    ("asked", "redirects"),
    [("no, use cents", True), ("no use cents", True), ("No worries, that is all", False), ("No olvides eso", False)],
)
def test_which_no_corrects(asked, redirects):
    assert follow_ups.redirects(asked) is redirects


def test_each_row_of_a_short_table_is_told():
    table = "".join(f"| Fix {number} | {'changed the helper ' * 10} |\n" for number in range(4))
    told = replies.outcome(f"All green.\n\n| Fix | What |\n|--|--|\n{table}", 500)
    assert len(told) <= 500 and all(f"Fix {number} · changed" in told for number in range(4))


def test_a_cited_log_is_kept_for_the_briefing_and_not_for_the_team():
    asked = "Checkout stops for every guest with this:\n$ shop pay\nno such card"
    assert intent.gist(asked, 200, with_evidence=True).endswith("this: $ shop pay no such card")
    assert intent.of(asked) == "Checkout stops for every guest with this:"


@pytest.mark.parametrize(
    ("command", "other", "covers"),
    [
        ("pytest -q tests/test_cart.py", "pytest -q", False),
        ("pytest -k refund", "pytest", False),
        ("pytest --lf", "pytest", False),
        ("python -m pytest -n 4", "pytest -x tests/test_cart.py::test_total", True),
        ("pytest tests/shop", "pytest tests/shop/test_cart.py", True),
        ("pytest tests/shop", "pytest tests/shopping", False),
        ("go test ./cart/... -run TestTotal", "go test -v ./cart/tax -run TestTotalRounds", True),
        ("go test ./...", "go test -tags=integration ./cart", False),
        ("make test", "go test ./cart", True),
        ("make test", "make test-integration", False),
        ("npm run test:ci", "npm run test:browser", True),
        ("cargo test", "pytest", False),
        ("npm test", "pytest", False),
        ("npm test", "playwright test", False),
        ("npm test --workspace=web", "npm test", False),
        ("pytest --ignore=tests/a.py", "pytest", False),
        ("pytest --deselect tests/a.py::x", "pytest", False),
        ("pytest -kfoo", "pytest", False),
        ("pytest -k slow", "pytest -k 'not slow'", False),
        ("pytest -p no:cacheprovider --cov src -vv --tb=short", "pytest", True),
        ("cargo test --lib", "cargo test", False),
        ("cargo test --lib", "cargo test --lib", True),
        ("cargo test", "cargo test --workspace", False),
        ("cargo test --workspace", "cargo test", True),
        ("go test .", "go test ./...", False),
        ("go test", "go test ./...", False),
        ("go test -short ./...", "go test ./...", False),
        ("go test -run A", "go test -run 'A|B'", False),
        ("go test -race -count=1 ./...", "go test", True),
        ("pytest", "pytest --runslow", False),
        ("cargo test", "cargo test --features db", False),
        ("cargo test", "cargo test -- --ignored", False),
        ("go test ./...", "go test -race ./...", False),
        ("pytest", "pytest --lf --ignore=tests/a.py", True),
        ("cargo test", "cargo test --lib", True),
        ("mvn -B test", "mvn test", True),
        ("pytest --color yes", "pytest", True),
        ("jest --color cart", "jest", False),
        ("cargo test -- --test-threads 1", "cargo test", True),
    ],
)
def test_which_runs_speak_for_others(command, other, covers):
    assert suites.covers(command, other) is covers


@pytest.mark.parametrize("piece", ["[", "`", "a. ", "- a\n", "**", "1. a?\n", " ", "i can ", "| a\n", "a <ide_x>"])
def test_no_rule_is_slow_on_long_text(piece):
    long = piece * (2**17 // len(piece))
    started = time.process_time()
    replies.outcome(long, 400), replies.summary(long), questions.closing(long), defects.diagnosed(long, 400)
    complaints.reported(long), wrappers.typed(long), intent.is_chore(long)
    follow_ups.leans_back(long), follow_ups.redirects(long), follow_ups.inquires(long)
    assert time.process_time() - started < 1
