"""Build a long h5i history in the current repository: `python h5i_history.py COMMITS REFS`.

Each ref forks from the one before it, so every commit rewrites a dag.json and a trace.md that hold all earlier notes.
"""

import json
import subprocess
import sys
import time

START = 1_772_442_000


def stream(commits, refs):
    notes = [
        (time.strftime("%H:%M:%S", time.gmtime(START + 7 * n)), f"Keep rule {n} of shop/pricing.py in integer cents")
        for n in range(commits)
    ]
    # fast-import makes a delta only against the blob before, so each file's versions go in one run.
    nodes, trace = bytearray(), bytearray(b"# OTA Log\n\n")
    for n, (stamp, body) in enumerate(notes):
        node = {"id": f"{n:08x}", "parent_ids": [f"{n - 1:08x}"], "kind": "THINK", "content": body, "timestamp": stamp}
        nodes += (b"," if n else b"") + json.dumps(node, separators=(",", ":")).encode()
        yield b'blob\nmark :%d\ndata %d\n{"nodes":[%s]}\n' % (1 + n, len(nodes) + 12, nodes)
    for n, (stamp, body) in enumerate(notes):
        trace += f"[{stamp}] THINK: {body}\n".encode()
        yield b"blob\nmark :%d\ndata %d\n%s\n" % (1 + commits + n, len(trace), trace)
    for n in range(commits):
        fork = n * refs // commits
        yield (
            f"commit refs/h5i/context/{f'topic-{fork}' if fork else 'main'}\nmark :{1 + 2 * commits + n}\n"
            f"committer Ada <ada@example.com> {START + 7 * n} +0000\ndata 17\nh5i context trace\n"
            + (f"from :{2 * commits + n}\n" if n else "")
            + f"M 100644 :{1 + n} dag.json\nM 100644 :{1 + commits + n} trace.md\n\n"
        ).encode()


if __name__ == "__main__":
    with subprocess.Popen(["git", "fast-import", "--quiet"], stdin=subprocess.PIPE) as git:
        git.stdin.writelines(stream(int(sys.argv[1]), int(sys.argv[2])))
    sys.exit(git.returncode)
