#!/bin/sh
# Take a fresh clone to a running app on $PORT. Run it again to restart the app.
# It changes no tracked file: what it makes goes into .e2e/ and node_modules/, which hide themselves from git.
set -eu
cd "$(dirname "$0")"
export PORT="${PORT:-@PORT@}"

if ! command -v node >/dev/null; then
    echo "the browser checks need Node.js; install version 20 or newer" >&2
    exit 1
fi

ignored() {
    mkdir -p "$1"
    echo '*' >"$1/.gitignore"
}

# It lists what is installed too, so that a package that was taken away is noticed.
packages() {
    {
        cat package.json package-lock.json pnpm-lock.yaml yarn.lock bun.lock requirements.txt || true
        ls node_modules node_modules/@* .e2e/venv/lib/*/site-packages
    } 2>/dev/null | cksum
}

install_node_packages() {
    ignored node_modules
    if [ -f pnpm-lock.yaml ]; then
        pnpm install --frozen-lockfile || pnpm install --no-frozen-lockfile --no-lockfile
    elif [ -f .yarnrc.yml ]; then
        yarn install --immutable
    elif [ -f yarn.lock ]; then
        yarn install --pure-lockfile
    elif [ -f bun.lock ]; then
        bun install --no-save
    else
        npm install --no-save --no-audit --no-fund
    fi
    ignored node_modules
}

ignored .e2e
if [ "$(packages)" != "$(cat .e2e/installed 2>/dev/null)" ]; then
    if grep -qsiE 'dependencies"|"workspaces"' package.json; then
        install_node_packages
    fi
    if [ -f requirements.txt ]; then
        python3 -m venv .e2e/venv
        .e2e/venv/bin/python -m pip install --quiet --requirement requirements.txt
    fi
    packages >.e2e/installed
fi
export PATH="$PWD/.e2e/venv/bin:$PWD/.venv/bin:$PATH" PYTHONDONTWRITEBYTECODE=1
node e2e/driver/browser.cjs

# Build or migrate here. Then start.cjs is given the command that serves the app on $PORT and stays in the foreground.
@START@
