"""What a search is limited to."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from cairn.context.events import Event
from cairn.context.index.selection import placeholders
from cairn.context.lineage import covers
from cairn.context.query import Span


class Filters(NamedTuple):
    kinds: Sequence[str] = ()
    branch: str | None = None
    spans: Sequence[Span] | None = None  # of that branch
    commits: Collection[str] = ()  # of that branch
    author: str | None = None
    since: int = 0
    with_private: bool = True

    @property
    def admit_memory(self) -> bool:
        """Memory has no branch, author or date."""
        return not (self.spans or self.author or self.since) and self.admit_kind("memory")

    def admit_kind(self, kind: str) -> bool:
        return not self.kinds or kind in self.kinds

    def admit(self, found: Event) -> bool:
        """For a finding or a commit's message, which the table of events lacks."""
        is_by_author = not self.author or self.author.lower() in (found.author or "").lower()
        is_on_branch = not self.spans or commit_of(found) in self.commits or covers(list(self.spans), found)
        return is_by_author and is_on_branch and self.admit_kind(found.kind) and found.time >= self.since

    def conditions(self) -> tuple[str, list[object]]:
        """On the table of events."""
        # A proposal is found as the candidate that is made of it.
        parts: list[tuple[str, Sequence[object]]] = [("hidden = 0 AND kind != 'proposal' AND time >= ?", [self.since])]
        if self.kinds:
            parts.append((f"kind IN ({placeholders(self.kinds)})", self.kinds))
        if self.spans:
            either = " OR ".join(["(branch = ? AND time >= ? AND time < ?)"] * len(self.spans))
            parts.append(
                (f"({either})", [value for span in self.spans for value in (span.branch, span.start, span.end)])
            )
        if self.author:
            parts.append(("(instr(lower(author), lower(?)) OR instr(author, ?))", [self.author] * 2))
        if not self.with_private:
            parts.append(("private = 0", []))
        return " AND ".join(sql for sql, _ in parts), [value for _, values in parts for value in values]


def commit_of(found: Event) -> str | None:
    """The commit whose message it is, or quotes."""
    if found.grade and found.session is None:
        return found.head
    return found.commit if found.kind == "commit" else None
