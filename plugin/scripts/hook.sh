# Usage: sh hook.sh HOST, with the host's payload on stdin.

# A host that was not started from a terminal may lack the place where pipx and uv put programs.
for program in "$(command -v cairn-hook)" "${PIPX_BIN_DIR:-$HOME/.local/bin}/cairn-hook" \
    "${UV_TOOL_BIN_DIR:-$HOME/.local/bin}/cairn-hook" "$HOME/.local/bin/cairn-hook"; do
    if [ -x "$program" ]; then
        exec "$program" "$1" --plugin
    fi
done

cat >/dev/null
# Only one mkdir can succeed, however many hooks run at once. Shared hooks make the same directory.
if mkdir -p "$HOME/.local/state" 2>/dev/null && mkdir "$HOME/.local/state/cairn-notice" 2>/dev/null; then
    echo '{"systemMessage": "The cairn plugin does nothing until cairn is installed. In a clone of cairn, run: pipx install ."}'
fi
