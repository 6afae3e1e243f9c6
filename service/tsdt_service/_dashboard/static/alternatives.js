// Trees that are about as good as the learner's, side by side. Each is a draft, and can be approved.

import { addressOf } from "./address.js";
import { request } from "./api.js";
import { approve } from "./approval.js";
import { attempt } from "./banner.js";
import { fill, showIf, write } from "./dom.js";
import { capital, count, METRICS, plural } from "./words.js";

const CARD = `<h3></h3><p class="score"></p><p class="quiet"></p><pre tabindex="0"></pre>
  <div class="group"><button class="primary"></button> <a>Open</a></div>`;

let model;
let found = {}; // for one model: whether it `isAwaited`, or its `cards`

export function drawAlternatives(current) {
  model = current;
  if (found.instance !== model.instance || !model.mayWrite) found = {};
  const { cards = [], isAwaited } = found;
  showIf("#choices", model.mayWrite && model.description.parameters.learner !== "classic");
  write("#search", cards.length ? "Search again" : "Find alternatives").property("disabled", Boolean(isAwaited));
  write("#searched", isAwaited ? "Searching…" : noteOn(cards));
  const nameAt = (at) => (at ? `alternative ${at}` : `version ${cards[0].version}`);
  const items = fill("#alternatives", "li", cards, CARD).attr("aria-current", ({ draft }) => draft === model.shown.draft || null);
  write(items.select("h3"), (_, at) => `${capital(nameAt(at))}${at ? "" : ", the learner's"}`);
  write(items.select(".score"), scoreOf);
  write(items.select(".quiet"), ({ n_leaves, features }) => `${plural(n_leaves, "leaf", "leaves")} · ${features.join(", ") || "no test"}`);
  write(items.select("pre"), ({ text }) => text);
  items.select("a").attr("href", ({ draft }) => addressOf(model, draft)).on("click", () => window.scrollTo(0, 0));
  write(items.select("button"), (_, at) => `Approve ${nameAt(at)}…`)
    .on("click", (_, card) => approve(model, nameAt(cards.indexOf(card)), card.etag));
}

function noteOn([first, ...others]) {
  if (!first) return "Other trees may do as well as the learner's, by other features.";
  const age = first.n_seen === model.description.n_seen ? "" : ` They are as of event ${count(first.n_seen)}.`;
  return `${others.length ? "All are fitted to the rows held, and scored on them." : "No other tree is about as good."}${age}`;
}

function scoreOf({ metric, score, mean, std }, at) {
  const { name, format } = METRICS[metric];
  const [scale, digits, unit] = metric === "accuracy" ? [100, 1, " points"] : [1, 4, ""];
  const step = `${d3.format(`+.${digits}f`)(scale * mean)} ± ${(1.96 * scale * std).toFixed(digits)}${unit}`;
  return `${capital(name)} ${format(score)}${at ? ` (${step})` : ""}`;
}

d3.select("#search").on("click", async () => {
  const { description: { name }, instance } = model;
  const own = (found = { instance, isAwaited: true });
  drawAlternatives(model);
  const wanted = { method: "POST", query: { instance }, seconds: 300 };
  own.cards = await attempt(model, "No alternatives were found.", () => request(`_dashboard/models/${name}/alternatives`, wanted));
  own.isAwaited = false;
  if (own === found && !d3.select("#model").property("hidden")) drawAlternatives(model);
});
