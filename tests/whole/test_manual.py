"""The README's examples are run, and its links and limits are real."""

import os
import re
import shlex

from support import PROJECT, topic

README = (PROJECT / "README.md").read_text(encoding="utf-8")
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


def without_ids(shown):
    return [" ".join(re.sub(r"\b[0-9a-f]{7}\b", "ID", line).split()) for line in shown.splitlines()]


def test_the_commands_run_and_the_briefing_is_as_shown(dev):
    dev.git("switch", "-qc", "discounts")
    dev.remember({"tax.md": topic("Tax comes last.")})
    for block in re.findall(r"```sh\n(.*?)```", README, re.DOTALL):
        for words in (shlex.split(line, comments=True) for line in block.splitlines()):
            if words[0] == "cairn":
                dev.cairn(*words[1:], *(["--yes"] if "--global" in words else []))  # it would ask on a terminal
            else:
                assert os.access(PROJECT / words[0], os.X_OK)
    (example,) = re.findall(r"```text\n(.*?)```", README, re.DOTALL)
    assert without_ids(dev.cairn("recall", "resume")) == without_ids(example)


def test_links_lead_somewhere_and_every_page_and_setting_is_listed(project):
    for page in (*PAGES, PROJECT / "CONTRIBUTING.md"):
        for target in re.findall(r"\]\((?!http)([\w./-]+)", re.sub(r"`[^`]*`", "", page.read_text(encoding="utf-8"))):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    assert all(f"docs/{page.name}" in README for page in PAGES[1:])
    described = (PROJECT / "docs/configuration.md").read_text(encoding="utf-8")
    keys = {re.sub(r"^memory_dir\..*", "memory_dir.AGENT", setting.key) for setting in project.settings()}
    assert [key for key in keys if f"`{key}`" not in described] == []
