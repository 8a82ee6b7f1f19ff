"""The helper's two ways of starting a command and of finding what that left, of which a system uses only one."""

import os
import sys

import pytest
from support import forked, has_ended

from cairn.processes import helper
from cairn.processes.descendants import Descendants

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has both")


@pytest.mark.parametrize(("spawn", "is_portable"), [(helper._spawn, False), (helper._fork, True)])
def test_what_a_command_leaves_is_ended(tmp_path, spawn, is_portable):
    def run_and_end():
        descendants = Descendants()
        if is_portable:
            descendants._adopts = descendants._has_child_lists = False
        script = b"sleep 60 & echo $! > pids; sleep 60 & kill -STOP $!; echo $! >> pids; exit 3"
        command = spawn([b"sh", b"-c", script], {b"PATH": b"/usr/bin:/bin"}, [0, 1, 2])
        descendants.add(command)
        while command not in (ended := descendants.collect()):
            os.read(descendants.child_ended, 4096)
        print(ended[command], descendants.may_remain, descendants.end())

    done = forked(run_and_end, ["helper"], tmp_path, {}, b"")
    assert done.stdout == b"3 True []\n", done.stderr
    assert [has_ended(int(pid)) for pid in (tmp_path / "pids").read_text().split()] == [True, True]
