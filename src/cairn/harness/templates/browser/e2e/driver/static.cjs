// static.cjs FOLDER: serve its files on $PORT, to this machine only. Hidden files, such as .git and .env, are left out.
const fs = require("node:fs/promises");
const http = require("node:http");
const path = require("node:path");

// A browser works out the other types from the content.
const TYPES = {
  ".html": "text/html; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".mjs": "text/javascript; charset=utf-8",
  ".json": "application/json",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

async function serve(request, response) {
  const { pathname, search } = new URL(request.url, "http://localhost");
  const name = decodeURIComponent(pathname);
  if (name.includes("/.")) throw new Error("hidden");
  const file = path.join(process.argv[2], name, name.endsWith("/") ? "index.html" : "");
  if ((await fs.stat(file)).isDirectory()) return response.writeHead(302, { location: `${pathname}/${search}` }).end();
  const content = await fs.readFile(file);
  const type = TYPES[path.extname(file).toLowerCase()];
  response.writeHead(200, type ? { "content-type": type } : {}).end(content);
}

http
  .createServer((request, response) => serve(request, response).catch(() => response.writeHead(404).end("Not found")))
  .listen(process.env.PORT, "127.0.0.1");
