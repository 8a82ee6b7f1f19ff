"""Projects for the harness, with a shell script for an agent."""

import json

BUILDS = 'echo ok > "src/$CAIRN_FEATURE"'


def project(clone, names, files=None, **list_keys):
    """Each feature's check is a script under tests/, which wants the file of its name in src/ to say ok."""
    features = [{"id": name, "description": name, "verify": f"sh tests/{name}.sh", "passes": False} for name in names]
    checks = {f"tests/{name}.sh": f"grep -qx ok src/{name}\n" for name in names}
    listed = json.dumps({"features": features, **list_keys}, indent=1)
    clone.commit("Plan", {"features.json": listed, "src/README": "", **checks, **(files or {})})
    clone.cairn("harness", "init")
    clone.cairn("config", "backoff_seconds", 1)


def agent(clone, **tries):
    """A command that plays `a2` at the second try of the feature a, or else `a`, and otherwise builds the feature.

    The prompts are kept in the home directory, under the same names.
    """
    cases = "".join(
        f"{name if name[-1].isdigit() else name + '[0-9]*'}) {script} ;;\n" for name, script in tries.items()
    )
    script = (
        'echo >> ~/"tries-$CAIRN_FEATURE"; try=$CAIRN_FEATURE$(grep -c "" ~/"tries-$CAIRN_FEATURE")\n'
        'cat > ~/"prompt-$try"\n'
        f"case $try in\n{cases}*) {BUILDS} ;;\nesac\n"
    )
    return f"sh {clone.write(clone.home / 'agent.sh', script)}"


def run(clone, command, *options):
    done = clone.run("harness", "run", "--command", command, "--json", *options)
    assert done.stdout, done.stderr
    result = json.loads(done.stdout)
    assert done.returncode == (result["outcome"] != "complete"), done.stderr
    assert clone.git("status", "--porcelain") == ""
    return result


def prompt(clone, name):
    return (clone.home / f"prompt-{name}").read_text()


def rows(clone, *verdicts):
    return [row for row in clone.json("harness", "ledger") if row["verdict"] in verdicts]


def story(clone):
    found = rows(clone, "verified", "contaminated", "deferred", "held", "never-failed", "gave-up")
    return [f"{row['feature']} {row['verdict']}" for row in found]


def states(clone):
    return {each["id"]: each["state"] for each in clone.json("feature", "list")}
