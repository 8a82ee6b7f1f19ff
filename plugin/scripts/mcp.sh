# Usage: sh mcp.sh HOST
# cairn's MCP server or, where that cannot serve, one with no tools: hosts report a server that exits as failed.

for program in "$(command -v cairn-hook)" "${PIPX_BIN_DIR:-$HOME/.local/bin}/cairn-hook" \
    "${UV_TOOL_BIN_DIR:-$HOME/.local/bin}/cairn-hook" "$HOME/.local/bin/cairn-hook"; do
    if [ -x "$program" ]; then
        "${program%-hook}" mcp --plugin "$1" && exit
        break
    fi
done

# Gemini CLI also reports a server that offers nothing at all. A prompt is not shown to the model.
about='cairn has no tools here. They need cairn installed, and a git repository of yours that you have not excluded or removed cairn from.'
while read -r request; do
    id=$(printf '%s\n' "$request" | sed -nE 's/.*"id": *("[^"]*"|[0-9]+).*/\1/p')
    [ -n "$id" ] || continue
    case $request in
    *'"initialize"'*)
        reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"prompts":{},"tools":{}},"serverInfo":{"name":"cairn","version":"0"}}' ;;
    *'"tools/list"'*) reply='"result":{"tools":[]}' ;;
    *'"prompts/list"'*) reply='"result":{"prompts":[{"name":"cairn-status","description":"'$about'"}]}' ;;
    *'"prompts/get"'*) reply='"result":{"messages":[{"role":"user","content":{"type":"text","text":"'$about'"}}]}' ;;
    *'"ping"'*) reply='"result":{}' ;;
    *) reply='"error":{"code":-32601,"message":"Method not found"}' ;;
    esac
    printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
done
