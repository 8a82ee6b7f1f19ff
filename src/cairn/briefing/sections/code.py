"""Warnings about code that the notes run ahead of: not committed, not pushed, or not in this clone."""

from collections.abc import Iterator

from cairn.base import text
from cairn.base.people import name_of
from cairn.briefing.model import Notice, Part
from cairn.briefing.sections import done
from cairn.briefing.viewpoint import Viewpoint
from cairn.git import history


def select(view: Viewpoint, limit: int | None) -> Part:
    warnings = []
    if changed := view.uncommitted:
        count, names = text.count(len(changed), "file"), text.elided(changed, 4)
        warnings.append(Notice("uncommitted", f"{count} uncommitted: {names}"))
    if not view.at_commit and history.remote_names(view.repo):
        warnings += _about_cited_commits(view, limit)
    return Part(warnings=warnings)


def _about_cited_commits(view: Viewpoint, limit: int | None) -> Iterator[Notice]:
    cited = {item.commit: item for item in done.select(view, limit).items if item.commit}
    if not cited or not view.log.latest(view.state.on_branch("commit", "milestone")):
        return
    own = {commit.oid for commit in view.own_commits}
    here = (cited.keys() & own) | history.lookup(view.repo, cited.keys() - own).keys()
    missing = [oid for oid in cited if oid not in here]
    if missing and not view.state.lineage.merges(view.branch):
        advice = f"run `git fetch`, or ask {name_of(cited[missing[0]].author)} to push the code"
        yield Notice("code-not-pushed", f"this clone lacks commit {missing[0][:7]}, which the notes cite; {advice}")
    on_branch = [oid for oid in here if "not-on-branch" not in cited[oid].flags]
    if unpushed := history.unpushed(view.repo, on_branch):
        count = text.count(len(unpushed), "commit")
        yield Notice("code-not-pushed", f"{count} cited here not on any remote; run `git push`")
