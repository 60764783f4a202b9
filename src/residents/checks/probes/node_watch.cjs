// Loaded into every Node process of a watched check. Module loaders get the watched files with counters in them.
// Everyone else (a compiler, a linter, a bundler, a test that reads the source) gets the file as it is.
"use strict";
const fs = require("fs");
const Module = require("module");
const vm = require("vm");
const { fileURLToPath } = require("url");
const { encode } = require("./node_values.cjs");

const { openSync, readFileSync, writeSync } = fs; // bound now: a test may mock them
const { stringify } = JSON;
const { bigint: clock } = process.hrtime;
const watched = JSON.parse(readFileSync(`${__dirname}/node_watch.json`, "utf8"));
const stem = Math.random().toString(36).slice(2);

const SCRIPT = /^(?!.*\/node_modules\/).*\.[cm]?[jt]sx?$/;
const LOADER = /node:internal\/modules\/|\/node_modules\/(jest-runtime|ts-jest|@jest\/transform|tsx|ts-node|jiti)\//;
const MAX_VALUES = 12000; // in one call's arguments
const left = { bytes: 4e6, nanoseconds: 4e8 }; // for all the recording in this process

const descriptors = {};
function write(kind, record) {
  try {
    return writeSync(
      (descriptors[kind] ??= openSync(`${__dirname}/node-${stem}.${kind}`, "a")),
      `${stringify(record)}\n`,
    );
  } catch (_) {
    return 0; // the test goes on
  }
}

function callerOf(read) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const trace = {};
  Object.assign(Error, { prepareStackTrace: (_, frames) => frames, stackTraceLimit: 4 });
  Error.captureStackTrace(trace, read);
  // ts-jest reads through TypeScript, and hands what it read on to Jest.
  const frame = trace.stack.find((frame) => /\/node_modules\/ts-jest\//.test(frame.getFileName())) || trace.stack[0];
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return frame ? `${frame.getFunctionName()} ${frame.getFileName()}` : "";
}

const modules = []; // where the classes and functions among the arguments may come from
function serve(file, data) {
  const plain = () => String(data).replace(/^\uFEFF|\r(?=\n)/g, "");
  const source = watched.find(({ path, text }) => file.endsWith(`/${path}`) && text === plain());
  write("lines", { loaded: file });
  modules.push(file);
  return !source ? data : typeof data === "string" ? source.counted : Buffer.from(source.counted);
}

function isLoading(file, read) {
  if (!SCRIPT.test(file)) return false;
  const caller = callerOf(read);
  if (!caller.includes("/node_modules/") && !LOADER.test(caller)) write("lines", { read: file });
  return LOADER.test(caller) || (caller.startsWith("loadAndTransform ") && Boolean(process.env.VITEST));
}

function intercept(owner, name, then) {
  const original = owner[name];
  owner[name] = function read(target) {
    const data = original.apply(this, arguments);
    try {
      const file = target?.protocol === "file:" ? fileURLToPath(target) : typeof target === "string" ? target : "";
      return isLoading(file, read) ? then(data, (text) => serve(file, text)) : data;
    } catch (_) {
      return data;
    }
  };
}

const longTexts = new Map(); // the same ones come with call after call, so each is written once
function storeApart(text) {
  if (text.length < 200) return text;
  if (text.length > 2e5) throw new RangeError("too large");
  if (!longTexts.has(text)) {
    longTexts.set(text, stem + longTexts.size);
    left.bytes -= write("calls", { key: longTexts.get(text), text });
  }
  return { type: "text", key: longTexts.get(text) };
}

// Calls are all taken while that is cheap, and then ever more rarely. Each function gets a few, whatever the rest cost.
const states = {};
function sample(place, args, self, isNear) {
  const state = (states[isNear ? `${place} near` : place] ??= { calls: 0, next: 0, cost: 0, kept: new Set() });
  const isSpent = (left.bytes < 0 || left.nanoseconds < 0) && state.kept.size >= 6;
  if (++state.calls < state.next || isSpent) return;
  const isCheap = state.kept.size < 200 && state.cost < 2e7 && state.calls < 5000;
  state.next = isCheap ? 0 : state.calls * (state.cost > 6e7 ? 2 : 1.15);
  const start = clock();
  try {
    for (const module of modules.splice(0)) write("calls", { module });
    const call = encode([self, ...args], MAX_VALUES, storeApart);
    if (state.kept.size < state.kept.add(stringify(call)).size) left.bytes -= write("calls", { place, call, isNear });
  } catch (_) {
    // Too large to keep.
  }
  const cost = Number(clock() - start);
  state.cost += cost;
  left.nanoseconds -= cost;
}

// A call that reaches a watched line is worth most. By then, only plain arguments are sure to be as they were.
// For others the next call is taken, since tests of one kind stand together.
let latest = {};
const counters = watched.map(({ path, places }) => {
  const seen = [];
  return (counter, args, self) => {
    if (!seen[counter]) seen[counter] = write("lines", { path, counter });
    if (args) {
      const [place, given] = [places[counter], Array.from(args)];
      sample(place, given, self, latest.place === place && latest.hasReached && !latest.plain);
      latest = { place, plain: !self && given.every((value) => value !== Object(value)) && given };
    } else if (!latest.hasReached) {
      latest.hasReached = true;
      if (latest.plain) sample(latest.place, latest.plain, undefined, true);
    }
  };
});
const hidden = { value: (index) => counters[index], writable: true, configurable: true };
const expose = (global) => Reflect.defineProperty(global, "__residents", hidden);

expose(globalThis);
const { createContext } = vm; // Jest runs each test file in a context of its own
vm.createContext = function () {
  const context = createContext.apply(this, arguments);
  expose(context);
  return context;
};
intercept(fs, "readFileSync", (data, change) => change(data));
intercept(fs.promises, "readFile", (data, change) => data.then(change));
// Newer versions of Node read some ES modules by a way that cannot be intercepted.
if (Number.parseInt(process.versions.node) >= 24) {
  Module.registerHooks({
    load(url, context, next) {
      const result = next(url, context);
      const isOurs = url.startsWith("file:") && SCRIPT.test(url) && result.source && /^module/.test(result.format);
      return isOurs ? { ...result, source: serve(fileURLToPath(url), result.source) } : result;
    },
  });
}
