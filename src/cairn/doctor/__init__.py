"""Health checks, and the repairs that cannot lose anything."""

from collections.abc import Callable, Iterator

from cairn.base.errors import CairnError, describe
from cairn.doctor import activity, memories, storage, wiring
from cairn.doctor.findings import Finding
from cairn.workspace import Workspace

# These write, and could overwrite the very copies that a repair needs.
_NEED_WHOLE_REFS = ("index", "catch-up", "memory", "backup")


def examine(workspace: Workspace, fix: bool) -> list[Finding]:
    checks: dict[str, Callable[[Workspace, bool], Iterator[Finding]]] = {
        "config": activity.check_config,
        "recording": activity.check_recording,
        "locks": storage.check_locks,
        "refs": storage.check_refs,
        "index": storage.check_index,
        "catch-up": activity.check_catch_up,
        "hooks": wiring.check_hooks,
        "memory": memories.check_memory,
        "remotes": activity.check_remotes,
        "sync": activity.check_sync,
        "backup": storage.check_backup,
        "problems": activity.check_problems,
    }
    findings: list[Finding] = []
    for name, check in checks.items():
        has_damaged_refs = any(finding.check == "refs" and finding.status == "error" for finding in findings)
        if has_damaged_refs and name in _NEED_WHOLE_REFS:
            findings.append(Finding(name, "warning", "not checked until the refs are whole"))
            continue
        try:
            findings.extend(check(workspace, fix))
        except (CairnError, OSError) as caught:
            error = describe(caught)
            findings.append(Finding(name, "error", error.cause, error.hint))
    return findings
