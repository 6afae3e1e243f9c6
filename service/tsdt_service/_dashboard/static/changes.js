// How the tree on show differs from another. Each change leads to its node.

import { fill, oneTabStop, showIf, write } from "./dom.js";
import { goToNode } from "./tree.js";
import { count, nameOf, plural, when } from "./words.js";

export function drawChanges({ description, births, shown, against, tree }) {
  const changed = tree.nodes.filter(({ change }) => change);
  const birth = births.find(({ version }) => version === shown.version);
  write("#changes-title", against ? `${plural(changed.length, "change")} from ${nameOf(against)}` : "Changes");
  write("#birth", [
    birth && `Version ${shown.version} came at event ${count(birth.n_seen)}, on ${when(birth.time)}.`,
    !against && "No earlier tree is on record.",
    against && !changed.length && "Their tests and their leaves are the same; their figures may differ.",
  ].filter(Boolean).join(" "));
  showIf("#against", description.release && !shown.is_served);
  const buttons = fill("#changes", "li", changed, "<button><small></small><span></span></button>", ({ key }) => key)
    .select("button")
    .on("click", (_, node) => goToNode(node));
  write(buttons.select("small"), ({ path }) => path.slice(1).map((node) => node.plain_condition).join(", and ") || "At the root");
  write(buttons.select("span"), ({ change }) => change);
  oneTabStop("#changes", "button");
}
