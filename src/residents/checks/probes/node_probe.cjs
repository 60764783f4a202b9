// Loaded into every Node process of a check. It records node:test and Mocha, and asks Jest and Vitest for a report.
"use strict";
const fs = require("fs");
const path = require("path");
const { Readable } = require("stream");
const { isMainThread } = require("worker_threads");

const folder = process.env.RESIDENTS_PROBE;
const { appendFileSync } = fs; // bound now: a test may mock it
const { stringify } = JSON;
const stem = `${process.pid}-${Math.random().toString(36).slice(2)}`;
const main = process.argv[1] || "";
const { only, watch } = JSON.parse(fs.readFileSync(path.join(__dirname, "node_probe.json"), "utf8"));

const OWN_REPORT = /^--(json|output-?file)/i;
const NO_TESTS = /^(--(listTests|show-?Config|clearCache|init|version|help)|-[vh]|list|bench|init)$/i;
const TAKES_VALUE = /^(-[crt]|--(config|dir|environment|exclude|mode|pool|project|reporter|root|testTimeout))$/;

// The outermost runner is the check. Those that its tests start are left alone, and only watched.
function claim() {
  const { env } = process;
  if (env.RESIDENTS_PROBE) {
    delete env.RESIDENTS_PROBE;
    env.NODE_OPTIONS = (env.NODE_OPTIONS || "").replace(env.RESIDENTS_NODE_OPTIONS, () => watch).trim();
  }
}

// Files that are named to Vitest add to those that the command names, so such a command is left as it is.
function narrowing(runner, given) {
  const isFilter = (word, index) => !/^(-|run$)/.test(word) && !TAKES_VALUE.test(given[index - 1]);
  const has = (pattern) => given.some((word) => pattern.test(word));
  if (!only.length || has(/^--(filter|shard|$)/) || (runner === "vitest" && given.some(isFilter))) return [];
  const lenient = has(/^--pass-?with/i) ? [] : ["--passWithNoTests=true"];
  return [...lenient, ...(runner === "jest" ? [`--filter=${__filename}`] : only)];
}

// Jest's filter. It wants paths from version 30, and objects before.
module.exports = async (files) => ({
  filtered: files.filter((file) => only.includes(file)).flatMap((test) => [test, { test }]),
});

function askForReport(runner) {
  const given = process.argv.slice(2);
  claim();
  if (given.some((word) => OWN_REPORT.test(word) || NO_TESTS.test(word))) return;
  const report = path.join(folder, `${runner}-${stem}.json`);
  const shown = given.some((word) => word.startsWith("--reporter")) ? [] : ["--reporter=default"];
  const words = {
    jest: ["--json", `--outputFile=${report}`],
    vitest: [...shown, "--reporter=json", `--outputFile.json=${report}`],
  }[runner].concat(narrowing(runner, given));
  appendFileSync(report, ""); // if it stays empty, the runner never ended
  process.argv.splice(given.includes("--") ? process.argv.indexOf("--") : process.argv.length, 0, ...words);
}

function record(event) {
  try {
    appendFileSync(path.join(folder, `node-${stem}.events`), `${stringify({ file: main, ...event })}\n`);
  } catch (_) {
    // The test goes on, and its run is not complete.
  }
}

function failure(error) {
  const cause = error && error.code === "ERR_TEST_FAILURE" && error.cause ? error.cause : error;
  const message = cause instanceof Error ? `${cause.name}: ${cause.message}` : String(cause.message || cause);
  return { message, stack: String(cause.stack || "") };
}

// Each event of node:test passes through a stream's `emit`, whatever reporters the command chose.
function watchNodeTest() {
  const inherited = Object.getPrototypeOf(Readable.prototype);
  const emit = function (type, data) {
    if (typeof type === "string" && /^test:(enqueue|start|pass|fail|plan)$/.test(type) && data) {
      claim();
      const { error, type: kind } = data.details || {};
      const isSkipped = [data.skip, data.todo].some((mark) => mark !== undefined && mark !== false);
      const problem = error ? failure(error) : {};
      record({ event: type.slice(5), name: data.name, depth: data.nesting, kind, skipped: isSkipped, ...problem });
    }
    return inherited.emit.apply(this, arguments);
  };
  Object.defineProperty(Readable.prototype, "emit", { value: emit, writable: true, configurable: true });
  if (process.env.NODE_TEST_CONTEXT) {
    const { name } = path.parse(main); // a test that was built keeps only its name
    if (only.length && !only.some((file) => path.parse(file).name === name)) process.exit(0);
    claim();
    record({ event: "load" });
    process.on("uncaughtExceptionMonitor", (error) => error && record({ event: "crash", ...failure(error) }));
    process.on("exit", (code) => record({ event: "exit", code }));
  }
}

// Mocha's events are written as Jest's report, whatever reporter the command chose.
function watchMocha(home) {
  const loaded = require(path.join(home, "lib/runner"));
  const { prototype } = loaded.Runner || loaded;
  const inherited = prototype.emit;
  const report = path.join(folder, `mocha-${stem}.json`);
  const statuses = { pass: "passed", fail: "failed", pending: "pending" };
  const files = new Map();
  let outermost;
  prototype.emit = function (type, test, error) {
    if (type === "start" && !outermost) {
      outermost = this;
      claim();
      appendFileSync(report, "");
    } else if (this === outermost && statuses[type]) {
      const titles = [];
      for (let part = test; part && !part.root; part = part.parent) titles.unshift(part.title); // no titlePath before 4
      const name = test.file || (test.parent && test.parent.file) || "";
      if (!files.has(name)) files.set(name, { name, status: "passed", assertionResults: [] });
      const failureMessages = error ? [String(error.stack || error.message || error)] : [];
      const result = { title: titles.pop(), ancestorTitles: titles, status: statuses[type], failureMessages };
      files.get(name).assertionResults.push(result);
    } else if (this === outermost && type === "end") {
      appendFileSync(report, stringify({ testResults: [...files.values()] }));
    }
    return inherited.apply(this, arguments);
  };
}

if (folder && isMainThread) {
  const mocha = /^.*\/node_modules\/mocha(?=\/(bin|lib\/cli)\/)/.exec(fs.existsSync(main) ? fs.realpathSync(main) : "");
  const runner = /^(jest|vitest)(\.m?js)?$/.exec(path.basename(main));
  if (mocha) {
    try {
      watchMocha(mocha[0]);
    } catch (_) {
      // A version that is laid out otherwise is judged by its exit status.
    }
  } else if (runner && main.includes("node_modules")) {
    askForReport(runner[1]);
  } else if (!process.execArgv.includes("--test") || process.env.NODE_TEST_CONTEXT) {
    watchNodeTest(); // but not in the parent of `node --test`, which only repeats what its children say
  }
}
