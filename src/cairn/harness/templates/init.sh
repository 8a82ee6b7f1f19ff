#!/bin/sh
# Take a fresh clone to a working state: install, build, start servers in the background.
# It runs before every session, so it has to be safe to run again.
set -eu
cd "$(dirname "$0")"
