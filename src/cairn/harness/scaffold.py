"""Give a project the harness's files, or adopt the ones that it has."""

import os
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
    repo, root = workspace.repo, workspace.repo.require_work_tree()
    existing = listing.look_for(root)
    name = existing.path.name if existing else next((each for each in NAMES if not os.path.lexists(root / each)), None)
    if name is None:
        raise CairnError(f"neither {' nor '.join(NAMES)} is a feature list", "rename one of them")
    contents = {
        name: '{\n  "features": []\n}\n',
        PROGRESS: "The harness was set up. Each session adds a line below.\n",
        **{script: policy.packaged(script) for script in ("init.sh", E2E)},
    }
    written = [each for each in contents if not os.path.lexists(root / each)]
    for each in written:
        replace_file(root / each, contents[each].encode(), 0o755 if each.endswith(".sh") else None)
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
    return Scaffolded(tuple(written), tuple(path for path in contents if path not in written), is_first)
