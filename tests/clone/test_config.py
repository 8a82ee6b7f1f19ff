import pytest

from cairn.base.errors import LimitError
from cairn.clone.config import Config


def setting(dev, key):
    return dev.json("config", key)["value"]


def test_later_files_win_and_private_patterns_add_up(dev):
    dev.write("../.config/cairn/config.yaml", "budget: 1000\nprivate: [mine.md]\n")
    tracked = dev.write(".cairn.yaml", "budget: 2000\nprivate: []\n")
    assert dev.json("config")["budget"] == {"value": 2000, "source": str(tracked)}
    dev.cairn("config", "budget", "3000")
    dev.cairn("config", "private", "*.tmp")
    assert (setting(dev, "budget"), setting(dev, "private")) == (3000, ["mine.md", "*.tmp"])
    dev.cairn("config", "budget", "--unset")
    assert setting(dev, "budget") == 2000


def test_the_tracked_file_cannot_redirect_or_loosen(dev):
    before = dev.json("config")
    dev.write(".cairn.yaml", "remote: x\nmemory_dir: {claude: ~/.ssh}\nshare_user_memory: true\nshare_sessions: full\n")
    assert dev.json("config") == before
    assert dev.run("config").stderr.count("ignored") == 4
    dev.write(".cairn.yaml", "share_sessions: none\n")
    assert setting(dev, "share_sessions") == "none"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(dev, encoding):
    dev.write(".cairn.yaml", 'Budget: "900"\r\nPRIVATE: café.md\r\n'.encode(encoding))
    assert (setting(dev, "budget"), setting(dev, "private")) == (900, ["café.md"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"budget: [1\n", "line 2"),
        (b"- a\n", "key: value"),
        (b"budget: lots\n", "whole number"),
        (b"budget: !!bool x\n", "not valid YAML"),
        (b'default_branch: "a\\0b"\n', "text"),
        (b"private: [a]\nprivate: [b]\n", "twice"),
        (b"private: [caf\xe9]\n", "UTF-8"),
        (b"budget: !!python/object/apply:os.getpid []\n", "not valid YAML"),
    ],
)
def test_a_broken_file_is_named(dev, content, cause):
    dev.write(".cairn.yaml", content)
    for command in (("recall", "resume"), ("push",)):
        message = dev.fails(*command)
        assert ".cairn.yaml" in message and cause in message


def test_bad_keys_and_values(dev):
    assert "no setting" in dev.fails("config", "nonsense", "1")
    assert "one of" in dev.fails("config", "transport", "pigeon")


@pytest.mark.parametrize("name", [".Cairn.yaml", ".cairn.yml", "../.config/cairn/Config.yml"])
def test_a_file_under_a_nearby_name_is_not_passed_over(dev, name):
    dev.write(name, "private: [pay.md]\n")
    assert "rename it" in dev.fails("push")


def test_patterns_with_commas_and_utf_16_without_a_mark(dev):
    dev.write(".cairn.yaml", "private: pay.md, other.md\n")
    assert {"pay.md", "other.md"} < set(setting(dev, "private"))
    dev.write(".cairn.yaml", "budget: 500\n".encode("utf-16-le"))
    assert "UTF-8" in dev.fails("config")


def doubling(first, form):
    return f"a0: &a0 {first}\n" + "".join(f"a{n}: &a{n} {form.replace('@', f'*a{n - 1}')}\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        pytest.param("#" * 70_000, "64 KiB", id="size"),
        pytest.param("private: " + "[" * 60_000, "8 levels", id="nesting"),
        pytest.param(doubling("[x]", "[@, @]"), "expands", id="aliases"),
        pytest.param(doubling("{k: v}", "{<<: [@, @]}"), "expands", id="merges"),
        pytest.param("private: &a [*a]", "holds itself", id="circle"),
        pytest.param("budget: 0x" + "f" * 5000, "3,000 characters", id="number"),
        pytest.param(f"private: {[f'{n}.md' for n in range(1001)]}", "1,000 private patterns", id="patterns"),
        pytest.param(f"private: ['{'[' * 501}']", "500 characters", id="pattern"),
    ],
)
def test_a_file_past_a_limit_is_refused(tmp_path, content, limit):
    (tmp_path / ".cairn.yaml").write_text(content)
    with pytest.raises(LimitError, match=limit):
        Config(tmp_path, tmp_path / "state", print)


def test_the_limits_hold_for_the_default_branchs_version(dev):
    dev.commit("Settings", {".cairn.yaml": doubling("{k: v}", "{<<: [@, @]}")})
    dev.git("checkout", "-qb", "older", "HEAD~")
    assert ".cairn.yaml on main expands" in dev.fails("push")


def test_a_modest_alias_works_and_a_setting_past_a_limit_is_not_stored(dev):
    dev.write(".cairn.yaml", "budget: &n 900\nverify_timeout: *n\n")
    assert "3,000" in dev.fails("config", "remote", "x" * 3001)
    assert "500" in dev.fails("config", "private", "x" * 501)
    assert (setting(dev, "verify_timeout"), setting(dev, "remote"), setting(dev, "private")) == (900, None, [])
