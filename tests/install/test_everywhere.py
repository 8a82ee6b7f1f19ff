"""`--global`: hooks and settings for all of a user's repositories."""

import codecs
import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hooks_support import doctor, statuses, worktree
from sessions_support import Session, call_hook, stored
from support import SCRIPTS, codes, texts

from cairn import Cairn, CairnError, hosts

pytestmark = pytest.mark.slow

ALL = [f"--agent={name}" for name in hosts.NAMES]
GLOBAL = ("claude", "--global")


class Served(Session):
    """A session whose host runs these hook lines at each event, one after the other."""

    lines = (GLOBAL,)

    def payload(self, event, **fields):
        named = {"session_id": self.name, "transcript_path": str(self.path), "cwd": str(self.clone.path)}
        return {"hook_event_name": event, **named, **fields}

    def hook(self, event, **fields):
        return "".join(call_hook(self.clone, self.payload(event, **fields), *line) for line in self.lines)

    def turn(self, words):
        self.hook("UserPromptSubmit", prompt=words)
        self.ask(words).reply("Done.").hook("Stop", last_assistant_message="Done.")


def install(clone, *options):
    return clone.at(clone.home).json("init", "--global", "--yes", *(options or ["--agent=claude"]))


def tree(folder, but=()):
    paths = (path for path in folder.rglob("*") if path.relative_to(folder).parts[0] not in but)
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in paths}


def is_passed_over(clone, line=GLOBAL):
    before = tree(clone.home)
    said = [call_hook(clone, Served(clone).payload(event), *line) for event in ("SessionStart", "Stop")]
    return (*said, call_hook(clone, b"{broken", *line)) == ("", "", "") and tree(clone.home) == before


@pytest.mark.parametrize(
    "content",
    [
        None,
        b"{}",
        codecs.BOM_UTF8 + b'{\r\n\t"hooks": {"SessionEnd": []},  "permissions": {"allow": []}\r\n}',
        b'{"permissions":{"allow":["Bash(cairn show *)","Bash(/opt/cairn why *)"]},"hooks":{"Stop":[{"hooks":[]}]}}',
    ],
)
def test_it_asks_repeats_without_change_and_is_removed_byte_for_byte(dev, content):
    home = dev.at(dev.home)
    if content:
        home.write(".codex/hooks.json", content).chmod(0o600)
        home.write(".claude/settings.json", content)
    (dev.home / ".gemini").mkdir()
    (dev.home / ".gemini/settings.json").symlink_to(dev.home / "dotfiles/gemini.json")
    if content:
        home.write("dotfiles/gemini.json", content)
    untouched = tree(dev.home)
    refused = home.run("init", "--global", *ALL)
    assert refused.returncode == 1 and tree(dev.home) == untouched
    changed = install(dev, *ALL)["changed"]
    assert all(words in refused.stderr for words in (*changed, "every repository", "--yes"))
    installed = tree(dev.home)
    assert {os.path.realpath(path) for path in changed} == {
        str(path.resolve())
        for path, entry in installed.items()
        if path.is_file() and entry != untouched.get(path) and ".local" not in path.parts
    }
    assert home.json("init", "--global", *ALL)["changed"] == [] and tree(dev.home) == installed
    assert home.run("uninstall", "--global", "--data", "--yes").returncode == 2
    home.cairn("uninstall", "--global")
    assert tree(dev.home, but=[".local"]) == untouched and not (dev.home / ".local/share/cairn").exists()


def test_later_edits_are_kept_and_a_broken_host_stops_no_other(dev):
    path = dev.write("../.claude/settings.json", '{"model": "a", "hooks": {}}')
    broken = dev.write("../.codex/hooks.json", "{")
    steps = {step["subject"]: step for step in dev.json("init", "--global", "--yes")["steps"]}
    assert (steps["claude"]["failed"], steps["codex"]["failed"]) == (False, True)
    assert "correct it" in dev.fails("init", "--global", "--yes", "--agent=codex")
    assert list(broken.parent.iterdir()) == [broken] and not dev.state_dir.exists()
    path.write_text(json.dumps(json.loads(path.read_text()) | {"model": "b"}))
    dev.cairn("uninstall", "--global")
    assert json.loads(path.read_text()) == {"model": "b", "hooks": {}}


def test_the_api_asks_before_it_writes(tmp_path):
    asked = []
    with pytest.raises(CairnError, match="declined"):
        Cairn.init_global("codex", exclude=tmp_path, ask=asked.append)
    assert len(asked) == 1 and list(tmp_path.iterdir()) == []
    assert Cairn.init_global("codex", exclude=tmp_path, ask=lambda _: True).excluded == (str(tmp_path),)


def test_a_clone_is_recorded_from_now_on_and_init_adds_its_past(dev):
    Session(dev, "past", days_ago=3).ask("An old request").reply("Old.")
    resumed = Served(dev, "resumed", days_ago=2).ask("Its beginning").reply("Begun.")
    resumed._start = None
    install(dev)
    assert codes(dev.resume()) == [] and "cairn-briefing" in resumed.start("resume")
    dev.remember({"tax.md": "Round once.\n"})
    commit = dev.commit("Add tax")
    resumed.turn("Its sequel")
    assert texts(stored(dev, "request")) == ["Its sequel"]
    assert [each["commit"] for each in dev.log("commit")] == [commit] and dev.json("recall", "memory", "log")
    assert statuses(dev, "--fix", about="claude") == {"ok"}
    assert dev.git("status", "--porcelain", "--ignored") == "" and not (dev.path / ".git/hooks/post-commit").exists()
    dev.cairn("pause")
    resumed.turn("In a pause")
    dev.cairn("unpause")
    dev.cairn("init")
    assert texts(stored(dev, "request")) == ["An old request", "Its beginning", "Its sequel"]


def test_history_ends_where_the_users_hooks_first_fired(dev):
    session = Served(dev).ask("Earlier").reply("Old.")
    install(dev)
    session.turn("Heard")
    dev.cairn("uninstall", "--global")
    session.ask("Unheard").reply("No.")
    Session(dev, "other").ask("Unheard too").reply("No.")
    assert "left out what was said in 2 sessions" in dev.cairn("init")
    assert texts(stored(dev, "request")) == ["Earlier", "Heard"]


@pytest.mark.parametrize("is_let_in_again", [False, True])
def test_what_is_said_in_an_excluded_folder_stays_out_until_it_is_asked_for(dev, is_let_in_again):
    inside = dev.at(dev.write("private/file", "").parent)
    install(dev)
    session, expected = Served(inside, "open"), ["Before"]
    session.turn("Before")
    dev.cairn("config", "--global", "exclude", "private")
    session.turn("Excluded")
    Served(inside, "new").turn("Excluded too")
    if is_let_in_again:
        dev.cairn("config", "--global", "exclude", "--unset")
        session.turn("After")
        expected.append("After")
    assert "is or was excluded" in dev.cairn("init")
    assert texts(stored(dev, "request")) == expected
    dev.cairn("capture", "session", "--all")
    assert set(texts(stored(dev, "request"))) == {*expected, "Excluded", "Excluded too"}


def test_a_session_that_may_have_been_off_is_no_history_though_no_hook_ever_fired(dev):
    install(dev, "--agent=claude", "--exclude", "shop")
    Served(dev).turn("Perhaps off")
    dev.cairn("config", "--global", "exclude", ".", "--unset")
    assert "is or was excluded" in dev.run("capture", "session").stderr and "CAIRN_OFF" in dev.cairn("init")
    assert stored(dev, "request") == []


def call_as_cursor(clone, *beside):
    roots = [str(each.path) for each in (clone, *beside)]
    return call_hook(clone, {"hook_event_name": "sessionStart", "session_id": "c", "workspace_roots": roots}, *GLOBAL)


def test_an_exclusion_stops_the_teams_line_and_a_workspace_with_that_folder(dev, mate):
    install(dev, "--agent=claude", "--exclude", str(mate.path))
    assert call_as_cursor(dev, mate) == "" and not dev.state_dir.exists() and call_as_cursor(dev)
    dev.cairn("config", "--global", "exclude", ".")
    assert is_passed_over(dev, ("claude", "--shared"))
    dev.cairn("init")
    assert call_hook(dev, Served(dev).payload("SessionStart"), "claude", "--shared")


def test_each_event_counts_once_whichever_lines_fire(dev):
    install(dev)
    dev.cairn("init")
    dev.cairn("pin", dev.note("decision", "Prices are cents"))
    session = Served(dev)
    session.lines = (("claude",), GLOBAL, ("claude", "--plugin"), ("claude", "--shared"))
    start = json.dumps(session.payload("SessionStart"))
    with ThreadPoolExecutor() as pool:
        said = pool.map(lambda line: dev.spawn("cairn-hook", *line, stdin=start).stdout, session.lines)
    assert "".join(said).count("<cairn-briefing") == 1
    for name in ("one", "two"):
        assert session.hook("SubagentStart", agent_id=name).count("Prices are cents") == 1
    for lines in (session.lines, session.lines[1:2], session.lines[::-1]):
        session.lines = lines
        assert session.hook("SessionStart", source="compact").count("<cairn-briefing") == 1
        for event in ("UserPromptSubmit", "Stop"):
            session.hook(event, prompt="Again")  # with no transcript, each call would make a request
    assert texts(stored(dev, "request")) == ["Again"] * 3


def test_one_copy_of_opencodes_plugin_delivers_a_whole_session(dev):
    def call(event, *origin, **fields):
        return call_hook(dev, {"hook_event_name": event, "session_id": "ses_1", **fields}, "opencode", *origin)

    assert call("SessionStart", "--global") and not call("SessionStart")
    for origin, words in (((), "The other's"), (("--global",), "The owner's")):
        call("UserPromptSubmit", *origin, prompt=words)
        call("Stop", *origin)
    assert texts(stored(dev, "request")) == ["The owner's"]
    assert call("SessionStart")  # a later process, which has only the clone's


def test_nothing_happens_outside_the_users_reach(dev):
    side = worktree(dev)
    (dev.home / "a, link").symlink_to(dev.path)
    assert install(dev, "--agent=claude", "--exclude", "a, link")["excluded"] == [str(dev.home / "a, link")]
    home = dev.at(dev.home)
    assert all(map(is_passed_over, (home, dev, side))) and is_passed_over(dev, ("claude", "--plugin"))
    assert "is excluded" in doctor(dev, about="claude")[0]["text"]
    home.git("init", "-q")
    assert is_passed_over(home)
    for by_hand in ("EXCLUDE: [~/shop]", "exclude: [\n"):
        home.write(".config/cairn/config.yaml", by_hand)
        assert is_passed_over(side)
    home.write(".config/cairn/config.yaml", "exclude: [sho]")
    dev.write(".cairn.yaml", f"exclude: [{dev.path}]")
    assert Served(dev).start()
    probe = (
        "import sys; from cairn.api.doorbell import Doorbell; Doorbell('.', 'claude', '--global'); print(*sys.modules)"
    )
    loaded = set(dev.spawn(sys.executable, "-c", probe).stdout.split())
    assert "cairn.clone.reach" in loaded and not loaded & {"typing", "pathlib", "subprocess", "yaml"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_another_users_repository_is_passed_over_even_if_git_trusts_it(dev):

    dev.git("config", "--global", "safe.directory", "*")
    os.chown(dev.path, 12345, -1)
    assert is_passed_over(dev)


@pytest.mark.parametrize("command", [("hook", "remove", "--agent=claude"), ("uninstall", "--data", "--yes")])
def test_removal_from_a_clone_holds_until_init(dev, command):
    install(dev)
    Served(dev, "first").turn("Before")
    assert "until `cairn init`" in dev.cairn(*command)
    dev.note("todo", "By hand")
    assert is_passed_over(dev) and is_passed_over(dev, ("claude", "--plugin"))
    assert bool(call_as_cursor(dev)) == ("--agent=claude" in command)
    Served(dev, "second").turn("Meanwhile")
    dev.cairn("init")
    Served(dev, "third").turn("After")
    assert texts(stored(dev, "request")) == ["Before", "After"]


def test_a_repository_in_the_home_directory_leaves_the_users_files_alone(dev):
    home = dev.at(dev.home)
    home.git("init", "-q")
    paths = list(map(Path, install(dev, *ALL)["changed"]))
    installed = [path.read_bytes() for path in paths]

    steps = home.json("init", *ALL)["steps"]

    assert [step["subject"] for step in steps if "is left alone" in step["outcome"]] == ["codex", "gemini", "cursor"]
    assert "is left alone" in home.fails("hook", "setup", "--shared", "--agent=claude")
    assert statuses(home, "--fix", about="gemini") == {"ok"}
    assert home.cairn("hook", "remove", "--shared").count("uninstall --global") == 4
    assert [path.read_bytes() for path in paths] == installed and not (dev.home / ".github").exists()


def test_doctor_finds_a_moved_program_and_misses_no_local_hooks(dev):
    dev.cairn("hook", "setup", "--agent=gemini")
    install(dev, "--agent=gemini")
    side = worktree(dev)
    assert "error" not in statuses(side, "--fix", about="gemini")
    path = dev.home / ".gemini/settings.json"
    whole = path.read_text()
    path.write_text(whole.replace(str(SCRIPTS), "/gone"))
    assert "/gone/cairn-hook, which is gone" in doctor(side, about="gemini")[0]["text"]
    assert "fixed" in statuses(side, "--fix", about="gemini")
    assert path.read_text() == whole and not (side.path / ".gemini").exists()


@pytest.mark.parametrize(
    ("agent", "event", "status"),
    [("copilot", "agentStop", "error"), ("copilot", "subagentStart", "warning"), ("cursor", "stop", "error")],
)
def test_doctor_puts_back_a_hook_of_a_flat_file(dev, agent, event, status):
    [path] = map(Path, install(dev, f"--agent={agent}")["changed"])
    whole, damaged = json.loads(path.read_text()), json.loads(path.read_text())
    del damaged["hooks"][event]
    path.write_text(json.dumps(damaged))
    assert [each["status"] for each in doctor(dev, about=agent) if event in each["text"]] == [status]
    assert "fixed" in statuses(dev, "--fix", about=agent) and json.loads(path.read_text()) == whole
    shutil.rmtree(dev.home / ".local/share/cairn/originals")
    dev.cairn("uninstall", "--global")
    assert not path.exists()


def test_the_users_sync_pulls_at_once_and_pushes_only_where_they_have(world, dev, mate):
    mate.note("goal", "Ship the discounts")
    mate.cairn("push")
    install(dev)
    dev.cairn("config", "--global", "sync", "auto")
    session = Served(dev)
    assert "Ship the discounts" in session.start()

    def is_published(words, remote):
        dev.note("todo", words)
        session.hook("SessionEnd")
        return words in remote.everything()

    assert not is_published("Too early", world.origin)
    dev.cairn("push")
    assert is_published("Agreed", world.origin)
    stranger = world.bare("stranger")
    dev.git("remote", "set-url", "origin", stranger.path)
    assert not is_published("Elsewhere", stranger) and "sync-failed" in codes(dev.resume())
    dev.git("remote", "remove", "origin")
    assert "sync-failed" not in codes(dev.resume()) and "automatic" not in session.start()


def test_the_users_settings_keep_their_comments(dev):
    home = dev.at(dev.home)
    before = "# Mine\nBudget: nonsense  # small\nexclude:\n  - ~/a  # a client\n# The end\nsync: pull".replace(
        "\n", "\r\n"
    )
    path = home.write(".config/cairn/config.yaml", codecs.BOM_UTF8 + before.encode())
    for change in (("budget", "4000"), ("exclude", "shop"), ("sync", "--unset"), ("remind", "no")):
        home.cairn("config", "--global", *change)
    after = f"# Mine\nbudget: 4000  # small\nexclude:\n  - ~/a  # a client\n  - {dev.path}\n# The end\nremind: false\n"
    assert path.read_bytes() == codecs.BOM_UTF8 + after.replace("\n", "\r\n").encode()
    assert home.json("config", "--global")["budget"] == dev.json("config")["budget"]
    (dev.home / "a/b").mkdir(parents=True)
    home.cairn("config", "--global", "exclude", "a/b")
    assert "stays excluded" in home.run("config", "--global", "exclude", "a/b", "--unset").stderr
    assert "does not list" in home.fails("config", "--global", "exclude", "a/b", "--unset")
    assert dev.json("config", "--global", "exclude", "../a/", "--unset")["value"] == [str(dev.path)]
    after = after.replace("  - ~/a  # a client\n", "")
    assert path.read_bytes() == codecs.BOM_UTF8 + after.replace("\n", "\r\n").encode()
    assert home.json("config", "--global", "exclude", "--unset")["value"] == []
    assert "--global" in dev.fails("config", "exclude", ".")
