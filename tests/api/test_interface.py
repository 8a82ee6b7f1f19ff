import io
import logging
import pickle
import re
import sys
import typing
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sessions_support import Session
from support import PROJECT, topic

import cairn
from cairn import Cairn, CairnError, ConsentError, UsageError, results

METHODS = [name for name in dir(Cairn) if not name.startswith("_")]


def test_the_public_surface_is_small_and_documented():
    manual = (PROJECT / "docs/python.md").read_text(encoding="utf-8")
    assert [name for name in (*cairn.__all__, *METHODS) if not re.search(rf"[`.]{name}\b", manual)] == []
    assert all(getattr(Cairn, name).__doc__ for name in METHODS)
    assert all(hasattr(cairn, name) for name in cairn.__all__) and not hasattr(cairn, "Workspace")


def test_every_method_returns_a_public_type_with_json():
    for name in set(METHODS) - {"open", "close", "author"}:
        returned = typing.get_type_hints(getattr(Cairn, name), localns=vars(results))["return"]
        for part in (typing.get_origin(returned) or returned, *typing.get_args(returned)):
            assert part.__name__ in results.__all__ and hasattr(part, "to_json"), name


def test_importing_loads_next_to_nothing(dev):
    probe = "import sys; before = set(sys.modules); import cairn; print(*set(sys.modules) - before)"
    loaded = set(dev.spawn(sys.executable, "-c", probe).stdout.split())
    assert loaded - {"errno"} == {"cairn", "cairn.base", "cairn.base.errors"}


def test_the_manuals_examples_run_in_silence(dev):
    examples = re.findall(r"```python\n(.*?)```", (PROJECT / "docs/python.md").read_text(encoding="utf-8"), re.S)
    dev.commit("Money", {"money.py": "CENTS = 100\n"})
    dev.remember({"tax.md": topic("Round once.")})
    shown = []
    for example in examples:
        result = dev.spawn(sys.executable, "-c", example)
        assert (result.returncode, result.stderr) == (0, "")
        shown.append(result.stdout)
    assert len(shown) == 4
    assert "Decided:   prices are integer cents: floats drift" in shown[0]
    assert shown[1].startswith("decision prices are integer cents 20")
    assert shown[2] == "this changes 1 memory file\n"
    assert shown[3] == "warning: there is no file typo.py; the note names it all the same\n"
    assert "Round once." in dev.memory()["tax.md"]


def mutable_parts(value):
    if isinstance(value, list | dict | set):
        return [value]
    parts = value.values() if hasattr(value, "values") else value if isinstance(value, tuple) else ()
    return [found for part in parts for found in mutable_parts(part)]


def test_results_cannot_be_changed(project, dev):
    dev.remember({"a.md": "a\n"})
    note = project.note("decision", "cents", files="cart.py")
    made = [project.capture_memory(), project.push(dry_run=True), project.pack(), project.why("cart.py")]
    made += [project.search("cents"), project.resume().lists, project.memory_diff(), project.settings()]
    assert mutable_parts((note, *made)) == []
    for result in (note, project.resume()):
        with pytest.raises(AttributeError):
            result.branch = "other"
    assert note.files == ("cart.py",) and abs(datetime.now(UTC) - note.time) < timedelta(minutes=1)


def test_threads_share_one_cairn(project):
    def work(number):
        note = project.note("todo", f"task{number}")
        assert note.id in [hit.id for hit in project.search(f"task{number}")]
        assert note.id in [item.id for item in project.resume(everything=True).lists["open"]]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(24)))
    assert len(project.context_log(kinds="todo")) == 24


def test_a_branch_switch_and_a_new_setting_are_seen(project, dev):
    project.note("goal", "on main")
    dev.git("switch", "-qc", "refunds")
    dev.cairn("config", "budget", "4000")
    assert project.note("goal", "on refunds").branch == "refunds"
    assert (project.resume().goal.text, project.setting("budget").value) == ("on refunds", 4000)


def test_paths_start_from_the_opened_directory(project, dev):
    project.note("todo", "x")
    project.export("out.jsonl")
    assert project.import_events("out.jsonl").known == 1
    assert project.report("page.html").path == dev.path / "page.html"
    assert sorted(path.name for path in dev.path.glob("*.*")) == [".git", "cart.py", "out.jsonl", "page.html"]


def test_a_stream_stays_open(project):
    stream = io.BytesIO(b'{"kind": "todo", "text": "x"}\n')
    assert project.import_events(stream).added == 1 and not stream.closed


def test_nothing_is_printed(project, dev, capfd, caplog):
    dev.write("new.py", "")
    dev.git("add", "new.py")
    with caplog.at_level(logging.WARNING, "cairn"):
        project.note("think", "x", files=["gone.py"])
    assert project.commit("-m", "New") == (dev.head(), True)
    with pytest.raises(CairnError, match="nothing to commit"):
        project.commit("-m", "Again")
    assert "gone.py" in caplog.text and capfd.readouterr() == ("", "")


def test_consent_is_asked_for_or_refused(project, dev):
    note = project.note("think", "leak")
    with pytest.raises(ConsentError) as refusal:
        project.forget(note.id, purge=True)
    assert refusal.value.details == (f"think {note.id[:7]}: leak",)
    with pytest.raises(CairnError, match="you declined"):
        Cairn.open(dev.path, ask=lambda request: False).forget(note.id, purge=True)
    assert "leak" in dev.everything()
    assert Cairn.open(dev.path, ask=lambda request: True).forget(note.id, purge=True).purged
    assert "leak" not in dev.everything()


@pytest.mark.parametrize(
    "call",
    [
        lambda project: project.note("checkpoint", "x"),
        lambda project: project.note("think", "x", to="a@example.com"),
        lambda project: project.note("think", "x", files="a\0b"),
        lambda project: project.resume("a\0b"),
        lambda project: project.resume(budget=0),
        lambda project: project.search("x", limit=-1),
        lambda project: project.why("a\0b"),
        lambda project: project.push(only="code"),
        lambda project: project.capture_session(summary="x"),
        lambda project: project.claim_feature(minutes=-1),
        lambda project: project.harness_run(thread="t"),
        lambda project: project.harness_run(session_minutes=-1),
        lambda project: project.harness_run(max_sessions=-1),
        lambda project: project.harness_run(max_tries=0),
        lambda project: project.verify_features(timeout=0),
        lambda project: project.search("x", limit=None),
        lambda project: project.search("x", since="2026-01-01"),
        lambda project: project.import_events(io.StringIO("")),
        lambda project: project.configure("budget", [1, 2]),
        lambda project: project.configure("private", ["a*", 3]),
        lambda project: project.note("act", "x", files=3),
        lambda project: project.verify_features(timeout="3"),
        lambda project: project.search("x", since=datetime.min),
        lambda project: project.configure("private", {"a.md": True}),
    ],
)
def test_a_wrong_argument_is_refused_before_anything_is_written(project, dev, call):
    with pytest.raises(UsageError):
        call(project)
    assert not dev.state_dir.exists()


def test_other_failures_are_cairn_errors_too(project, dev):
    for path in (dev.home, dev.path / "typo"):
        with pytest.raises(CairnError, match="git repository"):
            Cairn.open(path)
    with pytest.raises(CairnError, match="No such file"):
        project.import_events("nowhere.jsonl")
    project.close()
    with pytest.raises(CairnError, match="closed"):
        project.resume()


def test_a_list_setting_takes_a_list(project):
    assert project.configure("private", ["secret.md", "pay*"]).value == ("secret.md", "pay*")


def test_results_and_errors_cross_processes(project, dev):
    dev.remember({"a.md": "a\n"})
    project.note("decision", "cents", files=None)
    for result in (project.resume(), project.pack(), project.search("cents", kinds=None), project.push()):
        assert pickle.loads(pickle.dumps(result)) == result
    with pytest.raises(ConsentError) as refusal:
        project.forget(project.resume().lists["decisions"][0].id, purge=True)
    copy = pickle.loads(pickle.dumps(refusal.value))
    assert (type(copy), str(copy), vars(copy)) == (ConsentError, str(refusal.value), vars(refusal.value))


def test_the_briefing_has_its_sessions_as_values(project, dev):
    Session(dev).ask("Add refunds to the cart page").reply("Added.").read()
    briefing = project.resume()
    assert (briefing.last_session, briefing.parallel_sessions) == (project.sessions()[0], ())
