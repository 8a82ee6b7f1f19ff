"""A single-branch clone lacks the default branch, whose `.cairn.yaml` may say what is private and where it goes."""

import tempfile
from pathlib import Path

from cairn.base import clock, limits, text
from cairn.base.errors import CairnError
from cairn.clone import config
from cairn.clone.project import Project
from cairn.git import bare, transport, trees
from cairn.git.repo import Repo
from cairn.sharing import rules


def look_up(project: Project, code_remote: str, is_needed: bool) -> None:
    """At most once a day, and only the file is kept. `is_needed` where the exchange would be with the code's remote."""
    if project.default_branch.tips:
        return
    file = rules.fetched_settings(project)
    if 0 <= clock.now() - file.read().at < clock.DAY:
        return
    try:
        content = _fetched(project, code_remote)
    except CairnError as error:
        cause = f"cannot read the default branch's {config.TRACKED_NAME}, which this clone lacks: {error.cause}"
        if is_needed and not file.read().at:
            raise CairnError(cause, f"{error.hint}, or fetch that branch") from None
        project.warn(cause)
        return
    project.config.tighten(content.encode(), f"{config.TRACKED_NAME} on the default branch of {code_remote}")
    if project.in_use and project.writable:
        file.write(rules.FetchedSettings(clock.now(), content))


def _fetched(project: Project, code_remote: str) -> str:
    repo = project.repo
    with tempfile.TemporaryDirectory(prefix="cairn-fetch-", dir=repo.common_dir) as place:
        bare.create(Path(place), bare=False)
        copy = Repo(Path(place))
        copy.unattended_until = repo.unattended_until
        with bare.borrowing_settings(copy, repo):
            tip = transport.fetch_head(copy, transport.address_from_anywhere(repo, code_remote), limits.CONFIG_BYTES)
            config.check_size(trees.size_at(copy, tip, config.TRACKED_NAME) if tip else 0, config.TRACKED_NAME)
            data = trees.file_at(copy, tip, config.TRACKED_NAME) if tip else None
    return text.decode(data or b"", "replace")
