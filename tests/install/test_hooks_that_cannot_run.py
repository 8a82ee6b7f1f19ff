"""Hooks that look right and never reach cairn's lines, and hooks that cairn would hide from their writer."""

import re
import subprocess

import pytest
from hooks_support import commit_calls_cairn, doctor, statuses, worktree
from support import PATH, SCRIPTS, needs

from cairn.install import hook_script


@pytest.mark.parametrize(
    "start",
    [
        "#!/bin/sh -e",
        "#! /bin/sh -",
        "#!/usr/bin/env bash",
        "#!/usr/bin/env -S bash -euo pipefail",
        "#!/usr/bin/env bash -e",
        "#!/usr/bin/env -S bash -n",
        "#!/bin/sh -n",
        "#!/bin/sh -e -u",
        "#!/bin/sh -s",
        "#!/bin/sh\r",
        "#!/nowhere/env sh",
        "#!/bin/sh\nPATH=/nowhere",
    ],
)
def test_a_script_has_no_fault_only_if_running_it_calls_the_program(tmp_path, monkeypatch, start):
    monkeypatch.setenv("PATH", PATH)
    program, hook = tmp_path / "cairn-hook", tmp_path / "post-commit"
    program.write_text("#!/bin/sh\ntouch called\n")
    hook.write_bytes(f"{start}\n".encode() + hook_script.block(hook.name, str(program)))
    for path in (program, hook):
        path.chmod(0o755)
    subprocess.run(["sh", "-c", "./post-commit"], cwd=tmp_path, input=b"", capture_output=True, timeout=20)
    assert (hook_script.fault(hook, hook.name) is None) == (tmp_path / "called").exists()


def test_a_shell_that_only_checks_syntax_is_never_called_fixed(dev):
    dev.write(".git/hooks/post-commit", "#!/bin/sh -n\necho theirs\n").chmod(0o755)
    dev.cairn("hook", "setup")
    assert [(each["status"], "`-n`" in each["text"]) for each in doctor(dev, "--fix")] == [("warning", True)]


def test_pre_commit_whose_python_has_lost_it(dev):
    needs((SCRIPTS / "pre-commit").exists(), "pre-commit is not installed; it comes with the test extra")
    dev.cairn("hook", "setup")
    assert dev.spawn(SCRIPTS / "pre-commit", "install", "-t", "post-commit").returncode == 0
    bare = dev.write("../python", f'#!/bin/sh\nexec {SCRIPTS}/python -S "$@"\n')
    bare.chmod(0o755)
    hook = dev.path / ".git/hooks/post-commit"
    hook.write_text(re.sub(r"(?m)^INSTALL_PYTHON=.*", f"INSTALL_PYTHON={bare}", hook.read_text()))
    assert not commit_calls_cairn(dev)
    assert statuses(dev) == {"error"}
    assert statuses(dev, "--fix") == {"fixed"}
    assert commit_calls_cairn(dev)


def test_no_hook_is_created_or_hidden_in_a_tracked_folder(dev):
    dev.commit("Share hooks", {".githooks/pre-push": "#!/bin/sh\n"})
    dev.git("config", "core.hooksPath", ".githooks")
    assert "holds tracked files" in dev.cairn("hook", "setup")
    assert [path.name for path in (dev.path / ".githooks").iterdir()] == ["pre-push"]
    dev.write(".githooks/post-commit", "#!/bin/sh\necho team\n")
    assert dev.git("status", "--porcelain") == "?? .githooks/post-commit"


def test_a_hidden_hook_that_someone_adds_to_becomes_theirs(dev):
    dev.git("config", "core.hooksPath", ".githooks")
    side = worktree(dev)
    dev.cairn("hook", "setup")
    hook = dev.path / ".githooks/post-commit"
    assert "hides this file" in hook.read_text()
    hook.write_text(hook.read_text() + "echo team\n")
    assert [(each["status"], "hides it" in each["text"]) for each in doctor(dev)] == [("error", True)]
    dev.note("think", "any write will do")
    side.note("think", "and one here does not hide it again")
    assert hook.read_text() == "#!/bin/sh\necho team\n"
    assert dev.git("status", "--porcelain", "-uall") == "?? .githooks/post-commit"
    assert side.git("status", "--porcelain") == ""
