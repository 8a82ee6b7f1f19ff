"""The manual's examples are run, and its links are real."""

import os
import re
import sys

import manual
import pytest
from support import PROJECT, Clone
from terminal import on_a_terminal


@pytest.fixture
def developer(world):
    """In the tutorial's sandbox."""
    visitor = world.person("visitor")
    visitor.cairn("demo", "--sandbox", "tour")
    home = visitor.path / "tour/developer"
    return Clone(home, home / "shop")


@pytest.mark.slow
def test_the_tutorial_goes_as_it_says(world):
    reader = world.person("reader", folder="my stuff")
    shell, printed, ids = "sh", "", {}
    for language, block in manual.blocks("docs/tutorial.md", "sh", "text"):
        if language == "text":
            for shown, real in manual.ids_if_shown(block, printed).items():
                assert ids.setdefault(shown, real) == real
            continue
        printed = ""
        for line in block.splitlines():
            if line.startswith("tour/as-") or line == "exit":
                shell = "sh" if line == "exit" else line
            else:
                printed += on_a_terminal(reader, shell, "-c", manual.with_real_ids(line, ids))

    assert sorted(path.name for path in reader.home.iterdir()) == [".gitconfig", "my stuff"]
    assert "referrers" not in reader.at(reader.path / "tour/shop.git").everything("--all")


def test_the_readme_shows_the_briefing_that_its_commands_give(developer):
    printed = ""
    for program, *arguments in manual.commands("README.md"):
        if program == "cairn":
            printed = developer.cairn(*arguments)
        elif program != "pipx":
            assert os.access(PROJECT / program, os.X_OK)
    [(_, example)] = manual.blocks("README.md", "text")
    manual.ids_if_shown(example, printed)


@pytest.mark.parametrize("guide", ["alone", "team"])
def test_a_guide_can_be_followed(world, developer, guide):
    own = world.bare("own").path
    for words in manual.commands(f"docs/guides/{guide}.md"):
        arguments = [own if word.startswith("git@") else word for word in words[1:]]
        developer.cairn(*arguments, *(["--yes"] if "--global" in words else []))  # it would ask on a terminal


def test_the_overnight_guides_first_run_says_that_it_planned(dev):
    planner = "cairn feature add 'A page' --id page --verify 'test -e page'"
    planned = dev.run("harness", "run", "--goal", "a page", "--max-sessions", 1, "--command", planner)
    assert planned.returncode == 1 and planned.stderr.splitlines()[-1].startswith("Planned 1 feature. Read the checks")
    assert "Planned" not in dev.fails("harness", "run", "--max-sessions", 0, "--command", planner)
    assert "it reached --max-sessions" in dev.fails("harness", "run", "--max-sessions", 1, "--command", "touch other")


def test_the_python_guide_runs(dev):
    for _, program in manual.blocks("docs/guides/python.md", "python"):
        done = dev.spawn(sys.executable, "-c", program)
        assert (done.returncode, done.stderr) == (0, "")
    assert "Rounding each line" in dev.everything("refs/cairn/remotes/origin/context")


@pytest.mark.parametrize("transport", ["refs", "branches"])
def test_the_line_that_empties_a_remote(world, dev, transport):
    dev.cairn("config", "transport", transport)
    dev.note("goal", "Add tax")
    dev.snapshot({"tax.md": "Tax comes last."})
    dev.cairn("push")

    done = dev.spawn("sh", "-ec", manual.blocks("docs/privacy.md", "sh")[-1][1])

    assert done.returncode == 0, done.stderr
    assert world.origin.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", manual.read(page), flags=re.S | re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"^#+ (.*)", prose, re.M)}


def test_links_lead_to_a_page_and_a_heading():
    broken = []
    for page in manual.PAGES:
        without_code = re.sub(r"^```.*?^```|`[^`]*`", "", manual.read(page), flags=re.S | re.M)
        for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", without_code):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name} links to {path}#{anchor}")
    assert broken == []


def test_every_page_and_setting_is_listed(project):
    names = [str(page.relative_to(PROJECT)) for page in manual.PAGES[1:]]
    assert [name for name in names if f"({name})" not in manual.read("README.md")] == []
    keys = {re.sub(r"^memory_dir\..*", "memory_dir.AGENT", setting.key) for setting in project.settings()}
    assert [key for key in keys if f"`{key}`" not in manual.read("docs/configuration.md")] == []
