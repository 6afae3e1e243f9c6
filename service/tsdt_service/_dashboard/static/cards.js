// Draws placed nodes: a card for each, and ribbons as wide as the traffic of each class.

import { colourOf, mixOf } from "./colours.js";
import { summary } from "./detail.js";
import { fill, write } from "./dom.js";
import { abbreviations, lift, percent, plural, roughly } from "./words.js";

export const CARD_WIDTH = 196;
const WIDEST_RIBBON = 34;
const [MOST_NAME, MOST_TEST] = [60, 90]; // letters on a card
const MOST_IN_LEGEND = 40;
const PARTS = `
  <p class="condition"><span></span> <b></b></p>
  <p class="answer"><i></i><b></b> <span></span></p>
  <p class="risk"></p>
  <p class="foot"></p>
  <div class="mix"></div>
  <p class="below"><span></span> <span></span></p>`;
const SLOTS = [".condition span", ".condition b", ".answer b", ".answer span", ".risk", ".foot"];

const heights = new Map(); // by a card's texts

/** Gives each node the texts of its card, in the order of the slots. Nothing in them is ever clipped. */
export function caption(tree) {
  const features = abbreviations(tree.features.map(({ name }) => name), MOST_NAME);
  const classes = abbreviations(tree.classes, MOST_NAME);
  if (heights.size > 10 * tree.nodes.length) heights.clear();
  for (const siblings of [[tree.root], ...tree.nodes.map(({ children }) => children ?? [])]) {
    const tests = abbreviations(siblings.map(({ test }) => test), MOST_TEST);
    for (const node of siblings) node.texts = [features.get(node.subject) ?? "", tests.get(node.test), ...figures(tree, node, classes)];
  }
}

function figures(tree, { children, number, prediction, probability, mean, std, rate, n_rows, share }, classes) {
  const size = `${children ? "" : `Rule ${number} · `}${plural(n_rows, "row")} (${roughly(share)})`;
  if (std) {
    const own = n_rows && (children || mean !== prediction) ? `mean ${mean}` : "";
    return children ? ["", "", own, size] : [prediction, n_rows ? `± ${std}` : "", own, size];
  }
  const answer = children ? ["", ""] : [classes.get(prediction), tree.is_rare || tree.isYoung ? "" : roughly(probability)];
  if (!tree.is_rare || tree.isYoung || !rate) return [...answer, "", size];
  const [weighted, plain] = tree.is_weighted ? ["weighted ", "unweighted "] : ["", ""];
  const noun = tree.nouns[rate.code].replace(tree.classes[rate.code], () => classes.get(tree.classes[rate.code]));
  const [risk, of, gain] = [percent(rate.probability), `${weighted}risk of ${noun}`, `${plain}lift ${lift(rate.lift)}`];
  return children ? ["", "", `${risk} ${of}, ${gain}`, size] : [risk, of, `predicts ${answer[0]}, ${gain}`, size];
}

/** The layout needs it before the card exists, so a hidden one is measured. */
export function heightOf(node) {
  if (node.height) return node.height;
  const key = node.texts.join("\n").replace(/\d/g, "0"); // All digits are equally wide.
  if (!heights.has(key)) {
    const ruler = fill("#ruler", "div", [{ data: node }], PARTS).attr("class", "ruler").call(inscribe);
    heights.set(key, ruler.node().offsetHeight);
  }
  return (node.height = heights.get(key));
}

function inscribe(cards) {
  cards.style("width", `${CARD_WIDTH}px`).select(".answer").property("hidden", ({ data }) => Boolean(data.children));
  SLOTS.forEach((slot, at) => write(cards.select(slot), ({ data }) => data.texts[at]));
}

export function drawLegend(tree) {
  const names = tree.scale ? [`lowest prediction, ${tree.scale[0]}`, `highest prediction, ${tree.scale[1]}`] : tree.classes;
  const short = abbreviations(names, names.length > 8 ? MOST_NAME / 2 : MOST_NAME);
  const codes = d3.sort(d3.range(names.length), (code) => -tree.shares[code]).slice(0, MOST_IN_LEGEND).sort(d3.ascending);
  const items = fill("#classes", "li", [
    ...codes.map((code) => ({ name: short.get(names[code]), colour: colourOf(tree, code) })),
    ...(names.length > codes.length ? [{ name: `and ${names.length - codes.length} rarer` }] : []),
    ...(tree.nodes.some(({ change }) => change) ? [{ name: "changed", isChange: true }] : []),
  ], "<i></i><span></span>");
  items.select("i").classed("key-changed", ({ isChange }) => isChange).style("background", ({ colour }) => colour);
  write(items.select("span"), ({ name }) => name);
}

/** `places` are the nodes of a d3 hierarchy, each with its card's left edge and middle height. */
export function drawCards(places, tree, path) {
  const cards = fill("#cards", "div", places, PARTS, ({ data }) => data.key)
    .attr("class", "card")
    .attr("role", "treeitem")
    .attr("aria-level", ({ depth }) => depth + 1)
    .attr("aria-setsize", ({ parent }) => parent?.children.length ?? 1)
    .attr("aria-posinset", (place) => (place.parent?.children.indexOf(place) ?? 0) + 1)
    .attr("aria-expanded", ({ data, children }) => (data.children ? Boolean(children) : null))
    .attr("aria-label", ({ data }) => `${data.condition}: ${summary(tree, data).join(" ")}`)
    .classed("leaf", ({ data }) => !data.children)
    .classed("changed", ({ data }) => data.change)
    .classed("on-path", ({ data }) => path.includes(data))
    .style("left", ({ left }) => `${left}px`)
    .style("top", ({ middle, data }) => `${middle - heightOf(data) / 2}px`)
    .call(inscribe);
  cards.select(".answer i").style("background", ({ data }) => colourOf(tree, data.code ?? Math.round(data.mix[1][1])));
  write(cards.select(".below span"), ({ data }) => `+${data.n_leaves}`);
  write(cards.select(".below span + span"), ({ data }) => data.n_changes_below && `◇${data.n_changes_below}`);
  cards.select(".mix").selectAll("i")
    .data(({ data }) => mixOf(tree, data))
    .join("i")
    .style("flex-grow", ({ share }) => share)
    .style("background", ({ colour }) => colour);
  return cards;
}

export function drawRibbons(places, tree, path) {
  d3.select("#canvas").classed("has-path", path.length > 0);
  fill("#ribbons", "g", places.filter(({ parent }) => parent))
    .classed("on-path", ({ data }) => path.includes(data))
    .selectAll("path")
    .data((place) => strands(place, mixOf(tree, place.data)))
    .join("path")
    .attr("d", ({ curve }) => curve)
    .attr("stroke-width", ({ width }) => width)
    .style("stroke", ({ colour }) => colour);
}

/** A curve for each class. They bend side by side, so that a steep ribbon keeps its width. */
function strands(place, mix) {
  const { parent } = place;
  const thickness = ({ data }) => Math.max(2, WIDEST_RIBBON * data.share);
  const total = d3.sum(parent.children, thickness);
  const above = d3.sum(parent.children.slice(0, parent.children.indexOf(place)), thickness);
  const start = (above + thickness(place) / 2 - total / 2) * Math.min(1, WIDEST_RIBBON / total);
  const [left, right] = [parent.left + CARD_WIDTH, place.left];
  const slope = Math.tanh((place.middle - parent.middle - start) / (right - left));
  const edges = [0, ...d3.cumsum(mix, ({ share }) => share * thickness(place))];
  return d3.pairs(edges).map(([top, bottom], at) => {
    const offset = (top + bottom - thickness(place)) / 2;
    const [from, to] = [parent.middle + start + offset, place.middle + offset];
    const bend = (left + right) / 2 - 1.3 * slope * offset;
    const curve = `M${left},${from}C${bend},${from} ${bend},${to} ${right},${to}`;
    return { width: bottom - top, colour: mix[at].colour, curve };
  });
}
