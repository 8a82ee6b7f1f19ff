import io
import os
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest
import rig
import support

from cairn import Cairn

pytest.register_assert_rewrite("repair_support", "team_model")
support.preload()

FIRST_RELEASE = "73ab9592d8104b6b0c68f06e01d4ce4ab27522b1"


@pytest.fixture(scope="session", autouse=True)
def warm_process():
    support.warm_up()


@pytest.fixture(scope="session", autouse=True)
def host_caches(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    whole_run = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    rig.share_caches(whole_run / "host-caches")


@pytest.fixture(autouse=True)
def empty_environment(monkeypatch, tmp_path):
    """Code that runs in the test's own process must not find the real home or an agent's variables either."""
    for name in [name for name in os.environ if not name.startswith("PYTEST")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", support.PATH)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def world(tmp_path):
    return support.World(tmp_path)


@pytest.fixture
def dev(world):
    clone = world.clone("dev")
    yield clone
    if clone.path.exists():
        clone.fsck()


@pytest.fixture
def mate(world):
    return world.clone("mate", folder="work/store")


@pytest.fixture
def project(dev, monkeypatch):
    """The API in the test's own process, as dev."""
    for name, value in dev.env.items():
        monkeypatch.setenv(name, value)
    with Cairn.open(dev.path) as opened:
        yield opened


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    """Runs a command with the code of version 0.1.0, which is unpacked and compiled only once."""
    place = tmp_path_factory.mktemp("release")
    command = ["git", "-c", "safe.directory=*", "archive", FIRST_RELEASE, "src"]
    archive = subprocess.run(command, cwd=support.PROJECT, env={"PATH": support.PATH}, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the project's git history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(place, filter="data")

    def run(clone, *arguments):
        result = clone.spawn("cairn", *arguments, env={"PYTHONPATH": str(place / "src")})
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.fixture
def apart():
    """Codex's sandbox lets commands write in /tmp and hides /dev/shm, so neither is like a person's disk."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        yield support.World(Path(directory)).clone("dev")
