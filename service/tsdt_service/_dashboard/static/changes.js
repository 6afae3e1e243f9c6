// How the tree on show differs from another: in its answers, and in its nodes. Each change leads to its node.

import { treeOf } from "./address.js";
import { drawDifferences } from "./differences.js";
import { fill, oneTabStop, showIf, write } from "./dom.js";
import { goToNode } from "./tree.js";
import { count, nameOf, plural, when } from "./words.js";

export function drawChanges(model) {
  const { description, births, shown, against, tree, etag } = model;
  const changed = d3.sort(tree.nodes.filter(({ change }) => change), ({ share }) => -share);
  const birth = !shown.draft && births.find(({ version }) => version === shown.version);
  const from = against ? ` from ${nameOf(against)}` : "";
  write("#changes-title", against || changed.length ? `${plural(changed.length, "change")}${from}` : "Changes");
  write("#birth", [
    birth && `Version ${shown.version} came at event ${count(birth.n_seen)}, on ${when(birth.time)}.`,
    !against && (changed.length ? "Before it, the tree was a single leaf." : "No earlier tree is on record."),
    against && !changed.length && "Their tests and their leaves are the same; their figures may differ.",
  ].filter(Boolean).join(" "));
  showIf("#against", description.release && !shown.is_served && !shown.draft);
  const buttons = fill("#changes", "li", changed, "<button><span></span><small></small></button>", ({ key }) => key)
    .select("button")
    .on("click", (_, node) => goToNode(node));
  write(buttons.select("small"), ({ where, share }) => (where.length ? `${d3.format(".1%")(share)} of the rows: ${where.join(", and ")}` : "At the root"));
  write(buttons.select("span"), ({ change }) => change);
  oneTabStop("#changes", "button");
  showIf("#moved", against);
  showIf("#draft", shown.draft).select("a").attr("href", `#${description.name}`);
  if (d3.select("#draft").datum() !== shown.draft) write(d3.select("#draft").datum(shown.draft).select("span"), "");
  if (!against) return;
  const old = treeOf(against);
  drawDifferences("#moved", model, { old, new: etag, subject: [old, treeOf(shown)] }, (summary) => {
    write("#draft span", shown.draft && `Beside ${nameOf(against)}, which is served: ${summary}`);
  });
}
