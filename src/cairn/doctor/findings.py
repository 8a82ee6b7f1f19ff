"""What a check reports."""

from typing import Any, Literal, NamedTuple

from cairn.base import values


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "fixed", "warning", "error"]
    text: str
    hint: str | None = None

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


def repairable(check: str, cause: str, fixed: bool, status: Literal["warning", "error"] = "error") -> Finding:
    return Finding(check, "fixed", cause) if fixed else Finding(check, status, cause, "run `cairn doctor --fix`")
