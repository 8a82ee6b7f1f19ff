"""Refs as h5i writes them."""

import json
import time

START = 1_772_442_000  # 2026-03-02 09:00:00 UTC


class H5i:
    """Writes refs as h5i does, a minute apart. With `single`, in the layout that has one ref."""

    def __init__(self, clone, single=False):
        self.clone, self.single, self.now = clone, single, START
        self.trees, self.tips = {}, {}

    def commit(self, ref, message, files):
        self.now += 60
        self.trees[ref] = self.trees.get(ref, {}) | files
        script = f"commit refs/h5i/{ref}\ncommitter Ada <ada@example.com> {self.now} +0000\n{_data(message)}"
        script += f"from {self.tips[ref]}\n" if ref in self.tips else ""
        script += "".join(f"M 100644 inline {path}\n{_data(content)}" for path, content in files.items())
        self.clone.git("fast-import", "--quiet", stdin=script)
        self.tips[ref] = (self.clone.path / ".git/refs/h5i" / ref).read_text().strip()

    def place(self, branch):
        ref, prefix = ("context", f"branches/{branch}/") if self.single else (f"context/{branch}", "")
        return ref, prefix, lambda name, default="": self.trees.get(ref, {}).get(prefix + name, default)

    def fork(self, branch, origin):
        self.trees[f"context/{branch}"] = self.trees[f"context/{origin}"]
        self.tips[f"context/{branch}"] = self.tips[f"context/{origin}"]

    def note(self, branch, kind, content, keep=None):
        ref, prefix, old = self.place(branch)
        stamp = time.strftime("%H:%M:%S", time.gmtime(self.now + 60))
        nodes = json.loads(old("dag.json", '{"nodes":[]}'))["nodes"][:keep]
        dag = json.dumps({"nodes": [*nodes, {"kind": kind, "content": content, "timestamp": stamp}]})
        trace = f"{old('trace.md')}[{stamp}] {kind}: {content}\n"
        self.commit(ref, "h5i context trace", {prefix + "dag.json": dag, prefix + "trace.md": trace})

    def checkpoint(self, branch, summary, detail=""):
        ref, prefix, old = self.place(branch)
        name, message = f"{self.now + 60:08x}", f"h5i context commit: {summary}"
        entry = f"## Commit {name} — 2026-03-02 09:00 UTC\n\n### This Commit's Contribution\n{detail}\n\n---\n\n"
        marker = f"\n---\n_[Checkpoint: {name} — {summary}]_\n---\n"
        files = {"commit.md": old("commit.md") + entry, "trace.md": old("trace.md") + marker}
        self.commit(ref, message, {prefix + path: content for path, content in files.items()})
        if branch != "main" and not self.single:
            self.commit("context/main", message, {"main.md": f"## Milestones\n- [x] {summary}\n"})

    def goal(self, branch, goal):
        files = {f"git-goals/{branch}.md": f"# Git Branch Goal: {branch}\n\n{goal}\n"}
        self.commit(self.place("main")[0], f"h5i context init: git branch goal {branch}", files)

    def sidecar(self, key, day, files):
        files = {"_meta.json": json.dumps({"commit_oid": key, "timestamp": f"{day}T09:00:00.123456789Z"}), **files}
        for name, content in files.items():
            self.clone.write(f".git/.h5i/memory/{key}/{name}", content)
        return files


def _data(content):
    return f"data {len(content.encode())}\n{content}\n"
