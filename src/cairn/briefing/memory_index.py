"""The index of each memory that the reader does not load by itself. It fills the room that the sections leave."""

import math
import posixpath
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from cairn.base import text
from cairn.base.errors import CairnError
from cairn.briefing import relevance
from cairn.briefing.item import Item
from cairn.briefing.model import Fact, Notice, Part, Section
from cairn.briefing.sections import memory as memory_section
from cairn.briefing.viewpoint import Viewpoint
from cairn.context.index import cue_words
from cairn.memory.store import Memory

if TYPE_CHECKING:
    from cairn.memory.contents import Contents

_MOST_RANKED = 500
_RANKED_CHARACTERS = 600


def not_loaded_by(view: Viewpoint, agent: str | None) -> list[str]:
    """Memory that spans projects is left out: an agent could repeat another project's affairs to this one's team."""
    wanted = []
    for name, memory in memory_section.memories(view).items():
        is_loaded = name == agent and memory.place is not None and not memory.place.switched_off_by
        if not is_loaded and not memory.host.memory_spans_projects:
            wanted.append(name)
    return wanted


def section(agents: Sequence[str]) -> Section:
    return Section("memory_index", partial(_select, agents), "Entry", longest_line=_RANKED_CHARACTERS)


def _select(agents: Sequence[str], view: Viewpoint, limit: int | None) -> Part:
    """In the index's own order. It holds personal lines, so it is only for the clone's owner."""
    items: list[Item] = []
    facts = []
    warnings = []
    found = {agent: _contents(view, agent) for agent in agents} if view.state.with_private else {}
    listed = {agent: contents for agent, contents in found.items() if contents}
    for agent, contents in listed.items():
        memory = memory_section.memories(view)[agent]
        if contents.problem:
            warnings.append(Notice("memory-index-unreadable", f"{memory.host.title}'s {contents.problem}"))
        whose = (agent,) if agent != "claude" or len(listed) > 1 else ()
        entries = [Item(None, "memory", line.text, remarks=whose, private=line.is_held) for line in contents.entries]
        if entries:
            facts.append(_introduction(view, memory, entries))
            items += entries
    return Part(items, facts=facts, warnings=warnings)


def _contents(view: Viewpoint, agent: str) -> "Contents | None":
    """From the directory; else from the snapshot, which is all that a pull leaves where the host has never run."""
    memory = memory_section.memories(view)[agent]
    try:
        scan = None if view.at_commit else memory_section.scan_of(view, agent)
        live = list(scan.files) if scan and not isinstance(scan, CairnError) else []
        snapshot = None if live else memory_section.snapshot_of(view, agent)
        if not live and not snapshot:
            return None
        from cairn.memory import contents  # most of Claude Code's starts do not get here

        return contents.of_snapshot(memory, snapshot) if snapshot else contents.of_directory(memory, live)
    except (CairnError, OSError):
        return None  # the memory's own section warns of it


def _introduction(view: Viewpoint, memory: Memory, entries: list[Item]) -> Fact:
    from cairn.memory import naming

    prefix = naming.prefix(memory, memory_section.memories(view).values())
    count = text.count(len(entries), "entry", "entries")
    advice = f"{memory.host.title}'s memory has {count}; `cairn show {prefix}PATH` opens a file"
    if any(entry.private for entry in entries):
        advice += ". The team does not get what is marked private, so do not repeat that"
    return Fact("Index", advice)


def ranked(view: Viewpoint, entries: Sequence[Item]) -> list[Item]:
    """Those that name a file which the work changes, then by the rare words shared with its goal and its paths."""
    paths = relevance.changed_paths(view)
    wanted = cue_words.of(" ".join([relevance.goal_text(view), *(posixpath.splitext(path)[0] for path in paths)]))
    if not wanted:
        return list(entries)
    files = {word for path in paths for word in cue_words.of_file(path)}
    wordings = [entry.text[:_RANKED_CHARACTERS] for entry in entries[:_MOST_RANKED]]
    letters = {cue_words.letters(word) for word in wanted}

    def words_shared_with(wording: str) -> list[str]:
        lowered = wording.lower()
        if not any(each in lowered for each in letters):
            return []  # which saves stemming most of them
        return sorted(cue_words.of(wording).keys() & wanted.keys())

    shared = [words_shared_with(wording) for wording in wordings]
    having = Counter(word for words in shared for word in words)

    def order(place: int) -> tuple[bool, float]:
        named = (word for path in cue_words.paths_in(wordings[place]) for word in cue_words.of_mention(path))
        return files.isdisjoint(named), -sum(math.log(len(shared) / having[word]) for word in shared[place])

    return [*(entries[place] for place in sorted(range(len(shared)), key=order)), *entries[_MOST_RANKED:]]
