"""Whether a remote keeps cairn's data in refs of its own, in branches, or both.

It has both when only some of a team can push refs, as where a cloud agent's proxy accepts nothing but branches.
"""

from collections.abc import Iterator

from cairn.clone.project import Project
from cairn.git import transport
from cairn.sharing.remote import Remote


def in_use(project: Project, remote: Remote) -> Iterator[Remote]:
    """Those that this clone knows come first, so that looking for the other does not delay them."""
    if not is_left_open(project):
        yield remote
        return
    both = (remote, remote.in_found_branches)
    known = [way for way in both if project.repo.refs(way.tracking)]
    yield from known
    found = [way for way in both if way not in known and transport.has_refs(project.repo, way.address, way.prefix)]
    yield from found
    if not known and not found:
        yield remote


def not_deleted(project: Project, ways: list[Remote]) -> list[Remote]:
    """As last fetched. Where two are in use, a team may delete one."""
    return [way for way in ways if project.repo.refs(way.tracking)]


def may_change_to_branches(project: Project, remote: Remote) -> bool:
    """Not where this clone's refs were accepted before, since a refusal then has another cause."""
    return is_left_open(project) and not remote.state(project).read().announced


def is_left_open(project: Project) -> bool:
    return bool(project.config["transport"] == "auto")


def has_data(project: Project, remote: Remote) -> bool:
    """Whether anyone has pushed cairn's data there."""
    ways = (remote, remote.in_found_branches)
    if any(project.repo.refs(way.tracking) for way in ways):
        return True
    return any(transport.has_refs(project.repo, way.address, way.prefix) for way in ways)
