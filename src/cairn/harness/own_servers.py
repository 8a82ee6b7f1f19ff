"""A server that someone left running would answer the checks in place of the code that is judged."""

import re
from collections.abc import Iterator
from pathlib import Path

import psutil

from cairn.base import text
from cairn.base.errors import CairnError
from cairn.features.listing import E2E, FeatureList
from cairn.harness import judging, stand
from cairn.harness.site import Site


def require_none(site: Site, listed: FeatureList) -> None:
    """Only one that was started in this work tree counts, on a port that the scripts or checks name."""
    listening = dict(_listening_from(site.root))
    if not listening:
        return
    judges = judging.judges_of(site, listed, site.repo.commit("HEAD"))
    checks = [feature.command for feature in listed.features]
    files = {site.root / path for path in (stand.SCRIPT, E2E, *(p for check in checks for p in judges.named_by(check)))}
    scripts = [text.decode(file.read_bytes(), "replace") for file in files if file.is_file()]
    named = set(re.findall(r"\b\d{2,5}\b", "\n".join([*checks, *scripts])))
    for port, process in listening.items():
        if str(port) in named:
            cause = f"{process} listens on port {port}, so the checks would reach it and not the code that they judge"
            raise CairnError(text.one_line(cause), "stop it, and run this again")


def _listening_from(root: Path) -> Iterator[tuple[int, str]]:
    for pid in psutil.pids():
        try:
            process = psutil.Process(pid)
            if not (directory := process.cwd()) or not Path(directory).is_relative_to(root):
                continue
            name, connections = process.name(), process.net_connections("tcp")
        except (psutil.Error, OSError):
            continue
        for connection in connections:
            if connection.status == psutil.CONN_LISTEN and connection.laddr:
                yield connection.laddr.port, f"process {pid} ({name})"
