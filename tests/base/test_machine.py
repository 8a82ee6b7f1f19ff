"""A machine stays itself when its name changes."""

import os
import subprocess
from pathlib import Path

import pytest
from sessions_support import Session

from cairn.base import machine
from cairn.clone import config, spool


@pytest.fixture
def rename(monkeypatch):
    real = os.uname()
    return lambda name: monkeypatch.setattr(os, "uname", lambda: os.uname_result((real[0], name, *real[2:])))


def test_a_renamed_machine_knows_its_sessions_and_another_of_that_name_does_not(dev, mate, rename):
    rename("laptop.home")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as agent:
        Session(dev, pid=agent.pid).ask("Add rounding to the cart totals").hook("UserPromptSubmit")
        dev.cairn("push")
        mate.cairn("pull")
        assert "on laptop.home" in mate.cairn("recall", "resume")
        rename("laptop.cafe")
        assert "running" in (shown := dev.cairn("recall", "resume")) and "on laptop" not in shown
    assert dev.resume()["last_session"]["state"] == "interrupted"


def test_the_stand_in_address_does_not_follow_the_network(dev, rename):
    (dev.home / ".gitconfig").unlink()
    for name in ("laptop.home", "laptop.cafe"):
        rename(name)
        assert dev.json("capture", "think", name)["author"].endswith("@laptop.home>")


def test_what_0_1_recorded_is_known_by_name(rename):
    rename("first")
    own = spool.process_space()
    rename("second")
    spaces = [own.replace(machine.identity(), name) for name in ("first", "second", "other")]
    assert [spool.is_our_process_space(space) for space in (own, *spaces, None)] == [True, True, True, False, False]


def test_the_id_is_in_the_data_directory_and_survives_trouble(monkeypatch, tmp_path):
    first = machine.identity()
    (stored,) = (config.user_data_dir() / "machines").iterdir()
    assert machine.identity() == first
    stored.write_bytes(b"\xff")
    assert machine.identity() == machine.identity() != first
    Path(tmp_path / "file").touch()
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "file"))
    assert machine.identity() == machine.name()
