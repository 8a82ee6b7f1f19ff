"""What package managers, build tools, hosts and editors keep in a work tree."""

import os

_INSTALLED = {"node_modules", "bower_components", "jspm_packages", "__pypackages__", ".pnpm-store", ".gradle"}
_INSTALLED |= {".tox", ".nox", ".terraform", ".dart_tool", ".stack-work", ".direnv", "elm-stuff"}
# A virtual environment, a conda environment, any cache, and cargo's `target`.
_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", ".rustc_info.json")
# Some projects commit these, or a part of them.
_VENDORED = {"vendor", "pods", "carthage", "deps", ".bundle", ".yarn", ".pnp.cjs", ".pnp.loader.mjs", ".npm", ".m2"}
_VENDORED |= {".venv", ".pixi", ".eggs", ".cargo", ".nuget", ".swiftpm", ".e2e"}
_SETTINGS = {".claude", "claude.local.md", ".mcp.json", ".codex", ".gemini", ".opencode", "opencode.json", ".cursor"}
_SETTINGS |= {".idea", ".vscode", ".vs", ".zed", ".ds_store", ".jj"}
_SETTINGS |= {".husky", ".githooks", ".lefthook", ".lefthook-local", "lefthook-local.yml"}


def is_installed(place: str) -> bool:
    """Whether it is a folder that a tool fills, and that belongs in no commit."""
    if os.path.islink(place) or not os.path.isdir(place):
        return False
    return _name(place) in _INSTALLED or any(os.path.lexists(f"{place}/{marker}") for marker in _MARKERS)


def belongs_to_a_tool(place: str) -> bool:
    """Whether it holds dependencies, which `init.sh` keeps true, or a tool's settings."""
    name = _name(place)
    if name in _INSTALLED or name in _VENDORED or name in _SETTINGS:
        return True
    return name.startswith(".cairn") or name.endswith(".egg-info") or is_installed(place)


def holds_settings(place: str) -> bool:
    """Such a folder often has the team's files beside a person's own."""
    return _name(place) in _SETTINGS


def _name(place: str) -> str:
    return os.path.basename(place).lower()
