"""What setting up, the settings and the health check return."""

from typing import TYPE_CHECKING, Any, NamedTuple

from cairn.base import values

if TYPE_CHECKING:
    from cairn.briefing.resume import Briefing
    from cairn.clone.config import Config
    from cairn.doctor.findings import Finding
    from cairn.install.next_step import NextStep
    from cairn.install.setup import Step
    from cairn.recall.learned import Learned


class Initialized(NamedTuple):
    steps: tuple["Step", ...]
    briefing: "Briefing"
    learned: "Learned"
    next_step: "NextStep"

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class InitializedGlobally(NamedTuple):
    steps: tuple["Step", ...]
    changed: tuple[str, ...]  # the files; none if all was in place
    excluded: tuple[str, ...]
    next: str | None  # the step for a person to take. None if no host will run the hooks

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class Health(NamedTuple):
    ok: bool  # there may be warnings
    checks: tuple["Finding", ...]

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self)


class Setting(NamedTuple):
    key: str
    value: str | int | bool | tuple[str, ...] | None
    source: str
    help: str

    @classmethod
    def of(cls, config: "Config", key: str) -> "Setting":
        value = config[key]
        if value is False and config.known[key].type == "command":
            value = "none"
        return cls(key, tuple(value) if isinstance(value, list) else value, config.source(key), config.known[key].help)

    def to_json(self) -> dict[str, Any]:
        return values.fields_as_json(self, without=("help",))


class Settings(tuple[Setting, ...]):
    __slots__ = ()

    def to_json(self) -> dict[str, Any]:
        return {setting.key: values.fields_as_json(setting, without=("key", "help")) for setting in self}
