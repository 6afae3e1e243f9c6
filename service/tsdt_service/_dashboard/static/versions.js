// The choice of the tree on show: the latest, a release, or an earlier version.

import { addressOf, readAddress, treeOf } from "./address.js";
import { fill, write } from "./dom.js";
import { count, nameOf, when } from "./words.js";

const STEPS = [["#earlier", 1], ["#later", -1]];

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
    if (!own || own.release || own.draft || versions.some(({ version }) => version === own.version)) continue;
    versions.push({ tree: treeOf(own), version: own.version, text: `Version ${own.version}` });
  }
  const frozen = releases.toReversed().map(({ release, time, is_served }) => (
    { tree: is_served ? "served" : `${release}`, release, text: `Release ${release} · ${is_served ? "served" : when(time)}` }
  ));
  const drafts = shown.draft ? [{ tree: shown.draft, draft: shown.draft, text: "A draft" }] : [];
  const choices = [...drafts, ...frozen, ...versions];
  const at = choices.findIndex((choice) => treeOf(choice) === treeOf(shown));
  const goTo = ({ tree }) => (location.hash = addressOf(model, tree));
  write(fill("#version", "option", choices, "", ({ tree }) => tree), ({ text }) => text);
  const select = d3.select("#version").on("change", (event) => goTo(choices[event.target.selectedIndex])).node();
  if (select.selectedIndex !== at) select.selectedIndex = at; // Setting it would disturb an open list.
  d3.select("#link").attr("href", addressOf(model, treeOf(shown))).attr("title", `A fixed link to ${nameOf(shown)}`);
  // A step counts from the tree that is asked for, which may still be loading.
  const neighbour = (step) => {
    const { tree } = readAddress();
    const from = choices.find((choice) => [choice.tree, treeOf(choice)].includes(tree)) ?? choices[at];
    const alike = [drafts, frozen, versions].find((kind) => kind.includes(from));
    return alike[alike.indexOf(from) + step];
  };
  const markEnds = () => STEPS.forEach(([id, step]) => d3.select(id).attr("aria-disabled", !neighbour(step)));
  for (const [id, step] of STEPS) {
    d3.select(id).on("click", () => {
      const next = neighbour(step);
      if (!next) return;
      goTo(next);
      select.selectedIndex = choices.indexOf(next);
      markEnds();
    });
  }
  markEnds();
}
