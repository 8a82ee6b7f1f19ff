"""A section for each kind of knowledge. Findings are rationed: a quiet briefing is better than a full one."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from cairn.briefing import aging, relevance, rewrites
from cairn.briefing.item import Item
from cairn.briefing.model import Part, Section
from cairn.briefing.relevance import Relevance
from cairn.briefing.viewpoint import Viewpoint, once
from cairn.context import kinds
from cairn.context.events import Event
from cairn.context.index import closeness
from cairn.context.index.findings import Wanted
from cairn.git import history
from cairn.knowledge import standing as knowledge
from cairn.knowledge.excerpts import CANDIDATE, QUOTED

_COMMITS_READ = 200
_FINDINGS_READ = 300
_NOTES_ON_FILES = 200
_MOST_PASSED_OVER = 200
# How many findings are shown, by grade and relevance.
_RATIONS = {
    (QUOTED, Relevance.THIS_WORK): 8,
    (QUOTED, Relevance.GOAL): 4,
    (QUOTED, Relevance.OTHER): 3,
    (CANDIDATE, Relevance.THIS_WORK): 4,
}
_LONGEST_LINE = 600
_OUTDATED = frozenset({"files-gone", "files-rewritten"})


class _Ranked(NamedTuple):
    item: Item
    relevance: Relevance

    @property
    def has_sunk(self) -> bool:
        if self.relevance == Relevance.OTHER and "abandoned" in self.item.flags:
            return True
        return self.relevance != Relevance.PINNED and not _OUTDATED.isdisjoint(self.item.flags)

    @property
    def is_unconfirmed(self) -> bool:
        return self.relevance != Relevance.PINNED and CANDIDATE in self.item.flags

    @property
    def tier(self) -> int:
        """Its claim to a line against the other kinds' items. The lower wins."""
        if self.has_sunk:
            return Relevance.OTHER + 1
        return Relevance.OTHER if self.is_unconfirmed else self.relevance


class _Sifted(NamedTuple):
    shown: list[Event]
    left_out: list[Event]


def sections() -> Iterator[Section]:
    for kind, listed in kinds.lists().items():
        yield Section(listed.key, partial(_select, kind), listed.label, listed.rank, _LONGEST_LINE)


def _select(kind: str, view: Viewpoint, limit: int | None) -> Part:
    listed = [each for each in _ranked(view, limit, True) if each.item.kind == kind]
    if limit:
        # What is relevant may also take the other kinds' lines.
        relevant = sum(each.tier < Relevance.OTHER for each in listed)
        listed = listed[: max(_room(view, limit), min(relevant, limit * len(kinds.lists())))]
    tiers = list(itertools.accumulate((each.tier for each in listed), max))
    left_out = sum(note.kind == kind for note in _written(view, limit).left_out)
    return Part([each.item for each in listed], total(view, kind) - left_out, tiers=tiers)


def pinned_notes(view: Viewpoint, limit: int | None) -> Part:
    """Those that have no list of their own to lead."""
    return Part(aging.checked(view, [note for note in _pinned(view) if note.kind not in kinds.lists()]))


def with_pins_in_place(parts: dict[Section, Part], goals: Sequence[Item]) -> dict[Section, Part]:
    """A pinned note that a list has anyway leads that list, instead of being shown twice."""
    (own,) = (section for section in parts if section.select is pinned_notes)
    pins = {item.id for item in parts[own].items}
    shown = {goal.id for goal in goals}
    placed = dict(parts)
    for section, part in parts.items():
        if not section.names_kinds and (leading := [item for item in part.items if item.id in pins]):
            others = [item for item in part.items if item.id not in pins]
            placed[section] = part._replace(items=[*(item.flagged("pinned") for item in leading), *others])
            shown |= {item.id for item in leading}
    placed[own] = Part([item for item in parts[own].items if item.id not in shown])
    return placed


@once
def total(view: Viewpoint, kind: str) -> int:
    return _written_total(view, kind) + sum(finding.kind == kind for finding in _findings(view))


@once
def standing(view: Viewpoint, limit: int | None, with_candidates: bool = True) -> dict[str, list[Item]]:
    """By kind, the most relevant first. What was written leads its equals; the outdated and unconfirmed come last."""
    ordered = [each.item for each in _ranked(view, limit, with_candidates)]
    room = limit and _room(view, limit)
    return {kind: [item for item in ordered if item.kind == kind][:room] for kind in kinds.lists()}


def _room(view: Viewpoint, limit: int) -> int:
    return max(limit, len(aging.pins(view)))


@once
def _ranked(view: Viewpoint, limit: int | None, with_candidates: bool) -> list[_Ranked]:
    found = [finding for finding in _findings(view) if with_candidates or finding.grade != CANDIDATE]
    listed = [*_written(view, limit).shown, *found]
    ranks = {event.id: relevance.of(view, event) for event in listed}
    listed.sort(key=lambda event: (ranks[event.id], bool(event.grade), -relevance.close_to_goal(view).get(event.id, 0)))
    items = rewrites.flagged(view, listed, aging.checked(view, listed))
    ranked = [_Ranked(item, ranks[event.id]) for event, item in zip(listed, items, strict=True)]
    return sorted(ranked, key=lambda each: (each.is_unconfirmed, each.has_sunk))


@once
def _written_total(view: Viewpoint, kind: str) -> int:
    return view.log.count(view.state.in_project(kind))


@once
def _written(view: Viewpoint, limit: int | None) -> _Sifted:
    """The newest of each kind, and the older ones that are pinned, or about this work or its goal."""
    notes = [note for kind in kinds.lists() for note in view.log.select(view.state.in_project(kind), limit)]
    if limit:
        crowded = {note.kind for note in _sifted(view, notes).left_out if _written_total(view, note.kind) > limit}
        for kind in sorted(crowded):
            notes += _newest_shown(view, kind, limit)
    if limit and any(_written_total(view, kind) > limit for kind in kinds.lists()):
        every = view.state.in_project(*kinds.lists())
        if about_work := relevance.about_changed_paths(view, every):
            notes += view.log.select(about_work, _NOTES_ON_FILES)
        notes += view.log.among(every, relevance.close_to_goal(view))
        notes += [note for note in _pinned(view) if note.kind in kinds.lists()]
    return _sifted(view, list({note.id: note for note in notes}.values()))


def _newest_shown(view: Viewpoint, kind: str, limit: int) -> list[Event]:
    """Reads on past what abandoned branches left, and returns that too."""
    shown, left_out = _sifted(view, view.log.select(view.state.in_project(kind), limit + _MOST_PASSED_OVER))
    return [*shown[:limit], *left_out]


def _sifted(view: Viewpoint, listed: list[Event]) -> _Sifted:
    """What an abandoned branch decided does not hold here. What it rejected is often why it was given up, and stays."""
    given_up = aging.from_abandoned_branches(view, listed)
    # So it is with a session that was set aside, unless its note is all that is left of one that it replaced.
    given_up |= {event.id for event in listed if view.attempts.is_void(event) and (event.edit_of or not event.replaces)}
    sifted = _Sifted([], [])
    for event in listed:
        stays = event.id not in given_up or event.kind == "rejected" or relevance.of(view, event) <= Relevance.THIS_WORK
        (sifted.shown if stays else sifted.left_out).append(event)
    return sifted


@once
def _pinned(view: Viewpoint) -> list[Event]:
    notes = [note for note in view.log.get(aging.pins(view)).values() if note.kind in kinds.NOTES]
    shown = [
        note for note in notes if note.kind not in kinds.CLOSINGS and (view.state.with_private or not note.private)
    ]
    return sorted(shown, key=lambda note: note.time, reverse=True)


@once
def _findings(view: Viewpoint) -> list[Event]:
    """Those that get a line."""
    groups: dict[tuple[str | None, Relevance], list[Event]] = {}
    for finding in _sifted(view, _findings_read(view)).shown:
        groups.setdefault((finding.grade, relevance.of(view, finding)), []).append(finding)
    taken = [*groups.get((QUOTED, Relevance.PINNED), ()), *groups.get((CANDIDATE, Relevance.PINNED), ())]
    shortlists = {group: groups.get(group, [])[: 3 * ration] for group, ration in _RATIONS.items()}
    gone = aging.whose_files_are_gone(view, [finding for shortlist in shortlists.values() for finding in shortlist])
    for group, shortlist in shortlists.items():
        taken += sorted(shortlist, key=lambda finding: finding.id in gone)[: _RATIONS[group]]
    return taken


def _findings_read(view: Viewpoint) -> list[Event]:
    """The newest, and the sessions' older ones that are about the goal."""
    commits = history.latest_ids(view.repo, view.code_tips, _COMMITS_READ)
    wanted = Wanted(commits, until=view.state.at, of_sessions=_FINDINGS_READ)
    found = knowledge.found(view.workspace, wanted, view.state.with_private)
    oldest = min((finding.time for finding in found if finding.session), default=None)
    if oldest is None:
        return found
    unread = relevance.close_to_goal(view).keys() - {finding.id for finding in found}
    if rows := closeness.rows_of_findings(view.log.index, unread):
        said = {finding.key for finding in found}
        others = knowledge.found(view.workspace, wanted._replace(commits=(), rows=rows), view.state.with_private)
        # One that is no older was read, and left out as a repeat.
        found += [finding for finding in others if finding.time < oldest and finding.key not in said]
    return found
