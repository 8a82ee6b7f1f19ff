"""Tell the person at work from the name that one git command was given. Hooks import this, so it stays light."""

import os
import re

HARNESS_MARK = "(cairn harness)"  # after the committer's name, in the harness's sessions
_COMMAND_SETTINGS = "GIT_CONFIG_PARAMETERS"


def from_environment() -> dict[str, str]:
    """The `name` and `email` that the person has set there, if any.

    In a commit's hooks, git has put the commit's author in their place. After an amend or `--author` that is someone
    else, and whoever keeps their identity in the environment has set the committer's too.
    """
    role = "COMMITTER" if _is_under_a_commit() else "AUTHOR"
    given = {field: os.environ.get(f"GIT_{role}_{field.upper()}", "") for field in ("name", "email")}
    return {field: value.removesuffix(f" {HARNESS_MARK}") for field, value in given.items() if value}


def forget_the_commands() -> None:
    """Git hands `git -c user.name=...` down to its hooks. The other settings stay: `safe.directory` may be one."""
    if handed_down := os.environ.pop(_COMMAND_SETTINGS, ""):
        settings = re.findall(r"(?:'[^']*'|\\.|=)+", handed_down)  # quoted as for a shell
        if kept := [each for each in settings if not re.match(r"(?i)'(user|author)\.(name|email)['=]", each)]:
            os.environ[_COMMAND_SETTINGS] = " ".join(kept)


def _is_under_a_commit() -> bool:
    """Git sets the first for all that it starts, and the second, in this form, whenever it sets the author."""
    return "GIT_EXEC_PATH" in os.environ and os.environ.get("GIT_AUTHOR_DATE", "").startswith("@")
