// Which nodes of the tree are open, where they go, and how pointer and keyboard move among them.

import * as camera from "./camera.js";
import { caption, CARD_WIDTH, drawCards, drawLegend, drawRibbons, heightOf } from "./cards.js";
import { drawDetail } from "./detail.js";
import { write } from "./dom.js";
import { offerEdit } from "./editing.js";

const COLUMN = CARD_WIDTH + 52;
const GAPS = [40, 24, 14, 7]; // between cards: the widest that costs no size is used
const BADGE = 44; // room for the counts of leaves and changes beside a closed card
const MOST_DRAWN = 500; // With more nodes open, only those near the view get cards.
const MOST_CHANGES_OPEN = 20;

let instance, tree, places, gap;
const paths = {}; // by their source: the row typed in, or a decision
let path = []; // the one that is lit
let source;
let focused; // a node's key
let isChoosing = false; // A first click on an open node only chooses it.
let isAllOpen = false;
let fitting = new Set(); // the keys that are open by default
const toggled = new Map(); // whether each key that the user chose is open

export function drawTree(model) {
  if (model.instance !== instance) {
    startAfresh();
    focused = undefined;
  }
  // Paths stay open until they are worked out anew, or the view would jump at each update.
  const byKey = d3.index(model.instance === instance ? model.tree.nodes : [], ({ key }) => key);
  const renewed = (nodes) => nodes.flatMap(({ key }) => byKey.get(key) ?? []);
  for (const each of Object.values(paths)) each.nodes = renewed(each.nodes);
  [{ instance, tree }, path] = [model, renewed(path)];
  caption(tree);
  fitting = openWhatFits();
  const scaleWith = (size) => Math.min(1, camera.scaleFor(boxOf(layOut(isOpen, size))));
  gap = GAPS.find((size) => scaleWith(size) >= scaleWith(GAPS.at(-1)));
  drawLegend(tree);
  render();
}

/** Light up and open the nodes that a row passes. The path that was last moved to has the right of way. */
export function showPath(from, nodes, { mayMove, note }) {
  paths[from] = { nodes, note };
  if (mayMove) source = from;
  const before = path;
  const lit = [paths[source], ...Object.values(paths)].find((each) => each?.nodes.length);
  path = lit?.nodes ?? [];
  write("#decided", lit?.note);
  if (mayMove && nodes.length) openUpTo(nodes.at(-1));
  else if (before.length || path.length) render();
}

/** The nodes that some steps pass, each with the `child` that it takes. */
export const pathOf = (steps) => steps.reduce((nodes, { child }) => [...nodes, nodes.at(-1).children[child]], [tree.root]);

/** Open the way to a node, and bring it before the reader. */
export function goToNode(node) {
  openUpTo(node);
  d3.select("#viewport").node().scrollIntoView({ block: "center" });
  moveTo(current());
}

function openUpTo(node) {
  for (const above of node.path.slice(0, -1)) {
    if (path.includes(above)) toggled.delete(above.key);
    else toggled.set(above.key, true);
  }
  focused = node.key;
  render();
  camera.reveal(boxOf([current()]));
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

/** Open the way to the busiest changes; and then the busiest nodes, for as long as the tree can be read whole. */
function openWhatFits() {
  const changed = d3.sort(tree.nodes.filter(({ change }) => change), ({ share }) => -share).slice(0, MOST_CHANGES_OPEN);
  const keys = new Set([tree.root, ...changed.flatMap(({ path: own }) => own.slice(0, -1))].map(({ key }) => key));
  const waiting = [...(tree.root.children ?? [])];
  while (waiting.length) {
    const [node] = waiting.splice(d3.maxIndex(waiting, ({ share, n_changes_below }) => share + Math.sign(n_changes_below)), 1);
    if (!node.children) continue;
    const wasOpen = keys.has(node.key);
    keys.add(node.key);
    if (!wasOpen && camera.scaleFor(boxOf(layOut(({ key }) => keys.has(key)))) < camera.LEGIBLE) keys.delete(node.key);
    else waiting.push(...node.children);
  }
  return keys;
}

function render() {
  const hadFocus = d3.select("#cards").node().contains(document.activeElement);
  places = layOut(isOpen, isAllOpen ? GAPS.at(-1) : gap);
  if (isAllOpen && camera.scaleFor(boxOf(places)) < camera.LEGIBLE / 2) alignTops();
  camera.frame(boxOf(places));
  const card = draw();
  if (hadFocus) card.focus({ preventScroll: true });
}

/** It returns the card that is selected. */
function draw() {
  const [top, bottom] = camera.heightsNear();
  const isNear = ({ middle, parent }) => {
    const [high, low] = d3.extent([middle, parent?.middle]); // A ribbon can cross the view.
    return high < bottom && low > top;
  };
  const near = places.filter((place) => places.length <= MOST_DRAWN || place.data.key === focused || !place.parent || isNear(place));
  drawRibbons(near, tree, path);
  drawCards(near, tree, path)
    .on("pointerdown", (_, place) => (isChoosing = place.data.key !== focused && Boolean(place.children)))
    .on("click", (_, place) => (isChoosing ? select(place) : toggle(place)))
    .on("keydown", press)
    .on("keyup", (event, place) => event.key === "Tab" && moveTo(place))
    .on("focus", (_, place) => select(place))
    // A card that scrolls under a still pointer is not pointed at.
    .on("pointermove", ({ movementX, movementY }, place) => (movementX || movementY) && describe(place))
    .on("pointerleave", () => describe(current()));
  return select(current());
}

/** Make a card the tree's one stop for the Tab key, and return it. */
function select(place) {
  focused = place.data.key;
  describe(place);
  offerEdit(place.data);
  const cards = d3.selectAll(".card").attr("tabindex", (other) => (other === place ? 0 : -1)).attr("aria-selected", (other) => other === place);
  return cards.filter((other) => other === place).node();
}

function describe(place) {
  drawDetail(tree, place.data);
  d3.selectAll(".card").classed("described", (other) => other === place);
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
  focused = place.data.key;
  const card = places.length > MOST_DRAWN ? draw() : select(place);
  card.focus({ preventScroll: true });
  camera.reveal(boxOf([place]));
  card.scrollIntoView({ block: "nearest" });
}

function openAll(open) {
  startAfresh();
  isAllOpen = open;
  render();
}

const fit = () => camera.fit(boxOf(places));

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
    0: fit,
  }[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
  moveTo(current());
}

camera.afterMoving(() => places.length > MOST_DRAWN && !d3.select("#model").property("hidden") && draw());
d3.select("#expand").on("click", () => openAll(true));
d3.select("#fold").on("click", () => openAll(false));
d3.select("#fit").on("click", fit);
