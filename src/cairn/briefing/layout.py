"""The briefing's sections, in the order in which they are shown, after the goal and the next step."""

from cairn.briefing.model import Section
from cairn.briefing.sections import (
    code,
    corrections,
    done,
    earlier,
    features,
    health,
    knowledge,
    last_session,
    memory,
    messages,
    news,
    other_branches,
    pull_request,
    sharing,
    tasks,
    tests,
    thoughts,
)

SECTIONS = (
    Section("health", health.select),
    Section("pinned", knowledge.pinned_notes, "Pinned", rank=10, names_kinds=True),
    Section("messages", messages.select, "Message", rank=20),
    Section("open", tasks.select, "Open", rank=30, holds_next_step=True),
    Section("corrections", corrections.select, "Corrected", rank=35),
    Section("done", done.select, "Done", rank=60, cites_commits=True),
    *knowledge.sections(),
    Section("thoughts", thoughts.select, "Thought", rank=75),
    Section("features", features.select),
    Section("earlier", earlier.select, "Earlier", rank=90),
    Section("last_session", last_session.select),
    Section("tests", tests.select),
    Section("pull_request", pull_request.select),
    Section("other_branches", other_branches.select),
    Section("memory", memory.select),
    Section("news", news.select, "New", rank=80, longest_line=120, names_kinds=True),
    Section("code", code.select),
    Section("sharing", sharing.select),
)
