"""The queue of wake-ups, and what tells a prompt that it cannot wait."""

import os

from cairn.clone import memory_seen, wakeups


def test_like_wake_ups_merge_and_one_that_comes_during_the_work_is_served(tmp_path):
    queue, root = wakeups.queue_for_this_process(str(tmp_path), is_silenced=False), str(tmp_path)
    assert queue != wakeups.queue_for_this_process(root, is_silenced=True) and wakeups.state_dir_of(queue) == root
    for _ in range(3):
        wakeups.leave(queue, root, "turn")
    first, second = wakeups.free_seat(queue), wakeups.free_seat(queue)
    assert wakeups.free_seat(queue) is None
    served = []

    def catch_up(*asked):
        if not served:
            wakeups.leave(queue, root, "turn")
        served.append(asked)

    wakeups.work_off(queue, first, catch_up)
    wakeups.work_off(queue, second, catch_up)
    assert served == [(root, "turn")] * 2
    seat = wakeups.free_seat(queue)
    assert seat is not None
    os.close(seat)


def test_a_change_to_memory_shows_until_it_has_been_seen(tmp_path):
    memory, state = tmp_path / "memory", str(tmp_path)
    assert not memory_seen.has_changed(state)
    memory_seen.note(state, [str(memory)], [])
    memory.mkdir()
    (memory / "a.md").write_text("new")
    assert memory_seen.has_changed(state)
    memory_seen.note(state, [str(memory)], [])
    assert not memory_seen.has_changed(state)
    (tmp_path / memory_seen.NAME).write_text("[")
    assert memory_seen.has_changed(state)
