// The list of models: those that need attention first, with a search and other orders.

import { fill, oneTabStop, showIf, write } from "./dom.js";
import { count, lossAs, METRICS, plural, when } from "./words.js";

const FEW_MODELS = 5;
const ATTENTION = { // the gravest first
  damaged: "Damaged",
  failed: "Failed to load",
  fallen: "Far worse than usual",
  shifted: "Its inputs have shifted",
  behind: "Its release has fallen behind",
  weak: "No clear lead over its baseline",
  warned: "Has warnings",
};
const GRAVITY = [...Object.keys(ATTENTION), null];
const ORDERS = {
  attention: ({ attention }) => GRAVITY.indexOf(attention),
  name: () => 0,
  weakest: ({ standing }) => (standing?.loss ? -standing.loss / standing.baseline : standing ? 0 : 1), // the unscored last
  latest: ({ last_event }) => -last_event,
  stalest: ({ last_event }) => +last_event,
  largest: ({ n_seen }) => -n_seen,
  pending: ({ n_pending }) => -n_pending,
};
const byName = new Intl.Collator([], { numeric: true }).compare;
const sorted = (some, key) => some.toSorted((a, b) => d3.ascending(key(a), key(b)) || byName(a.name, b.name));

let models = [];
let current;

export const mostUrgent = (some) => sorted(some, ORDERS.attention)[0].name;

export function drawModels(all, name) {
  [models, current] = [all, name];
  render();
}

export const markModel = (name) => drawModels(models, name);

function render() {
  const isLong = models.length > FEW_MODELS;
  showIf("#finding", isLong);
  const words = isLong ? d3.select("#filter").property("value").toLowerCase().split(/\s+/) : [];
  const matches = models.filter(({ name }) => words.every((word) => name.toLowerCase().includes(word)));
  const inOrder = sorted(matches, ORDERS[d3.select("#order").property("value")]);
  const links = fill("#models", "li", inOrder, "<a><b></b><em></em><small></small><small></small></a>", ({ name }) => name)
    .select("a")
    .attr("href", ({ name }) => `#${name}`)
    .attr("data-attention", ({ attention }) => attention)
    .attr("aria-current", ({ name }) => (name === current ? "page" : null));
  write(links.select("b"), ({ name }) => name);
  write(links.select("em"), ({ attention, recovering }) => ATTENTION[attention] ?? (recovering && "Recovering"));
  write(links.select("small"), score);
  write(links.select("small + small"), activity);
  oneTabStop("#models", "a");
  const nUrgent = d3.sum(matches, ({ attention }) => Boolean(attention));
  const size = matches.length < models.length ? `${count(matches.length)} of ` : "";
  write("#tally", `${size}${plural(models.length, "model")}; ${plural(nUrgent, "needs", "need")} attention`);
}

function score({ metric, standing, n_seen, release, has_had_releases, is_standing_old }) {
  const served = release ? `release ${release}` : "the latest tree";
  if (!standing) return n_seen !== null && `Too few events to score${has_had_releases ? ` since ${served} was served` : ""}`;
  const name = metric === "mae" ? "error" : METRICS[metric].name;
  return `${is_standing_old ? "When last served," : "Recent"} ${name} ${lossAs(metric, standing.loss)}, baseline ${lossAs(metric, standing.baseline)}`;
}

const activity = ({ n_seen, n_pending, last_event }) =>
  n_seen !== null && [
    plural(n_seen, "event"),
    last_event && `last ${when(1000 * last_event, true)}`,
    n_pending && `${plural(n_pending, "label")} awaited`,
  ].filter(Boolean).join(" · ");

d3.selectAll("#filter, #order").on("input", () => {
  render();
  document.querySelector("aside nav").scrollTop = 0;
});
d3.select("#filter").on("keydown", (event) => {
  const first = document.querySelector("#models a");
  if (event.key === "Enter") first?.click();
  if (event.key !== "ArrowDown") return;
  event.preventDefault();
  first?.focus();
});
d3.select(document).on("keydown.find", (event) => {
  if (event.key !== "/" || event.target.matches("input, select")) return;
  event.preventDefault();
  d3.select("#filter").node().focus();
});
