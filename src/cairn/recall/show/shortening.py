"""Fit a session's story into the room that an agent can spare for it."""

from cairn.base import text, values
from cairn.briefing.item import Item
from cairn.recall.show.shown import ShownSession
from cairn.sessions import intent, replies

MOST_BYTES = 8000
# What the labels and the lines about the session take, and what each item's id, time and kind do.
_FRAME_BYTES = 700
_ITEM_BYTES = 50
# The bytes of each text and the number of steps, from the most generous on.
_SIZES = ((1200, 40), (700, 40), (450, 40), (300, 40), (220, 32), (180, 24), (140, 16), (100, 10), (60, 4))


def fitted(whole: ShownSession) -> ShownSession:
    story = whole
    for width, most in _SIZES:
        story = _shortened(whole, width, most)
        if _size(story) <= MOST_BYTES:
            break
    return story


def _shortened(whole: ShownSession, width: int, most: int) -> ShownSession:
    """The first and last steps say what it was for and where it stopped. Of other lists, the latest count most."""
    half = most // 2
    steps = whole.steps if len(whole.steps) <= most else whole.steps[:half] + whole.steps[-half:]
    summary = whole.summary._replace(
        files=tuple(text.clip_bytes(path, 2 * width) for path in whole.summary.files[:most]),
        summary=text.clip_bytes(whole.summary.summary, 4 * width),
    )
    story = whole._replace(
        summary=summary,
        steps=_briefs(steps, width),
        notes=_briefs(whole.notes[-half:], width),
        tasks=_briefs(whole.tasks[:half], width),
        tests=_briefs(whole.tests[-(most // 4) :], width),
        commits=_briefs(whole.commits[-half:], width),
    )
    omitted = {name: len(listed) - len(_lists(story)[name]) for name, listed in _lists(whole).items()}
    omitted["files"] = len(whole.summary.files) - len(summary.files)
    return story._replace(omitted=values.frozen({name: count for name, count in omitted.items() if count}))


def _briefs(listed: tuple[Item, ...], width: int) -> tuple[Item, ...]:
    return tuple(_brief(item, width) for item in listed)


def _brief(item: Item, width: int) -> Item:
    said = item.text
    if item.kind == "reply":
        said = replies.outcome(said, width) or said
    elif item.kind == "request" and intent.is_plan(said) and intent.plan_title(said):
        said = "implement the plan"  # whose title is the next step
    elif item.kind == "plan":
        said = intent.plan_title(said) or said
    return item._replace(
        text=_clipped(said, width),
        why=_clipped(item.why, width) if item.why else None,
        remarks=tuple(_clipped(remark, width) for remark in item.remarks),
    )


def _clipped(said: str, width: int) -> str:
    return text.clip_bytes(text.clip(text.one_line(said), width), width)


def _lists(story: ShownSession) -> dict[str, tuple[Item, ...]]:
    return {
        "steps": story.steps,
        "notes": story.notes,
        "tasks": story.tasks,
        "tests": story.tests,
        "commits": story.commits,
    }


def _size(story: ShownSession) -> int:
    listed = [item for each in _lists(story).values() for item in each]
    summary = story.summary
    texts = [summary.id, summary.intent or "", summary.summary, story.reopen or "", *summary.files]
    texts += (said for item in listed for said in (item.with_reason, *item.remarks))
    return _FRAME_BYTES + _ITEM_BYTES * len(listed) + len(", ".join(texts).encode(errors="replace"))
