"""The two entry prompts, and the version that names them and the gate together."""

import hashlib
import json
import string
from collections.abc import Callable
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
_GATE = 2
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
    return _filled(_template(workspace, "initializer"), values | _facts(workspace))


def coding_prompt(board: Board, feature: Feature) -> str:
    return coding_prompt_writer(board, feature)("")


def coding_prompt_writer(board: Board, feature: Feature) -> Callable[[str], str]:
    """A function from further remarks to the prompt. It reads nothing, so any thread may call it."""
    about = json.dumps(feature.node.value, indent=2, ensure_ascii=False)
    if board.state(feature) == "failing" and (run := board.evidence(feature)):
        output = run.payload(payloads.Evidence).output[-_QUOTED_CHARACTERS:]
        about += f"\n\nIts last check: {text.one_line(run.text)}\n{quoted(output)}"
    workspace = board.workspace
    template = _template(workspace, "coding")
    values = {"id": feature.id, "check": feature.command, "list": board.list.path.name, **_facts(workspace)}
    return lambda remarks: _filled(template, {"feature": text.inert(f"{about}\n\n{remarks}".strip()), **values})


def quoted(output: str) -> str:
    return "\n".join(f"> {text.inert(line)}" for line in output.splitlines())


def _facts(workspace: Workspace) -> dict[str, str]:
    briefing = resume.Briefing(Viewpoint(workspace), workspace.config["budget"]).as_text()
    return {"briefing": briefing.rstrip(), "policy_version": version(workspace)}


def _filled(source: str, values: dict[str, str]) -> str:
    template = string.Template(source)
    missing = [key for key in _FACTS if key in values and key not in template.get_identifiers()]
    return template.safe_substitute(values) + "".join(f"\n{key}: {values[key]}\n" for key in missing)


def _template(workspace: Workspace, name: str) -> str:
    override = workspace.repo.root / _OVERRIDES / f"{name}.md"
    is_own = override.is_file() and override.resolve().is_relative_to(workspace.repo.root)
    return _read(override) if is_own else packaged(f"{name}.md")


def _read(path: Path) -> str:
    return text.decode(path.read_bytes(), "replace").replace("\r\n", "\n")
