"""Where the hosts keep the transcripts that their payloads do not name. Hooks import this, so it stays light."""

import os


def copilot() -> str:
    return os.path.abspath(os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot"))


def cursor() -> str:
    return os.path.expanduser("~/.cursor")


def cursor_names(project: str) -> tuple[str, str]:
    """Cursor names a project's folder after its path. Accounts differ on whether a run of dashes becomes one."""
    dashed = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in project.lstrip("/"))
    return "-".join(filter(None, dashed.split("-"))), dashed


def cursor_transcripts(project: str) -> str:
    folders = [os.path.join(cursor(), "projects", name, "agent-transcripts") for name in cursor_names(project)]
    return next(filter(os.path.isdir, folders), folders[0])
