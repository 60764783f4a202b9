"use strict";
// The page is complete without this. It draws the edges, and opens a turn's template in the drawer.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const nodes = all(".node");
const dialog = document.querySelector("dialog");
let shown;

function add(parent, name, attributes) {
  const element = parent.appendChild(document.createElementNS(parent.namespaceURI, name));
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

// All edges into a crowd end at its box, as one.
function bundles(graph) {
  const found = new Map();
  const end = (id) => {
    const node = graph.querySelector(`#node-${id}`);
    return node && (node.closest(".crowd") ?? node);
  };
  const name = (element) => element.id || element.querySelector(".node").id;
  for (const [source, target, kind] of JSON.parse(graph.dataset.edges)) {
    const [from, to] = [end(source), end(target)];
    if (!from || !to || from === to || from.hidden || to.hidden) continue;
    const key = [name(from), name(to), kind].join();
    if (!found.has(key)) found.set(key, { from, to, kind, count: 0, turns: new Set() });
    found.get(key).count += 1;
    found.get(key).turns.add(source).add(target);
  }
  return [...found.values()];
}

const curve = (x1, y1, x2, y2) => `C${x1} ${(y1 + y2) / 2} ${x2} ${(y1 + y2) / 2} ${x2} ${y2}`;

function draw(graph) {
  const svg = graph.querySelector("svg");
  const frame = graph.getBoundingClientRect();
  const waves = all(".wave", graph);
  const level = (element) => waves.indexOf(element.closest(".wave"));
  const edges = bundles(graph).map((edge) => ({ ...edge, a: edge.from.getBoundingClientRect(), b: edge.to.getBoundingClientRect() }));
  svg.replaceChildren();
  for (const { from, to, kind, count, turns, a, b } of edges) {
    const [x1, y1] = [a.left + a.width / 2 - frame.left, a.bottom - frame.top];
    const [x2, y2] = [b.left + b.width / 2 - frame.left, b.top - frame.top - 1];
    // An edge that skips waves goes round them, so that it does not seem to end there.
    const skipped = waves.slice(level(from) + 1, level(to)).flatMap((wave) => (wave.matches(".crowd") ? [wave] : all(".node", wave)));
    const boxes = skipped.map((element) => element.getBoundingClientRect()).filter((box) => box.width);
    let path = `M${x1} ${y1}${curve(x1, y1, x2, y2 - 5)}`;
    if (boxes.length) {
      const edge = (pick, side) => pick(...boxes.map((box) => box[side]));
      const x = (x1 + x2 < frame.width - 2 ? edge(Math.min, "left") - 9 : edge(Math.max, "right") + 9) - frame.left;
      const [top, bottom] = [edge(Math.min, "top") - frame.top, edge(Math.max, "bottom") - frame.top];
      path = `M${x1} ${y1}${curve(x1, y1, x, top)}V${bottom}${curve(x, bottom, x2, y2 - 5)}`;
    }
    const group = add(svg, "g", { class: kind, "data-turns": [...turns].join(" ") });
    add(group, "path", { d: `${path}V${y2}` });
    add(group, "path", { d: `M${x2 - 4} ${y2 - 6}L${x2} ${y2}L${x2 + 4} ${y2 - 6}` });
    if (count > 1 && kind === "mail") add(group, "text", { x: x2 - 10, y: y2 - 8, "text-anchor": "end" }).textContent = `${count} messages`;
  }
}

function light(node) {
  for (const edge of all(".graph g")) {
    edge.classList.toggle("lit", Boolean(node) && edge.dataset.turns.split(" ").includes(node.dataset.turn));
  }
}

function show(node) {
  shown = node;
  document.getElementById("drawer").replaceChildren(document.getElementById(`turn-${node.dataset.turn}`).content.cloneNode(true));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

function neighbour(node, step) {
  const visible = nodes.filter((node) => !node.hidden);
  return visible[visible.indexOf(node) + step] ?? node;
}

// Tab stops once in a wave, and the arrows go from resident to resident.
function rove(wave, chosen) {
  for (const node of all(".node", wave)) node.tabIndex = node === chosen ? 0 : -1;
}

const steps = { ArrowRight: 1, ArrowLeft: -1, ArrowDown: 1, ArrowUp: -1 };
for (const node of nodes) {
  node.onclick = () => show(node);
  node.onpointerenter = () => light(node);
  node.onpointerleave = node.onblur = () => light();
  node.onfocus = () => {
    light(node);
    rove(node.parentElement, node);
  };
  node.onkeydown = (event) => {
    if (!steps[event.key]) return;
    event.preventDefault();
    neighbour(node, steps[event.key]).focus();
  };
}
for (const button of all("[data-step]")) button.onclick = () => show(neighbour(shown, Number(button.dataset.step)));
document.getElementById("close").onclick = () => dialog.close();
dialog.onclick = (event) => event.target === dialog && dialog.close();
dialog.onclose = () => shown.focus();

function filter(words) {
  for (const node of nodes) node.hidden = !node.firstChild.textContent.toLowerCase().includes(words.toLowerCase());
  for (const wave of all(".nodes")) rove(wave, wave.querySelector(".node:not([hidden])"));
}
filter("");
document.getElementById("filter")?.addEventListener("input", (event) => {
  filter(event.target.value.trim());
  all(".graph").forEach(draw);
});

const theme = document.getElementById("theme");
theme.hidden = false;
theme.onclick = () => {
  const root = document.documentElement.style;
  const isDark = root.colorScheme ? root.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.colorScheme = isDark ? "light" : "dark";
};

const resized = new ResizeObserver((entries) => entries.forEach((entry) => draw(entry.target)));
all(".graph").forEach((graph) => resized.observe(graph));
