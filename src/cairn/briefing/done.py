"""What is done: milestones, then the branch's own commits, then completed tasks, each checked against git."""

from cairn.base import clock
from cairn.briefing import reverts
from cairn.briefing.model import Item, Section, items
from cairn.briefing.viewpoint import Viewpoint
from cairn.context import links, payloads
from cairn.context.events import Event
from cairn.git import history

# A commit is not listed again beside one of this many newest milestones.
_PAIRED = 50


def select(view: Viewpoint, limit: int | None, captured_tasks: list[Item]) -> Section:
    log, state = view.log, view.state
    milestones = [_milestone(view, each) for each in log.select(state.milestones(), limit and max(limit, _PAIRED))]
    recorded = [] if view.own_commits else _recorded_commits(view)
    located = _located(view, [*milestones, *recorded])
    milestones, recorded = located[: len(milestones)], located[len(milestones) :]
    own = [
        Item(
            each.oid,
            "commit",
            history.subject(each),
            time=clock.to_datetime(each.time),
            author=each.author,
            commit=each.oid,
        )
        for each in view.own_commits
    ]
    paired = {item.commit for item in milestones[:_PAIRED]}
    commits = [item for item in own or _latest_forms(view, recorded) if item.commit not in paired]
    tasks = [item._replace(commit=None) for item in items(log, log.select(state.completed(), limit))]
    total = log.count(state.milestones()) + len(commits) + log.count(state.completed()) + len(captured_tasks)
    return Section([*_with_reverts(view, [*milestones, *commits][:limit]), *tasks, *captured_tasks][:limit], total)


def _milestone(view: Viewpoint, event: Event) -> Item:
    if not event.payload(payloads.Milestone).uncommitted:
        return Item.of(event)
    spans = view.state.lineage.spans(event.branch, view.state.lineage.moment_of(event))
    later = view.log.select(
        view.state.on_branch("commit")._replace(spans=spans, since=event.time), 20, oldest_first=True
    )
    # A teammate's commit on the same branch is not what this author's milestone was waiting for.
    commit = next((each for each in later if each.author == event.author or each.head == event.head), None)
    return (
        Item.of(event)._replace(commit=commit.commit) if commit else Item.of(event).flagged(None, "not committed yet")
    )


def _recorded_commits(view: Viewpoint) -> list[Item]:
    """For a branch whose commits git cannot list here: it was merged, or its code was never pushed."""
    found = view.log.select(view.state.on_branch("commit"), _PAIRED) if not view.is_default else []
    return [Item.of(event)._replace(id=event.commit) for event in found]


def _latest_forms(view: Viewpoint, recorded: list[Item]) -> list[Item]:
    """Without the commits that were amended into a later one, or that the branch has been reset away from."""
    ids = {item.id for item in recorded}
    current = [item for item in recorded if not ids & set(links.successors(view.log, [item.id or ""])[1:])]
    return [item for item in current if not (view.tip and "not-on-branch" in item.flags)]


def _located(view: Viewpoint, listed: list[Item]) -> list[Item]:
    """Each item with the commit that holds its work on the branch now."""
    forms = {item.commit: links.successors(view.log, [item.commit]) for item in listed if item.commit}
    own = {commit.oid for commit in view.own_commits}
    doubtful = {form for each in forms.values() if not own & set(each) for form in each}
    absent = history.outside(view.repo, doubtful, *view.code_tips) if view.code_tips else doubtful
    present = own | (doubtful - absent)
    now = {commit: next((form for form in each if form in present), None) for commit, each in forms.items()}
    now |= _by_patch(view, [commit for commit, form in now.items() if form is None])
    result = []
    for item in listed:
        if item.commit and (form := now[item.commit]):
            item = item._replace(commit=form)
        elif item.commit:
            item = item._replace(commit=forms[item.commit][-1]).flagged("not-on-branch")
        result.append(item)
    return result


def _by_patch(view: Viewpoint, lost: list[str]) -> dict[str, str]:
    """Find commits that were rewritten where cairn could not see it, as by a forge's rebase button."""
    if not lost or not view.tip:
        return {}
    patches = history.patch_ids(view.repo, ((oid, None) for oid in history.lookup(view.repo, lost)))
    patches |= {
        oid: patch
        for oid in lost
        if (event := links.recorded(view.log, oid)) and (patch := event.payload(payloads.Commit).patch)
    }
    candidates = history.patch_ids(view.repo, ((commit.oid, None) for commit in view.own_commits[:100]))
    holders = {patch: oid for oid, patch in candidates.items()}
    return {oid: holders[patch] for oid, patch in patches.items() if patch in holders}


def _with_reverts(view: Viewpoint, listed: list[Item]) -> list[Item]:
    times = [item.time for item in listed if item.commit and item.time]
    if not times or not view.code_tips:
        return listed
    reverted = reverts.reverted(view, clock.microseconds(min(times)))
    return [item.flagged("reverted") if (item.commit or "").startswith(reverted) else item for item in listed]
