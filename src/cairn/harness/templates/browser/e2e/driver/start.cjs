// start.cjs COMMAND...: end the server that this started before, start COMMAND, and wait until $PORT answers.
// A keeper runs beside the server, and ends it once .e2e/running no longer holds its token. So no process is
// ended by a recorded id, which may be someone else's by now.
const { spawn } = require("node:child_process");
const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const http = require("node:http");
const net = require("node:net");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");

const RUNNING = path.resolve(__dirname, "../../.e2e/running");
const LOG = path.resolve(__dirname, "../../.e2e/server.log");
const HOSTS = ["127.0.0.1", "::1"];
const POLL_MS = 50;
const GRACE_MS = 2000;
const STOP_SECONDS = 5;
const START_SECONDS = 90;
const port = Number(process.env.PORT);

async function start(command) {
  if (!Number.isInteger(port) || port < 1 || port > 65535) throw new Error("$PORT has to be a number from 1 to 65535");
  const hadServer = fs.existsSync(RUNNING);
  fs.rmSync(RUNNING, { force: true });
  if (!(await within(hadServer ? STOP_SECONDS : 0, async () => !(await onAnyHost(isHeld))))) {
    throw new Error(`something else holds port ${port}; end it, or choose another port in $PORT`);
  }
  const token = randomUUID();
  fs.writeFileSync(RUNNING, token);
  fs.rmSync(LOG, { force: true });
  const log = fs.openSync(LOG, "a");
  const options = { detached: true, stdio: ["ignore", log, log] };
  const keeper = spawn(process.execPath, [__filename, "--keep", token, ...command], options);
  keeper.on("exit", () => fail(`\`${command.join(" ")}\` ended before it answered; mend what it says above`));
  if (!(await within(START_SECONDS, () => onAnyHost(answers)))) {
    fail(`nothing answered on port ${port} in ${START_SECONDS} s; have the app listen on $PORT`);
  }
  console.log(`The app is at http://localhost:${port}. Its log is .e2e/server.log, and \`rm .e2e/running\` ends it.`);
  process.exit(0);
}

function fail(message) {
  fs.rmSync(RUNNING, { force: true });
  console.error(`${fs.readFileSync(LOG, "utf8").slice(-2000)}\n${message}`.trim());
  process.exit(1);
}

async function within(seconds, isSo) {
  const deadline = Date.now() + seconds * 1000;
  while (!(await isSo())) {
    if (Date.now() >= deadline) return false;
    await sleep(POLL_MS);
  }
  return true;
}

async function onAnyHost(ask) {
  return (await Promise.all(HOSTS.map(ask))).includes(true);
}

function isHeld(host) {
  return new Promise((resolve) => {
    const socket = net.connect(port, host, () => socket.destroy());
    socket.on("error", () => {}).on("close", (hadError) => resolve(!hadError));
  });
}

function answers(host) {
  return new Promise((resolve) => {
    const request = http.get({ host, port, timeout: START_SECONDS * 1000 }, () => resolve(true));
    request.on("error", () => resolve(false)).on("timeout", () => request.destroy());
  });
}

// The keeper leads a process group, which holds the server and its children and nothing else.
async function keep(token, program, ...args) {
  let hasEnded = false;
  const server = spawn(program, args, { stdio: "inherit" });
  server.on("error", (error) => console.error(error.message)).on("close", () => (hasEnded = true));
  let isWanted = true;
  process.on("SIGTERM", () => (isWanted = false));
  await within(Infinity, () => hasEnded || !isWanted || currentToken() !== token);
  process.kill(-process.pid, "SIGTERM");
  await within(GRACE_MS / 1000, async () => hasEnded && !(await onAnyHost(isHeld)));
  process.kill(-process.pid, "SIGKILL");
}

function currentToken() {
  try {
    return fs.readFileSync(RUNNING, "utf8");
  } catch {
    return null;
  }
}

const words = process.argv.slice(2);
(words[0] === "--keep" ? keep(...words.slice(1)) : start(words)).catch((error) => {
  console.error(error.message);
  process.exit(1);
});
