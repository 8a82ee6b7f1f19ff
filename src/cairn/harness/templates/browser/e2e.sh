#!/bin/sh
# ./e2e.sh ID: run e2e/ID.cjs in a browser, against the app that ./init.sh started. It exits 0 only if the feature works.
# To add a check, copy e2e/smoke.cjs. This script needs no change.
set -eu
cd "$(dirname "$0")"
export PORT="${PORT:-@PORT@}"

if [ ! -f "e2e/${1:-}.cjs" ]; then
    echo "no check is written for the feature '${1:-}'; copy e2e/smoke.cjs to e2e/${1:-ID}.cjs" >&2
    exit 1
fi
exec node e2e/driver/playwright.cjs "e2e/$1.cjs"
