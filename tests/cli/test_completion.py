import pytest

from cairn.api import vocabulary
from cairn.distill import one_shot
from cairn.hosts import unattended


def offered(clone, line):
    """At a Tab after the line, in bash."""
    words = line.split(" ")
    request = {"_CAIRN_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(len(words) - 1)}
    result = clone.run(env=request)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


def test_a_tab_offers_commands_options_and_values(dev):
    dev.git("branch", "discounts")
    expected = {
        "cairn recall memory re": ["restore"],
        "cairn --version unp": ["unpin", "unpause"],
        "cairn push --d": ["--dry-run"],
        "cairn push --only ": ["memory", "context"],
        "cairn push ": ["origin"],
        "cairn config sy": ["sync", "sync_minutes"],
        "cairn config --global memory_dir.g": ["memory_dir.gemini"],
        "cairn config sync ": ["off", "pull", "auto"],
        "cairn config backup ": ["true", "false"],
        "cairn config nonsense ": [],
        "cairn init --agent co": ["codex", "copilot"],
        "cairn capture memory --agent co": ["codex"],
        "cairn search --kind me": ["message", "memory"],
        "cairn recall context log --kind me": ["message"],
        "cairn resume ": ["discounts", "main"],
    }
    assert {line: offered(dev, line) for line in expected} == expected
    assert not dev.state_dir.exists()


@pytest.mark.parametrize(("verb", "names"), [("resume", ["main"]), ("pull", ["origin"])])
def test_outside_a_repository_a_tab_is_silent_and_follows_the_directory_option(world, dev, verb, names):
    lost = world.person("lost")
    assert offered(lost, f"cairn {verb} ") == []
    assert offered(lost, f"cairn -C ~no-such-user {verb} ") == []
    assert offered(lost, f"cairn -C {dev.path} {verb} ") == names


def test_the_agents_offered_for_unattended_work_are_those_that_can_do_it():
    assert vocabulary.UNATTENDED_AGENTS == tuple(one_shot.HOSTS) == tuple(unattended._DRIVERS)
