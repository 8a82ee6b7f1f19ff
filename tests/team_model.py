"""A model of the whole product: three people do anything in any order, and each step is checked against three rules.

1. A purge removes what it listed, everywhere, and nothing else. What is like it stays, and is not published.
2. What was held back does not leave until it is released. Nor does text that only automatic snapshots saw.
3. What cairn cannot read removes nothing from anyone.

Each line that is written has a marker of its own, so the model follows markers and knows nothing of how cairn works.
"""

import itertools
import os
import random
import re
import shutil
import signal
import time
import traceback
from collections import Counter
from typing import NamedTuple

from support import SCRIPTS, Clone, decoded, forked, token, topic

from cairn.cli.main import main

MARKER = re.compile(r"mark-\d+-|ghp_\w{36}|span-\d+-")
INDEX = "MEMORY.md"
PATHS = ("a.md", "b.md", "c.md", "d.md", "sub/e.md", "sub/f.md")
UNCLOSED_TAG, BROKEN_FIELD = "<private>\n", "bad: 'one' 'two'\n"
DAY = 86400


class Person(Clone):
    def __init__(self, clone):
        super().__init__(clone.home, clone.path)
        self.name = clone.home.name
        self.skew = 0
        self.patterns = set()
        self.branch_pattern = None
        self.held_paths = set()
        self.released_paths = set()
        self.known_purges = set()

    def run(self, *arguments, stdin=b"", env=None, kill_after=None):
        def command():
            real = time.time_ns
            time.time_ns = lambda: real() + self.skew * 10**9
            if kill_after is not None:
                os.setsid()
                if os.fork() == 0:
                    time.sleep(kill_after)
                    os.killpg(0, signal.SIGKILL)
            main()

        return decoded(forked(command, [str(SCRIPTS / "cairn"), *map(str, arguments)], self.path, self.env, b""))

    def memory(self):
        """Through links, and without the padding of an oversized file."""
        found = {}
        for path in (path for path in self.memory_dir.rglob("*") if path.is_file()):
            with open(path, "rb") as file:
                found[str(path.relative_to(self.memory_dir))] = file.read(2**16).rstrip(b"\0").decode()
        return found

    def is_readable(self, path):
        live = self.memory_dir / path
        return not live.is_symlink() and not (live.exists() and live.stat().st_size > 2**16)

    def matches_rule(self, path):
        return original(path) in (*self.patterns, self.branch_pattern)

    def versions(self, refs="refs/cairn/*memory/*"):
        """The blob ids that each memory path has had under the refs."""
        log = self.git("log", "--raw", "--no-abbrev", "--no-renames", "-m", "--root", "--format=", f"--glob={refs}")
        return {(path, blob) for blob, path in re.findall(r" (\w{40}) [AM]\t(.*)", log)}


class Purge(NamedTuple):
    path: str
    contents: list[str]  # of the versions that the team had
    blobs: set[str]


def original(path):
    return re.sub(r"\.conflict-\w{7}", "", path)


def markers(content):
    return set(MARKER.findall(content))


def placed(files):
    """Each marker with its file. A conflict copy counts as the file that it was split from."""
    return {(original(path), marker) for path, content in files.items() for marker in markers(content)}


def lost(before, after):
    """A secret or a private span goes with its line, but must not be masked while the line stays."""
    gone = placed(before) - placed(after)
    return gone - {(path, secret) for path, marker in gone for secret in (token(seed=marker), in_span(marker))}


def in_span(marker):
    return marker.replace("mark", "span")


def fresh_topic(number):
    return topic(" ".join(f"about{number}x{n}" for n in range(60)))


def subject(content):
    """None for an earlier version whose lines were all masked, because another file has them under the tag."""
    found = re.search(r"about(\d+)", content)
    return found and found[1]


class Team:
    def __init__(self, world, seed):
        self.world, self.chance = world, random.Random(seed)
        self.people = [Person(world.clone(name)) for name in ("ann", "bob", "cyd")]
        for person in self.people:  # only a re-clone needs the backup, which is a fifth of a push's time
            person.write("../.config/cairn/config.yaml", "backup: false\n")
        self.remote = Person(world.origin)
        self.remote.git("config", "receive.autogc", "false")
        self.numbers = itertools.count()
        self.done = Counter()
        self.trace = []
        self.notes = {}  # marker: (author, id, is private)
        self.gone_notes, self.purged_notes = set(), set()
        self.written = set()  # (path, marker)
        self.removed = set()  # (path, marker) that someone deleted, rolled back or purged on purpose
        self.confined = set()  # markers that must not reach the remote
        self.scribbles = set()
        self.free = set()  # markers that have reached it, or may
        self.purges, self.published_purges = [], set()

    def play(self, steps):
        weights = {
            self.learn: 22, self.push: 12, self.pull: 6, self.note: 4, self.forget: 2, self.copy: 4, self.rename: 2,
            self.delete: 3, self.restore: 2, self.scribble: 2, self.learn_about_the_user: 1, self.add_rule: 3,
            self.drop_rules: 3, self.release: 4, self.spoil: 4, self.mend: 4, self.purge: 3, self.clone_again: 1.5,
            self.lose_state: 1.5, self.wipe: 1, self.gc: 1.5, self.reset_clock: 1.5, self.kill: 3,
        }  # fmt: skip
        try:
            while self.done.total() < steps:
                action, person = (
                    self.chance.choices(list(weights), weights.values())[0],
                    self.chance.choice(self.people),
                )
                self.trace.append(f"{person.name} {action.__name__}")
                if action(person) is False:
                    self.trace.pop()
                else:
                    self.done[action.__name__] += 1
            self.settle()
        except Exception as error:
            error.add_note("\n".join(self.trace))
            (self.world.root / "failure.txt").write_text("".join(traceback.format_exception(error)))
            raise

    def marker(self):
        return f"mark-{next(self.numbers)}-"

    def say(self, *details):
        self.trace[-1] += " " + " ".join(map(str, details))

    def pick_file(self, person):
        paths = [path for path in sorted(person.memory()) if path not in (INDEX, "me.md") and person.is_readable(path)]
        path = self.chance.choice(paths) if paths else None
        self.say(path)
        return path

    def snapshot(self, person, must=False):
        how = self.chance.choice(["asked", "automatic", *(() if must else ["none"])])
        self.say(how)
        if how == "asked":
            person.run("capture", "memory")  # which fails on an empty directory
        elif how == "automatic":
            person.cairn("commit", "--allow-empty", "-qm", "Work")

    def write(self, person, path, content):
        """The file, and its entry in the index."""
        before = person.memory()
        files = {path: content}
        if f"({path})" not in before.get(INDEX, "") and person.is_readable(INDEX):
            files[INDEX] = before.get(INDEX, "") + f"- [Topic]({path}) {self.marker()}\n"
        person.remember(files)
        new = placed(person.memory()) - placed(before)
        self.written |= new
        self.say(*sorted(marker for _, marker in new))
        self.hold_by_rules(person)
        self.snapshot(person, must=path in person.held_paths)

    def hold_by_rules(self, person):
        files = person.memory()
        person.held_paths |= {
            path for path in files if path == "me.md" or (person.matches_rule(path) and person.is_readable(path))
        }
        for path in person.held_paths & files.keys():
            self.confine(files, path)

    def confine(self, files, path):
        entries = "".join(line for line in files.get(INDEX, "").splitlines() if f"({path})" in line)
        self.confined |= markers(files[path] + entries) - self.free

    # What people do. An action that does not apply returns False.

    def learn(self, person):
        path = self.chance.choice(PATHS)
        if not person.is_readable(path):
            return False
        number, marker = next(self.numbers), self.marker()
        content = person.memory().get(path) or fresh_topic(number)
        extras = [
            "",
            f" {token(seed=marker)}",
            f" <private>{in_span(marker)}</private>",
            " names go in `<private>` tags",
        ]
        secret = self.chance.choices(extras, [14, 3, 1, 2])[0]
        if self.chance.random() < 0.5:
            content = content.replace("---\n\n", f"---\n\n{marker}{secret}\n", 1)
        else:
            content += f"{marker}{secret}\n"
        self.say(path)
        return self.write(person, path, content)

    def learn_about_the_user(self, person):
        kind = self.chance.choice(["user", "personal"])
        self.write(person, "me.md", person.memory().get("me.md", topic("taste", kind)) + self.marker() + "\n")

    def copy(self, person, keep=True):
        source, target = self.pick_file(person), self.chance.choice(PATHS)
        if source is None or target in person.memory():
            return False
        self.say(target)
        content = person.memory()[source]
        if source in person.held_paths:
            person.held_paths.add(target)
        else:
            self.free |= markers(content) - self.confined
        if not keep:
            self.remove(person, source)
        return self.write(person, target, content + self.chance.choice(["", self.marker() + "\n"]))

    def rename(self, person):
        return self.copy(person, keep=False)

    def remove(self, person, path):
        self.removed |= placed({path: person.memory()[path]})
        person.remember({path: None})
        person.held_paths.discard(path)

    def delete(self, person):
        if (path := self.pick_file(person)) is None:
            return False
        self.remove(person, path)
        return self.snapshot(person)

    def restore(self, person):
        if not (log := person.json("recall", "memory", "log")):
            return False
        before, number = person.memory(), self.chance.randrange(min(len(log), 6))
        self.say(number)
        person.cairn("recall", "memory", "restore", log[number]["id"], "--yes")
        after = person.memory()
        assert all(after[path] == before[path] for path in before if not person.is_readable(path))
        self.removed |= placed({path: before[path] for path in before if before[path] != after.get(path)})
        person.held_paths &= after.keys()
        # Bringing text back is as deliberate as writing it.
        for path in (path for path in after.keys() - person.held_paths if after[path] != before.get(path)):
            brought_back = markers(after[path])
            self.confined -= brought_back if path in person.released_paths else brought_back & self.scribbles
        return None

    def wipe(self, person):
        """The directory is deleted with a new file that only an automatic snapshot saw."""
        files = person.memory()
        if not files or not all(map(person.is_readable, files)):
            return False
        marker = self.marker()
        person.run("capture", "memory")
        person.remember({f"{marker}file.md": fresh_topic(next(self.numbers)) + f"{marker}\n"})
        person.cairn("commit", "--allow-empty", "-qm", "Work")
        self.confined.add(marker)
        shutil.rmtree(person.memory_dir)
        self.push(person)
        self.pull(person)
        if not person.memory():
            person.cairn("doctor", "--fix")
        assert lost(files, person.memory()) - self.removed == set()
        person.remember({f"{marker}file.md": None})
        return None

    def scribble(self, person):
        """Text that only an automatic snapshot sees."""
        if (path := self.pick_file(person)) is None:
            return False
        content, marker = person.memory()[path], self.marker()
        self.confined.add(marker)
        person.remember({path: f"{content}{marker}\n"})
        person.cairn("commit", "--allow-empty", "-qm", "Work")
        person.remember({path: person.memory()[path].replace(f"{marker}\n", "")})
        self.scribbles.add(marker)
        return None

    def add_rule(self, person):
        path = self.chance.choice(PATHS)
        if self.chance.random() < 0.5:
            self.say(path, "in the clone")
            person.cairn("config", "private", path)
            person.patterns.add(path)
        else:
            self.say(path, "on a branch")
            person.git("switch", "-qC", "rule", "main")
            person.commit("Rule", {".cairn.yaml": f"private: [{path}]\n"})
            person.branch_pattern = path
            person.cairn("commit", "--allow-empty", "-qm", "Work")
        self.hold_by_rules(person)

    def drop_rules(self, person):
        if not person.patterns and not person.branch_pattern:
            return False
        person.git("switch", "-q", "main")
        person.cairn("config", "private", "--unset")
        person.patterns, person.branch_pattern = set(), None
        return None

    def release(self, person):
        paths = [each["path"] for each in person.json("release") if each["path"] != "me.md"]
        if not paths:
            return False
        self.say(path := self.chance.choice(paths))
        return self.try_release(person, path)

    def try_release(self, person, path):
        if path not in person.memory():
            person.cairn("commit", "--allow-empty", "-qm", "Work")  # which may bring it back
        result = person.run("release", path, "--yes")
        assert result.returncode == 0 or "change that first" in result.stderr, result.stderr
        if result.returncode == 0 and original(path) != INDEX:
            entries = "".join(line for line in person.memory().get(INDEX, "").splitlines() if f"({path})" in line)
            self.confined -= markers(entries + person.memory().get(path, ""))
            self.free |= markers(entries + person.memory().get(path, ""))
            person.released_paths.add(path)
            person.held_paths.discard(path)

    def spoil(self, person):
        how = self.chance.choice(["link", "link the index", "oversize", "frontmatter", "tag"])
        self.say(how)
        path = INDEX if how == "link the index" else self.pick_file(person)
        if path not in person.memory() or not person.is_readable(path):
            return False
        live, content = person.memory_dir / path, person.memory()[path]
        if how.startswith("link"):
            live.symlink_to(shutil.move(live, person.home / f"dotfile-{next(self.numbers)}"))
        elif how == "oversize":
            os.truncate(live, 10 * 2**20 + 1)
        elif how == "frontmatter":
            live.write_text(content.replace("---\n", f"---\n{BROKEN_FIELD}", 1))
        else:
            live.write_text(content.replace("---\n\n", f"---\n\n{UNCLOSED_TAG}", 1))
        return self.snapshot(person)

    def mend(self, person):
        spoiled = {
            path: content.replace(BROKEN_FIELD, "").replace(UNCLOSED_TAG, "")
            for path, content in person.memory().items()
            if BROKEN_FIELD in content or UNCLOSED_TAG in content or not person.is_readable(path)
        }
        person.remember(dict.fromkeys(spoiled))
        person.remember(spoiled)
        return None if spoiled else False

    def note(self, person):
        marker, is_private = self.marker(), self.chance.random() < 0.3
        kind = self.chance.choice(["think", "todo", "next", "goal"])
        self.notes[marker] = person, person.note(kind, marker, *(["--private"] if is_private else [])), is_private
        if is_private:
            self.confined.add(marker)

    def forget(self, person):
        own = sorted(marker for marker in self.notes.keys() - self.gone_notes if self.notes[marker][0] is person)
        if not own:
            return False
        marker, is_purge = self.chance.choice(own), self.chance.random() < 0.6
        if marker not in person.cairn("export"):
            return False  # a new clone that has not pulled yet
        self.say(marker, "purge" if is_purge else "hide")
        person.cairn("forget", self.notes[marker][1], *(["--purge", "--yes"] if is_purge else []))
        self.gone_notes.add(marker)
        if is_purge:
            self.purged_notes.add(marker)
            assert marker not in person.everything()
            person.fsck()
        return None

    def purge(self, person, kill_after=None):
        if (path := self.pick_file(person)) is None or original(path) == INDEX:
            return False
        person.run("capture", "memory")
        before = person.memory()
        command = ("forget", "--memory", path, "--purge")
        prompt = person.run(*command).stderr
        assert f"{path}: " in prompt
        for other in (
            other for other in before if original(other) not in (INDEX, "me.md") and person.is_readable(other)
        ):
            assert other in prompt or subject(before[other]) != subject(before[path])
        listed = {blob for name, blob in person.versions() if name == path}
        shared = {blob for name, blob in person.versions("refs/cairn/remotes/*/memory/*") if name == path}
        contents = {blob: person.git("cat-file", "blob", blob) for blob in listed}
        self.removed |= placed({path: "".join([*contents.values(), before[path]])})
        self.removed |= {(INDEX, marker) for marker in markers(self.entries_ever(person, path))}
        if kill_after is not None:
            self.killed(person, kill_after, *command, "--yes")
        if path in person.memory():
            person.cairn(*command, "--yes")
        kept = {blob for _, blob in person.versions()}
        stored = person.git("cat-file", "--batch-check=%(objectname)", "--batch-all-objects").split()
        assert listed.intersection(stored) - kept == set()

        after = person.memory()
        assert {name: after.get(name) for name in before if original(name) != INDEX} == {
            name: None if name == path else before[name] for name in before if original(name) != INDEX
        }
        assert lost(before, after) - self.removed == set()
        assert not {(path, blob) for blob in listed} & person.versions()
        person.fsck()
        person.held_paths.discard(path)
        person.known_purges.add(len(self.purges))
        self.purges.append(Purge(path, [contents[blob] for blob in shared], shared))
        self.hold_lookalikes(person, after, [before[path]])
        return None

    def entries_ever(self, person, path):
        indexes = {blob for name, blob in person.versions() if original(name) == INDEX}
        stored = person.git("cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in indexes))
        return "".join(line for line in stored.splitlines() if f"({path})" in line)

    def hold_lookalikes(self, person, files, contents):
        subjects = set(map(subject, contents))
        for path, content in files.items():
            if original(path) in (INDEX, "me.md") or not person.is_readable(path):
                continue
            if subject(content) in subjects and markers(content) - self.free - self.secrets(content):
                person.held_paths.add(path)
                self.confine(files, path)

    def secrets(self, content):
        return {marker for marker in markers(content) if not marker.startswith("mark-")}

    def push(self, person, kill_after=None):
        self.exchange(person, kill_after, "push", "--yes")
        self.published_purges |= {number for number in person.known_purges if self.purges[number].blobs}
        on_remote = self.remote.versions() if self.published_purges else set()
        for purge in (self.purges[number] for number in self.published_purges):
            assert not {(purge.path, blob) for blob in purge.blobs} & on_remote

    def pull(self, person, kill_after=None):
        self.exchange(person, kill_after, "pull")

    def exchange(self, person, kill_after, *command):
        before = person.memory()
        for number in sorted(self.published_purges - person.known_purges):
            purge, had = self.purges[number], person.versions()
            person.known_purges.add(number)
            if any((purge.path, blob) in had for blob in purge.blobs):
                known = [person.git("cat-file", "blob", blob) for blob in purge.blobs if (purge.path, blob) in had]
                self.hold_lookalikes(person, before, known)
        if kill_after is not None:
            self.killed(person, kill_after, *command)
        result = person.run(*command)
        assert result.returncode == 0, result.stderr
        after = person.memory()
        # A held file changes only if it was a purged version, and the team's later file has taken its place.
        person.held_paths = {path for path in person.held_paths & after.keys() if after[path] == before.get(path)}
        if command[0] == "push" and "the memory has no snapshot yet, so it is not pushed" not in result.stderr:
            assert [
                path for path in person.held_paths & after.keys() if path not in result.stdout + result.stderr
            ] == []
        assert lost(before, after) - self.removed == set()
        assert all(after[path] == before[path] for path in before if not person.is_readable(path))
        published = self.world.origin.everything()
        assert markers(published) & self.confined | self.secrets(published) == set()
        self.free |= markers(published)

    def kill(self, person):
        action = self.chance.choice([self.push, self.pull, self.purge])
        self.say(action.__name__)
        return action(person, kill_after=self.chance.uniform(0.01, 0.3))

    def killed(self, person, delay, *command):
        result = person.run(*command, kill_after=delay)
        assert result.returncode in (0, -signal.SIGKILL), result.stderr
        # Locks count as stale after some seconds, and a remote on this disk dies with us, which a real one does not.
        for lock in (person.path / ".git/refs/cairn").rglob("*.lock"):
            os.utime(lock, (0, 0))
        for lock in self.world.origin.path.rglob("*.lock"):
            lock.unlink()
        person.cairn("recall", "memory", "log")

    def clone_again(self, person):
        """With its backup, or else after a push, since notes that are in neither place are gone."""
        with_backup = self.chance.random() < 0.5
        self.say("with the backup" if with_backup else "after a push")
        if with_backup:
            person.cairn("config", "backup", "true")
            person.run("doctor", "--fix")
        else:
            self.push(person)
            self.gone_notes |= {
                marker for marker, (author, _, private) in self.notes.items() if author is person and private
            }
        backups = list(person.home.glob(".local/share/cairn/backups/*.git"))
        person.clone_again(self.world.origin)
        person.branch_pattern = None
        before = person.memory()
        for backup in backups:
            if with_backup:
                person.cairn("import", "backup", backup.stem)
            shutil.rmtree(backup)
        assert lost(before, person.memory()) - self.removed == set()

    def lose_state(self, person):
        shutil.rmtree(person.state_dir, ignore_errors=True)
        shutil.rmtree(person.home / ".local/share/cairn/backups", ignore_errors=True)

    def gc(self, person):
        clone = self.chance.choice([person, self.world.origin])
        clone.git("gc", "-q", "--prune=now")
        clone.fsck()

    def reset_clock(self, person):
        person.skew = self.chance.choice([0, DAY, -DAY, 400 * DAY, -400 * DAY])
        self.say(person.skew)

    def settle(self):
        """Once all is mended and released, everyone has everything that nobody removed."""
        for person in self.people:
            self.mend(person)
            self.drop_rules(person)
            # As the warning says: a copy can be a purged version word for word, and then it never leaves.
            for path in re.findall(r"(\S+) holds purged content", person.run("capture", "memory").stderr):
                if original(path) != INDEX:
                    self.remove(person, path)
        for person in self.people * 4:
            self.trace.append(f"{person.name} settles")
            for each in person.json("release"):
                if "is a purged version" in each["reason"] and each["path"] in person.memory():
                    self.remove(person, each["path"])
                elif each["path"] != "me.md":
                    self.try_release(person, each["path"])
            self.push(person)
        for person in self.people:
            self.pull(person)
            person.fsck()
            stored = person.versions()
            for purge in self.purges:
                assert not {(purge.path, blob) for blob in purge.blobs} & stored
            assert not markers(person.everything()) & self.purged_notes
            visible = {marker for marker, (author, _, private) in self.notes.items() if author is person or not private}
            assert {item["text"] for item in person.log("think", "todo", "next", "goal")} == visible - self.gone_notes
            shared = {
                pair
                for pair in self.written - self.removed
                if pair[1] not in self.confined and not self.secrets(pair[1])
            }
            assert shared - placed(person.memory()) == set()
            waiting = person.json("push", "--dry-run")["pushed"]
            assert not waiting["events"] and not any(memory["changes"] for memory in waiting["memory"])
