"""What a session is granted, what the preflight finds in settings, and what is made of a session's output.

The events are cut down from what Claude Code 2.1 and Codex 0.177 print.
"""

import json
import random
import shlex
import subprocess
import time
import tomllib
import tracemalloc

import pytest

from cairn.base import clock
from cairn.base.errors import CairnError
from cairn.hosts.unattended import Listener, Needs, Report, claude, codex, driver

NOW = clock.parse("2026-12-31T10:00:00Z")  # a Thursday
IDS = {"session_id": "s", "uuid": "u"}
BEGUN = {"type": "thread.started", "thread_id": "t"}
PUSH = {"type": "tool_use", "id": "call", "name": "Bash", "input": {"command": "git push"}}


@pytest.fixture
def frozen(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(clock, "now", lambda: NOW)
        patch.setenv("TZ", "America/New_York")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def needs(dev, monkeypatch):
    """With programs that print their arguments and their prompt."""
    for name in ("claude", "codex"):
        dev.write(dev.home / "bin" / name, "#!/bin/sh\nprintf '%s\\0' \"$@\"; cat\n").chmod(0o755)
    for name, value in (dev.env | {"PATH": f"{dev.home / 'bin'}:/usr/bin:/bin"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(claude, "MANAGED", dev.home / "managed")
    monkeypatch.setattr(codex, "SYSTEM", dev.home / "managed")
    return Needs(dev.path, (dev.path / ".git",), (), None)


def started(agent, needs):
    line = driver(agent).launch(needs).command
    done = subprocess.run(["sh", "-c", line], cwd=needs.root, input="Build", text=True, capture_output=True, check=True)
    return done.stdout.split("\0")


def heard(*lines, status=1):
    listener = Listener()
    shown = [each for line in lines for each in listener.hear(line if isinstance(line, str) else json.dumps(line))]
    return listener.report(status), shown


def reply(name, block, **more):
    usage = {"input_tokens": 100, "cache_read_input_tokens": 1000, "output_tokens": 1}
    return {"type": "assistant", "message": {"id": name, "content": [block], "usage": usage}, **IDS, **more}


def result(**fields):
    return {"type": "result", "subtype": "success", **IDS, **fields}


def test_a_check_grants_its_own_line_and_no_other(needs):
    odd = ("", " ", "pytest tests/*", "npm:*", "a\nb", "a\0", "x), Bash(rm", "echo '$(touch made)' \\", "make", "make")
    words = started("claude", needs._replace(checks=odd, budget_usd=0.00001))
    allowed = json.loads(words[words.index("--settings") + 1])["permissions"]["allow"]
    exact = [rule for rule in allowed if not rule.endswith(" *)")]
    assert exact == [r"Bash(x\), Bash\(rm)", r"Bash(echo '$\(touch made\)' \\)", "Bash(make)"]
    assert [rule for rule in allowed if "*" in rule and not rule.startswith("Bash(cairn ")] == [
        f"Bash({prefix} *)" for prefix in ("./init.sh", "./e2e.sh", "git add", "git commit")
    ]
    assert words[-3:] == ["--max-budget-usd", "0.0001", "Build"] and not (needs.root / "made").exists()
    assert started("claude", needs._replace(checks=tuple(f"t {n} " + "'" * 90 for n in range(3000))))[-1] == "Build"
    with pytest.raises(CairnError, match="does not know how to start gemini; give the shell line with --command"):
        driver("gemini")


def test_codex_extends_the_users_profile_and_only_a_trusted_projects(dev, needs):
    odd = dev.path / shlex.quote('a "b".c é')

    def profile():
        words = started("codex", needs._replace(git_dirs=(*needs.git_dirs, odd)))
        assert words[-1].endswith("\nBuild")
        return tomllib.loads(next(word for word in words if word.startswith("permissions.")))["permissions"]

    dev.write(".codex/config.toml", 'default_permissions = "theirs"')
    assert profile()["cairn-harness"]["extends"] == ":workspace"
    assert profile()["cairn-harness"]["filesystem"][str(odd)] == "write"
    dev.write(dev.home / ".codex/config.toml", 'default_permissions = "mine"')
    assert profile()["cairn-harness"]["extends"] == "mine"
    dev.write(dev.home / ".codex/config.toml", f'[projects."{dev.path}"]\ntrust_level = "trusted"')
    assert profile()["cairn-harness"]["extends"] == "theirs"


def test_codex_opens_unix_sockets_only_for_a_browser_and_says_so(dev, needs):
    def opens(*checks):
        launch = driver("codex").launch(needs._replace(checks=checks))
        assert ("all_unix_sockets" in launch.command) == ("Unix sockets" in launch.granted[-1])
        return "all_unix_sockets" in launch.command

    dev.write("e2e.sh", "#!/bin/sh\n  # login) npx playwright test login ;;\n")
    assert not opens("pytest") and opens("pytest", "npx playwright test")
    dev.write("e2e.sh", "#!/bin/sh\nnpx playwright test\n")
    assert opens()
    refusal = 'default_permissions = "mine"\npermissions.mine.network.dangerously_allow_all_unix_sockets = false'
    dev.write(dev.home / ".codex/config.toml", refusal)
    assert not opens()


def test_the_preflight_names_settings_that_refuse_the_ritual(dev, needs, monkeypatch):
    user, local, managed = ".claude/settings.json", "shop/.claude/settings.local.json", "managed/managed-settings.json"
    harmless = ["Bash(git push *)", "Bash(git commit --amend*)", "Edit(.env)", "Bash(./init.sh.bak)", "WebFetch", 7]
    only_managed = {"allowManagedPermissionRulesOnly": True}
    dev.write(dev.home / user, json.dumps({"permissions": {"deny": harmless, "ask": "Bash"}}))
    dev.write(dev.home / managed, json.dumps(only_managed | {"permissions": {"allow": ["Bash"]}}))
    driver("claude").preflight(needs)
    (dev.home / managed).unlink()
    driver("claude").preflight(needs)
    for name, values, said in (
        (user, {"permissions": {"deny": ["Write"]}}, "deny rule Write in .* edit files; narrow"),
        (local, {"permissions": {"ask": ["Edit(**)"]}}, "ask rule .*local.json .* edit files"),
        (user, {"permissions": {"deny": ["Bash(./init.sh:*)"]}}, "run `./init.sh`"),
        (managed, {"permissions": {"deny": ["Bash(git *)"]}}, "run `git add -A`; ask your administrator"),
        (managed, only_managed, "no rule allows `./init.sh`"),
    ):
        path = dev.write(dev.home / name, json.dumps(values))
        with pytest.raises(CairnError, match=said):
            driver("claude").preflight(needs)
        path.unlink()
    dev.write(dev.home / ".codex/config.toml", 'model_provider = "p"\n[model_providers.p]\nenv_key = "P_KEY"')
    with pytest.raises(CairnError, match="P_KEY, which is not set"):
        driver("codex").preflight(needs)
    monkeypatch.setenv("P_KEY", "set")
    driver("codex").preflight(needs)
    monkeypatch.setenv("PATH", str(dev.path))
    for agent in ("claude", "codex"):
        with pytest.raises(CairnError, match=f"{agent} is not on the PATH; install"):
            driver(agent).preflight(needs)


def test_claude_codes_stream_gives_usage_even_when_it_is_cut_short():
    denial = {"type": "system", "subtype": "permission_denied", "tool_use_id": "call", **IDS}
    stream = [reply("m", {"type": "text", "text": "API Error: 429\x1b"}), reply("m", PUSH), denial, "plain"]
    report, shown = heard(*stream, status=None)
    assert report == Report(None, 1100, 1, None, "API Error: 429\x1b", ("Bash: git push",), False)
    assert shown[1:] == ["Bash: git push", "refused: Bash: git push", "plain"] and "\x1b" not in shown[0]

    models = {name: {"inputTokens": 5000, "cacheReadInputTokens": 1000, "outputTokens": 20} for name in "ab"}
    spent = result(subtype="error_max_budget_usd", is_error=True, total_cost_usd=0.5, modelUsage=models)
    report, _ = heard(*stream, spent)
    assert (*report[:4], report.out_of_budget) == (0.5, 12000, 40, None, True)
    assert heard(spent, spent, spent | {"session_id": "second"})[0][:3] == (1.0, 24000, 80)

    least = {"type": "result", "total_cost_usd": 2, "usage": {"input_tokens": 7, "output_tokens": 3}, "result": "Done"}
    pretty = [json.dumps(value, indent=2).splitlines() for value in (least, [least])]
    for lines in ([least], [[least]], [f"\ufeff{json.dumps(least)}\r\n"], *pretty):
        assert heard("{ unclosed", *lines, status=0)[0] == Report(2.0, 7, 3, None, "Done", (), False)


def test_events_tell_the_hosts_failure_from_the_works(frozen):
    def refused(status, said):
        return result(is_error=True, terminal_reason="api_error", api_error_status=status, result=said)

    def gave_up(said):
        return {"type": "turn.failed", "error": {"message": said}}

    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": NOW // 10**6 + 90}}
    retry = {"type": "system", "subtype": "api_retry", "error_status": 529, "error": "overloaded", **IDS}
    offline = {"type": "error", "message": "Reconnecting... waiting for network (Connection failed)"}
    said = "You've hit your 5-hour limit · resets 10:01am (UTC)"
    assert heard(limit, refused(429, said))[0].error == (said, NOW + 90 * clock.SECOND, None)
    assert heard(retry, status=None)[0].error == ("API Error: 529 (overloaded)", None, None)
    assert heard(BEGUN, offline, status=None)[0].error == (offline["message"], None, None)
    for event, remedy in (
        (refused(401, "Invalid API key · Fix external API key"), "log in"),
        (refused(400, "Credit balance is too low"), "add credit"),
        (refused(404, "There's an issue with the selected model (x). It may not exist"), "choose a model"),
        (gave_up("unexpected status 401 Unauthorized: Incorrect API key provided, url: http://x"), "log in"),
        (gave_up("Quota exceeded. Check your plan and billing details."), "add credit"),
        (gave_up("unexpected status 404 Not Found: The model `x` does not exist"), "choose a model"),
    ):
        assert heard(event)[0].error.remedy.startswith(remedy)
    for events in (
        [retry, reply("m", PUSH)],
        [BEGUN, offline, {"type": "turn.completed"}],
        [offline],
        [refused(400, "Prompt is too long")],
        [result(subtype="error_max_turns", is_error=True)],
        [result(result="API Error: 429")],
    ):
        assert heard(*events)[0].error is None, events


def test_plain_errors_and_their_resets(frozen):
    for said, reset in {
        "Claude AI usage limit reached. Your limit will reset at 3am": "2027-01-01T08:00Z",
        "Claude AI usage limit reached|1798714800": "2026-12-31T11:00Z",
        "Claude AI usage limit reached|1767225600": None,
        "You've hit your limit · resets 3pm (Europe/Berlin)": "2026-12-31T14:00Z",
        "You've hit your limit · resets 10am (UTC)": None,
        "You've hit your limit · resets 3pm (No/Where)": None,
        "You've hit your weekly limit · resets Jan 2, 12am (UTC)": "2027-01-02T00:00Z",
        "You've hit your weekly limit · resets Mon 12:30pm (UTC)": "2027-01-04T12:30Z",
        "ERROR: You\u2019ve hit your usage limit. Or try again at Jan 2nd, 2027 8:01 PM.": "2027-01-03T01:01Z",
        "ERROR: You\u2019ve hit your usage limit. Or try again at Feb 2nd, 2027 8:01 PM.": None,
        "You've hit your usage limit. Try again at 3:15\u202fPM.": "2026-12-31T20:15Z",
        "You've hit your usage limit. Try again in 2 hours 5 minutes.": "2026-12-31T12:05Z",
        "You've hit your usage limit. Try again in 9 days.": None,
        "Rate limit reached for gpt. Please try again in 1m20.5s.": "2026-12-31T10:01:20.5Z",
        "rate limited, resets at 2026-12-31T12:00:00+01:00": "2026-12-31T11:00Z",
        "try again in 20s": "2026-12-31T10:00:20Z",
        "HTTP 429 Too Many Requests\nRetry-After: 2": "2026-12-31T10:00:02Z",
        'API Error: 529 {"type":"error","error":{"type":"overloaded_error"}}': None,
        '{"type":"error","error":{"type":"rate_limit_error"}}': None,
        "\x1b[31mError: rate limit exceeded\x1b[0m": None,
        "API Error: Connection refused (127.0.0.1:9)": None,
        "openai.APIConnectionError: Connection error.": None,
        "Overloaded": None,
    }.items():
        lines = said.split("\n")
        for report, _ in (heard(*lines, status=0), heard("I begin.", *lines)):
            assert report.error and report.error[1:] == (reset and clock.parse(reset), None), said
        assert heard("I begin.", *lines, status=0)[0].error is None
    assert "log in" in heard("Invalid API key · Please run /login")[0].error.remedy


def test_talk_of_limits_is_no_error():
    for said in (
        "Rate limit exceeded responses now carry Retry-After: 2.",
        "I made the API answer 429 Too Many Requests, but one test fails.",
        "AssertionError: rate limit exceeded",
        "API Error: 429\nFAILED test_limiter.py::test_burst\n1 failed in 0.1s",
        "not ok 1 - limiter\nError: rate limit exceeded",
        "curl: (7) Failed to connect to localhost port 3000: Connection refused",
        "API Error: 500" + "\nmore work" * 20,
        "",
    ):
        for status in (0, 1, None):
            assert heard(*said.split("\n"), status=status)[0].error is None, said


def test_no_output_breaks_or_fills_the_listener():
    odd = [None, True, -1, 10**400, float("nan"), "", "\ud800", [], [[]], {}, {"a": []}, "API Error: resets 99:99"]
    usage = {"usage": {"input_tokens": 1}, "modelUsage": {"m": {"inputTokens": 1}}, "total_cost_usd": 1}
    item = {"type": "file_change", "status": "completed", "changes": [{"path": "a"}]}
    events = [
        *(BEGUN, reply("m", PUSH), reply("m", PUSH, error="x"), {"type": "item.completed", "item": item}),
        result(is_error=True, result="", errors=["a"], permission_denials=[{"tool_input": {}}], **usage),
        {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1}},
        *({"type": kind, "error": {"message": "a"}, **usage} for kind in ("turn.failed", "turn.completed", "error")),
    ]
    chance = random.Random(0)

    def spoiled(value):
        if chance.random() < 0.15:
            return chance.choice(odd)
        if isinstance(value, dict):
            return {key: spoiled(each) for key, each in value.items()}
        return [*map(spoiled, value)] if isinstance(value, list) else value

    report, shown = heard(*(json.dumps(spoiled(chance.choice(events))) for _ in range(2000)), "[" * 10**5)
    assert json.dumps([report, shown], allow_nan=False, ensure_ascii=False).encode()
    listener = Listener()
    listener.hear("{")
    tracemalloc.start()
    for number in range(400):
        listener.hear(f" {number}" + "x" * 50_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000
