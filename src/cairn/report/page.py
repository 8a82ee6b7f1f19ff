"""Gather the page's parts and fill the template, which escapes every value."""

import base64
import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from cairn.base import clock, masking, text, values
from cairn.base.people import name_of
from cairn.base.statefile import replace_file
from cairn.briefing import render, resume
from cairn.briefing.model import Draft
from cairn.briefing.viewpoint import Viewpoint
from cairn.git import worktree
from cairn.recall import team_view
from cairn.report import feature_cards, snapshot_cards, timeline
from cairn.report.morning import Morning
from cairn.workspace import Workspace

_TEMPLATES = Path(__file__).parent / "templates"
_BRIEFING_BYTES = 8000


class Report(NamedTuple):
    path: Path
    left_out: Mapping[str, int]  # how many of what, to keep the page quick

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def write(workspace: Workspace, destination: Path, branch: str | None, with_private: bool) -> Report:
    workspace.repo.objects.keep_nothing()
    morning = Morning(workspace)
    if not with_private:
        team_view.screen(workspace)
    briefing = _briefing(Viewpoint(workspace, branch, with_private=with_private))
    entries, left_out = timeline.entries(workspace, with_private)
    memories = [memory for memory in workspace.memories() if with_private or not memory.host.memory_spans_projects]
    snapshots = [card for memory in memories for card in snapshot_cards.of(memory, with_private, left_out)]
    script = (_TEMPLATES / "report.js").read_text(encoding="utf-8")
    template = _environment().get_template("report.html")
    html = template.render(
        project=worktree.main_root(workspace.repo).name,
        morning=morning.section(left_out),
        briefing=briefing,
        rows=render.rows(briefing),
        entries=entries,
        snapshots=snapshots,
        features=feature_cards.section(workspace, left_out),
        left_out=left_out,
        with_private=with_private,
        now=clock.now(),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    replace_file(destination, html.encode())
    return Report(destination, values.frozen(left_out))


def _briefing(view: Viewpoint) -> Draft:
    """The memory has a section of its own on the page, and the state of this work tree is not the project's."""
    draft = resume.draft(view, _BRIEFING_BYTES)
    parts = {section: part for section, part in draft.parts.items() if section.key != "memory"}
    warnings = [notice for notice in draft.warnings if view.state.with_private or notice.code != "uncommitted"]
    return draft._replace(parts=parts, warnings=warnings)


def _shown(value: object) -> object:
    if type(value) is str:  # not `Markup`, which is a subclass
        return text.inert(masking.clean(value.replace("\r\n", "\n")))
    return "" if value is None else value


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=_shown,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"when": clock.local, "name": name_of, "counted": text.count, "spans": _spans}
    environment.filters["masked"] = masking.clean  # before a cut, which could leave half a secret
    return environment


def _spans(body: str) -> list[tuple[str, bool]]:
    """Text in pieces, each with whether it stood between backticks."""
    pieces = re.split(r"`([^`\n]+)`", masking.clean(body))
    return [(piece, position % 2 == 1) for position, piece in enumerate(pieces)]
