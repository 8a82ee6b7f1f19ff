"""Whether the team has notes that a new clone has yet to get."""

from typing import Literal

from cairn.base.errors import CairnError
from cairn.clone.project import Project
from cairn.git import history, refs, transport
from cairn.sharing import remote, team_remote


def awaits_first_pull(project: Project) -> bool | Literal["unagreed"] | None:
    """None if the remote does not say. It only lists refs, and asks nobody for a password."""
    repo = project.repo
    if project.config["sync"] != "off" or repo.refs(refs.REMOTES) or not history.remote_names(repo):
        return False
    try:
        team = remote.choose(project, None, personal=False, goes_there=False)
    except team_remote.NotAgreedError:
        return "unagreed"  # the team has named a place for them, where cairn may not go yet
    except CairnError:
        return None
    for prefix in dict.fromkeys((team.prefix, team.in_found_branches.prefix)):
        has_notes = transport.probe(repo, team.address, prefix)
        if has_notes is not False:
            return has_notes
    return False
