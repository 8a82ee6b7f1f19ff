"""What an exchange has done so far, or would do."""

from dataclasses import dataclass, field

from cairn.base.errors import CairnError
from cairn.purge.purging_memory import Outcome
from cairn.purge.survey import Lookalike
from cairn.sharing.fetch import Fetched
from cairn.sharing.log_sync import Tally
from cairn.sharing.memory_merge import Pulled
from cairn.sharing.memory_push import Published
from cairn.sharing.remote import Remote


class MemoryLeftOutError(CairnError):
    """The rest of the exchange went ahead."""


@dataclass
class Report:
    """What was received adds up, since a push that has to retry pulls more than once."""

    remote: Remote
    remote_was_empty: bool = True
    prefix: str = ""  # where on the remote the refs in `rewritten` are
    first_push: bool = False
    was_shown: bool = False  # to a person, who agreed
    purges_received: int = 0
    purges_sent: int = 0
    unpurged: CairnError | None = None  # where one transport of two refused them
    purged_files: list[str] = field(default_factory=list)
    lookalikes: dict[str, Lookalike] = field(default_factory=dict)
    rewritten: list[str] = field(default_factory=list)  # the remote's refs that lost history
    memory_failures: dict[str, CairnError] = field(default_factory=dict)  # by agent
    kept_memories: list[str] = field(default_factory=list)  # the titles of hosts whose memory no team gets
    received: Tally = field(default_factory=Tally)
    merged: list[Pulled] = field(default_factory=list)
    sent: Tally = field(default_factory=Tally)
    published: list[Published] = field(default_factory=list)

    @property
    def received_anything(self) -> bool:
        return bool(self.merged or self.received.kinds or self.purges_received)

    @property
    def sent_anything(self) -> bool:
        return bool(self.sent.kinds or self.purges_sent or any(memory.tip for memory in self.published))

    def add_fetch(self, fetched: Fetched, purge: Outcome) -> None:
        self.remote_was_empty &= not fetched.arrival.leases
        if fetched.arrival.rewritten:
            self.prefix = fetched.remote.prefix
        self.purges_received += len(fetched.new_stones)
        self.purged_files += purge.removed
        self.lookalikes |= {lookalike.path: lookalike for lookalike in purge.lookalikes}
        self.rewritten += fetched.arrival.rewritten

    def add_events(self, received: Tally) -> None:
        self.received.kinds += received.kinds
        self.received.authors += received.authors
        self.received.events += received.events
        self.received.removals += received.removals

    def add_merge(self, pulled: Pulled) -> None:
        if pulled.changes or pulled.refused:
            self.merged.append(pulled)

    def raise_memory_failure(self) -> None:
        if self.memory_failures:
            agent, error = next(iter(self.memory_failures.items()))
            raise MemoryLeftOutError(f"{agent}'s memory was not exchanged, because {error.cause}", error.hint)
