// JavaScript values as JSON, and back. Encoding runs none of the project's code: no getter, proxy or toJSON.
"use strict";
const { types } = require("util");

const { getOwnPropertyDescriptor: describe, getPrototypeOf, keys } = Object;
const { Date, Map, Set } = globalThis; // bound now: a test may fake them
const own = (object, key) => (object && !types.isProxy(object) ? describe(object, key)?.value : undefined);
const className = (value) => own(own(getPrototypeOf(value), "constructor"), "name") || "";
const OPAQUE = ["isPromise", "isWeakMap", "isWeakSet", "isGeneratorObject", "isAnyArrayBuffer", "isDataView"];

// An object is {type, id, class, fields, items}, and {ref: id} when it is met again. Too large a value throws.
function encode(root, room, text = (string) => string) {
  const ids = new Map();
  function visit(value) {
    if (--room < 0) throw new RangeError("too large");
    const type = typeof value;
    if (type === "string") return text(value);
    if (value === null || type === "boolean" || Number.isFinite(value)) return value;
    if (type !== "object" && type !== "function") return { type, text: String(value) };
    if (types.isProxy(value) || OPAQUE.some((test) => types[test](value))) return { type: "opaque" };
    if (type === "function") {
      return { type, class: String(own(value, "name")), text: text(Function.prototype.toString.call(value)) };
    }
    if (ids.has(value)) return { ref: ids.get(value) };
    const node = { type, id: ids.size, class: className(value) };
    ids.set(value, node.id);
    if (types.isDate(value)) return { ...node, type: "Date", text: String(Date.prototype.getTime.call(value)) };
    if (types.isRegExp(value)) return { ...node, type: "RegExp", text: text(value.source), flags: value.flags };
    if (types.isTypedArray(value)) return { ...node, type: "bytes", items: Array.from(value, visit) };
    if (["URL", "URLSearchParams"].includes(node.class) && value instanceof globalThis[node.class]) {
      return { ...node, type: "URL", text: String(value) };
    }
    let names = keys(value);
    const field = (key) => (describe(value, key)?.get ? { type: "opaque" } : visit(own(value, key)));
    if (Array.isArray(value)) {
      Object.assign(node, { type: "Array", items: Array.from({ length: value.length }, (_, index) => field(index)) });
      names = names.filter((key) => !/^\d+$/.test(key));
    } else if (types.isMap(value)) {
      Object.assign(node, { type: "Map", items: Array.from(Map.prototype.entries.call(value), visit) });
    } else if (types.isSet(value)) {
      Object.assign(node, { type: "Set", items: Array.from(Set.prototype.values.call(value), visit) });
    } else if (types.isNativeError(value)) {
      Object.assign(node, { type: "Error", text: String(own(value, "message")) });
    }
    return { ...node, fields: Object.fromEntries(names.map((key) => [key, field(key)])) };
  }
  return visit(root);
}

// `revive` gives what JSON cannot hold: a function, a class's prototype, or a long text that was stored apart.
function decode(root, revive) {
  const objects = new Map();
  const MAKERS = {
    undefined: () => undefined,
    number: (node) => Number(node.text),
    bigint: (node) => BigInt(node.text),
    symbol: (node) => Symbol.for(node.text.slice("Symbol(".length, -1)),
    Date: (node) => new Date(Number(node.text)),
    RegExp: (node) => new RegExp(visit(node.text), node.flags),
    URL: (node) => new globalThis[node.class](node.text),
    bytes: (node) => globalThis[node.class].from(node.items.map(visit)),
    Array: () => [],
    Map: () => new Map(),
    Set: () => new Set(),
    Error: (node) => Object.setPrototypeOf(new Error(node.text), revive.prototype(node)),
    object: (node) => Object.create(revive.prototype(node)),
  };
  function visit(node) {
    if (node === null || typeof node !== "object") return node;
    if ("ref" in node) {
      if (!objects.has(node.ref)) throw new RangeError("it refers to a part that was cut out");
      return objects.get(node.ref);
    }
    const value = (MAKERS[node.type] || revive[node.type])(node);
    objects.set(node.id, value);
    for (const item of ["bytes", "built"].includes(node.type) ? [] : (node.items || []).map(visit)) {
      if (node.type === "Map") value.set(...item);
      else value[node.type === "Set" ? "add" : "push"](item);
    }
    for (const [key, field] of Object.entries(node.fields || {})) {
      if (!(key in value)) value[key] = visit(field);
      else
        Object.defineProperty(value, key, {
          value: visit(field),
          writable: true,
          enumerable: true,
          configurable: true,
        });
    }
    return value;
  }
  return visit(root);
}

module.exports = { encode, decode };
