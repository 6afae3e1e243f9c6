// Which nodes of the tree are open, where they go, and how pointer and keyboard move among them.

import * as camera from "./camera.js";
import { CARD_WIDTH, drawCards, drawDetail, drawLegend, drawRibbons, heightOf } from "./cards.js";

const COLUMN = CARD_WIDTH + 52;
const GAPS = [40, 24, 14, 7]; // between cards: the widest that costs no size is used
const BADGE = 40; // room for the count of leaves beside a closed card

let model, tree, places, gap;
let path = []; // of the row typed in
let focused; // a node's key
let isAllOpen = false;
let fitting = new Set(); // the keys that are open by default
const toggled = new Map(); // whether each key that the user chose is open

export function drawTree(name, outline) {
  if (name !== model) startAfresh();
  [model, tree, path] = [name, outline, []];
  fitting = openWhatFits();
  const scaleWith = (size) => Math.min(1, camera.scaleFor(boxOf(layOut(isOpen, size))));
  gap = GAPS.find((size) => scaleWith(size) >= scaleWith(GAPS.at(-1)));
  drawLegend(tree.classes, tree.changes.length > 0);
  render();
}

/** Light up and open the nodes that a row passes. */
export function showPath(nodes, { mayMove }) {
  path = nodes;
  if (mayMove) for (const { key } of path) toggled.delete(key);
  if (mayMove && path.length) focused = path.at(-1).key;
  render();
  if (mayMove && path.length) camera.reveal(boxOf([current()]));
}

function startAfresh() {
  toggled.clear();
  isAllOpen = false;
  camera.release();
}

const isOpen = (node) => toggled.get(node.key) ?? (isAllOpen || fitting.has(node.key) || path.includes(node));
const current = () => places.find(({ data }) => data.key === focused) ?? places[0];

function layOut(opens, spacing = GAPS.at(-1)) {
  const root = d3.hierarchy(tree.root, (node) => opens(node) && node.children);
  const apart = (a, b) => (heightOf(a.data) + heightOf(b.data)) / 2 + spacing * (a.parent === b.parent ? 1 : 1.5);
  d3.tree().nodeSize([1, COLUMN]).separation(apart)(root);
  const inOrder = [];
  root.eachBefore((place) => inOrder.push(Object.assign(place, { left: place.y, middle: place.x })));
  return inOrder;
}

/** For a tree far taller than the view: each node level with its first child, to be read down. */
function alignTops() {
  let top = 0;
  let bottom = 0;
  for (const place of places) {
    place.middle = top + heightOf(place.data) / 2;
    bottom = Math.max(bottom, top + heightOf(place.data));
    if (!place.children) top = bottom + GAPS.at(-1);
  }
}

function boxOf(some) {
  const top = d3.min(some, ({ middle, data }) => middle - heightOf(data) / 2);
  const bottom = d3.max(some, ({ middle, data }) => middle + heightOf(data) / 2);
  const right = d3.max(some, ({ left, data }) => left + CARD_WIDTH + (data.children ? BADGE : 0));
  return [[d3.min(some, ({ left }) => left), top], [right, bottom]];
}

/** Open the busiest nodes first, for as long as the tree can be read whole. */
function openWhatFits() {
  const keys = new Set([tree.root.key]);
  const waiting = [...(tree.root.children ?? [])];
  while (waiting.length) {
    const [node] = waiting.splice(d3.maxIndex(waiting, ({ share }) => share), 1);
    if (!node.children) continue;
    keys.add(node.key);
    if (camera.scaleFor(boxOf(layOut(({ key }) => keys.has(key)))) < camera.LEGIBLE) keys.delete(node.key);
    else waiting.push(...node.children);
  }
  return keys;
}

function render() {
  const hadFocus = d3.select("#cards").node().contains(document.activeElement);
  places = layOut(isOpen, isAllOpen ? GAPS.at(-1) : gap);
  if (isAllOpen && camera.scaleFor(boxOf(places)) < camera.LEGIBLE / 2) alignTops();
  drawRibbons(places, tree.classes, path);
  drawCards(places, tree.classes, path)
    .on("click", (_, place) => toggle(place))
    .on("keydown", press)
    .on("focus", (_, place) => select(place))
    .on("pointerenter", (_, place) => drawDetail(place, tree.classes))
    .on("pointerleave", () => drawDetail(current(), tree.classes));
  camera.frame(boxOf(places));
  const card = select(current());
  if (hadFocus) card.focus({ preventScroll: true });
}

/** Make a card the tree's one stop for the Tab key, and return it. */
function select(place) {
  focused = place.data.key;
  drawDetail(place, tree.classes);
  const cards = d3.selectAll(".card").attr("tabindex", (other) => (other === place ? 0 : -1));
  return cards.filter((other) => other === place).node();
}

function toggle({ data }) {
  focused = data.key;
  if (data.children) toggled.set(data.key, !isOpen(data));
  render();
  camera.reveal(boxOf([current(), ...(current().children ?? [])]));
  camera.reveal(boxOf([current()]));
}

function moveTo(place) {
  if (!place) return;
  select(place).focus({ preventScroll: true });
  camera.reveal(boxOf([place]));
}

function openAll(open) {
  startAfresh();
  isAllOpen = open;
  render();
}

function press(event, place) {
  const at = places.indexOf(place);
  const action = {
    ArrowDown: () => moveTo(places[at + 1]),
    ArrowUp: () => moveTo(places[at - 1]),
    ArrowRight: () => (place.children ? moveTo(place.children[0]) : toggle(place)),
    ArrowLeft: () => (place.children ? toggle(place) : moveTo(place.parent)),
    Home: () => moveTo(places[0]),
    End: () => moveTo(places.at(-1)),
    Enter: () => toggle(place),
    " ": () => toggle(place),
    "+": () => camera.zoomBy(1.25),
    "-": () => camera.zoomBy(0.8),
    "*": () => openAll(true),
    0: () => openAll(false),
  }[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

d3.select("#expand").on("click", () => openAll(true));
d3.select("#fit").on("click", () => openAll(false));
