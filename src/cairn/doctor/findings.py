"""What a check reports."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "fixed", "warning", "error"]
    text: str
    hint: str | None = None


def repairable(check: str, cause: str, fixed: bool, status: Literal["warning", "error"] = "error") -> Finding:
    return Finding(check, "fixed", cause) if fixed else Finding(check, status, cause, "run `cairn doctor --fix`")
