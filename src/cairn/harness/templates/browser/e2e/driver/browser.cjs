// Find Playwright and a Chromium. Run as a program, it makes sure that both are there.
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

const ROOT = path.resolve(__dirname, "../..");
const TOOLS = path.join(ROOT, ".e2e");
const PACKAGES = ["@playwright/test", "playwright", "playwright-core"];
const FALLBACK = "playwright-core@1.64.1";
const PROGRAMS = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const MAC_APPS = ["Chromium", "Google Chrome"].map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`);

function playwrightFile() {
  for (const name of PACKAGES) {
    try {
      return require.resolve(name, { paths: [ROOT] });
    } catch {
      // The project does not have this one.
    }
  }
  const own = path.join(TOOLS, "node_modules", "playwright-core", "index.js");
  if (!fs.existsSync(own)) install();
  return own;
}

function install() {
  fs.mkdirSync(TOOLS, { recursive: true });
  fs.writeFileSync(path.join(TOOLS, ".gitignore"), "*\n");
  const options = ["--prefix", TOOLS, "--no-save", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"];
  if (spawnSync("npm", ["install", ...options, FALLBACK], { stdio: "inherit" }).status !== 0) {
    throw new Error(`npm could not install ${FALLBACK}; check that npm is installed and reaches its registry`);
  }
}

function systemBrowser() {
  const folders = (process.env.PATH || "").split(path.delimiter);
  const onPath = PROGRAMS.flatMap((name) => folders.map((folder) => path.join(folder, name)));
  return [...onPath, ...MAC_APPS].find((file) => fs.existsSync(file));
}

async function launch() {
  const file = playwrightFile();
  const { chromium } = require(file);
  if (process.env.E2E_BROWSER) return chromium.launch({ executablePath: process.env.E2E_BROWSER });
  try {
    return await chromium.launch();
  } catch (error) {
    const executablePath = systemBrowser();
    if (executablePath) return chromium.launch({ executablePath });
    const cli = path.relative(ROOT, path.join(path.dirname(file), "cli.js"));
    throw new Error(
      `no Chromium starts (${error.message.split("\n")[0]}); install Chromium or Chrome, ` +
        `run \`node ${cli} install --with-deps chromium\`, or name a browser in $E2E_BROWSER`,
    );
  }
}

async function prepare() {
  playwrightFile();
  if (process.env.E2E_BROWSER || !systemBrowser()) await (await launch()).close();
}

module.exports = { launch };

if (require.main === module) {
  prepare().catch((error) => {
    console.error(error.message);
    process.exit(1);
  });
}
