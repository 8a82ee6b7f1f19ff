// cairn's plugin for OpenCode. `cairn hook setup` rewrites this file, and `cairn hook remove` deletes it.
// The copy in the user's own directory is that of `cairn init --global` and `cairn uninstall --global`.
// It gives `cairn-hook` the payloads that other hosts' hooks would. Nothing that fails here may reach OpenCode.
import { spawn } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";

const WIRING = {};
const WAIT_MS = 15000;
const BUFFERED_RECORDS = 300;
const CHARACTERS = 20000;
const HEADLESS = process.argv.includes("run") && !process.argv.some((word) => ["-i", "--interactive"].includes(word));
// As a tool's path, or as a patch names it.
const PLAN_FILE = /^(?:\*\*\* \w+ File: )?((?:.*\/)?\.opencode\/plans\/.*\.md)$/m;
const REFUSED = /^(?:Error: )?The user rejected permission .*? with the following feedback: (.+)/s;

// Only the team's copy calls the hook by name.
const ORIGIN = WIRING.hook === "cairn-hook" ? ["--shared"] : WIRING.origin;
const MISSING = "This project uses cairn, which is not on your PATH. To get it, run in a clone of cairn: pipx install .";
let tui;

// For a teammate without cairn. Only the user's first mkdir of the mark succeeds.
async function sayOnce(error) {
  if (error.code !== "ENOENT" || !ORIGIN.includes("--shared") || HEADLESS || !tui) return;
  mkdirSync(resolve(process.env.HOME, ".local/state"), { recursive: true });
  mkdirSync(resolve(process.env.HOME, ".local/state/cairn-notice"));
  await tui.showToast({ body: { message: MISSING, variant: "info", duration: 15000 } });
}

// Resolves to what the hook printed; to nothing if it is missing, fails or hangs.
function hook(cwd, payload) {
  return new Promise((done) => {
    const env = { ...process.env, CAIRN_HOST_PID: String(process.pid) };
    const child = spawn(WIRING.hook, ["opencode", ...ORIGIN], { cwd, env, stdio: ["pipe", "pipe", "ignore"] });
    const chunks = [];
    const timer = setTimeout(() => {
      child.kill("SIGKILL");
      done("");
    }, WAIT_MS);
    const finish = () => {
      clearTimeout(timer);
      done(Buffer.concat(chunks).toString());
    };
    child.on("error", finish).on("close", finish);
    child.on("error", (error) => sayOnce(error).catch(() => {}));
    child.stdout.on("data", (chunk) => chunks.push(chunk));
    child.stdin.on("error", () => {}).end(JSON.stringify({ ...payload, cwd }));
  }).catch(() => "");
}

// What a hook's answer has for the model.
function context(answer) {
  try {
    return JSON.parse(answer).hookSpecificOutput.additionalContext;
  } catch {
    return "";
  }
}

// Only what cairn reads is kept, never a file's content.
function subjectOf(args) {
  const patched = args.patchText?.match(/^\*\*\* .*/gm)?.join("\n");
  const subject =
    args.command ?? args.filePath ?? patched ?? args.pattern ?? args.query ?? args.description ?? args.id ?? "";
  return String(subject).slice(0, CHARACTERS);
}

function planIn(file) {
  try {
    return readFileSync(file, "utf8").slice(0, CHARACTERS);
  } catch {
    return "";
  }
}

// The rule that matches last wins. A user who has denied the shell altogether is not overruled.
function allowNotes(config) {
  const rules = typeof config.permission === "string" ? { "*": config.permission } : { ...config.permission };
  const bash = typeof rules.bash === "string" ? { "*": rules.bash } : { ...rules.bash };
  if ((bash["*"] ?? rules["*"]) !== "ask") return;
  const ours = Object.fromEntries(WIRING.allow.map((pattern) => [pattern, "allow"]));
  config.permission = { ...rules, bash: { ...("*" in bash && { "*": bash["*"] }), ...ours, ...bash } };
}

export const Cairn = async ({ directory, client }) => {
  tui = client?.tui;
  const sessions = new Map();
  const parents = new Map();
  const children = new Map();
  const top = (id) => (parents.has(id) ? top(parents.get(id)) : id);
  // OpenCode does not wait for event handlers, so payloads queue up to keep their order.
  let queue = Promise.resolve("");

  function send(session, event, fields) {
    const payload = { hook_event_name: event, session_id: session.id, prompt_id: session.turn, ...fields };
    return (queue = queue.then(() => hook(directory, payload)));
  }

  function brief(session, source) {
    session.briefing = send(session, "SessionStart", { source }).then(context);
  }

  function open(id) {
    if (!sessions.has(id)) {
      sessions.set(id, { id, records: [] });
      brief(sessions.get(id), "startup");
    }
    return sessions.get(id);
  }

  // StopFailure hands over the records without saying that the turn has its reply.
  function flush(session) {
    if (session.records.length) send(session, "StopFailure", { records: session.records.splice(0) });
  }

  function keep(session, record) {
    if (session.records.length >= BUFFERED_RECORDS) flush(session);
    session.records.push({ ...record, session: session.id, cwd: directory, time: new Date().toISOString() });
  }

  function endTurn(session) {
    if (!session.busy) return;
    Object.assign(session, { busy: false, working: false });
    if (session.failed) flush(session);
    else send(session, "Stop", { records: session.records.splice(0), last_assistant_message: session.reply });
  }

  // Outside the queue, since it records nothing and many may start at once.
  function briefChild(id, prompt) {
    const payload = { hook_event_name: "SubagentStart", session_id: top(id), agent_id: id, prompt };
    children.set(id, { briefing: hook(directory, payload).then(context) });
  }

  // A child's last words are its report, unless a call or an error has followed them.
  function noteLastWords(id, said) {
    if (children.has(id)) children.get(id).said = said;
  }

  function keepReport(id) {
    const [session, said] = [sessions.get(top(id)), children.get(id)?.said];
    if (session && said) keep(session, { opencode: "report", ...said });
    noteLastWords(id, null);
  }

  // A call that was refused never reaches `tool.execute.after`.
  function keepRefusal({ sessionID, callID, tool, state }) {
    const session = sessions.get(top(sessionID));
    const text = state?.error?.match(REFUSED)?.[1].slice(0, CHARACTERS);
    if (session && text) keep(session, { opencode: "refusal", id: callID, tool, subject: subjectOf(state.input), text });
  }

  const hooks = {
    config(config) {
      if (WIRING.mcp) config.mcp = { cairn: { type: "local", command: WIRING.mcp }, ...config.mcp };
      allowNotes(config);
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const prompt = typed.map((part) => part.text).join("\n");
      if (parents.has(sessionID)) return briefChild(sessionID, prompt);
      const session = open(sessionID);
      if (session.working) keep(session, { opencode: "typed", id: message.id, text: prompt.slice(0, CHARACTERS) });
      flush(session);
      if (!session.working) {
        Object.assign(session, { turn: message.id, busy: true, failed: false, compacting: false, reply: "" });
      }
      const text = await send(session, "UserPromptSubmit", { prompt, headless: HEADLESS }).then(context);
      // Parts are sorted by their ids, so this one follows the last.
      const id = `${parts.at(-1).id}c`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    async "experimental.chat.system.transform"({ sessionID }, output) {
      if (!sessionID) return;
      const session = parents.has(sessionID) ? children.get(sessionID) : open(sessionID);
      if (!session) return;
      // A message may ask for no reply, so a turn is under way only once the model is called.
      session.working = session.busy;
      const briefing = await session.briefing;
      if (briefing) output.system.push(briefing);
    },

    "experimental.session.compacting"({ sessionID }) {
      if (!parents.has(sessionID)) open(sessionID).compacting = true;
    },

    "experimental.text.complete"({ sessionID, partID }, { text }) {
      noteLastWords(sessionID, { id: partID, text: text.slice(0, CHARACTERS) });
      const session = sessions.get(sessionID);
      if (!session) return;
      keep(session, { opencode: session.compacting ? "summary" : "text", id: partID, text: text.slice(0, CHARACTERS) });
      if (!session.compacting) session.reply = text;
    },

    "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      noteLastWords(sessionID, null);
      const session = sessions.get(top(sessionID));
      if (!session || (tool === "todowrite" && parents.has(sessionID))) return;
      const call = { opencode: "tool", id: callID, tool, subject: subjectOf(args), todos: args.todos };
      if (tool === "bash") Object.assign(call, { exit: result.metadata?.exit, output: result.output?.slice(-CHARACTERS) });
      if (tool === "question") Object.assign(call, { questions: args.questions, answers: result.metadata?.answers });
      if (tool !== "read") session.planFile = call.subject.match(PLAN_FILE)?.[1] ?? session.planFile;
      if (tool === "plan_exit" && session.planFile) call.plan = planIn(resolve(directory, session.planFile));
      session.reply = "";
      keep(session, call);
    },

    "shell.env"({ sessionID }, output) {
      if (sessionID) output.env.CAIRN_OPENCODE_SESSION = top(sessionID);
    },

    event({ event: { type, properties } }) {
      if (type === "session.created" && properties.info.parentID) {
        parents.set(properties.info.id, properties.info.parentID);
      }
      if (type === "message.part.updated") keepRefusal(properties.part);
      if (type === "session.error" || type === "session.compacted") noteLastWords(properties.sessionID, null);
      if (type === "session.idle") keepReport(properties.sessionID);
      const session = sessions.get(properties?.sessionID);
      if (!session) return;
      if (type === "session.error") session.failed = true;
      if (type === "session.idle") endTurn(session);
      if (type === "session.compacted") {
        Object.assign(session, { compacting: false, failed: false });
        flush(session);
        brief(session, "compact");
      }
    },

    async dispose() {
      for (const session of sessions.values()) {
        send(session, "SessionEnd", { reason: "exit", records: session.records.splice(0) });
      }
      sessions.clear();
      await queue;
    },
  };

  const failOpen = (handler) => async (input, output) => {
    try {
      await handler(input, output);
    } catch {}
  };
  return Object.fromEntries(Object.entries(hooks).map(([name, handler]) => [name, failOpen(handler)]));
};
