import os
import time

from cairn.clone import offers, repeats


def test_what_is_kept_for_each_session_goes_when_it_is_old(tmp_path):
    state = str(tmp_path)

    def left_after(days):
        moment = time.time() - days * 86400
        for path in tmp_path.glob("*/claude-*"):
            os.utime(path, (moment, moment))
        offers.forget_old_sessions(state)
        repeats.forget_old_sessions(state)
        return sorted(path.parent.name for path in tmp_path.glob("*/claude-*"))

    assert left_after(0) == []
    offers.note_given(state, "claude", "s", ["note"])
    assert repeats.is_first(state, "claude", "s", "stop", "claude")
    assert [left_after(days) for days in (6, 8, 91)] == [["calls", "given"], ["given"], []]
