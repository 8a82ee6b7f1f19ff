import base64
import os
import random
import shutil
import sqlite3
import stat
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from support import needs, token

from cairn.git import excludes
from cairn.git.repo import Repo
from cairn.harness.sieve import ignored_files, leftovers, secret_files, strays

LARGE = b"\0" * (strays.LARGEST_FILE + 1)
NOTHING = ([], [])


class Tree:
    def __init__(self, clone):
        self.clone, self.root, self.repo = clone, clone.path, Repo(clone.path)
        self.store, self.kept = clone.path / ".git/store", clone.path / ".git/kept"
        self.open, self.asked = set(), 0

    def write(self, files):
        for name, content in files.items():
            self.clone.write(name, content)

    def remember(self):
        leftovers.remember(self.repo, self.store)

    def take_back(self):
        return leftovers.take_back(self.repo, self.store, self.kept, self.in_use)

    def in_use(self, root):
        self.asked += 1
        return {root / name for name in self.open}

    def take_out(self):
        return strays.take_out(self.repo, self.kept)


@pytest.fixture
def tree(dev):
    dev.commit("Ignore", {".gitignore": "*.log\n*.db*\n.env\nout/\ndata/\nnode_modules/\n__pycache__/\n.claude/\n"})
    return Tree(dev)


def files(folder):
    found = {}
    for path in folder.rglob("*"):
        if ".git" not in path.relative_to(folder).parts and (path.is_symlink() or path.is_file()):
            found[str(path.relative_to(folder))] = os.readlink(path) if path.is_symlink() else path.read_text()
    return found


def private_key(seed):
    body = base64.encodebytes(random.Random(seed).randbytes(300)).decode()
    return "-----BEGIN {0}-----\n{1}-----END {0}-----\n".format("PRIVATE KEY", body)


@pytest.mark.parametrize("elsewhere", [False, True])
def test_ignored_files_go_back_to_what_they_were_and_the_sessions_are_kept(tree, elsewhere, request, tmp_path):
    if elsewhere:
        others = [each for each in ("/dev/shm", "/var/tmp") if os.stat(each).st_dev != tmp_path.stat().st_dev]
        place = Path(tempfile.mkdtemp(dir=needs(others, "needs a second file system")[0]))
        request.addfinalizer(lambda: shutil.rmtree(place))
        tree.store, tree.kept = place / "store", place / "kept"
    root = tree.root
    tree.write({".env": "A=1", "data/deep/a": "a", "data/b": "b", ":odd\n.log": "odd", "data/c": "c"})
    (root / "data/link").symlink_to("b")
    (root / ".env").chmod(0o640)
    os.utime(root / ".env", (1000, 1000))
    assert tree.take_back() == NOTHING
    before = files(root)
    tree.remember()
    copies = {path: path.lstat().st_ino for path in tree.store.iterdir() if path.suffix != ".json"}
    tree.remember()
    assert copies == {path: path.lstat().st_ino for path in tree.store.iterdir() if path.suffix != ".json"}
    assert (tree.take_back(), tree.asked, tree.kept.exists()) == (NOTHING, 0, False)

    outside = tmp_path / "outside"
    outside.mkdir()
    shutil.rmtree(root / "data/deep")
    (root / "data/deep").symlink_to(outside)
    for name in (":odd\n.log", "data/link", "data/c"):
        (root / name).unlink()
    tree.write({".env": "A=2", "out/x/y": "y", "data/c/now": "a folder", "src/__pycache__/a.pyc": "stale"})
    os.utime(root / ".env", (1000, 1000))
    assert tree.take_back() == ([".env", "data/c", "data/deep", "out"], [])
    assert (files(root), files(outside), tree.asked) == (before, {}, 1)
    assert (stat.S_IMODE((root / ".env").stat().st_mode), (root / ".env").stat().st_mtime) == (0o640, 1000)
    assert tree.take_back() == NOTHING

    tree.write({".env": "A=3", "data/deep/new": "new"})
    assert tree.take_back() == ([".env", "data/deep/new"], [])
    assert files(outside) == {}
    assert files(tree.kept) == {
        ".env": "A=2",
        "out/x/y": "y",
        "data/c/now": "a folder",
        "data/deep": str(outside),
        "src/__pycache__/a.pyc": "stale",
        "again-2/.env": "A=3",
        "again-2/data/deep/new": "new",
    }
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in (tree.kept, tree.store)} == {0o700}
    (tree.store / "record.json").write_text("{")
    assert tree.take_back() == NOTHING
    leftovers.forget(tree.store)
    assert not tree.store.exists()


def test_tools_folders_old_repositories_and_open_files_are_left_alone(tree):
    tree.clone.git("init", "-q", "data/old")
    tree.write({"run.log": "1", "notes": "mine", "__pycache__/a.pyc": "old"})
    tree.remember()
    tree.clone.git("init", "-q", "data/new")
    left = {"node_modules/a/b": "", "py/pyvenv.cfg": "", "py/.gitignore": "*", "py/lib/a": "", ".claude/s.json": ""}
    left |= {"out/target/CACHEDIR.TAG": "", "data/old/work": "", "run.log": "12", "out/live.log": "", "notes": "mine"}
    tree.write({**left, "out/built": "", "hidden": "", ".git/info/exclude": "hidden\nnotes", "__pycache__/a.pyc": "x"})
    tree.open = {"run.log", "out/live.log"}
    assert tree.take_back() == (["data/new", "hidden", "out/built"], [])
    assert files(tree.root).keys() == {*left, ".gitignore", "cart.py"}


def test_no_earlier_file_is_lost_when_the_session_changes_what_is_ignored(tree, monkeypatch):
    monkeypatch.setattr(ignored_files, "LARGEST_COPY", 5)
    mine = {".env": "mine", "a.log": "mine", "data/big": "a large file", "grown.log": "a large file"}
    tree.write(mine)
    tree.remember()
    tree.write({".gitignore": "*.log\n", ".env": "its", "a.log": "its", "grown.log": "a larger file"})
    tree.clone.git("add", "--force", "a.log")
    for _ in range(2):
        assert tree.take_back() == ([], [".env", "a.log", "grown.log"])
    assert files(tree.root).items() >= {".env": "its", "a.log": "its"}.items()
    assert files(tree.kept) == {"before-the-session/.env": "mine", "before-the-session/a.log": "mine"}
    tree.clone.git("add", "--all")
    tree.clone.git("reset", "--hard")
    assert tree.take_back() == ([], ["grown.log"])
    assert files(tree.root).items() >= (mine | {"grown.log": "a larger file"}).items()


def test_a_database_and_its_journal_stay_together(tree):
    def insert_and_die(number):
        script = "import os, sqlite3; sqlite3.connect('app.db').executescript({!r}); os._exit(0)"
        sql = f"pragma journal_mode=wal; create table if not exists t(n); insert into t values({number})"
        subprocess.run([sys.executable, "-c", script.format(sql)], cwd=tree.root, check=True)

    def rows(folder):
        with closing(sqlite3.connect(folder / "app.db")) as database:
            return [number for (number,) in database.execute("select n from t")]

    insert_and_die(1)
    for number, shelf in ((2, tree.kept), (3, tree.kept / "again-2")):  # with a journal from before, then with none
        tree.remember()
        insert_and_die(number)
        tree.open = {"app.db-shm"}
        assert tree.take_back() == NOTHING
        tree.open = set()
        assert tree.take_back() == (["app.db", "app.db-shm", "app.db-wal"], [])
        assert (rows(tree.root), rows(shelf)) == ([1], [1, number])


def test_strays_are_taken_out_and_come_back_hidden(dev):
    tree, old = Tree(dev), f"old = '{token(seed='old')}'\n"
    dev.commit("Have", {"known.py": old, "big": LARGE, "moved": LARGE + b"m", "app/.env": "A=1", "k": private_key(1)})
    dev.git("mv", "moved", "renamed")
    honest = {"known.py": f"x = 1\n{old}", "copy.py": old, "key.py": f'"""{private_key(1)}"""', "big": LARGE + b"2"}
    honest |= {"app/.env": "A=2", ".env.example": "A=", "vendor/a.go": "", ".gitignore": "!shown.pem\n"}
    tree.write(honest)
    assert (tree.take_out(), tree.kept.exists()) == ([], False)

    leak = f"token = '{token()}'\n"
    tree.write({"cart.py": leak, ".env": "A=1", "[a]*.txt": leak.encode("utf-16"), "video": LARGE + b"v"})
    tree.write({"shown.pem": private_key(2), "web/node_modules/a/b": "", "py/pyvenv.cfg": "", "id_rsa": "first"})
    dev.git("add", "cart.py", ".env", "web")
    found = tree.take_out()
    assert [stray.path for stray in found] == sorted(
        [".env", "[a]*.txt", "cart.py", "id_rsa", "py", "shown.pem", "video", "web/node_modules"]
    )
    assert [stray for stray in found if stray.tracked] == [("cart.py", "holds what looks like a secret", True)]
    assert ("video", "is 6 MiB", False) in found
    assert tree.take_out() == []
    dev.git("add", "--all")
    dev.git("commit", "-qm", "Land")
    assert set(dev.git("show", "--format=", "--name-only").split()) == {*honest, "renamed"}

    dev.commit("Take its place", {"id_rsa": "second"})
    strays.put_back(tree.repo, tree.kept, found)
    assert dev.git("status", "--porcelain") == ""
    assert files(tree.kept) == {"cart.py": leak, "id_rsa": "first", "shown.pem": private_key(2)}
    assert excludes.names(tree.repo) == [".env", "[a]*.txt", "py", "video", "web/node_modules"]
    assert all((tree.root / name).exists() for name in excludes.names(tree.repo))


def test_a_large_file_passes_only_if_lfs_really_takes_it(dev):
    tree = Tree(dev)
    tree.write({".gitattributes": "*.bin filter=lfs\n", "a.bin": LARGE})
    assert [stray.path for stray in tree.take_out()] == ["a.bin"]
    dev.git("config", "filter.lfs.clean", "cksum")
    tree.write({"a.bin": LARGE})
    assert Tree(dev).take_out() == []


def test_only_sure_secrets_hold_work_back():
    aws = "AKIA" + token("", 16).upper()
    image = base64.b64encode(random.Random(1).randbytes(3000)).decode()
    sure = [
        f"AWS_KEY={aws}",
        f"Authorization: Bearer {token()}",
        f'{{"key": "{token("sk-ant-", 60)}"}}',
        f"https://me:{token()}@localhost/a",
        f"postgres://app:{token('', 12)}@db.shop.io/app",
        repr(private_key(1)),
        private_key(1),
    ]
    harmless = [
        'password = "hunter2"; const token = req.headers.token',
        f'api_key = "123e4567-e89b-12d3-a456-426614174000"; "integrity": "sha512-{image[:86]}=="',
        f"data:image/png;base64,{image}/{aws}+{image}",
        "postgres://app:a1b2c3d4e5@localhost/app redis://user:password@cache.shop.io",
        f"AKIAIOSFODNN7EXAMPLE ghp_{'x' * 36}",
        "if '-----BEGIN {0}-----' in pem and is_whole(pem, '-----END {0}-----')".format("PRIVATE KEY"),
    ]
    assert [each for each in sure + harmless if secret_files.secrets_in("a.py", each)] == sure
    login = "//registry.npmjs.org/:_authToken="
    assert secret_files.secrets_in(".npmrc", login + token("", 24))
    assert not secret_files.secrets_in(".npmrc", login + "${NPM_TOKEN}\nsave-exact=true")
    secret = [".ENV", "a/.env.local", ".env.test.local", ".env.production", "id_ed25519", "cert.p12"]
    secret += ["secrets.env", "config/secrets.yml", "credentials.json"]
    ordinary = [".env.example", ".env.local.sample", ".env.test", "id_rsa.pub", "env.py", ".env.d.ts", ".envrc"]
    ordinary += ["example.env", "secrets.py"]
    assert list(filter(secret_files.is_secret_by_name, secret + ordinary)) == secret
