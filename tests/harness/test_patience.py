"""When `harness run` waits, and when it stops."""

import json
import shlex
import time
from datetime import datetime, timedelta

import pytest
import typer
from harness_support import BUILDS, agent, project, rows, run, story

from cairn.cli import deadlines

pytestmark = pytest.mark.slow


def result_line(**fields):
    return f"echo {shlex.quote(json.dumps({'type': 'result', 'subtype': 'success', **fields}))}"


def test_a_rate_limit_costs_no_try_and_is_waited_out(dev):
    project(dev, "a")
    limit = 'reset=$(($(date +%s) + 2)); echo $reset > ~/reset; echo "Claude AI usage limit reached|$reset"; exit 1'
    overloaded = "touch src/half .git/index.lock; echo 'API Error: 529 Overloaded'; exit 1"
    in_time = f"[ $(date +%s) -ge $(cat ~/reset) ] && {BUILDS}"
    result = run(dev, agent(dev, a1=overloaded, a2=limit, a3=in_time), "--max-tries", 1, "--max-sessions", 2)
    assert (result["outcome"], story(dev)) == ("complete", ["a deferred", "a deferred", "a verified"])


@pytest.mark.parametrize(
    ("script", "sessions", "cause", "given_up"),
    [
        ("echo 'no module named agent'; exit 1", 3, "no module named agent", 0),
        ("echo 'Invalid API key · Please run /login'; exit 1", 1, "Invalid API key", 0),
        ("true", 4, "the agent changed nothing", 1),
    ],
)
def test_sessions_that_lead_nowhere_stop_the_run_with_the_cause(dev, script, sessions, cause, given_up):
    project(dev, "abcd")
    result = run(dev, script, "--max-sessions", 50)
    assert (result["outcome"], result["sessions"], len(rows(dev, "gave-up"))) == ("no-progress", sessions, given_up)
    assert cause in result["cause"]


def test_cost_is_recorded_and_limited(dev):
    project(dev, "abcd")
    used = result_line(total_cost_usd=0.75, usage={"input_tokens": 100, "output_tokens": 7}, result="Euros or dollars?")
    result = run(dev, f"{BUILDS}; {used}", "--max-cost", 1)
    assert (result["outcome"], result["sessions"], result["cost_usd"]) == ("out-of-money", 2, 1.5)
    assert [(row["cost_usd"], row["tokens_in"], row["tokens_out"]) for row in rows(dev, "verified")] == [
        (0.75, 100, 7)
    ] * 2
    assert "Euros or dollars?" in json.dumps(dev.json("harness", "status")["needs_you"])
    assert "does not report its cost" in run(dev, BUILDS, "--max-cost", 1)["cause"]
    assert "does not say" in dev.run("harness", "run", "--agent", "codex", "--max-cost", 1).stderr


def test_the_deadline_ends_a_session_and_a_wait(dev):
    project(dev, "a")
    began = time.monotonic()
    assert run(dev, "touch src/half; sleep 100", "--until", "4s")["outcome"] == "out-of-time"
    assert (
        "past --until" in run(dev, "echo 'rate limit exceeded, try again in 2 hours'; exit 1", "--until", "1h")["cause"]
    )
    assert time.monotonic() - began < 60 and not rows(dev, "contaminated")


def test_ways_to_write_a_deadline():
    now = datetime.now()
    assert abs(deadlines.parse("1h 30m") - now.astimezone() - timedelta(minutes=90)) < timedelta(minutes=1)
    for given in ("19:00", "7 PM", "7:00pm"):
        assert deadlines.parse(given).hour == 19 and now < deadlines.parse(given) <= now + timedelta(days=1)
    assert deadlines.parse("2031-01-04t07:00z").isoformat() == "2031-01-04T07:00:00+00:00"
    for wrong in ("", "7", "25:00", "soon", "9" * 30 + "d"):
        with pytest.raises(typer.BadParameter):
            deadlines.parse(wrong)
