// Loads a project's scripts as its test runner would, with the compiler that the project has.
// Each leaves a way to its top-level names in `globalThis.__scopes`. Also serves as Node's hooks for ES modules.
"use strict";
const { createHash } = require("crypto");
const fs = require("fs");
const Module = require("module");
const path = require("path");
const { fileURLToPath, pathToFileURL } = require("url");

const SUFFIXES = [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"];
const OURS = /^(?!.*\/node_modules\/).*\.[cm]?[jt]sx?$/;
const TYPED = /\.([cm]?ts|[jt]sx)$/;
const ES_MODULE = /^\s*(import\s*[\w{*"']|export\s*[\w{*])(?!\w*\s*[.=])/m;
const state = { isCompiling: false }; // a compiler may start a process

function library(name, file) {
  const here = Module.createRequire(file);
  for (const through of ["", "tsx", "vite", "vitest"]) {
    try {
      return (through ? Module.createRequire(here.resolve(`${through}/package.json`)) : here)(name);
    } catch (_) {
      // It may have come with another package.
    }
  }
}

// Only the first two can make CommonJS, which forgives what Jest and Vitest forgive.
const COMPILERS = [
  (text, file, format) => {
    const loader = /\.[cm]?ts$/.test(file) ? "ts" : "tsx";
    const define = format === "cjs" ? { "import.meta.url": JSON.stringify(pathToFileURL(file)) } : {};
    return library("esbuild", file)?.transformSync(text, { loader, format, define, target: "es2022" }).code;
  },
  (text, fileName, format) => {
    const compilerOptions = { module: format === "cjs" ? "commonjs" : "esnext", target: "es2022", jsx: "react" };
    const options = { fileName: fileName.replace(/\.m(?=.s$)/, "."), compilerOptions };
    compilerOptions.esModuleInterop = true;
    return library("typescript", fileName)?.transpileModule?.(text, options).outputText;
  },
  (text, file, format) => format === "esm" && library("rolldown/experimental", file)?.transformSync?.(file, text).code,
  (text, filename, format) => {
    const preset = format === "esm" && library("@babel/preset-typescript", filename);
    const options = { filename, presets: [preset], configFile: false, babelrc: false };
    return preset && library("@babel/core", filename)?.transformSync(text, options).code;
  },
  (text, _, format) => format === "esm" && Module.stripTypeScriptTypes?.(text, { mode: "transform" }),
];

function compiled(text, file, format) {
  const kept = path.join(
    __dirname,
    createHash("sha256")
      .update(format + file + text)
      .digest("hex"),
  );
  if (fs.existsSync(kept)) return fs.readFileSync(kept, "utf8");
  state.isCompiling = true;
  try {
    const code = COMPILERS.reduce(
      (done, compile) => (typeof done === "string" ? done : compile(text, file, format)),
      0,
    );
    if (typeof code !== "string") throw new Error("the project has no compiler for it");
    fs.writeFileSync(kept, code);
    return code;
  } finally {
    state.isCompiling = false;
  }
}

function sourceOf(file, format) {
  const text = fs.readFileSync(file, "utf8");
  const isPlain = !TYPED.test(file) && (format === "esm" || !ES_MODULE.test(text));
  const scope = `globalThis.__scopes.set(${JSON.stringify(file)}, (__name) => eval(__name))`;
  return `${isPlain ? text : compiled(text, file, format)}\n;${scope};`;
}

// `./a`, `./a.js` for a.ts, and `@/a` for a file under the root or under src/.
function findFile(name, importer) {
  const aliased = ["src", "."].map((folder) => path.resolve(folder, name.replace(/^[@~#]\/?/, "")));
  const stems = /^[./]/.test(name) ? [path.resolve(path.dirname(importer), name)] : aliased;
  const forms = stems.flatMap((stem) => [stem.replace(/\.[cm]?jsx?$/, ""), `${stem}/index`]);
  return forms.flatMap((form) => SUFFIXES.map((suffix) => form + suffix)).find((file) => fs.existsSync(file));
}

function install() {
  globalThis.__scopes = new Map();
  const { ".js": plain } = Module._extensions;
  const isOurs = (file) => OURS.test(file) && !state.isCompiling;
  for (const suffix of SUFFIXES) {
    Module._extensions[suffix] = (module, file) =>
      isOurs(file) ? module._compile(sourceOf(file, "cjs"), file) : plain(module, file);
  }
  const { _resolveFilename: usual } = Module;
  Module._resolveFilename = function (name, importer) {
    try {
      return usual.apply(this, arguments);
    } catch (error) {
      const file = isOurs(importer?.filename || "") && findFile(name, importer.filename);
      if (file) return file;
      throw error;
    }
  };
}

async function loadScript(file) {
  try {
    if (state.hasHooks || file.endsWith(".mjs")) throw new Error("it is an ES module");
    return require(file);
  } catch (error) {
    if (!Module.register || !ES_MODULE.test(fs.readFileSync(file, "utf8"))) return require(file);
    if (!state.hasHooks) Module.register(pathToFileURL(__filename));
    state.hasHooks = true;
    return import(pathToFileURL(file));
  }
}

async function resolve(name, context, next) {
  try {
    return await next(name, context);
  } catch (error) {
    const file = context.parentURL?.startsWith("file:") && findFile(name, fileURLToPath(context.parentURL));
    if (file) return { url: pathToFileURL(file).href, shortCircuit: true };
    throw error;
  }
}

async function load(url, context, next) {
  const file = url.startsWith("file:") ? fileURLToPath(url) : "";
  const isModule = OURS.test(file) && (TYPED.test(file) || ES_MODULE.test(fs.readFileSync(file, "utf8")));
  return isModule ? { format: "module", source: sourceOf(file, "esm"), shortCircuit: true } : next(url, context);
}

module.exports = { install, loadScript, state, resolve, load };
