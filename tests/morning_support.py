"""What a night's run leaves behind, written straight to the ledger, the refs and the run's record."""

import hashlib
import json

from cairn.base import clock
from cairn.context import payloads
from cairn.context.events import Event
from cairn.git.repo import Repo
from cairn.harness import run_record
from cairn.workspace import Workspace


def features(*names, **more):
    """Each passes once a file of its name exists."""
    listed = [{"id": name, "verify": f"test -e {name}", "passes": False} | more.get(name, {}) for name in names]
    return json.dumps(listed, indent=1)


class Night:
    def __init__(self, clone, start=None):
        self.clone = clone
        self.now = self.start = start or clock.now() - 9 * clock.HOUR
        self.head = clone.head()
        self.author = clone.git("var", "GIT_AUTHOR_IDENT").rsplit(" ", 2)[0]

    def _id(self):
        return hashlib.sha256(str(self.now).encode()).hexdigest()[:32]

    def write(self, kind, text, payload=None, **fields):
        self.now += clock.SECOND
        event = Event(self._id(), kind, self.now, text, author=self.author, branch="main", head=self.head)
        event = event._replace(**fields)
        workspace = Workspace(self.clone.path, print)
        try:
            workspace.log.record([event.with_payload(payload) if payload else event])
        finally:
            workspace.close()
        return event.id

    def note(self, verdict, feature, text="", session=None, private=False, **said):
        payload = payloads.Transition(verdict, **said)
        return self.write("transition", text, payload, key=feature, session=session, private=private)

    def session(self, feature, verdict, text="", work=None, during=None, seconds=600, **said):
        """Returns the rescue ref, if there was `work`."""
        name, began = self._id()[::-1], self.now + 1
        self.note("started", feature, session=name)
        if during:
            during()
        self.now += seconds * clock.SECOND
        if work:
            said["rescue"] = f"refs/cairn/rescue/{name[:8]}"
            self.clone.git("switch", "-q", "--detach")
            dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{self.now // clock.SECOND} +0000")
            self.clone.commit("Set aside", work, dates)
            self.clone.git("update-ref", said["rescue"], "HEAD")
            self.clone.git("switch", "-q", "main")
        self.note(verdict, feature, text, name, began=began, branch="main", seconds=seconds, **said)
        return said.get("rescue")

    def record(self, **fields):
        run_record.file(Repo(self.clone.path)).write(run_record.RunRecord(self.start, **fields))
