"""Looking in on the harness."""

from typing import TYPE_CHECKING

from cairn.api.opening import Opened

if TYPE_CHECKING:
    from cairn.harness.morning.status import HarnessStatus


class HarnessWatch(Opened):
    def harness_status(self) -> "HarnessStatus":
        """Whether a run is alive, what needs a person, and the time and cost of each feature and session."""
        from cairn.harness.morning import status

        with self._reading() as workspace:
            return status.of(workspace)
