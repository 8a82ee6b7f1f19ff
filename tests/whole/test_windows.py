"""On Windows every way in says one sentence. A fresh interpreter is made to look like one there."""

import sys

import pytest

# The standard library asks for the platform too, and Windows's own modules are not here to be had.
AS_ON = """
import os, signal, sys, runpy, subprocess, shutil, importlib.metadata
programs = {each.name: each for each in importlib.metadata.entry_points(group="console_scripts")}
sys.platform = sys.argv.pop(1)
if sys.platform == "win32":
    sys.modules.update(dict.fromkeys(("fcntl", "pwd", "grp", "termios", "tty", "resource")))
    del os.uname, os.geteuid, os.getuid, os.fork, os.killpg, os.posix_spawn, os.O_NOFOLLOW, os.O_NONBLOCK
    del signal.SIGHUP, signal.SIGKILL, signal.SIGQUIT, signal.SIGCHLD
"""
OPEN = """
from cairn import Cairn, CairnError
try:
    Cairn.open()
except CairnError as error:
    sys.exit(str(error))
"""


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("programs['cairn'].load()()", 1),
        ("programs['git-cairn'].load()()", 1),
        ("runpy.run_module('cairn', run_name='__main__')", 1),
        ("programs['cairn-hook'].load()()", 0),
        (OPEN, 1),
    ],
    ids=["cairn", "git-cairn", "module", "hook", "api"],
)
def test_windows_is_pointed_to_wsl(world, code, status):
    result = world.person("dev").spawn(sys.executable, "-c", AS_ON + code, "win32", "init")
    [said] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (status, "")
    assert "Windows" in said and "WSL" in said


def test_cygwin_is_left_alone(world):
    result = world.person("dev").spawn(
        sys.executable, "-c", AS_ON + "programs['cairn'].load()()", "cygwin", "--version"
    )
    assert (result.returncode, result.stdout.split()[0]) == (0, "cairn")
