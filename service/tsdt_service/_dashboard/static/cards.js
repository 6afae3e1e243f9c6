// Draws placed nodes: a card for each, and ribbons as wide as the traffic of each class.

import { percent, plural, roughly } from "./words.js";

export const CARD_WIDTH = 184;
const [LINE, MOST_LINES, PADDING, FOOT] = [16, 4, 9, 29];
const WIDEST_RIBBON = 34;
const PARTS = `
  <p class="condition"><span></span> <b></b></p>
  <p class="foot"><span class="verdict"><i></i><span></span><b></b></span><span class="share"></span></p>
  <div class="mix"></div>`;

const ruler = new OffscreenCanvas(0, 0).getContext("2d");
ruler.font = `650 13px ${getComputedStyle(document.body).fontFamily}`;

/** The lines that a node's condition wraps to. The layout needs them before any card exists. */
function countLines({ subject = "", test }) {
  const room = CARD_WIDTH - 2 * PADDING;
  let [lines, used] = [1, 0];
  for (const word of `${subject} ${test}`.slice(0, 400).split(/(?<=[ -])/)) {
    const { width } = ruler.measureText(word);
    if (used && used + ruler.measureText(word.trimEnd()).width > room) [lines, used] = [lines + 1, 0];
    lines += Math.floor(width / room);
    used += width % room;
  }
  return Math.min(lines, MOST_LINES);
}

export const heightOf = (node) => FOOT + LINE * (node.lines ??= countLines(node));

export function drawLegend(classes, hasChanges) {
  const changed = hasChanges ? [{ name: "changed in this version" }] : [];
  const items = d3.select("#classes").selectAll("li")
    .data([...classes, ...changed])
    .join((enter) => enter.append("li").html("<i></i><span></span>"))
    .attr("title", ({ name }) => name);
  items.select("i").classed("key-changed", ({ colour }) => !colour).style("background", ({ colour }) => colour);
  items.select("span").text(({ name }) => name);
}

/** `places` are the nodes of a d3 hierarchy, each with its card's left edge and middle height. */
export function drawCards(places, classes, path) {
  const cards = d3.select("#cards").selectAll(".card")
    .data(places, ({ data }) => data.key)
    .join((enter) => enter.append("div").attr("class", "card").attr("role", "treeitem").html(PARTS))
    .attr("aria-level", ({ depth }) => depth + 1)
    .attr("aria-setsize", ({ parent }) => parent?.children.length ?? 1)
    .attr("aria-posinset", (place) => (place.parent?.children.indexOf(place) ?? 0) + 1)
    .attr("aria-expanded", ({ data, children }) => (data.children ? Boolean(children) : null))
    .attr("aria-label", ({ data }) => `${data.condition}: ${summary(data, classes)}`)
    .attr("data-leaves", ({ data }) => data.n_leaves)
    .classed("leaf", ({ data }) => !data.children)
    .classed("changed", ({ data }) => data.is_changed)
    .classed("on-path", ({ data }) => path.includes(data))
    .style("left", ({ left }) => `${left}px`)
    .style("top", ({ middle, data }) => `${middle - heightOf(data) / 2}px`)
    .style("width", `${CARD_WIDTH}px`)
    .style("height", ({ data }) => `${heightOf(data)}px`);
  cards.select(".condition").style("-webkit-line-clamp", ({ data }) => data.lines);
  cards.select(".condition span").text(({ data }) => data.subject);
  cards.select(".condition b").text(({ data }) => data.test);
  cards.select(".verdict i")
    .property("hidden", ({ data }) => Boolean(data.children))
    .style("background", ({ data }) => classes[data.colour].colour);
  cards.select(".verdict span").text(({ data }) => (data.std ? "" : `${data.prediction}:`));
  cards.select(".verdict b").text(({ data }) => (data.std ? data.prediction : roughly(data.purity)));
  cards.select(".share").text(({ data }) => `${roughly(data.share)} of rows`);
  cards.select(".mix").selectAll("i")
    .data(({ data }) => data.mix)
    .join("i")
    .style("flex-grow", (share) => share)
    .style("background", (_, at) => classes[at].colour);
  return cards;
}

export function drawRibbons(places, classes, path) {
  d3.select("#canvas").classed("has-path", path.length > 0);
  d3.select("#ribbons").selectAll("g")
    .data(places.slice(1))
    .join("g")
    .classed("on-path", ({ data }) => path.includes(data))
    .selectAll("path")
    .data(strands)
    .join("path")
    .attr("d", ({ curve }) => curve)
    .attr("stroke-width", ({ width }) => width)
    .attr("stroke", (_, at) => classes[at].colour);
}

/** A curve for each class. They bend side by side, so that a steep ribbon keeps its width. */
function strands(place) {
  const { parent } = place;
  const thickness = ({ data }) => Math.max(2, WIDEST_RIBBON * data.share);
  const total = d3.sum(parent.children, thickness);
  const above = d3.sum(parent.children.slice(0, parent.children.indexOf(place)), thickness);
  const start = (above + thickness(place) / 2 - total / 2) * Math.min(1, WIDEST_RIBBON / total);
  const [left, right] = [parent.left + CARD_WIDTH, place.left];
  const slope = Math.tanh((place.middle - parent.middle - start) / (right - left));
  const edges = [0, ...d3.cumsum(place.data.mix, (share) => share * thickness(place))];
  return d3.pairs(edges, (top, bottom) => {
    const offset = (top + bottom - thickness(place)) / 2;
    const [from, to] = [parent.middle + start + offset, place.middle + offset];
    const bend = (left + right) / 2 - 1.3 * slope * offset;
    return { width: bottom - top, curve: `M${left},${from}C${bend},${from} ${bend},${to} ${right},${to}` };
  });
}

/** In full, what a card has to cut short. */
export function drawDetail(place, classes) {
  const conditions = place.ancestors().reverse().slice(place.parent ? 1 : 0).map(({ data }) => data.condition);
  const detail = d3.select("#detail").text("");
  detail.append("b").text(conditions.join(", and "));
  detail.append("span").text(` — ${summary(place.data, classes)}`);
}

function summary({ weight, share, mix, prediction, std, interval, n_leaves }, classes) {
  if (std) return `${plural(weight, "row")} (${roughly(share)}); ${prediction} ± ${std}.`;
  const parts = classes.flatMap(({ name }, at) => (mix[at] ? [`${name}: ${roughly(mix[at])}`] : []));
  const outcome = interval
    ? `Predicts ${prediction}, with an accuracy of ${interval.map(percent).join(" to ")}`
    : plural(n_leaves, "leaf", "leaves");
  return `${plural(weight, "row")} (${roughly(share)}); ${parts.join(", ")}. ${outcome}.`;
}
