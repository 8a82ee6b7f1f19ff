"""The user's taste in git's output changes none of cairn's answers."""

import json

from support import texts

UNUSUAL = """
[log]
showRoot = false
showSignature = true
follow = true
decorate = full
date = relative
abbrevCommit = true
diffMerges = combined
[format]
pretty = oneline
[blame]
ignoreRevsFile = .no-such-file
showRoot = false
blankBoundary = true
markIgnoredLines = true
[diff]
noprefix = true
mnemonicPrefix = true
renames = false
renameLimit = 1
algorithm = patience
indentHeuristic = false
context = 9
interHunkContext = 9
orderFile = .no-such-file
external = false
relative = true
ignoreSubmodules = all
[status]
branch = true
showStash = true
showUntrackedFiles = no
renames = copies
[color]
ui = always
diff = always
[core]
abbrev = 5
quotePath = false
bigFileThreshold = 1
[i18n]
logOutputEncoding = UTF-16
[notes]
displayRef = refs/notes/*
[grep]
patternType = perl
[patchid]
verbatim = true
"""
LINES = "".join(f"price_{number} = {number}\n" for number in range(20))


def answers(clone, settings, variables):
    """The same history, with the same commit ids, recorded and read under the given settings."""
    clone.env |= {f"GIT_{role}_DATE": "2026-01-01T00:00:00Z" for role in ("AUTHOR", "COMMITTER")}
    clone.env |= {f"GIT_{role}_{part}": "dev" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    clone.git("init", "-q")
    theirs = clone.at(clone.path)
    theirs.env |= {"GIT_CONFIG_SYSTEM": str(clone.write(clone.home / "settings", settings)), **variables}
    del theirs.env["GIT_CONFIG_NOSYSTEM"]
    theirs.note("decision", "prices are cents")
    clone.commit("Add the café", {"café.py": LINES})
    clone.git("notes", "add", "-m", "a note of git's")
    theirs.resume()
    clone.git("switch", "-qc", "tax")
    clone.git("mv", "café.py", "shop.py")
    clone.commit("Rename", {"shop.py": LINES.replace("= 9", "= 10")})
    clone.write("draft.py", "")
    briefing = theirs.resume()
    exported = map(json.loads, theirs.cairn("export").splitlines())
    return {
        "patches": [event["data"]["patch"] for event in exported if event["kind"] == "commit"],
        "done": texts(briefing["done"]),
        "warnings": briefing["warnings"],
        "why": [
            [(each["subject"], texts(each["decisions"])) for each in theirs.json("recall", "why", place)["commits"]]
            for place in ("shop.py", "shop.py:1", "shop.py:10")
        ],
    }


def test_unusual_settings_change_nothing(world):
    usual = answers(world.person("plain"), "", {})
    assert [[subject for subject, _ in commits] for commits in usual["why"]] == [
        ["Rename", "Add the café"],
        ["Add the café"],
        ["Rename"],
    ]
    assert len(usual["patches"]) == 2 and "draft.py" in str(usual["warnings"])
    variables = {"GIT_DIFF_OPTS": "-u7", "GIT_ICASE_PATHSPECS": "1"}
    assert answers(world.person("fussy"), UNUSUAL, variables) == usual


def test_a_list_of_reformatting_commits_is_honoured(dev):
    dev.commit("Add tax", {"tax.py": "rate = 'high'\n"})
    dev.write(".ignored", dev.commit("Reformat", {"tax.py": 'rate = "high"\n'}) + "\n")
    dev.git("config", "blame.ignoreRevsFile", ".ignored")
    assert [each["subject"] for each in dev.json("recall", "why", "tax.py:1")["commits"]] == ["Add tax"]
