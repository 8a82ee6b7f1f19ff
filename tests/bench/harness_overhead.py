"""cairn's own time for each feature of `harness run`, with an instant agent, at several lengths of the list.

    python tests/bench/harness_overhead.py [--sizes 10,100] [--rounds 3]

The checks' own time is taken off: the number that ran, times what one costs when `sh` alone runs it.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

AGENT = 'echo ok > "src/$CAIRN_FEATURE"'
IDENTITY = "[user]\nname = Dev\nemail = dev@example.com\n"


def overhead(size, home):
    """In seconds for each feature."""
    env = {"HOME": str(home), "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1"}
    (home / ".gitconfig").write_text(IDENTITY)
    root = home / "app"
    (root / "tests").mkdir(parents=True)
    (root / "src").mkdir()

    def timed(line):
        began = time.perf_counter()
        subprocess.run(line, shell=True, cwd=root, env=env, check=True, capture_output=True)
        return time.perf_counter() - began

    names = [f"f{number}" for number in range(size)]
    for name in names:
        (root / f"tests/{name}.sh").write_text(f"echo >> ~/checks; test -e src/{name}\n")
    features = [{"id": name, "description": name, "verify": f"sh tests/{name}.sh", "passes": False} for name in names]
    (root / "features.json").write_text(json.dumps({"features": features}, indent=2))
    (root / "src/README").touch()
    timed("git init -q -b main && git add -A && git commit -qm Plan && cairn harness init")
    whole = timed(f"cairn harness run --max-sessions {size} --command '{AGENT}'")
    checks = len((home / "checks").read_text())
    one_check = timed("for each in $(seq 200); do sh -c 'sh tests/f0.sh'; done") / 200
    return (whole - checks * one_check) / size


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="10,100")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    times = {int(size): [] for size in options.sizes.split(",")}
    for _ in range(options.rounds):
        for size, measured in times.items():
            with tempfile.TemporaryDirectory() as home:
                measured.append(overhead(size, Path(home)))
    medians = {size: statistics.median(measured) for size, measured in times.items()}
    for size, median in medians.items():
        print(f"{size:5} features: {median * 1000:5.0f} ms each, {median / medians[min(medians)]:.2f} times the first")


if __name__ == "__main__":
    main()
