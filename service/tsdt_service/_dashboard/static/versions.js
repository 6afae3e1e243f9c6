// The choice of the tree on show: the latest, a release, or an earlier version.

import { addressOf, treeOf } from "./address.js";
import { fill, write } from "./dom.js";
import { count, when } from "./words.js";

export function drawVersions(model) {
  const { description, history, releases, shown } = model;
  const latest = description.release ? "live" : "served";
  const earlier = history.filter(({ change, version }) => change === "structure" && version < description.version);
  const versions = [
    { tree: latest, version: description.version, text: `Version ${description.version} · latest` },
    ...earlier.toReversed().map(({ version, time, n_seen }) => (
      { tree: `v${version}`, version, text: `Version ${version} · ${when(time)} · event ${count(n_seen)}` }
    )),
  ];
  if (!shown.release && !versions.some(({ version }) => version === shown.version)) {
    versions.push({ tree: treeOf(shown), version: shown.version, text: `Version ${shown.version}` });
  }
  const frozen = releases.toReversed().map(({ release, time, is_served }) => (
    { tree: is_served ? "served" : `${release}`, release, text: `Release ${release} · ${is_served ? "served" : when(time)}` }
  ));
  const choices = [...frozen, ...versions];
  const at = choices.findIndex(({ release, version }) => (shown.release ? release === shown.release : version === shown.version));
  const goTo = ({ tree }) => (location.hash = addressOf(model, tree));
  write(fill("#version", "option", choices, "", ({ tree }) => tree), ({ text }) => text);
  d3.select("#version").property("selectedIndex", at).on("change", (event) => goTo(choices[event.target.selectedIndex]));
  const alike = shown.release ? frozen : versions;
  for (const [id, step] of [["#earlier", 1], ["#later", -1]]) {
    const next = alike[alike.indexOf(choices[at]) + step];
    d3.select(id).attr("aria-disabled", !next).on("click", () => next && goTo(next));
  }
}
