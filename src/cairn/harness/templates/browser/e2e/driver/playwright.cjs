// playwright.cjs FILE: give one check a fresh browser, and say what the page showed if it fails.
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const { launch } = require("./browser.cjs");

// Short, since the check of a feature that is not built yet waits this long. `page.setDefaultTimeout` gives one more.
const ACTION_MS = Number(process.env.E2E_ACTION_MS) || 3000;
const NAVIGATION_MS = 20_000;
const CHECK_SECONDS = 120;
const SHOWN_CHARACTERS = 600;

const file = path.resolve(process.argv[2]);
const name = path.basename(file, ".cjs");
const url = `http://localhost:${process.env.PORT}`;

async function main() {
  const check = require(file);
  if (typeof check !== "function") throw new Error("the check has to set `module.exports` to a function");
  const browser = await launch();
  try {
    const context = await browser.newContext({ baseURL: url });
    context.setDefaultTimeout(ACTION_MS);
    context.setDefaultNavigationTimeout(NAVIGATION_MS);
    const uncaught = [];
    const logged = [];
    context.on("page", (opened) => {
      opened.on("pageerror", (error) => uncaught.push(`uncaught in the page: ${error.message}`));
      opened.on("console", (line) => {
        const source = line.location().url;
        if (line.type() === "error" && !source.endsWith("/favicon.ico")) logged.push(`console: ${line.text()} ${source}`);
      });
    });
    const page = await context.newPage();
    try {
      await Promise.race([check({ page, context, browser, url }), timeLimit()]);
      // An error from the last action arrives before the answer to this.
      await Promise.race([page.evaluate("new Promise((done) => setTimeout(done))").catch(() => {}), sleep(ACTION_MS)]);
      if (uncaught.length) throw new Error("the page had an uncaught error");
    } catch (error) {
      for (const line of [...logged.slice(-5), ...uncaught.slice(0, 5)]) console.error(line);
      await show(page).catch(() => console.error("the page could not be read"));
      throw error;
    }
  } finally {
    await browser.close();
  }
}

async function timeLimit() {
  await sleep(CHECK_SECONDS * 1000);
  throw new Error(`the check did not end in ${CHECK_SECONDS} s`);
}

async function show(page) {
  const folder = process.env.CAIRN_ARTIFACTS || path.resolve(__dirname, "../../.e2e");
  const screenshot = path.join(folder, `${name}.png`);
  const text = await page.locator("body").innerText();
  console.error(`${page.url()} shows: ${text.replace(/\s+/g, " ").trim().slice(0, SHOWN_CHARACTERS) || "nothing"}`);
  await page.screenshot({ path: screenshot, timeout: NAVIGATION_MS });
  console.error(`screenshot: ${screenshot}`);
}

function explained(error) {
  const message = String(error?.message ?? error).trim();
  if (message.includes("ERR_CONNECTION_REFUSED")) return `nothing answers at ${url}; run ./init.sh`;
  const line = String(error?.stack).split(`${file}:`)[1]?.match(/^\d+/);
  return line ? `${message}\nat ${process.argv[2]}:${line[0]}` : message;
}

// A check that ends the process early has not passed.
process.exitCode = 1;
main().then(
  () => {
    console.log(`${name}: passed`);
    process.exit(0);
  },
  (error) => {
    console.error(`${name}: failed: ${explained(error)}`);
    process.exit(1);
  },
);
