// The choice of the tree on show: the latest, a release, or an earlier version.

import { addressOf, treeOf } from "./address.js";
import { fill, write } from "./dom.js";
import { count, when } from "./words.js";

export function drawVersions(model) {
  const { description, births, releases, shown, against } = model;
  const latest = description.release ? "live" : "served";
  const earlier = births.filter(({ version }) => version < description.version);
  const versions = [
    { tree: latest, version: description.version, text: `Version ${description.version} · latest` },
    ...earlier.toReversed().map(({ version, time, n_seen }) => (
      { tree: `v${version}`, version, text: `Version ${version} · ${when(time)} · event ${count(n_seen)}` }
    )),
  ];
  for (const own of [shown, against]) { // A first leaf, or an uploaded tree, has no birth on record.
    if (!own || own.release || versions.some(({ version }) => version === own.version)) continue;
    versions.push({ tree: treeOf(own), version: own.version, text: `Version ${own.version}` });
  }
  const frozen = releases.toReversed().map(({ release, time, is_served }) => (
    { tree: is_served ? "served" : `${release}`, release, text: `Release ${release} · ${is_served ? "served" : when(time)}` }
  ));
  const choices = [...frozen, ...versions];
  const at = choices.findIndex(({ release, version }) => (shown.release ? release === shown.release : version === shown.version));
  const goTo = ({ tree }) => (location.hash = addressOf(model, tree));
  write(fill("#version", "option", choices, "", ({ tree }) => tree), ({ text }) => text);
  const select = d3.select("#version").on("change", (event) => goTo(choices[event.target.selectedIndex])).node();
  if (select.selectedIndex !== at) select.selectedIndex = at; // Setting it would disturb an open list.
  const alike = shown.release ? frozen : versions;
  for (const [id, step] of [["#earlier", 1], ["#later", -1]]) {
    const next = alike[alike.indexOf(choices[at]) + step];
    d3.select(id).attr("aria-disabled", !next).on("click", () => next && goTo(next));
  }
}
