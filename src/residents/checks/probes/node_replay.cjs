// Calls one version of each function, and writes what came of it. `verify/behaviour/calls.py` has the protocol.
// The first process only supervises: it starts a second, and another whenever a call takes that one down.
"use strict";
const childProcess = require("child_process");
const fs = require("fs");
const path = require("path");
const { inspect, types } = require("util");
const vm = require("vm");
const { inputsFor } = require("./node_inputs.cjs");
const loader = require("./node_loader.cjs");
const { decode } = require("./node_values.cjs");

const { openSync, writeSync } = fs; // bound before writing is refused
const { exit } = process;
const side = process.env.RESIDENTS_SIDE;
const isFirst = side === "old";
const inFolder = (name) => path.join(__dirname, name);
const records = (name) => fs.readFileSync(inFolder(name), "utf8").split("\n").slice(0, -1).map(JSON.parse);
const wellFormed = (json) => json.replace(/(?<!\\)((?:\\\\)*)\\u(d[89a-f]..)/g, "$1<$2>"); // half of a surrogate pair
const appender =
  (name, file = openSync(inFolder(name), "a")) =>
  (record) => {
    const json = JSON.stringify(record);
    writeSync(file, `${name.endsWith(".jsonl") && json.includes("\\ud") ? wellFormed(json) : json}\n`);
  };
const job = JSON.parse(fs.readFileSync(inFolder("job.json"), "utf8"));
const report = appender(`${side}.jsonl`);
const announce = appender(`${side}.progress`);
const PATIENCE = isFirst ? 200 : 600; // ms for one call

function supervise(first, end) {
  announce({ index: first });
  const child = childProcess.spawn(process.execPath, [__filename, first, end], {
    stdio: ["ignore", "ignore", "inherit"],
  });
  const timer = setInterval(() => {
    const isStuck = Date.now() - fs.statSync(inFolder(`${side}.progress`)).mtimeMs > 2000;
    if (Date.now() > end + 1200 || (isStuck && "number" in records(`${side}.progress`).at(-1))) child.kill("SIGKILL");
  }, 100);
  child.on("exit", () => {
    clearInterval(timer);
    const { index, number } = records(`${side}.progress`).at(-1);
    if (index >= job.subjects.length || Date.now() > end) return;
    const { place } = job.subjects[index];
    if (number === undefined) report({ place, skipped: "loading it ends the process" });
    else report(child.killed ? { place, skipped: "a call of it did not end" } : { place, number, is_stopped: true });
    supervise(index + 1, end);
  });
}

// What the call in progress has done, beside giving a result.
let seen = { output: "" };
const deliberate = new WeakSet();

function confine() {
  const refuse = (owner, names, reason, isHarmless = () => false) => {
    for (const name of Object.getOwnPropertyNames(owner).filter((name) => names.test(name))) {
      const original = owner[name];
      if (typeof original !== "function") continue;
      const guard =
        (proceed) =>
        (...parts) => {
          if (loader.state.isCompiling || isHarmless(parts[2]?.[1])) return proceed(...parts);
          throw new Error((seen.refusal = reason));
        };
      owner[name] = new Proxy(original, { apply: guard(Reflect.apply), construct: guard(Reflect.construct) });
    }
  };
  for (const owner of [fs, fs.promises]) {
    refuse(
      owner,
      /^(write|append|mk|rm|unlink|rename|copy|cp|link|symlink|createWrite|[fl]?(ch|trunc|utimes))/,
      "it writes files",
    );
    refuse(
      owner,
      /^open(Sync)?$/,
      "it writes files",
      (flags) => !flags || flags === "r" || typeof flags === "function",
    );
  }
  refuse(childProcess, /^(spawn|exec|fork)/, "it starts a process");
  refuse(childProcess.ChildProcess.prototype, /^spawn$/, "it starts a process");
  refuse(require("worker_threads"), /^Worker$/, "it starts a thread");
  refuse(process, /^(_?kill|abort|chdir|dlopen)$/, "it acts on a process, or loads native code");
  const [net, dns] = [require("net"), require("dns")];
  for (const owner of [
    net.Socket.prototype,
    net.Server.prototype,
    require("dgram").Socket.prototype,
    dns,
    dns.promises,
  ]) {
    refuse(owner, /^(connect|listen|bind|send|lookup|resolve|reverse|Resolver)/, "it uses the network");
  }
  refuse(globalThis, /^(fetch|WebSocket)$/, "it uses the network");
  if (process.versions.sqlite)
    refuse(process.getBuiltinModule("node:sqlite") || {}, /^Database/, "it opens a database");
  require("module").syncBuiltinESMExports();
  process.stdout.write = process.stderr.write = (text) => Boolean((seen.output = (seen.output + text).slice(0, 1e4)));
  process.exit = (code) => {
    throw (seen.exit = `exit ${code ?? 0}`);
  };
  const { random } = Math;
  Math.random = () => ((seen.refusal = "its results vary from call to call"), random());
  for (const name of ["TypeError", "RangeError", "SyntaxError"]) {
    const construct = (...parts) => ((error) => (deliberate.add(error), error))(Reflect.construct(...parts));
    globalThis[name] = new Proxy(globalThis[name], { construct, apply: (type, _, args) => construct(type, args) });
  }
  process.on("uncaughtException", () => {}).on("unhandledRejection", () => {});
}

function attempt(action) {
  try {
    return action();
  } catch (_) {
    return undefined;
  }
}

function lookUp(scope, name) {
  const code = `typeof ${name} != "undefined" ? ${name} : typeof exports == "object" ? exports.${name} : undefined`;
  return /^[\w$]+$/.test(name) ? attempt(() => scope(code)) : undefined;
}

const functions = new Map();
const revived = new WeakSet();

// The project's function or class of this name. Where several have it, the text decides, or else the file.
function projectFunction(name, text, scope) {
  if (!functions.has(name)) {
    const scopes = [...globalThis.__scopes].sort(([a], [b]) => a.localeCompare(b));
    const found = scopes.map(([, scope]) => lookUp(scope, name)).filter((value) => typeof value === "function");
    functions.set(name, [...new Set(found)]);
  }
  const found = functions.get(name);
  const nearest = () => found.find((value) => value === lookUp(scope, name));
  return found.length < 2 ? found[0] : found.find((value) => String(value) === text) || nearest();
}

function reviver(texts, { owner, scope }) {
  const revive = {
    text: (node) => texts.get(node.key),
    opaque: () => ((seen.isDoubtful = true), {}),
    prototype(node) {
      if (node.class === "" || (node.class ?? "Object") === "Object")
        return node.class === "" ? null : Object.prototype;
      const type =
        node.class === owner?.name ? owner : projectFunction(node.class, "", scope) || globalThis[node.class];
      seen.isDoubtful ||= !type || Object.hasOwn(job.opaque, node.class);
      return type?.prototype ?? Object.prototype;
    },
    // A test's callback is made again from its text, without the variables round it.
    function(node) {
      const text = node.text.type ? revive.text(node.text) : node.text;
      let copy;
      const callback = function (...args) {
        try {
          return (copy ??= attempt(() => (0, eval)(`(${text})`)) || (() => missing)).apply(this, args);
        } catch (error) {
          if (!(error instanceof ReferenceError)) throw error;
          seen.isDoubtful = true;
          seen.output += `callback(${showAll(args)})\n`;
        }
      };
      const value = projectFunction(node.class, text, scope) || callback;
      revived.add(value);
      return value;
    },
    built({ items: [start, ...steps] }) {
      const args = decode(start, revive);
      seen.receiver = `new ${owner.name}(${showAll(args)})`;
      const instance = new owner(...args);
      for (const step of steps) {
        const given = decode(step, revive);
        seen.receiver += `, .${step.method}(${showAll(given)})`;
        attempt(() => instance[step.method](...given));
      }
      seen.receiver += steps.length ? ", " : "";
      return instance;
    },
  };
  return revive;
}

const show = (value) =>
  inspect(value, { depth: 4, breakLength: Infinity, compact: true, maxArrayLength: 40 }).slice(0, 2000);
const showAll = (values) => values.map((value) => show(value).slice(0, 200)).join(", ");

// Of a large argument, the fields that the function names.
function abridged(value, { words }) {
  if (!value || typeof value !== "object" || Array.isArray(value) || Object.keys(value).length < 9) return value;
  const shown = Object.entries(value).filter(([key, field]) => words.includes(key) || typeof field === "string");
  return Object.fromEntries(shown.filter(([, field]) => field !== Object(field)));
}

// A value as its leaves, by path. The order of keys is left out, and so is whether equal parts are one object.
function leaves(value, at = "", found = new Map(), around = []) {
  if (value === null || typeof value !== "object") {
    if (typeof value === "string" || Number.isFinite(value)) return found.set(at, value);
    if (typeof value === "bigint") return found.set(at, [`${value}n`]);
    return found.set(at, [typeof value === "function" ? "function" : String(value)]);
  }
  if (around.includes(value) || around.length > 24 || found.size > 2e4) return found;
  const name = value.constructor?.name;
  if (types.isDate(value)) return found.set(at, [String(value.toJSON())]);
  if (types.isRegExp(value) || /^URL/.test(name)) return found.set(at, [String(value)]);
  const isCollection = types.isMap(value) || types.isSet(value);
  found.set(at, [Array.isArray(value) ? "array" : isCollection || value instanceof Error ? name : "object"]);
  const parts = isOpaque(value) ? answersOf(value) : isCollection ? [...value] : value;
  const isList = Array.isArray(parts);
  around.push(value);
  for (const key of isList ? parts.keys() : Object.keys(parts).sort()) {
    const part = parts[key];
    if (part !== undefined || isList) leaves(part, isList ? `${at}[${key}]` : `${at}.${key}`, found, around);
  }
  around.pop();
  return found;
}

// Where the fields are hidden or differ between the versions, an instance is what it answers.
const isOpaque = (value) => Object.hasOwn(job.opaque, value?.constructor?.name);
function answersOf(instance) {
  const answer = (name) => (typeof instance[name] === "function" ? instance[name]() : instance[name]);
  const plain = (value) => (isOpaque(value) || value?.then ? undefined : value);
  const names = job.opaque[instance.constructor.name];
  return Object.fromEntries(names.map((name) => [name, attempt(() => structuredClone(plain(answer(name))))]));
}

function changes(before, after) {
  const isSame = (a, b) => a === b || (Array.isArray(a) && Array.isArray(b) && a[0] === b[0]);
  const entries = [];
  after.forEach((leaf, at) => isSame(leaf, before.get(at)) || entries.push([at, leaf]));
  before.forEach((_, at) => after.has(at) || entries.push([at, ["gone"]]));
  const text = entries.slice(0, 60).map(([at, leaf]) => `${at}: ${Array.isArray(leaf) ? leaf : show(leaf)}`);
  return { data: entries, text: entries.length ? `{${text.join(", ")}}` : "unchanged" };
}

const script = new vm.Script("__action()");
const HUNG = { code: "ERR_SCRIPT_EXECUTION_TIMEOUT" };

// Runs a generator as an async function that can be interrupted. A time limit costs a thread, so calls share one.
async function drive(steps) {
  for (let resume = () => steps.next(); ;) {
    globalThis.__action = resume;
    const { done, value } = script.runInThisContext({ timeout: PATIENCE });
    if (done) return;
    let timer;
    const late = new Promise((resolve) => (timer = setTimeout(resolve, PATIENCE)));
    const waited = Promise.resolve(value).then(
      (result) => () => steps.next(result),
      (error) => () => steps.throw(error),
    );
    resume = await Promise.race([waited, late]);
    clearTimeout(timer);
    if (!resume) throw HUNG;
  }
}

function* settled(returned) {
  const wait = function* (value) {
    return typeof value?.then === "function" ? yield value : value;
  };
  const value = yield* wait(returned);
  if (typeof value?.next !== "function" || !(value[Symbol.iterator] || value[Symbol.asyncIterator])) return value;
  const items = [];
  for (let step; items.length < 200 && !(step = yield* wait(value.next())).done;) items.push(step.value);
  return items;
}

function* callOnce(subject, target, call, texts) {
  seen = { output: "" };
  const values = attempt(() => decode(call, reviver(texts, target)));
  if (!values) return undefined;
  const [self, ...given] = values;
  const args = given.slice(0, subject.most_arguments ?? undefined);
  const receiver = subject.is_on_instance ? `${seen.receiver ?? showAll([abridged(self, subject)])}.` : "";
  const input = isFirst ? `${receiver}${target.name}(${showAll(args.map((value) => abridged(value, subject)))})` : "";
  const outcome = { input, effects: {} };
  const held = [subject.is_on_instance ? self : undefined, ...args];
  const before = held.map((value) => (isOpaque(value) ? new Map() : leaves(value)));
  seen.output = "";
  try {
    const returned = target.invoke(self, args);
    const value = yield* settled(returned);
    const parts = value?.constructor === Object ? Object.values(value) : [value];
    if (parts.some((part) => typeof part === "function" && !revived.has(part))) seen.refusal = "it returns a function";
    const isPromise = typeof returned?.then === "function";
    const result = isOpaque(value) ? answersOf(value) : value;
    outcome.result = { data: [isPromise, ...leaves(result)], text: (isPromise ? "a promise of " : "") + show(result) };
  } catch (error) {
    const isCrash = /^(Type|Range|Syntax|Reference|URI)Error$/.test(error?.name) && !deliberate.has(error);
    Object.assign(outcome, { raises: seen.exit || error?.constructor?.name || String(error), is_deliberate: !isCrash });
    seen.message = isCrash ? undefined : error?.message;
  }
  const output = seen.output.replace(/^\s+at .*\n/gm, "");
  outcome.effects.output = { data: output, text: show(output) };
  for (const [index, value] of outcome.raises && !outcome.is_deliberate ? [] : held.entries()) {
    if (typeof value !== "object") continue;
    const name = index ? subject.parameters[index - 1] || `argument ${index}` : "this";
    outcome.effects[name] = changes(before[index], leaves(value));
  }
  return outcome;
}

async function findTarget(subject) {
  const [file, dotted] = (side === "new" ? subject.place : subject.old).split("::");
  const exported = await loader.loadScript(path.resolve(file));
  const [first, ...rest] = dotted.split(".");
  const scope = globalThis.__scopes.get(path.resolve(file));
  const root =
    (first === "exports" ? exported : lookUp(scope, first)) ?? exported[first] ?? exported.default ?? exported;
  const name = rest.at(-1) ?? first;
  const owner = rest.length ? rest.slice(0, -1).reduce((value, key) => value[key], root) : undefined;
  if (name === "constructor") return { name: `new ${first}`, owner, scope, invoke: (_, args) => new owner(...args) };
  if (!owner && typeof root !== "function") throw new Error(`${first} is not a function`);
  if (!owner) {
    const isConstructor = /^[A-Z]/.test(name) && root.prototype && /\bthis\./.test(root);
    return { name, scope, invoke: (_, args) => (isConstructor ? new root(...args) : root.apply(exported, args)) };
  }
  const method = (holder, args) => (subject.is_getter ? holder[name] : holder[name](...args));
  return { name, owner, scope, invoke: (self, args) => method(subject.is_on_instance ? self : owner, args) };
}

function readRecordings() {
  const [recorded, texts, withCode] = [new Map(), new Map(), new Set()];
  for (const line of job.recordings.flatMap((name) => fs.readFileSync(inFolder(name), "utf8").split("\n"))) {
    const { key, text, place, call, isNear } = attempt(() => JSON.parse(line)) || {};
    if (key) texts.set(key, text);
    if (!call) continue;
    call.items = call.items.map((node) => (node?.type === "text" ? texts.get(node.key) : node));
    if (!recorded.has(place)) recorded.set(place, []);
    recorded.get(place).push({ ...call, isNear });
    if (/"class":"(?!Object"|Array")/.test(line)) withCode.add(place);
  }
  return { recorded, texts, withCode };
}

const isMeant = ({ origin }) => origin === "recorded" || origin === "generated";

async function replay(subject, index, { recorded, texts, withCode }, end) {
  const { place } = subject;
  const target = await findTarget(subject);
  functions.clear(); // more files may have been loaded
  for (const file of withCode.has(place) ? job.modules : [])
    await loader.loadScript(path.resolve(file)).catch(() => {});
  for (const call of recorded.get(place)?.slice(0, 1) || []) attempt(() => decode(call, reviver(texts, target))); // slow once
  const until = isFirst ? Date.now() + (end - Date.now()) / (job.subjects.length - index) : end;
  const keep = appender(`${index}.inputs`);
  const all = [...inputsFor(subject, recorded)]; // the same on every side
  const inputs = isFirst ? all : records(`${index}.inputs`).map((kept) => ({ ...all[kept.number - 1], ...kept }));
  let [position, hangs, isBlank, began] = [0, 0, true];

  function* tryInput(input) {
    const { call, number } = input;
    announce({ index, number });
    began = process.cpuUsage();
    const outcome = yield* callOnce(subject, target, call, texts);
    if (!outcome || seen.refusal || (!isFirst && seen.isDoubtful && input.origin !== "alien")) return;
    const origin = seen.isDoubtful ? "alien" : input.origin;
    const hasCrashed = outcome.raises && !outcome.is_deliberate;
    if (isFirst && origin === "alien" && (hasCrashed || /NaN|\[object Object]/.test(outcome.result?.text))) return;
    const isQuiet = Object.values(outcome.effects).every(({ text }) => text === "unchanged" || text === "''");
    isBlank &&=
      isQuiet &&
      (hasCrashed ? isFirst || input.hasCrashed : /^(a promise of )?undefined$/.test(outcome.result?.text ?? ""));
    const again = isFirst && (yield* callOnce(subject, target, call, texts));
    if (isFirst) keep({ origin, number, hasCrashed, isBlank });
    for (const result of [outcome, again].filter(Boolean)) report({ place, number, origin, ...result });
    // Another message is worth showing, but is no sure difference. So it is reported as a call of its own.
    if (typeof seen.message === "string" && origin !== "alien") {
      const result = { data: seen.message, text: `raises ${outcome.raises}: ${seen.message}` };
      report({ place, number: -number, origin: "alien", input: outcome.input, result });
    }
  }

  function* tryTheRest() {
    for (let start = Date.now(); position < inputs.length && Date.now() < until && !seen.refusal; position++) {
      yield* tryInput(inputs[position]);
      if (Date.now() - start > 30) start = (yield, Date.now());
    }
  }

  seen = { output: "" };
  while (position < inputs.length && Date.now() < until && !seen.refusal && hangs < (isFirst ? 4 : 1)) {
    await drive(tryTheRest()).catch((error) => {
      if (error?.code !== HUNG.code) throw error;
      // A busy machine must not make code seem to hang: the time counts only where it was spent working or waiting.
      const input = inputs[position] || {};
      input.spent = (input.spent || 0) + (error === HUNG ? PATIENCE : process.cpuUsage(began).user / 1000);
      if (input.spent < (isFirst ? 150 : 700)) return;
      if (side === "new") report({ place, number: input.number, is_stopped: true });
      position++;
      if (isFirst || isMeant(input)) hangs++;
      else inputs.push(...inputs.splice(position).filter(isMeant)); // more of its kind would only use up the time
    });
  }
  const isEmpty = side === "new" && isBlank && !hangs && inputs.at(-1)?.isBlank;
  if (isFirst && !fs.statSync(inFolder(`${index}.inputs`)).size && Date.now() < until) {
    seen.refusal ||= "the old code gave no result for any input that was tried";
  }
  const skipped = seen.refusal || (isEmpty && "it showed no result and no effect for any input that was tried");
  if (skipped) report({ place, skipped });
}

async function work(first, end) {
  const recordings = readRecordings();
  loader.install();
  confine();
  process.argv.length = 2;
  setInterval(() => {}, 1000); // a promise that never settles must not end the process
  for (let index = first; index < job.subjects.length && Date.now() < end; index++) {
    announce({ index });
    const { place } = job.subjects[index];
    if (side === "again" && !JSON.parse(process.env.RESIDENTS_PLACES).includes(place)) continue;
    await replay(job.subjects[index], index, recordings, end).catch((error) => {
      report({
        place,
        skipped: `it could not be loaded: ${String(error?.message ?? error)
          .split("\n")[0]
          .slice(0, 160)}`,
      });
    });
  }
  announce({ index: job.subjects.length });
  exit(0);
}

if (process.argv[2]) {
  work(Number(process.argv[2]), Number(process.argv[3]));
} else {
  for (const [place, skipped] of Object.entries(job.skipped)) report({ place, skipped });
  supervise(0, Date.now() + 1000 * (process.env.RESIDENTS_SECONDS - process.uptime()));
}
