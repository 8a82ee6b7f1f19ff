"""Give a project the harness's files, or adopt the ones that it has."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from cairn.base import text, values
from cairn.base.errors import CairnError
from cairn.base.statefile import replace_file
from cairn.features import listing
from cairn.features.listing import E2E, NAMES, PROGRESS
from cairn.git import landing, staging
from cairn.git.repo import Repo
from cairn.harness import audit, policy, webapp
from cairn.workspace import Workspace

TAG = "initializer"
_INIT = "init.sh"
_DRIVER = "e2e/driver"
_STATIC_SERVER = f"{_DRIVER}/static.cjs"
_BROWSER_FILES = ("e2e/smoke.cjs", *(f"{_DRIVER}/{name}.cjs" for name in ("browser", "playwright", "start")))
_START = f"node {_DRIVER}/start.cjs"
_NO_START = f"""\
# FILL IN, for example: {_START} npm start
echo "init.sh starts no app yet; give the command at its end" >&2"""


class Scaffolded(NamedTuple):
    written: tuple[str, ...]
    adopted: tuple[str, ...]
    tagged: bool
    browser: bool = False  # whether this wrote the browser check
    detected: str | None = None  # what showed a web project, if that decided it

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def scaffold(workspace: Workspace, browser: bool | None = None) -> Scaffolded:
    """With `browser` left open, a web project that has no `e2e.sh` gets the browser check."""
    repo = workspace.repo
    root = repo.require_work_tree()
    existing = listing.look_for(root)
    list_name = existing.path.name if existing else _free_list_name(root)
    app = _app_to_check(root, browser)
    contents = {
        list_name: '{\n  "features": []\n}\n',
        PROGRESS: "The harness was set up. Each session adds a line below.\n",
        **(_browser_files(app) if app else {script: policy.packaged(script) for script in (_INIT, E2E)}),
    }
    replaced = [script for script in (_INIT, E2E) if browser and _is_untouched(root, script)]
    written = [name for name in contents if name in replaced or not os.path.lexists(root / name)]
    if written:
        _commit(repo, {name: contents[name] for name in written}, replaced)
    is_first = repo.tip(f"refs/tags/{TAG}") is None and repo.head() is not None
    if is_first:
        landing.tag(repo, TAG)
    if existing:
        audit.enrol(workspace, existing.features)
    adopted = [name for name in contents if name not in written]
    detected = app.sign if app and browser is None else None
    return Scaffolded(tuple(written), tuple(adopted), is_first, bool(app) and E2E in written, detected)


def _app_to_check(root: Path, browser: bool | None) -> webapp.WebApp | None:
    if browser is None:
        return None if os.path.lexists(root / E2E) or _in_the_way(root) else webapp.detect(root)
    if not browser:
        return None
    if name := _in_the_way(root):
        raise CairnError(f"the browser check would have to replace {name}", "move that away, or leave out --browser")
    return webapp.detect(root) or webapp.WebApp("--browser")


def _in_the_way(root: Path) -> str | None:
    if listing.CHECK_FILE_CALL in _text_of(root / E2E):
        return None
    if os.path.lexists(root / E2E) and not _is_untouched(root, E2E):
        return E2E
    for folder in ("e2e", _DRIVER):
        if (root / folder).is_symlink() or (root / folder).is_file():
            return folder
    for name in (*_BROWSER_FILES, _STATIC_SERVER):
        if os.path.lexists(root / name) and _text_of(root / name) != policy.packaged(f"browser/{name}"):
            return name
    return None


def _browser_files(app: webapp.WebApp) -> dict[str, str]:
    start = f"{_START} {app.command}" if app.command else _NO_START
    if app.build:
        start = f"{app.build}\n{start}"
    names = [_INIT, E2E, *_BROWSER_FILES]
    if not app.command or _STATIC_SERVER in app.command:
        names.append(_STATIC_SERVER)
    return {
        name: policy.packaged(f"browser/{name}").replace("@PORT@", str(app.port)).replace("@START@", start)
        for name in names
    }


def _is_untouched(root: Path, script: str) -> bool:
    return not (root / script).is_symlink() and _text_of(root / script) == policy.packaged(script)


def _text_of(path: Path) -> str:
    return text.decode(path.read_bytes(), "replace").replace("\r\n", "\n") if path.is_file() else ""


def _commit(repo: Repo, contents: dict[str, str], replaced: list[str]) -> None:
    """If git refuses, the files are as they were."""
    earlier = {name: (repo.root / name).read_bytes() for name in replaced}
    for name, content in contents.items():
        replace_file(repo.root / name, content.encode(), 0o755 if name.endswith(".sh") else None)
    try:
        landing.commit(repo, "Add the harness's browser check" if replaced else "Set up the cairn harness", [*contents])
    except CairnError:
        if new := [name for name in contents if name not in earlier]:
            landing.withdraw(repo, new)
        for name, data in earlier.items():
            replace_file(repo.root / name, data)
        staging.unstage(repo, replaced)
        raise


def _free_list_name(root: Path) -> str:
    for name in NAMES:
        if not os.path.lexists(root / name):
            return name
    raise CairnError(f"neither {' nor '.join(NAMES)} is a feature list", "rename one of them")
