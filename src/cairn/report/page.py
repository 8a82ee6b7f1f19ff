"""Gather the page's parts and fill the template, which escapes every value."""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from cairn.base import clock, masking, text, values
from cairn.base.errors import CairnError
from cairn.base.people import name_of
from cairn.base.statefile import replace_file
from cairn.briefing import render, resume
from cairn.briefing.model import Draft
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import attachments, payloads
from cairn.context.query import Query
from cairn.features import listing
from cairn.features.board import Board
from cairn.git import worktree
from cairn.git.records import Files
from cairn.memory import changes
from cairn.memory.snapshots import Snapshot
from cairn.memory.store import Memory
from cairn.memory.view import Boundary
from cairn.report import timeline
from cairn.sharing import event_filter, rules
from cairn.sharing.personal_memory import PersonalMemory
from cairn.workspace import Workspace

_TEMPLATES = Path(__file__).parent / "templates"
_BRIEFING_BYTES = 8000
_SNAPSHOTS = 40
_FILES_OF_A_SNAPSHOT = 20
_LINES_OF_A_FILE = 120
_FEATURES = 500
_PICTURE_BYTES = 12 * 1024 * 1024


class Report(NamedTuple):
    path: Path
    left_out: Mapping[str, int]  # how many of what, to keep the page quick

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def write(workspace: Workspace, destination: Path, branch: str | None, with_private: bool) -> Report:
    workspace.repo.objects.keep_nothing()
    if not with_private:
        # From here on, every event that is read passes through the filter that `push` uses.
        rules.include_default_branch(workspace)
        share = workspace.config["share_sessions"]
        workspace.log.index.screen = event_filter.Filter(
            workspace.log, share, False, PersonalMemory(workspace).includes
        ).outgoing
    briefing = _briefing(Viewpoint(workspace, branch, with_private=with_private))
    entries, left_out = timeline.entries(workspace, with_private)
    memories = [each for each in workspace.memories() if with_private or not each.host.memory_spans_projects]
    snapshots = [shown for memory in memories for shown in _snapshots(memory, with_private, left_out)]
    script = (_TEMPLATES / "report.js").read_text(encoding="utf-8")
    html = (
        _environment()
        .get_template("report.html")
        .render(
            project=worktree.main_root(workspace.repo).name,
            briefing=briefing,
            rows=render.rows(briefing),
            entries=entries,
            snapshots=snapshots,
            features=_features(workspace, left_out),
            left_out=left_out,
            with_private=with_private,
            now=clock.now(),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )
    replace_file(destination, html.encode())
    return Report(destination, values.frozen(left_out))


def _briefing(view: Viewpoint) -> Draft:
    """The memory has a section of its own on the page, and the state of this work tree is not the project's."""
    draft = resume.draft(view, _BRIEFING_BYTES)
    parts = {section: part for section, part in draft.parts.items() if section.key != "memory"}
    warnings = [notice for notice in draft.warnings if view.state.with_private or notice.code != "uncommitted"]
    return draft._replace(parts=parts, warnings=warnings)


def _environment() -> jinja2.Environment:
    def shown(value: object) -> object:
        return (
            text.inert(masking.clean(value.replace("\r\n", "\n")))
            if type(value) is str
            else ""
            if value is None
            else value
        )

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=shown,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"when": clock.local, "name": name_of, "counted": text.count, "spans": _spans}
    return environment


def _spans(body: str) -> list[tuple[str, bool]]:
    """Text in pieces, each with whether it stood between backticks."""
    return [(piece, bool(number % 2)) for number, piece in enumerate(re.split(r"`([^`\n]+)`", masking.clean(body)))]


def _snapshots(memory: Memory, with_private: bool, left_out: dict[str, int]) -> Iterator[dict[str, Any]]:
    history = memory.history()
    if history.tip is None:
        return
    memory.keeper.records.save_nothing()
    boundary, listed = None if with_private else Boundary(memory, memory.files(history.tip)), history.listing()

    # Imported and side histories are never pushed.
    own = {each.id for each in history.own_line()}
    listed = [each for each in listed if with_private or each.id in own or each.published == "team"]
    masks = memory.keeper.masks(personal=True)

    def files(snapshot: Snapshot | None) -> Files:
        if boundary and snapshot:
            is_public = snapshot.published == "team"
            return boundary.past_view(snapshot, {}, memory.files(snapshot) if is_public else {})
        return {path: masks.masked(entry) for path, entry in memory.files(snapshot).items()}

    if len(listed) > _SNAPSHOTS:
        left_out["memory snapshot"] = left_out.get("memory snapshot", 0) + len(listed) - _SNAPSHOTS
    for snapshot in listed[:_SNAPSHOTS]:
        # A label on unchanged memory is about the change before it, and is as private as that change.
        earlier = next((each for each in history.ancestors(snapshot) if each.tree != snapshot.tree), None)
        parent, after = history.parent(snapshot), files(snapshot)
        found = changes.with_patches(memory.repo, files(parent), after)
        if found or (snapshot.message and files(earlier) != after):
            yield {
                "agent": memory.agent,
                "snapshot": snapshot,
                "files": len(after),
                "changes": [*map(_clipped, found[:_FILES_OF_A_SNAPSHOT])],
                "more": len(found[_FILES_OF_A_SNAPSHOT:]),
            }


def _clipped(change: changes.Change) -> changes.Change:
    lines = [text.clip(line, 500) for line in (change.patch or ["(binary, or too long to compare)"])]
    rest = [f"@@ {len(lines) - _LINES_OF_A_FILE:,} more lines are left out"] if len(lines) > _LINES_OF_A_FILE else []
    return change._replace(patch=lines[:_LINES_OF_A_FILE] + rest)


def _features(workspace: Workspace, left_out: dict[str, int]) -> dict[str, Any] | None:
    try:
        listed = listing.look_for(workspace.repo.work_tree)
    except CairnError:
        return None  # the briefing says what is wrong with it
    if listed is None or not listed.features:
        return None
    board, rows, room = Board(workspace, listed), [], _PICTURE_BYTES
    for feature in listed.features[:_FEATURES]:
        runs = board.runs(feature)[:5]
        pictures = []
        for name, blob in next((run.attachments for run in runs if run.attachments), {}).items():
            data = attachments.read(workspace.repo, blob)
            if data and (room := room - len(data)) >= 0:
                # Marked as safe so that it skips the masking of text; base64 needs no escaping.
                pictures.append(
                    (name, Markup(f"data:{attachments.media_type(data)};base64,{base64.b64encode(data).decode()}"))
                )
            else:
                left_out["screenshot"] = left_out.get("screenshot", 0) + 1
        rows.append(
            {
                "feature": feature,
                "state": board.state(feature),
                "runs": [(run, run.payload(payloads.Evidence)) for run in runs],
                "pictures": pictures,
            }
        )
    if len(listed.features) > _FEATURES:
        left_out["feature"] = len(listed.features) - _FEATURES
    return {"rows": rows, "counts": board.counts(), "chart": _chart(board)}


def _chart(board: Board) -> dict[str, Any] | None:
    """How many features' latest check had passed, after each run, as a step line in a box of 100 by 100."""
    ids, passing, points = {each.id for each in board.features if not each.dropped}, set[str | None](), []
    for run in board.workspace.log.select(Query(("evidence",)), 20_000)[::-1]:
        if run.key in ids:
            passing = passing | {run.key} if run.payload(payloads.Evidence).passed else passing - {run.key}
            points.append((run.time, len(passing)))
    if not points:
        return None
    start, end = points[0][0], points[-1][0]
    changed = [point for point, before in zip(points, [(0, 0), *points], strict=False) if point[1] != before[1]]
    steps = (
        f"H{4 + 92 * (moment - start) / max(1, end - start):.1f}V{100 - 100 * count / len(ids):.1f}"
        for moment, count in changed
    )
    return {"path": f"M0 100{''.join(steps)}H100", "start": start, "end": end, "total": len(ids), "last": points[-1][1]}
