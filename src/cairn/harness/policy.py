"""The two entry prompts, and the version that names them and the gate together."""

import hashlib
import json
import string
from pathlib import Path

from cairn.base import text
from cairn.briefing import resume
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import payloads
from cairn.features import listing
from cairn.features.board import Board
from cairn.features.listing import Feature
from cairn.workspace import Workspace

# Raise it when the gate's or the audit's rules change.
_GATE = 1
_OVERRIDES = Path(".cairn/prompts")
_NAMES = ("initializer", "coding")
# An override changes the words, but cannot leave the session without these.
_FACTS = ("goal", "feature", "briefing", "policy_version")
_QUOTED_CHARACTERS = 1500


def packaged(name: str) -> str:
    return (Path(__file__).parent / "templates" / name).read_text(encoding="utf-8")


def version(workspace: Workspace) -> str:
    script = workspace.repo.root / listing.E2E
    gate = [_GATE, workspace.config["verify_timeout"], _read(script) if script.is_file() else None]
    parts = json.dumps([*gate, *(_template(workspace, name) for name in _NAMES)])
    return f"{_GATE}-{hashlib.sha256(parts.encode()).hexdigest()[:10]}"


def initializer_prompt(workspace: Workspace, goal: str | None) -> str:
    feature_list = listing.look_for(workspace.repo.work_tree)
    values = {
        "goal": goal or "See the README and the briefing.",
        "list": feature_list.path.name if feature_list else listing.NAMES[0],
    }
    return _filled(workspace, "initializer", values)


def coding_prompt(board: Board, feature: Feature, remarks: str = "") -> str:
    about = json.dumps(feature.node.value, indent=2, ensure_ascii=False)
    if board.state(feature) == "failing" and (run := board.evidence(feature)):
        output = run.payload(payloads.Evidence).output[-_QUOTED_CHARACTERS:]
        quoted = "\n".join(f"> {text.inert(line)}" for line in output.splitlines())
        about += f"\n\nIts last check: {text.one_line(run.text)}\n{quoted}"
    values = {"id": feature.id, "check": feature.command, "list": board.list.path.name}
    return _filled(board.workspace, "coding", values | {"feature": text.inert(f"{about}\n\n{remarks}".strip())})


def _filled(workspace: Workspace, name: str, values: dict[str, str]) -> str:
    briefing = resume.Briefing(Viewpoint(workspace), workspace.config["budget"]).as_text()
    values = values | {"briefing": briefing.rstrip(), "policy_version": version(workspace)}
    template = string.Template(_template(workspace, name))
    missing = [key for key in _FACTS if key in values and key not in template.get_identifiers()]
    return template.safe_substitute(values) + "".join(f"\n{key}: {values[key]}\n" for key in missing)


def _template(workspace: Workspace, name: str) -> str:
    override = workspace.repo.root / _OVERRIDES / f"{name}.md"
    is_own = override.is_file() and override.resolve().is_relative_to(workspace.repo.root)
    return _read(override) if is_own else packaged(f"{name}.md")


def _read(path: Path) -> str:
    return text.decode(path.read_bytes(), "replace").replace("\r\n", "\n")
