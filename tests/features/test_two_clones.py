"""Features that are added or claimed in two clones, neither knowing of the other."""

import json

import pytest
from support import codes

from cairn.base.errors import CairnError
from cairn.context import payloads
from cairn.features import listing
from cairn.workspace import Workspace


def added(path, ids, *titles):
    path.write_text(json.dumps([{"id": name, "description": f"has {name}", "passes": False} for name in ids]))
    listed = listing.load(path.parent)
    return [listed.add(title, None, {}).id for title in titles]


@pytest.mark.parametrize("ids", [[1], ["login"]])
def test_an_id_comes_from_the_title_alone(tmp_path, ids):
    path = tmp_path / "features.json"
    titles = ["C++ support", "C# support", "c support", "a < b", "a > b", "?", "!", "one two three four five six"]
    apart = [added(path, ids, title)[0] for title in titles]
    assert len(set(apart)) == len(titles) and not any(name.startswith("-") for name in apart)
    assert added(path, ids, *titles) == apart
    assert all(isinstance(entry["id"], type(ids[0])) for entry in json.loads(path.read_text()))
    with pytest.raises(CairnError, match=f"already a feature {apart[2]}"):
        added(path, ids, "c support", "C  Support.")
    assert added(path, [apart[2]], "c support") != [apart[2]]  # which another title has


def test_both_sides_of_a_double_claim_are_told(dev, mate, project):
    features = [{"id": name, "description": name, "verify": "true"} for name in ("login", "cart")]
    for clone in (dev, mate):
        clone.write("features.json", json.dumps(features))
        clone.cairn("feature", "claim", "login")
    mate.cairn("feature", "claim", "cart")
    workspace = Workspace(dev.path, print)
    built = payloads.Claim(built_until=2**52, landed=dev.commit("Build the cart"))
    workspace.log.record([workspace.event("claim")._replace(key="cart").with_payload(built)])
    workspace.close()
    dev.cairn("push")

    said = mate.run("push").stderr
    assert "you lost your claim on login: Dev claimed it first" in said
    assert "cart, which you claimed, was already built by Dev, on a branch that is not merged here" in said
    assert codes(mate.resume()).count("claim-lost") == 2 and "claim" not in mate.run("pull").stderr
    said = dev.run("pull").stderr
    assert "Mate claimed login after you" in said and "Mate may be working on cart, which you have" in said
    assert codes(dev.resume()).count("claim-contested") == 2

    mate.git("pull", "-q", dev.path, "main")
    assert codes(mate.resume()).count("claim-lost") == 1
    mate.cairn("feature", "verify", "login")
    dev.cairn("feature", "claim", "--release", "login")
    dev.cairn("feature", "verify", "cart")
    assert not [code for clone in (dev, mate) for code in codes(clone.resume()) if code.startswith("claim")]
