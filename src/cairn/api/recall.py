"""Reading: the briefing, search, reasons and overviews."""

from datetime import datetime
from typing import TYPE_CHECKING

from cairn.api import arguments
from cairn.api.arguments import Names
from cairn.api.opening import Opened, PathName, Warn, described_errors, log_warning
from cairn.base import text
from cairn.base.errors import CairnError
from cairn.base.values import Listing
from cairn.briefing.item import Item, items

if TYPE_CHECKING:
    from cairn.briefing.resume import Briefing
    from cairn.briefing.session_summary import SessionSummary
    from cairn.context.index.filters import Filters
    from cairn.recall.description import Description
    from cairn.recall.overview import BranchOverview
    from cairn.recall.pack import Pack
    from cairn.recall.projects import ProjectOverview
    from cairn.recall.search import Hit
    from cairn.recall.show.shown import Shown
    from cairn.recall.why import Explanation
    from cairn.report.page import Report
    from cairn.workspace import Workspace


class Recall(Opened):
    def resume(
        self,
        branch: str | None = None,
        *,
        at: str | None = None,
        budget: int | None = None,
        everything: bool = False,
        memory: bool = False,
    ) -> "Briefing":
        """The briefing for a branch, now or at a commit. `budget` is in bytes, and `everything` lifts it.

        `memory` adds the index of the project's memory, personal entries included.
        """
        from cairn.briefing import fit, memory_index, resume
        from cairn.briefing.viewpoint import Viewpoint

        arguments.check_names(branch, at)
        budget = arguments.optional_count(budget, "budget")
        with self._reading() as workspace:
            budget = None if everything else budget or workspace.config["budget"]
            view = Viewpoint(workspace, branch, at)
            briefing = resume.Briefing(view, budget, memory_index.not_loaded_by(view, None) if memory else ())
            if budget and budget < fit.SMALLEST_BUDGET:
                workspace.warn(f"a budget under {fit.SMALLEST_BUDGET} bytes may cut the briefing short")
            return briefing

    def pack(self, *, session: str | None = None, limit: int = 5, include_private: bool = False) -> "Pack":
        """Recent knowledge, the last session's state with its unfinished tasks, and the last checkpoint."""
        from cairn.briefing.viewpoint import Viewpoint
        from cairn.recall import pack

        limit = arguments.count(limit)
        with self._reading() as workspace:
            return pack.build(Viewpoint(workspace, with_private=include_private), session, limit)

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        kinds: Names = (),
        branch: str | None = None,
        author: str | None = None,
        since: datetime | None = None,
    ) -> Listing["Hit"]:
        """Notes, sessions, commit messages and memory on all branches, best first. Any text is a valid query."""
        from cairn.recall import search

        limit, start = arguments.count(limit), arguments.moment(since)
        with self._reading() as workspace:
            wanted = arguments.known_kinds(workspace, kinds, "memory")
            return Listing(search.find(workspace, query, _filters(workspace, wanted, branch, author, start), limit))

    @classmethod
    def search_all_projects(
        cls,
        query: str,
        *,
        limit: int = 10,
        kinds: Names = (),
        branch: str | None = None,
        author: str | None = None,
        since: datetime | None = None,
        on_warning: Warn = log_warning,
    ) -> Listing["Hit"]:
        """As `search`, in every project on this machine."""
        from cairn.recall import search

        limit, wanted = arguments.count(limit), [arguments.word(kind) for kind in arguments.names(kinds)]
        start = arguments.moment(since)
        by_project = []
        for project in cls.projects():
            if project.missing:
                on_warning(f"skipped {project.path}, which was moved or deleted")
                continue
            try:
                with cls.open(project.path, on_warning=on_warning)._workspace() as workspace:
                    filters = _filters(workspace, wanted, branch, author, start)
                    by_project.append(search.find(workspace, query, filters, limit))
            except CairnError as error:
                on_warning(f"skipped {project.path}: {error}")
        return Listing(search.interleaved(by_project)[:limit])

    def related(self, text: str = "", *, files: Names = (), limit: int = 3) -> Listing[Item]:
        """What a session's first prompt would be offered: best first, at most one from a session, and often nothing."""
        from cairn.base import commonplace
        from cairn.context.index import cue_store
        from cairn.recall import cueing, related
        from cairn.sessions import wrappers

        names, limit, said = arguments.names(files), arguments.count(limit), wrappers.typed(arguments.words(text))
        with self._reading() as workspace:
            repo = workspace.repo
            paths = [repo.relative(name) for name in names]
            if text and not paths and not commonplace.is_worth_a_search(said, is_first=True):
                return Listing([])
            cueing.follow_commits(workspace)
            cueing.renew(workspace)
            prompt = related.Prompt(said, paths, repo.branch(), repo.location.work_tree)
            found = cue_store.ask(workspace.log.index, lambda cues: related.ranked(cues, prompt))
            return Listing(map(Item.from_json, related.best(found, limit=limit)))

    def why(self, target: PathName) -> "Explanation":
        """The request, reasoning and decisions behind a revision, `A..B`, a file, `PATH:LINE` or `PATH:10-20`."""
        from cairn.recall import why

        (name,) = arguments.names(target)
        with self._reading() as workspace:
            explanation = why.explain(workspace, name)
            why.warn_if_cut_off(workspace, explanation)
            return explanation

    def describe(self, target: PathName) -> "Description":
        """What `why` finds, as Markdown for a pull request. It holds only what the team may see."""
        from cairn.recall import description

        name = arguments.one_name(target)
        with self._reading() as workspace:
            return description.describe(workspace, name)

    def show(self, name: PathName, *, everything: bool = False) -> "Shown":
        """Open a note, session, snapshot or commit by its id, or a memory file by its path.

        A long session's story is shortened, unless `everything` is asked for.
        """
        from cairn.recall.show import lookup

        given = arguments.one_name(name)
        with self._reading() as workspace:
            return lookup.show(workspace, given, everything)

    def context_log(
        self, *, kinds: Names = (), branch: str | None = None, all_branches: bool = False, limit: int | None = None
    ) -> Listing[Item]:
        """A branch's notes, commits and captured steps, newest first."""
        from cairn.context.lineage import Lineage
        from cairn.context.query import Query

        arguments.check_names(branch)
        limit = arguments.optional_count(limit)
        with self._reading() as workspace:
            log = workspace.log
            spans = None if all_branches else Lineage(log).spans(workspace.branch_named(branch))
            return Listing(items(log, log.select(Query(arguments.known_kinds(workspace, kinds), spans), limit)))

    def sessions(self, *, limit: int | None = None) -> Listing["SessionSummary"]:
        """Agent sessions and how each ended, the latest first."""
        from cairn.briefing.session_summary import summarize
        from cairn.context import sessions

        limit = arguments.optional_count(limit)
        with self._reading() as workspace:
            return Listing(map(summarize, sessions.recent(workspace.log, None, limit)))

    def branches(self) -> Listing["BranchOverview"]:
        """Each branch's goal, next step and age, the latest first."""
        from cairn.recall import overview

        with self._reading() as workspace:
            return Listing(overview.branches(workspace))

    @staticmethod
    def projects(*, prune: bool = False) -> Listing["ProjectOverview"]:
        """Every project on this machine, and where it stopped. `prune` drops those that are gone."""
        from cairn.recall import projects

        with described_errors():
            return Listing(projects.everything(prune))

    def report(self, output: PathName, branch: str | None = None, *, include_private: bool = False) -> "Report":
        """Write one self-contained HTML page, by default with only what a push would share."""
        from cairn.report import page

        arguments.check_names(output, branch)
        with self._reading() as workspace:
            return page.write(workspace, self._located(output), branch, include_private)


def _filters(workspace: "Workspace", kinds: list[str], branch: str | None, author: str | None, since: int) -> "Filters":
    from cairn.context.index.filters import Filters
    from cairn.context.lineage import Lineage

    arguments.check_names(branch)
    name = workspace.branch_named(branch) if branch else None
    return Filters(
        kinds,
        branch=name,
        spans=Lineage(workspace.log).spans(name) if branch else None,
        author=text.well_formed(author) if author else None,
        since=since,
    )
