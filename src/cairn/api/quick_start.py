"""Start a session from the briefing that catch-up prepared, if that is what making it anew would give.

The hook's caller waits for this, so it imports almost nothing.
"""

from cairn.base import clock, programs, stamps
from cairn.base.errors import CairnError
from cairn.clone import circumstances, offers, prepared, silence, spool
from cairn.git.glance import Glance
from cairn.git.locate import Location, locate


def start_session(root: str, ring: dict[str, object]) -> str | None:
    """The context to inject, with the start noted. None, with no ring left, if `Unattended` has to do it."""
    location, agent, session = locate(root), str(ring["agent"]), str(ring["session"])
    record = prepared.read(location)
    match record:
        case {"agent": str(reader), "text": list(pieces), "shown": list(shown), "sessions": list(known)}:
            if reader != agent or session in known or spool.is_distilling():
                return None
            try:
                if not holds(location, record, circumstances.variables()):
                    return None
                context = clock.with_ages(pieces)
                offers.note_given(location.state_dir, agent, session, shown)
                spool.ring(location.state_dir, ring, lazy=True)
            except (CairnError, OSError, TypeError, ValueError):  # the last two from a damaged file
                return None
            return context
    return None


def holds(location: Location, record: object, environment: dict[str, str]) -> bool:
    """Whether nothing that it was made from has changed. The cheapest questions come first."""
    match record:
        case {
            "agent": str(agent),
            "valid": [int(since), int(until)],
            "program": str(program),
            "process": process,
            "files": list(files),
            "trees": list(trees),
            "stamps": of_files,
            "late": dict(late),
            "git": of_git,
        }:
            return (
                since <= clock.now() < until
                and not spool.waiting(location.state_dir)
                and not silence.Silence(location.state_dir).applies()
                and program == programs.for_a_shell()
                and process == circumstances.digest(circumstances.of_process(location, environment))
                and all(stamps.of_file(path) == stamp for path, stamp in late.items())
                and of_files == circumstances.digest(circumstances.of_files(location, files, trees, agent))
                and of_git == circumstances.digest(circumstances.of_git(Glance(str(location.work_tree))))
            )
    return False
