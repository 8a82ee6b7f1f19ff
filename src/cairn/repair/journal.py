"""The refs that a repair has begun on. Half-way through, they can look whole."""

from cairn.clone.project import Project

_FOUND = "found"
_REBUILDING = "rebuilding"


class Journal:
    def __init__(self, project: Project) -> None:
        self._stages = project.state("repairing", dict[str, str])

    def begun(self) -> list[str]:
        return list(self._stages.read())

    def rebuilding(self) -> set[str]:
        """The refs that getting objects back cannot mend."""
        return {ref for ref, stage in self._stages.read().items() if stage == _REBUILDING}

    def note_found(self, ref: str) -> None:
        self._stages.set(ref, _FOUND)

    def note_rebuilding(self, ref: str) -> None:
        self._stages.set(ref, _REBUILDING)

    def close(self) -> None:
        self._stages.delete()
