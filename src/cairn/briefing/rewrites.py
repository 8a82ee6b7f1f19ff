"""Knowledge whose files are still there, but hold little of what they held when it was written."""

from collections.abc import Sequence

from cairn.briefing.item import Item
from cairn.briefing.viewpoint import Viewpoint
from cairn.context.events import Event
from cairn.git import history, trees

# Each start of a session pays for these.
_MOST_FILES = 30
_LARGEST_FILE = 200_000
_FEWEST_LINES = 5  # in a shorter file, any edit would count
_SHORTEST_LINE = 4  # which leaves out brackets
_SHARE_KEPT = 0.2


def flagged(view: Viewpoint, knowledge: Sequence[Event], checked: Sequence[Item]) -> list[Item]:
    """`checked` are its items. Only the first few are compared, and only with what is committed."""
    suspects = _suspects(knowledge, checked)
    if not suspects or not view.code_tips:
        return list(checked)
    now = history.blobs_at(view.repo, view.code_tips[0], {path for event in suspects for path in event.files})
    suspects = [event for event in suspects if all(now.get(path) != blob for path, blob in event.files.items())]
    blobs = {blob for event in suspects for path, then in event.files.items() for blob in (then, now.get(path)) if blob}
    lines = {blob: _lines(data) for blob, data in trees.small_blobs(view.repo, blobs, _LARGEST_FILE).items()}

    def is_lost(path: str, blob: str | None) -> bool:
        before, after = lines.get(blob or ""), lines.get(now.get(path, ""))
        if before is None or after is None:
            return False
        return len(before) >= _FEWEST_LINES and len(before & after) < _SHARE_KEPT * len(before)

    rewritten = {event.id for event in suspects if all(is_lost(path, blob) for path, blob in event.files.items())}
    return [item.flagged("files-rewritten") if item.id in rewritten else item for item in checked]


def _suspects(knowledge: Sequence[Event], checked: Sequence[Item]) -> list[Event]:
    suspects = []
    versions: set[tuple[str, str | None]] = set()
    for event, item in zip(knowledge, checked, strict=True):
        has_changed = "files-changed" in item.flags and "files-gone" not in item.flags
        if has_changed and all(event.files.values()) and len(versions.union(event.files.items())) <= _MOST_FILES:
            suspects.append(event)
            versions.update(event.files.items())
    return suspects


def _lines(data: bytes) -> set[bytes]:
    """Without their spacing, which a formatter changes."""
    squeezed = data.translate(None, b" \t").splitlines()
    return {line for line in squeezed if len(line) >= _SHORTEST_LINE}
