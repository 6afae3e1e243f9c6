// The drifts, the latest first, each with its clock time and the tree that it ended.

import { addressOf } from "./address.js";
import { fill, oneTabStop, write } from "./dom.js";
import { count, plural, when } from "./words.js";

export const ALARMS = { drift: "Drift", false_alarm: "Drift undone" };

export function drawDrifts(model) {
  const { history, description: { n_drifts } } = model;
  const alarms = history.filter(({ change }) => change in ALARMS).reverse();
  const nListed = alarms.filter(({ change }) => change === "drift").length;
  const kept = new Set(history.filter(({ change }) => change === "structure").map(({ version }) => version));
  write("#drifts-title", plural(Math.max(n_drifts, nListed), "drift"));
  write("#drifts-kept", nListed < n_drifts && `The latest ${count(nListed)} are on record.`);
  const items = fill("#drifts", "li", alarms, "<span></span> <a></a>", ({ change, n_seen }) => `${change} ${n_seen}`);
  write(items.select("span"), ({ change, time, n_seen }) => `${when(time)} · ${ALARMS[change]} at event ${count(n_seen)} ·`);
  write(items.select("a"), ({ version }) => `version ${version}`)
    .attr("href", ({ version }) => (kept.has(version) ? addressOf(model, `v${version}`) : null));
  oneTabStop("#drifts", "a[href]");
}
