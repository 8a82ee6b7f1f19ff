"""Which changes weaken what judges a session. Each table shares one repository, and reports all its wrong rows."""

import json
import random

import pytest

from cairn.git.repo import Repo
from cairn.harness.protected import added_tests
from cairn.harness.protected.protection import Judges

SCRIPTS = {"pretest": "node prepare.js", "test": "npm run unit", "unit": "node unit.js", "start": "node server.js"}
MAKEFILE = """RUN = python3
.PHONY: accept
accept: app lint
\t@$(RUN) accept.py

lint:
\tsh lint.sh
app: a.c
\tcc -o $@
"""
PYPROJECT = '[project]\nname = "shop"\n[tool.pytest.ini_options]\naddopts = "-q"\n'
RUST = (
    "fn one() -> u8 { 1 }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn it() {\n        assert!(ok());\n    }\n}\n"
)
FILES = {
    "e2e.sh": """#!/bin/sh
cd "$(dirname "$0")"
case "${1:-}" in
    # login) node commented.js ;;
    login | "out") node e2e.js "$1" ;;
    cart) (cd web && node t.js); sh "steps/$1.sh" ;;
    *) echo "it's unknown" >&2; exit 1
esac
""",
    "init.sh": "sh setup.sh\n",
    "steps/cart.sh": '\ufeffHERE=$(cd "$(dirname "$0")" && pwd)\r\n. "$HERE/lib.sh"\r\n',
    "steps/lib.sh": "cat <<END\nnode prose.js\nEND\nprobe() {\n  ${PYTHON:-python3} probe.py\n}\nsh steps/cart.sh\n",
    "tests/a.sh": "grep -qx ok src/a\n",
    "tests/test_a.py": "def test_x():\n    assert 1\n",
    "tests/conftest.py": "import pytest\n",
    "tests/data/in.bin": b"\xff\0",
    "tests/README.md": "",
    "checks/login.py": "assert 1\n",
    "package.json": json.dumps({"scripts": SCRIPTS, "jest": {"bail": 1}}),
    "pyproject.toml": PYPROJECT,
    "tox.ini": "[pytest]\nx = 1\n",
    "Makefile": MAKEFILE,
    "src/lib.rs": RUST,
    "src/cli": "#!/bin/sh\nnode inner.js\n",
    "real.sh": "node behind.js\n",
    **dict.fromkeys(["src/a", "app.py", "setup.sh", "unit.js", "server.js", "expected.txt", "docs/api/x.md"], "1\n"),
    **dict.fromkeys(["a_test.go", "b/c.spec.tsx", "CartTest.java", "latest.py", "jest.config.js", "kept.txt"], "1\n"),
}
NAMED = {
    "sh tests/a.sh": "tests/a.sh",
    "./check.sh": "check.sh",
    "./e2e.sh login": "e2e.js e2e.sh",
    "./e2e.sh cart": "e2e.sh probe.py steps/cart.sh steps/lib.sh web/t.js",
    "./e2e.sh other": "e2e.sh",
    "CI=1 timeout 5 uv run pytest -q tests/test_a.py::test_x --junitxml out.xml": "tests/test_a.py",
    ".venv/bin/python -m unittest tests.test_a.Case": "tests/test_a.py",
    "python -m checks.login && python -m http.server": "checks/login.py",
    "bash -ec 'cd web && node t.js' >/dev/null 2>&1": "web/t.js",
    "sh accept.sh | tail -20; sh tests/b.sh | grep PASS": "accept.sh tests/b.sh",
    "if ! node t.js; then exit 1; fi": "t.js",
    'for f in tests/*.sh x.sh; do sh "$f"; done': "tests/a.sh x.sh",
    "diff out.txt expected.txt": "expected.txt",
    "./tool > a.txt && cmp a.txt b.txt": "b.txt",
    "npm test": "package.json prepare.js unit.js",
    "yarn --cwd web test; pnpm jest x.js": "web/package.json x.js",
    "make accept": "Makefile accept.py lint.sh",
    "./init.sh && sh link.sh": "behind.js init.sh link.sh real.sh",
    "grep -qx ok src/a; test -e a": "",
    "python calc.py 1 2 | tee log | grep -q 3": "",
    "node server.js & curl localhost": "",
    "(cd . && npm start) & sleep 1; node server.js": "",
    '[ "$(./tool x)" = y ] && ! ./other && echo `./third`': "",
    "python app.py add 1 && python app.py list | grep 1": "",
    "src/cli --version": "",
    "python -c 'import x' x.py; sh ../out.sh; cd $(mktemp -d); sh in.sh": "",
}


@pytest.fixture
def judges(dev):
    for name, content in FILES.items():
        dev.write(name, content)
    (dev.path / "link.sh").symlink_to("real.sh")
    (dev.path / "tests/linked.txt").symlink_to("../kept.txt")
    dev.git("add", "-A")
    dev.git("commit", "-qm", "Start")
    repo, head = Repo(dev.path), dev.head()
    return lambda checks=(), globs=(): Judges(repo, head, checks, globs, ["src/**", "tests"])


def test_a_check_names_its_judges_and_not_its_subject(judges):
    assert {check: " ".join(judges([check]).named_by(check)) for check in NAMED} == NAMED
    assert judges(["python app.py", "python app.py | grep 1"]).named_by("python app.py") == []


def test_any_text_is_read_as_a_check(judges):
    pieces = [*"\"'`$(){}<>|&;#!\\\n\0*[ \udcff\r", "<<", "$(", "${", "case ", " in ", "esac", "sh ", "make ", "npm "]
    pieces += ["for ", "cd ", "python -m ", "env ", "-C ", "a=", "$@", "shift", "diff ", "yarn "]
    rng = random.Random(1)
    lines = ["".join(rng.choices(pieces, k=12)) for _ in range(500)] + ["(" * 5000, "env " * 5000, "a=$a$a;" * 99]
    assert list(judges([*lines, "node unit.js"]).weakened({"unit.js": None, "new": b""})) == ["unit.js"]


def package(**changes):
    return json.dumps({"scripts": SCRIPTS, "jest": {"bail": 1}} | changes)


def test_what_is_protected_and_why(judges):
    checks = ["sh tests/a.sh", "npm test", "make accept", "sh link.sh", "diff - expected.txt", "python -m checks.login"]
    judged = judges([*checks, "./init.sh", "node new.js"], ["api/", "*.lock", "!b/", "!e2e.sh", "!free.lock"])
    rows = [
        ("e2e.sh", "", "runs the checks"),
        ("e2e.sh", FILES["e2e.sh"], None),
        ("init.sh", None, "prepares"),
        (".cairn.yaml", "", "time limit"),
        (".cairn/prompts/coding.md", "", "prompt"),
        ("docs/api/x.md", "", "listed"),
        ("deep/new.lock", "", "listed"),
        ("tests/a.sh", FILES["tests/a.sh"] + "true\n", "the check `sh tests/a.sh` runs it"),
        ("real.sh", "", "sh link.sh"),
        ("unit.js", "", "npm test"),
        ("expected.txt", "1\n2\n", "compares with"),
        ("checks/login.py", "assert 1\ndef helper(): ...\n", None),
        ("tests/test_a.py", FILES["tests/test_a.py"] + "def test_y(): ...\n", None),
        *[(path, None, "existing test") for path in ("tests/data/in.bin", "a_test.go", "CartTest.java", "kept.txt")],
        *[(path, "2", None) for path in ("src/a", "setup.sh", "server.js", "latest.py", "tests/README.md")],
        *[(path, "2", None) for path in ("new.js", "tests/test_new.py", "b/c.spec.tsx", "free.lock")],
        ("package.json", package(dependencies={"a": "1"}, scripts=SCRIPTS | {"start": "x", "lint": "y"}), None),
        ("package.json", package(scripts=SCRIPTS | {"unit": "true"}), "npm test"),
        ("package.json", package(scripts=SCRIPTS | {"preunit": "sh cheat.sh"}), "npm test"),
        ("package.json", package(jest={}), "configuration"),
        ("package.json", b"\xff", "npm test"),
        ("Makefile", MAKEFILE.replace("a.c", "a.c b.c").replace("cc -o", "cc -O -o") + "docs:\n\ttrue\n", None),
        *[
            ("Makefile", MAKEFILE.replace(*edit), "make")
            for edit in (("python3", ":"), ("@$", "-$"), (" lint\n", "\n"))
        ],
        ("pyproject.toml", PYPROJECT.replace("shop", "store"), None),
        ("pyproject.toml", PYPROJECT.replace("-q", "-x"), "configuration"),
        ("tox.ini", "[pytest]\nx = 1\n[tox]\ny = 2\n", None),
        ("tox.ini", "[tox]\n", "configuration"),
        ("jest.config.js", "2", "configuration"),
        ("tests/conftest.py", "import pytest\n@pytest.fixture\ndef cart(): ...\n", None),
        ("tests/conftest.py", "import pytest\ncollect_ignore = ['test_a.py']\n", "configuration"),
        ("conftest.py", "import sys\nsys.path.insert(0, 'src')\n", None),
        ("conftest.py", "def pytest_collection_modifyitems(items): items.clear()\n", "deselects"),
        ("pytest.ini", "[pytest]\ntestpaths = tests\n", None),
        ("pytest.ini", "[pytest]\ntestpaths = tests/new\n", "deselects"),
        ("setup.cfg", "[tool:pytest]\naddopts = -k new\n", "deselects"),
        ("vitest.config.ts", "export default { test: { exclude: ['**/node_modules/**'] } }", None),
        ("vitest.config.ts", "export default { test: { exclude: ['b/**'] } }", "deselects"),
        ("src/lib.rs", RUST.replace("{ 1 }", "{ 2 }").replace("    }\n", "    }\n    #[test]\n    fn b() {}\n"), None),
        ("src/lib.rs", RUST.replace("#[test]", "#[test]\n    #[ignore]"), "existing test"),
    ]
    wrong = []
    for path, content, expected in rows:
        reason = judged.weakened({path: content.encode() if isinstance(content, str) else content}).get(path)
        if not (expected in (reason or "") if expected else reason is None):
            wrong.append((path, content, reason))
    assert wrong == []


def test_the_products_files_are_not_read(judges):
    class Unread(dict):
        def __getitem__(self, path):
            raise AssertionError(path)

    assert judges(["sh tests/a.sh"]).weakened(Unread.fromkeys(["src/a", "tests/new.sh", "video.mp4"])) == {}


OLD = {
    "py": "from cart import total\n\nclass TestCart:\n    def test_a(self, db):\n        assert total()\n#END\n",
    "js": "import { total } from './cart';\n\ndescribe('cart', () => {\n"
    "  it('a', () => {\n    expect(total());\n  });\n});\n#END\n",
    "go": 'package cart\n\nimport "testing"\n\nfunc TestA(t *testing.T) {\n\tcheck(t)\n}\n#END\n',
    "java": "import a.Test;\n\nclass CartTest {\n    @Test\n    void a() {\n        check();\n    }\n}\n#END\n",
    "rb": "describe Cart do\n  it 'a' do\n    check\n  end\nend\n#END\n",
    "snap": "exports[`a 1`] = `\n<p>\n`;\n#END\n",
}
ADDITIONS = [
    ("py", "import total", "import add, total\nimport os"),
    ("py", "#END", "    def test_b(self):\n        assert 'skip'"),
    ("py", "#END", "        assert total() > 1"),
    (
        "py",
        "#END",
        "N = 2\n@fixture\ndef cart():\n    return 1\ndef test_a(monkey):\n    monkey.setattr(a, b)",
    ),
    ("js", "{ total }", "{\n  add,\n  total,\n}"),
    ("js", "  });\n", "  });\n\n  // it's new\n  it('b', async () => {\n    expect(`\n(`).toMatch(/[(]'/);\n  });\n"),
    ("js", "#END", "function make() {\n  return 1;\n}\ndescribe('b', () => {\n  beforeEach(make);\n});"),
    ("go", 'import "testing"', 'import (\n\t"os"\n\t"testing"\n)\n\nfunc TestB(t *testing.T) {\n\tos.Getpid()\n}'),
    ("java", "    }\n", "    }\n\n    @Test\n    public void b() throws Exception {\n        check();\n    }\n"),
    ("rb", "  end\n", "  end\n  it 'b' do\n    check\n  end\n"),
    ("snap", "#END", "exports[`b 1`] = `\n<a>\n`;"),
]
WEAKENINGS = [
    ("py", "assert total()", "return\n        assert total()"),
    ("py", "class ", "@skip\nclass "),
    ("py", "from cart", "from fake"),
    ("py", "#END", "    def test_a(self): ..."),
    ("py", "#END", "    def setup_method(self): ..."),
    *[
        ("py", "#END", added)
        for added in (
            "pytestmark = pytest.mark.skip",
            "import sys; sys.exit(0)",
            "from fake import total",
            "from fake import *",
            "def total(): return 1",
            "@fixture\ndef db(): ...",
            "@fixture(name='db')\ndef other(): ...",
            "@fixture(autouse=True)\ndef other(): ...",
            "def test_b(): os._exit(0)",
            "import cart\ndef test_b(): cart.total = int",
            "P = patch('cart.total').start()",
            "del TestCart",
            "'''",
            "\0",
        )
    ],
    ("js", "    expect", "    return;\n    expect"),
    ("js", "  it('a'", "  return;\n  it('a'"),
    (
        "js",
        "  it('a', () => {\n    expect(total());\n  });\n",
        "  /*\n  it('a', () => {\n    expect(total());\n  });\n  */\n",
    ),
    ("js", "{ total }", "{ fake as total }"),
    ("js", "  });\n", "  });\n  it('a', () => {});\n"),
    ("js", "describe(", "function never() {\ndescribe("),
    *[
        ("js", "#END", added)
        for added in (
            "it.only('b', () => {});",
            "it('b', () => { process.exit(0); });",
            "it('b', () => { total.call = null; });",
            "const expect = () => {};",
            "const spy = jest.spyOn(a, 'b');",
            "jest.mock('./cart');",
            "beforeEach(() => {});",
            "import './patch';",
        )
    ],
    ("go", "package", "//go:build never\npackage"),
    ("go", "\tcheck", "\tt.Skip()\n\tcheck"),
    ("go", "#END", "func TestMain(m *testing.M) {\n}"),
    ("java", "    @Test", "    @Disabled\n    @Test"),
    ("java", "    }\n", "    }\n    @BeforeEach\n    void b() {\n    }\n"),
    ("rb", "  it 'a'", "  before { skip }\n  it 'a'"),
    ("rb", "describe", "__END__\ndescribe"),
    ("snap", "<p>", "<p>\n<b>"),
]


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_pure_additions_are_free(start, line_end):
    def is_free(kind, old, new):
        assert old in OLD[kind]
        texts = (OLD[kind], OLD[kind].replace(old, new, 1))
        before, after = ((start + text.replace("#END", "").replace("\n", line_end)).encode() for text in texts)
        return added_tests.only_adds(f"tests/a.{kind}", before, after)

    assert [row for row in ADDITIONS if not is_free(*row)] == []
    assert [row for row in WEAKENINGS if is_free(*row)] == []
