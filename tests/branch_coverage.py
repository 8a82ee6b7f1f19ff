"""Measure branch coverage, in the forked commands too: `scripts/test -p branch_coverage`, then `coverage combine`.

coverage's own support for forks writes a database for each, which would double the suite's time. So a fork hands its
raw arcs back to its parent. Programs that are started afresh, such as `cairn mcp`, are not measured.
"""

import marshal
import os
import shutil
import tempfile
from pathlib import Path
from types import CodeType

import coverage

_measurement = coverage.Coverage(data_suffix=True)
_measurement.start()
_arcs_by_file = _measurement._collector.data
# Made together, they lie together in memory. A fork that looks through scattered ones copies a page for each.
_source = Path(__file__).resolve().parents[1] / "src"
_arcs_by_file.update({file: set() for file in [str(path) for path in _source.rglob("*.py")]})
_handed_back = Path(tempfile.mkdtemp(prefix="cairn-coverage-"))
_real_exit, _owner = os._exit, os.getpid()


def _exit_with_arcs(status):
    try:
        if os.getpid() != _owner:
            draft = _handed_back / f"{os.getpid()}.tmp"
            draft.write_bytes(marshal.dumps({file: list(arcs) for file, arcs in _arcs_by_file.items() if arcs}))
            draft.rename(draft.with_suffix(".arcs"))
    finally:
        _real_exit(status)


os._exit = _exit_with_arcs
_gathered = {}


def _prepare_every_function():
    """sys.monitoring's tracer tokenizes a file when it first meets a branch there, which each fork would do again."""
    for tracer in _measurement._collector.tracers:
        waiting = [code for code in getattr(tracer, "code_objects", ()) if tracer.code_infos[id(code)].tracing]
        while waiting:
            code = waiting.pop()
            tracer.sysmon_py_start(code, 0)  # which records no line
            tracer.get_multiline_map(code.co_filename)
            waiting.extend(inner for inner in code.co_consts if isinstance(inner, CodeType))


def pytest_collection_finish():
    _prepare_every_function()
    _measurement.save()  # which empties the arcs, so that no fork hands back the imports


def pytest_runtest_logfinish():
    # This process's own arcs are set aside too, or every later fork would hand them all back again.
    for file, arcs in list(_arcs_by_file.items()):
        if arcs:
            _gathered.setdefault(file, set()).update(arcs)
            arcs.clear()
    for path in _handed_back.glob("*.arcs"):
        for file, arcs in marshal.loads(path.read_bytes()).items():
            _gathered.setdefault(file, set()).update(arcs)
        path.unlink()


def pytest_sessionfinish():
    for file, arcs in _gathered.items():
        _arcs_by_file.setdefault(file, set()).update(arcs)
    _measurement.stop()
    _measurement.save()
    shutil.rmtree(_handed_back)
