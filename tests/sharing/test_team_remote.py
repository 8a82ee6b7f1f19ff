import pytest
from sessions_support import Session
from support import texts


@pytest.fixture
def home(world, dev, mate):
    """The team's private remote, which the tracked file names."""
    remote = world.bare("private")
    dev.commit("Keep the memory apart", {".cairn.yaml": f"team_remote: {remote.path}\n"})
    dev.git("push", "-q")
    mate.git("pull", "-q")
    dev.note("decision", "Prices are cents")
    return remote


def test_nothing_goes_anywhere_until_the_user_agrees(world, dev, mate, home):
    for verb in ("push", "pull"):
        assert f"at {home.path}, and you have not agreed" in dev.fails(verb)
    dev.cairn("push", "--dry-run", "--yes")
    dev.env["CAIRN_SYNC"] = "auto"
    Session(dev).hook("SessionEnd")
    assert "you have not agreed" in dev.cairn("recall", "resume") and "not agreed" in dev.cairn("doctor")
    assert home.refs() == world.origin.refs() == ""

    dev.cairn("pull", "--yes")
    dev.cairn("push")
    mate.cairn("pull", "--yes")

    assert texts(mate.log("decision")) == ["Prices are cents"] and world.origin.refs() == ""


def test_another_address_needs_another_agreement(world, dev, home):
    dev.cairn("pull", "--yes")
    other = world.bare("other")
    dev.commit("Move", {".cairn.yaml": f"team_remote: {other.path}\n"})

    assert f"at {other.path}, and you have not agreed" in dev.fails("push")
    assert other.refs() == ""


def test_neither_an_older_branch_nor_a_deleted_line_leads_back_to_the_codes_remote(world, dev, home):
    dev.git("switch", "-qc", "old", "HEAD~")
    assert "you have not agreed" in dev.fails("push")

    dev.cairn("pull", "--yes")
    dev.git("switch", "-q", "main")
    dev.commit("Drop it", {".cairn.yaml": "budget: 5000\n"})
    dev.git("push", "-q")
    dev.cairn("push")
    assert world.origin.refs() == "" and home.refs() != ""

    dev.cairn("config", "team_remote", "--unset")
    dev.cairn("push")
    assert world.origin.refs() != ""


def test_the_codes_remote_is_refused_by_name_and_by_setting(world, dev, home):
    assert "the team keeps its memory at" in dev.fails("push", "origin")
    dev.cairn("config", "remote", "origin")
    assert "you have not agreed" in dev.fails("push")
    assert world.origin.refs() == ""


def test_setting_it_for_the_clone_is_agreeing(dev, home):
    dev.cairn("config", "team_remote", home.path)
    dev.cairn("push")
    assert "Prices are cents" in home.everything()


def test_it_cannot_be_the_personal_remote(dev, home):
    dev.cairn("config", "personal_remote", home.path)
    assert "only you can read" in dev.fails("push", "--personal")


@pytest.mark.parametrize("filters", ["true", "false"])
def test_a_single_branch_clone_of_an_older_branch_knows_of_it(world, dev, home, filters):
    dev.git("push", "-q", "origin", "HEAD~:refs/heads/old")
    world.origin.git("config", "uploadpack.allowFilter", filters)
    thin = world.clone("thin", "--depth=1", "--single-branch", "--branch=old")
    thin.note("todo", "Round once")
    settings = thin.git("config", "--local", "--list")

    assert "you have not agreed" in thin.fails("push")
    thin.cairn("push", "--yes")

    assert "Round once" in home.everything() and world.origin.refs() == ""
    assert thin.git("config", "--local", "--list") == settings


def test_a_single_branch_clone_obeys_the_default_branchs_private_patterns(world, dev, home):
    dev.git("push", "-q", "origin", "HEAD:refs/heads/old")
    dev.commit("Hold", {".cairn.yaml": f"team_remote: {home.path}\nprivate: [secret.md]\n"})
    dev.git("push", "-q")
    thin = world.clone("thin", "--single-branch", "--branch=old")
    thin.snapshot({"secret.md": "WALRUS\n", "open.md": "OTTER\n"})

    thin.cairn("push", "--yes")

    assert "OTTER" in home.everything() and "WALRUS" not in home.everything()


def test_a_single_branch_clone_reaches_another_remote_without_the_codes(world, dev):
    dev.git("push", "-q", "origin", "HEAD:refs/heads/old")
    thin, other = world.clone("thin", "--single-branch", "--branch=old"), world.bare("other")
    thin.git("remote", "set-url", "origin", world.root / "nowhere.git")
    thin.note("todo", "Round once")

    assert "cannot read the default branch's .cairn.yaml" in thin.run("push", other.path).stderr
    assert "Round once" in other.everything()


def test_init_does_not_claim_to_know_what_an_unagreed_remote_has(dev, home):
    shown = dev.json("init", "--agent", "claude")
    [team] = [step["outcome"] for step in shown["steps"] if step["subject"] == "team"]
    assert "in another repository" in team and shown["next_step"]["code"] == "pull"
