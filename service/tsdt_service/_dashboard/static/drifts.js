// The drifts, the latest first, each with its clock time and the tree that it ended.

import { addressOf } from "./address.js";
import { fill, oneTabStop, write } from "./dom.js";
import { count, plural, when } from "./words.js";

export const ALARMS = { drift: "Drift", false_alarm: "Drift undone" };

export function drawDrifts(model) {
  const { births, description: { n_drifts } } = model;
  const alarms = model.alarms.toReversed();
  const nListed = alarms.filter(({ change }) => change === "drift").length;
  const kept = new Set(births.map(({ version }) => version));
  write("#drifts-title", plural(Math.max(n_drifts, nListed), "drift"));
  write("#drifts-kept", nListed < n_drifts && `${plural(n_drifts - nListed, "earlier one is", "earlier ones are")} not on record.`);
  const items = fill("#drifts", "li", alarms, "<span></span> <a></a>", ({ change, n_seen }) => `${change} ${n_seen}`);
  write(items.select("span"), ({ change, time, n_seen }) => `${when(time)} · ${ALARMS[change]} at event ${count(n_seen)} ·`);
  write(items.select("a"), ({ version }) => `version ${version}`)
    .attr("href", ({ version }) => (kept.has(version) ? addressOf(model, `v${version}`) : null));
  oneTabStop("#drifts", "a[href]");
}
