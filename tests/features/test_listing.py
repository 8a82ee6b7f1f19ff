import json

import pytest

CLEAN = [
    {"id": "a", "description": "café", "passes": False, "verify": "true", "priority": 2},
    {"id": "b", "description": "second", "passes": True, "verify": "false", "priority": 1},
]
PRETTY = json.dumps(CLEAN, indent=2, ensure_ascii=False)


def states(dev):
    return {each["id"]: each["state"] for each in dev.json("feature", "list")}


@pytest.mark.parametrize(
    ("saved", "encoding"),
    [
        (PRETTY, "utf-8"),
        (PRETTY.replace("\n", "\r\n").replace("  ", "\t"), "utf-8-sig"),
        ("\ufeff" + PRETTY, "utf-16-be"),
        (PRETTY.replace('"passes"', '"Passes"').replace('"id"', '"ID"').replace('"verify"', '"Verify"'), "utf-16"),
        (PRETTY.replace(": false", ': "false"').replace(": true", ': "true"'), "utf-8"),
        ('{"n": 1.50, "features": ' + json.dumps(CLEAN, separators=(",", ":")) + "}", "utf-8"),
        (json.dumps(dict(enumerate(CLEAN))), "utf-8"),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved_and_one_value_changes(dev, saved, encoding):
    path = dev.write("feature_list.json", saved.encode(encoding))
    assert states(dev) == {"a": "open", "b": "claimed"}
    dev.cairn("feature", "verify", "a")
    assert path.read_bytes() == saved.replace("false", "true", 1).encode(encoding)
    dev.cairn("feature", "add", "A third thing", "--verify", "true")
    assert states(dev) == {"a": "verified", "b": "claimed", "a-third-thing": "open"}


def test_status_words_and_missing_ids(dev):
    words = ["Completed", "Not Started", "ready_for_qa", "superseded", "nearly"]
    listed = {
        "verify": "true",
        "features": [{"name": f"is {word}", "status": word, "steps": ["touch x"]} for word in words],
    }
    path = dev.write("features.json", json.dumps(listed, indent=4))
    assert list(states(dev).values()) == ["claimed", "open", "open", "dropped", "open"]
    dev.cairn("feature", "verify", "is-nearly")
    assert path.read_text() == json.dumps(listed, indent=4).replace('"nearly"', '"Completed"')
    dev.cairn("feature", "add", "new", "--id", "n")
    listed["features"][-1]["status"] = "Completed"
    listed["features"].append({"id": "n", "name": "new", "status": "Not Started"})
    assert path.read_text() == json.dumps(listed, indent=4)
    assert not (dev.path / "x").exists()


@pytest.mark.parametrize(
    ("content", "place"),
    [
        (b'[\n{"id": 1, "passes": false},\n{"id": "1", "passes": false}]', "line 3: the id 1 is used at line 2"),
        (b'{"a": {"passes": false},\n"a": {"passes": true}}', "line 2: the id a"),
        (b'[{"id": "a", "passes": false, "depends_on": ["b"]}, {"id": "b", "depends_on": "a"}]', "a → b → a"),
        (b'[\n{"id": "a",}]', "line 2"),
        (b'[\n{"name": "caf\xe9", "passes": false}]', "UTF-8 text at line 2"),
        (b'[{"passes": false},\n3]', "line 2"),
        (b'{"darkMode": true}', "not a feature list"),
        (b"", "not valid JSON"),
    ],
)
def test_a_bad_list_is_named_and_never_rewritten(dev, content, place):
    path = dev.write("features.json", content)
    for command in (("feature", "add", "x"), ("feature", "verify", "--all"), ("harness", "check")):
        assert place in dev.fails(*command)
    assert (path.read_bytes(), dev.resume()["features"]) == (content, None)
