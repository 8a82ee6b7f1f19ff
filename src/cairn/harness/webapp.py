"""Tell whether a project is a web app, and how it is served."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from cairn.base import text

_PORT_OPTION = '--port "$PORT"'
# Each development server's usual port, and what makes it listen on $PORT if it does not read the variable.
_DEV_SERVERS = {
    "vite": (5173, f"{_PORT_OPTION} --strictPort"),
    "astro": (4321, _PORT_OPTION),
    "ng serve": (4200, _PORT_OPTION),
    "gatsby develop": (8000, _PORT_OPTION),
    "webpack serve": (8080, _PORT_OPTION),
    "webpack-dev-server": (8080, _PORT_OPTION),
    "vue-cli-service serve": (8080, _PORT_OPTION),
    "react-router dev": (5173, _PORT_OPTION),
    "remix vite:dev": (5173, _PORT_OPTION),
    "parcel": (1234, ""),
    "http-server": (8080, ""),
    **dict.fromkeys(("next", "nuxt", "nuxi", "react-scripts", "serve"), (3000, "")),
}
_FRAMEWORKS = ("express", "fastify", "koa", "hono", "@hapi/hapi", "@nestjs/core", "react-dom", "vue", "svelte")
# These have pages, but no server that a browser could visit.
_NOT_SERVED = ("electron", "react-native")
_PAGES = ("index.html", "public/index.html")
_MOST_BYTES = 1024 * 1024


class WebApp(NamedTuple):
    sign: str  # what shows that it is one
    command: str | None = None  # a shell line that serves it on $PORT
    port: int = 3000
    build: str | None = None


def detect(root: Path) -> WebApp | None:
    manifest = _manifest(root)
    packages = _table(manifest, "dependencies") | _table(manifest, "devDependencies")
    if any(name in packages for name in _NOT_SERVED):
        return None
    return _python_app(root) or _node_app(root, _table(manifest, "scripts"), packages) or _pages(root)


def _python_app(root: Path) -> WebApp | None:
    python = "uv run --frozen python" if (root / "uv.lock").is_file() else "python3"
    if "django" in _read(root / "manage.py"):
        return WebApp("manage.py uses Django", f'{python} manage.py runserver "$PORT"', 8000)
    for name in ("app.py", "wsgi.py", "main.py", "app/__init__.py"):
        if "Flask(" in _read(root / name):
            module = name.removesuffix("/__init__.py")
            # Flask's own 5000 is taken on macOS.
            return WebApp(f"{name} uses Flask", f"{python} -m flask --app {module} run {_PORT_OPTION}", 8000)
    return None


def _node_app(root: Path, scripts: dict[str, Any], packages: dict[str, Any]) -> WebApp | None:
    lines = {name: scripts[name] for name in ("dev", "start") if isinstance(scripts.get(name), str)}
    # A `dev` script may be only a compiler's watch.
    lines = {name: line for name, line in lines.items() if not re.match(r"(tsc|tsup|rollup|sass|vite build)\b", line)}
    for name, line in lines.items():
        build = "npm run build" if name == "start" and "build" in scripts else None
        last_command = line.rpartition("&&")[2].strip()
        for server, (port, options) in _DEV_SERVERS.items():
            if re.match(rf"(?:cross-env |npx |\w+=\S* )*{server}(?: |$)", last_command):
                command = f"npm run {name} -- {options}" if options else f"npm run {name}"
                needs_build = last_command.endswith(("next start", "preview"))
                return WebApp(f"package.json runs {server}", command, port, build if needs_build else None)
        if framework := next((each for each in _FRAMEWORKS if each in packages), None):
            return WebApp(f"package.json has {framework}", f"npm run {name}", build=build)
        for file in re.findall(r"[\w./-]+\.[cm]?[jt]s\b", line):
            if re.search(r"""["'](node:)?https?["']""", source := _read(root / file)) and "createServer" in source:
                return WebApp(f"package.json starts the server in {file}", f"npm run {name}", build=build)
    return None


def _pages(root: Path) -> WebApp | None:
    for page in _PAGES:
        if (root / page).is_file():
            return WebApp(f"it has {page}", f"node e2e/driver/static.cjs {Path(page).parent}", 8000)
    if config := min(root.glob("playwright.config.*"), default=None):
        return WebApp(f"it has {config.name}")
    return None


def _manifest(root: Path) -> object:
    try:
        return json.loads(_read(root / "package.json"))
    except (ValueError, RecursionError):
        return None


def _table(manifest: object, key: str) -> dict[str, Any]:
    table = manifest.get(key) if isinstance(manifest, dict) else None
    return table if isinstance(table, dict) else {}


def _read(path: Path) -> str:
    try:
        if not path.is_file():
            return ""
        with open(path, "rb") as file:
            return text.decode(file.read(_MOST_BYTES), "replace")
    except OSError:
        return ""
