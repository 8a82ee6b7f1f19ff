import sys

from support import SCRIPTS

from cairn.base import programs


def test_a_folder_beside_the_running_script_is_not_the_program(tmp_path, monkeypatch):
    (tmp_path / "cairn").mkdir()
    monkeypatch.setattr(sys, "argv", [str(tmp_path / "script.py")])
    assert programs.program("cairn") == str(SCRIPTS / "cairn")
