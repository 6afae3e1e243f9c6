// What has happened to the model's rows, the latest first: drifts, corrections and erasures.

import { addressOf } from "./address.js";
import { fill, oneTabStop, write } from "./dom.js";
import { count, plural, when } from "./words.js";

export const ALARMS = { drift: "Drift", false_alarm: "Older rows fit again, and came back" };

export function drawHistory(model) {
  const { births, upsets, description: { n_drifts } } = model;
  const n = d3.rollup(upsets, (alike) => alike.length, ({ change }) => change);
  const nUnlisted = n_drifts - (n.get("drift") ?? 0);
  const others = ["correction", "erasure"].filter((kind) => n.has(kind)).map((kind) => plural(n.get(kind), kind));
  const kept = new Set(births.map(({ version }) => version));
  write("#history-title", `History: ${[plural(n_drifts - Math.min(nUnlisted, 0), "drift"), ...others].join(", ")}`);
  write("#history-kept", nUnlisted > 0 && `${plural(nUnlisted, "earlier drift is", "earlier drifts are")} not on record.`);
  const items = fill("#history", "li", upsets.toReversed(), "<span></span> <a></a>");
  write(items.select("span"), (item) => `${when(item.time)} · ${wordsFor(item)} at event ${count(item.n_seen)} ·`);
  write(items.select("a"), ({ version }) => `version ${version}`)
    .attr("href", ({ version }) => (kept.has(version) ? addressOf(model, `v${version}`) : null));
  oneTabStop("#history", "a[href]");
}

function wordsFor({ change, n_rows, n_decisions, events }) {
  if (change in ALARMS) return ALARMS[change];
  if (change === "replacement") return "The learner was replaced";
  if (change === "correction") return `Corrected ${plural(n_rows, "row")}`;
  const extent = events ? `, of events ${events.map(count).join(" to ")},` : ` and ${plural(n_decisions, "decision")}`;
  return `Erased ${plural(n_rows, "row")}${extent}`;
}
