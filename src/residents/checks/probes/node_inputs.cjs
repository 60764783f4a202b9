// The inputs for one function: those that were recorded, and their neighbours. Each is [this, ...arguments], encoded.
"use strict";

const MOST_INPUTS = 700;
const UNDEFINED = { type: "undefined", text: "undefined" };
const list = (items) => ({ type: "Array", items });
const kindOf = (node) => (node === null ? "null" : node.type || typeof node);

let seed = 1;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
const pick = (choices) => choices[Math.floor(random() * choices.length)];
const shuffled = (items) => {
  const ranked = items.map((item) => [random(), item]);
  return ranked.sort(([a], [b]) => a - b).map(([, item]) => item);
};

// Each place in a call that can be changed. What lies deep, or in an instance, may obey rules that we cannot see.
function slotsOf(call, subject) {
  const slots = [];
  const add = (node, path, name, depth, isInner) => slots.push({ node, path, name, depth, isInner });
  add(call.items[0], ["items", 0], "this", 0, false);
  for (let index = 0; index < Math.max(call.items.length - 1, subject.parameters.length); index++) {
    const node = index + 1 < call.items.length ? call.items[index + 1] : UNDEFINED;
    add(node, ["items", index + 1], subject.parameters[index], 0, false);
  }
  for (const { node, path, name, depth, isInner } of slots) {
    if (depth > 3 || slots.length > 200 || !node?.type) continue;
    const isHidden =
      isInner || depth > 2 || (node.type === "object" && !["Object", "", undefined].includes(node.class));
    for (const [index, item] of (node.items || []).slice(0, 6).entries()) {
      const [itemName, itemDepth] = node.names ? [node.names[index], 0] : [`${name}[]`, depth + 1];
      add(item, [...path, "items", index], itemName, itemDepth, isHidden || node.type === "Map");
    }
    if (node.type !== "object") continue;
    const absent = subject.hints[name]?.fields.filter((key) => !(key in node.fields)) || [];
    const keys = Object.keys(node.fields).filter((key) => !isHidden || subject.words.includes(key));
    for (const key of [...keys.slice(0, 20), ...absent]) {
      add(key in node.fields ? node.fields[key] : UNDEFINED, [...path, "fields", key], key, depth + 1, isHidden);
    }
  }
  const isInstance = (node) => node?.type === "object" && node.class && node.class !== "Object";
  return slots.filter(({ node, name }) => name !== "this" && !node?.names && !isInstance(node));
}

function nearNumber(value, { bound }) {
  const usual = [0, 1, 2, -1, value + 1, value - 1, -value, value * 10, value + 0.5, value + 0.25, value + 0.337, 1001];
  return random() < 0.5 ? bound() : pick(usual);
}

function nearText(text, { bound, word }) {
  const at = pick([0, text.length, Math.floor(random() * text.length), Math.floor(random() * text.length), bound()]);
  const [head, tail] = [text.slice(0, at), text.slice(at)];
  const length = Math.min(Math.abs(Math.round(bound())), 300);
  const edits = [
    word(),
    head + word() + tail,
    head + word() + tail,
    head + word() + tail.slice(1),
    head + tail.slice(1),
  ];
  const forms = [
    "",
    " ",
    ` ${text} `,
    text.toUpperCase(),
    text.toLowerCase(),
    text + text,
    `${text}  ${text}`,
    head,
    tail,
  ];
  return pick(pick([edits, edits, forms, [(text || "a").repeat(length).slice(0, length)]]));
}

function nearItems(items, { bound }) {
  const length = items.length && Math.min(Math.abs(Math.round(bound())), 40);
  const cycled = Array.from({ length }, (_, index) => items[index % items.length]);
  const longer = [[...items, ...items], [...items, ...items.slice(0, 1)], cycled];
  return pick([
    [],
    items.slice(0, 1),
    items.slice(1),
    items.slice(0, -1),
    [...items].reverse(),
    shuffled(items),
    ...longer,
  ]);
}

// Another value for a slot, and its origin. `seen` is what tests passed under that name.
function neighbour({ node, name, isInner }, slots, subject, seen) {
  const hint = subject.hints[name] || { values: [] };
  const sizes = slots.map((slot) =>
    typeof slot.node === "number" ? slot.node : (slot.node?.items ?? slot.node)?.length,
  );
  const bound = () => (pick(pick([subject.numbers, subject.numbers, sizes])) ?? 3) + pick([-1, 0, 0, 1]);
  const word = () => pick(pick([subject.texts, subject.texts, [..." -_./,:\n\t0aZéß😀"]])) ?? "x";
  const known = [...hint.values, ...(seen.get(name) || [])];
  const chance = random();
  if (chance < 0.06) {
    const value = pick([null, UNDEFINED]);
    return [value, !isInner && known.some((other) => kindOf(other) === kindOf(value)) ? "generated" : "alien"];
  }
  if (known.length && (chance < 0.2 || hint.is_closed)) return [pick(known), isInner ? "alien" : "generated"];
  const isMissing = node === null || node.type === "undefined";
  const typed = isMissing ? pick(known.filter((value) => value !== null && value.type !== "undefined")) : node;
  const base = typed ?? pick([0, "", false, 2, "a"]);
  let value = base;
  if (typeof base === "number") value = nearNumber(base, { bound });
  else if (typeof base === "string") value = nearText(base, { bound, word });
  else if (typeof base === "boolean") value = random() < 0.5;
  else if (base.type === "Date")
    value = { ...base, text: String(Number(base.text) + bound() * pick([1, 36e5, 864e5])) };
  else if (["Array", "Set", "Map"].includes(base.type)) value = { ...base, items: nearItems(base.items, { bound }) };
  const isFraction = (number) => typeof number === "number" && !Number.isInteger(number);
  if (isInner || typed === undefined || (hint.is_whole && isFraction(value))) return [value, "alien"];
  return [value, isFraction(value) && !known.some(isFraction) ? "fraction" : "generated"];
}

function replaced(node, [step, ...rest], value) {
  if (step === undefined) return value;
  const copy = Array.isArray(node) ? [...node] : { ...node };
  while (Array.isArray(copy) && copy.length < step) copy.push(UNDEFINED);
  copy[step] = replaced(node[step], rest, value);
  return copy;
}

// For a function that no test calls.
function invented({ parameters, hints }) {
  const typed = (name) => hints[name]?.values.filter((value) => value !== null && value.type !== "undefined") || [];
  const pool = [3, 10, "Ab c", true, list([3, 1, 2]), list(["b", "a"])];
  const origin = parameters.every((name) => hints[name]?.values.length) ? "generated" : "alien";
  const value = (name) => pick(typed(name)) ?? pick(hints[name]?.values.length ? hints[name].values : pool);
  return { call: list([UNDEFINED, ...parameters.map(value)]), origin };
}

// An instance whose fields cannot be copied is made by its constructor and a few calls, as tests made theirs.
function built(subject, recorded) {
  let isAlien = false;
  const step = (method) => {
    const { call, origin } = recorded.has(method.place) ? { call: pick(recorded.get(method.place)) } : invented(method);
    isAlien ||= origin === "alien" || (method.is_changed && method.place !== subject.place); // it may be to blame
    return { ...list(call.items.slice(1)), method: method.name, names: method.parameters };
  };
  const called = subject.methods.filter((method) => recorded.has(method.place));
  const methods = (called.length ? called : subject.methods).filter((method) => method.name !== "constructor");
  const start = subject.methods.find((method) => method.name === "constructor");
  const steps = Array.from({ length: methods.length && pick([0, 1, 2, 3, 5]) }, () => step(pick(methods)));
  const items = [start ? step(start) : { ...list([]), names: [] }, ...steps];
  return [{ type: "built", items, names: [] }, isAlien || (!start && subject.has_base)];
}

function* inputsFor(subject, recorded) {
  seed = 1;
  const own = (recorded.get(subject.place) || []).map((call) => ({ call, origin: "recorded" }));
  const near = shuffled(own.filter(({ call }) => call.isNear)).slice(0, 30);
  const sample = [...near, ...shuffled(own.filter(({ call }) => !call.isNear))].slice(0, 250);
  const start = ({ call, origin }, round) => {
    const canCopy = own.length && !subject.is_opaque;
    if (!subject.is_on_instance || (canCopy && (round < sample.length || round % 2))) return { call, origin };
    const [self, isAlien] = built(subject, recorded);
    return { call: replaced(call, ["items", 0], self), origin: isAlien || origin === "alien" ? "alien" : "generated" };
  };
  const bases = sample.length ? sample : Array.from({ length: 12 }, () => invented(subject));
  const seen = new Map();
  for (const { node, name } of sample.flatMap(({ call }) => slotsOf(call, subject))) {
    if (name && !node?.type?.match(/object|Array|Map|Set/) && !node?.ref)
      seen
        .set(name, seen.get(name) || [])
        .get(name)
        .push(node);
  }
  const tried = new Set();
  for (let round = 0; round < 3 * MOST_INPUTS && tried.size < MOST_INPUTS; round++) {
    const base = bases[round] || pick(pick([near, near, bases])) || pick(bases);
    let { call, origin } = start(base, round);
    const recipe = [bases.indexOf(base), call === base.call || call.items[0]]; // far smaller than the call
    for (let changes = round < bases.length ? 0 : pick([1, 1, 1, 2, 2, 3, 4]); changes > 0; changes--) {
      const slots = slotsOf(call, subject);
      if (!slots.length) break;
      const slot = pick(round % 3 ? slots.filter((slot) => !slot.isInner) : slots) || pick(slots);
      const [value, made] = neighbour(slot, slots, subject, seen);
      call = replaced(call, slot.path, value);
      origin = ["alien", "fraction", "generated"].find((weakest) => [origin, made].includes(weakest));
      recipe.push(slot.path, value);
    }
    const key = JSON.stringify(sample.length && call.items.some((node) => node?.fields) ? recipe : call);
    if (tried.size < tried.add(key).size) yield { call, origin, number: tried.size };
  }
}

module.exports = { inputsFor };
