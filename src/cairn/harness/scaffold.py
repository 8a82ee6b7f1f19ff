"""Give a project the harness's files, or adopt the ones that it has."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from cairn.base import values
from cairn.base.errors import CairnError
from cairn.base.statefile import replace_file
from cairn.features import listing
from cairn.features.listing import E2E, NAMES, PROGRESS
from cairn.git import landing
from cairn.harness import audit, policy
from cairn.workspace import Workspace

TAG = "initializer"


class Scaffolded(NamedTuple):
    written: tuple[str, ...]
    adopted: tuple[str, ...]
    tagged: bool

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def scaffold(workspace: Workspace) -> Scaffolded:
    repo = workspace.repo
    root = repo.require_work_tree()
    existing = listing.look_for(root)
    list_name = existing.path.name if existing else _free_list_name(root)
    contents = {
        list_name: '{\n  "features": []\n}\n',
        PROGRESS: "The harness was set up. Each session adds a line below.\n",
        **{script: policy.packaged(script) for script in ("init.sh", E2E)},
    }
    written = [name for name in contents if not os.path.lexists(root / name)]
    for name in written:
        replace_file(root / name, contents[name].encode(), 0o755 if name.endswith(".sh") else None)
    try:
        if written:
            landing.commit(repo, "Set up the cairn harness", written)
    except CairnError:
        landing.withdraw(repo, written)
        raise
    is_first = repo.tip(f"refs/tags/{TAG}") is None and repo.head() is not None
    if is_first:
        landing.tag(repo, TAG)
    if existing:
        audit.enrol(workspace, existing.features)
    adopted = [name for name in contents if name not in written]
    return Scaffolded(tuple(written), tuple(adopted), is_first)


def _free_list_name(root: Path) -> str:
    for name in NAMES:
        if not os.path.lexists(root / name):
            return name
    raise CairnError(f"neither {' nor '.join(NAMES)} is a feature list", "rename one of them")
