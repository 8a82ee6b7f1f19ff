"""A turn stays private after a re-clone, and also when what it wrote was personal memory."""

import shutil

from sessions_support import Session

from cairn.hosts import codex_rollout, gemini


def shared(world, dev):
    dev.cairn("push")
    return world.origin.everything()


def topic(dev, path, kind):
    dev.write(path, f"---\nname: a topic\ndescription: a note\ntype: {kind}\n---\n\nOn {path.stem[::-1]}.\n")
    return path


def remembering(dev, word):
    return Session(dev, f"s-{word[::-1]}").ask(f"Add the {word} offer to what you remember")


def test_a_private_note_that_only_the_old_clone_had(world, dev):
    Session(dev, "open").ask("Add rounding to the cart totals").reply("Added.")
    session = remembering(dev, "HIDDEN").shell("sh scripts/note.sh")
    dev.note("think", "the buyer is known", "--private")
    session.reply("Noted HIDDEN.")
    shutil.rmtree(dev.path)
    dev.path.mkdir()
    dev.git("clone", "-q", world.origin.path.as_uri(), ".")
    dev.cairn("init", "--agent", "claude")
    published = shared(world, dev)
    assert "HIDDEN" not in published and "Add rounding" in published
    kept = list(dev.home.rglob("private-times.json"))
    assert kept and not any("buyer" in path.read_text() for path in kept)


def test_each_way_of_writing_personal_memory(world, dev):
    dev.cairn("config", "share_sessions", "full")
    memory = Session(dev).path.parent / "memory"
    files = {
        "HIDDEN1": topic(dev, memory / "HIDDEN1.md", "user"),
        "HIDDEN2": topic(dev, memory / "HIDDEN2.md", "project"),  # a pattern comes later
        "HIDDEN3": memory / "HIDDEN3.md",  # gone before any snapshot
        "HIDDEN4": dev.home / ".codex/memories/HIDDEN4.md",
        "HIDDEN5": dev.home / ".claude/projects/-another/memory/HIDDEN5.md",
        "HIDDEN6": dev.home / ".claude/CLAUDE.md",
        "HIDDEN9": memory / "HIDDEN9.md",  # only an automatic snapshot sees it
        "cents": topic(dev, memory / "cents.md", "project"),
        "taxes": topic(dev, memory / "taxes.md", "project"),
    }
    for word, path in files.items():
        remembering(dev, word).edit(path).edit(memory / "MEMORY.md").reply(f"Saved {word}.")
    dev.write(memory / "MEMORY.md", "# Index\n")
    from_home = f"~/{memory.relative_to(dev.home)}"
    remembering(dev, "HIDDEN7").shell(f"cat >> {from_home}/HIDDEN1.md <<EOF\nmore\nEOF").reply("Saved.")
    remembering(dev, "HIDDEN8").shell(f'cd "{memory}" && echo more | tee -a HIDDEN1.md').reply("Saved.")
    remembering(dev, "reading").shell("grep cents ~/.codex/memories/MEMORY.md 2>/dev/null").reply("Looked.")
    dev.write(memory / "pay.md", "Bands are public. <private>HIDDEN10</private>\n")
    remembering(dev, "HIDDEN10").edit(memory / "pay.md").reply("Saved HIDDEN10.")
    dev.cairn("capture", "session")
    dev.cairn("capture", "memory")
    topic(dev, files["HIDDEN9"], "project")
    dev.cairn("commit", "--allow-empty", "-m", "Work")
    files["HIDDEN9"].unlink()
    files["taxes"].unlink()
    dev.cairn("config", "private", "*2.md")

    published = shared(world, dev)
    assert "HIDDEN" not in published
    assert all(each in published for each in ("the cents offer", "Saved cents", "the taxes offer", "the reading offer"))


def test_memory_inside_the_work_tree_is_not_named(world, dev):
    dev.cairn("config", "memory_dir.claude", "notes")
    path = topic(dev, dev.path / "notes/HIDDEN.md", "user")
    remembering(dev, "HIDDEN").edit(path).edit("offer.py").reply("Saved.").read()
    published = shared(world, dev)
    assert "HIDDEN" not in published and "edited offer.py" in published


def test_other_hosts_report_their_writes_to_memory():
    def gemini_step(name, **given):
        call = {"id": "c", "name": name, "args": given, "status": "success"}
        return gemini.read({"type": "gemini", "id": "m", "content": "", "toolCalls": [call]}, {})[-1]

    assert gemini_step("save_memory", fact="I am leaving").kind == "private_note"
    assert gemini_step("replace", file_path=str(gemini.home() / "GEMINI.md")).kind == "private_note"
    assert gemini_step("write_file", file_path="/m/me.md").paths == ("/m/me.md",)
    patched = {"type": "patch_apply_end", "call_id": "c", "changes": {"/m/me.md": {}}}
    assert codex_rollout.read({"type": "event_msg", "payload": patched}, {})[0].paths == ("/m/me.md",)
