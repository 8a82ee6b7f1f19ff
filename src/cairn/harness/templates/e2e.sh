#!/bin/sh
# ./e2e.sh ID: exercise one feature as a user would, and exit 0 only if it works.
# Screenshots that a failing check saves in $CAIRN_ARTIFACTS are kept with its evidence.
set -eu
cd "$(dirname "$0")"

case "${1:-}" in
    # login) npx playwright test login ;;
    *)
        echo "no check is written for the feature '${1:-}'" >&2
        exit 1
        ;;
esac
