"""Three clones with skewed clocks do anything in any order. CAIRN_TEST_LONG=1 runs many more histories."""

import itertools
import re
import shutil
import tempfile
import time
from pathlib import Path

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from support import LONG, OUTER_ENV, SCRIPTS, Clone, World, decoded, forked, topic

from cairn.cli.main import main

WORDS = re.compile(r"(?:shared|private)-\d+-")
clones, paths, picks = st.integers(0, 2), st.sampled_from(["a.md", "b.md", "sub/c.md"]), st.integers(0, 99)


class Skewed(Clone):
    skew = 0

    def run(self, *arguments, stdin=b"", env=None):
        def skewed():
            real = time.time_ns
            time.time_ns = lambda: real() + self.skew * 10**9
            main()

        return decoded(forked(skewed, [str(SCRIPTS / "cairn"), *map(str, arguments)], self.path, self.env, b""))


class Team(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world = World(Path(tempfile.mkdtemp(dir=Path.cwd())))
        self.clones = []
        for name, skew in (("ahead", 86400), ("right", 0), ("behind", -86400)):
            plain = self.world.clone(name)
            self.clones.append(Skewed(plain.home, plain.path))
            self.clones[-1].skew = skew
        self.numbers = itertools.count()
        self.notes = {}  # word: (clone, id)
        self.hidden, self.purged = set(), set()
        self.lines = {}  # word: (clone, path)
        self.removed = set()  # words that someone deleted or rolled back on purpose
        self.purged_paths = set()

    def word(self, private):
        return f"{'private' if private else 'shared'}-{next(self.numbers)}-"

    def live_words(self, who):
        return set(WORDS.findall("".join(self.clones[who].memory().values())))

    @rule(who=clones, kind=st.sampled_from(["think", "todo", "goal"]), private=st.booleans())
    def note(self, who, kind, private):
        word = self.word(private)
        self.notes[word] = who, self.clones[who].note(kind, word, *["--private"] * private)

    @rule(who=clones, path=paths, at_top=st.booleans(), then_push=st.booleans())
    def learn(self, who, path, at_top, then_push):
        clone, word = self.clones[who], self.word(False)
        old, index = (clone.memory().get(name, "") for name in (path, "MEMORY.md"))
        entry = "" if f"({path})" in index else f"- [Topic {next(self.numbers)}]({path})\n"
        clone.snapshot({path: f"{word}\n{old}" if at_top else f"{old}{word}\n", "MEMORY.md": index + entry})
        self.lines[word] = who, path
        if then_push:
            self.push(who)

    @rule(who=clones)
    def learn_about_the_user(self, who):
        clone, word = self.clones[who], self.word(True)
        index = clone.memory().get("MEMORY.md", "") + f"- [Me](me.md) {word}\n"
        clone.snapshot({"me.md": clone.memory().get("me.md", topic("", "user")) + word + "\n", "MEMORY.md": index})
        self.lines[word] = who, "me.md"

    @rule(who=clones, path=paths)
    def delete(self, who, path):
        if content := self.clones[who].memory().get(path):
            self.removed |= set(WORDS.findall(content))
            self.clones[who].snapshot({path: None})

    @rule(who=clones, pick=picks)
    def restore(self, who, pick):
        if log := self.clones[who].json("recall", "memory", "log"):
            before = self.live_words(who)
            self.clones[who].cairn("recall", "memory", "restore", log[pick % len(log)]["id"], "--yes")
            self.removed |= before - self.live_words(who)

    @precondition(lambda self: self.notes.keys() - self.purged)
    @rule(pick=picks, purge=st.booleans())
    def forget(self, pick, purge):
        candidates = sorted(self.notes.keys() - self.purged)
        who, identity = self.notes[word := candidates[pick % len(candidates)]]
        self.clones[who].cairn("forget", identity, *["--purge", "--yes"] * purge)
        (self.purged if purge else self.hidden).add(word)

    @rule(who=clones, path=paths)
    def purge_file(self, who, path):
        if content := self.clones[who].memory().get(path):
            self.clones[who].cairn("forget", "--memory", path, "--purge", "--yes")
            self.purged |= set(WORDS.findall(content))
            self.purged_paths.add(path)

    @rule(who=clones)
    def push(self, who):
        self.clones[who].cairn("push", "--yes")

    @rule(who=clones)
    def pull(self, who):
        self.clones[who].cairn("pull")

    def teardown(self):
        for who in (0, 1, 2, 0, 1):
            self.push(who)
        self.pull(2)
        self.pull(0)
        published = set(WORDS.findall(self.world.origin.everything("--all")))
        assert not {word for word in published if word.startswith("private") or word in self.purged}
        views = []
        for who, clone in enumerate(self.clones):
            clone.fsck()
            stored = set(WORDS.findall(clone.everything("--all")))
            assert not stored & self.purged

            def visible(written, who=who):
                return {word for word, (owner, _) in written.items() if owner == who or word.startswith("shared")}

            assert {item["text"] for item in clone.log()} == visible(self.notes) - self.hidden - self.purged
            # A purge also takes a file's earlier versions and its offline edits.
            kept = {word for word in visible(self.lines) if self.lines[word][1] not in self.purged_paths}
            assert kept - self.removed <= self.live_words(who)
            assert {word for word in kept if self.lines[word][0] == who} <= stored
            files = {
                path: [line for line in content.splitlines() if "private" not in line]
                for path, content in clone.memory().items()
            }
            views.append({path: lines for path, lines in files.items() if path != "me.md" and lines})
        assert views[0] == views[1] == views[2]
        shutil.rmtree(self.world.root)


def test_after_syncing_all_agree_nothing_is_lost_and_nothing_leaks():
    options = settings(
        max_examples=60 if LONG else 5,
        stateful_step_count=40 if LONG else 25,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(int(OUTER_ENV.get("CAIRN_TEST_SEED", 1)))(Team), settings=options)
