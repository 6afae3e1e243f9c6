// Moves the chosen node's threshold, or cuts its subtree. Either gives a draft, which is a page of its own.

import { addressOf } from "./address.js";
import { request } from "./api.js";
import { attempt } from "./banner.js";
import { fill, showIf, write } from "./dom.js";
import { plural } from "./words.js";

let model, node;
let filledFor; // the test whose value the controls were last given

export function drawEditing(current) {
  model = current;
  showIf("#edit", model.mayWrite && model.description.parameters.learner !== "classic" && model.tree.root.children);
}

export function offerEdit(chosen) {
  const { handle, children, n_leaves, key } = (node = chosen);
  showIf("#no-edit", !children);
  write(showIf("#cut", children), children && `Cut its ${plural(n_leaves, "leaf", "leaves")} to one`);
  showIf("#moving", handle);
  const test = JSON.stringify([model.instance, model.address, key, handle]);
  if (!handle || test === filledFor) return;
  filledFor = test;
  write("#moving small", handle.label);
  showIf("#threshold", !handle.options).attr("type", handle.type ?? "text").attr("aria-label", handle.label).property("value", handle.value);
  write(fill("#level", "option", handle.options ?? []).attr("value", (_, at) => at), String);
  showIf("#level", handle.options).attr("aria-label", handle.label).property("value", handle.value);
}

async function edit(value) {
  const [own, path] = [model, d3.pairs(node.path, (above, below) => above.children.indexOf(below))];
  const controls = d3.select("#edit fieldset").property("disabled", true);
  const wanted = { method: "POST", query: { etag: own.etag }, body: { path, value } };
  const made = await attempt(own, "The tree was not edited.", () => request(`_dashboard/models/${own.description.name}/drafts`, wanted));
  controls.property("disabled", false);
  if (made && location.hash === own.address) location.hash = addressOf(own, made.draft);
}

d3.select("#cut").on("click", () => edit(null));
d3.select("#edit").on("submit", (event) => {
  event.preventDefault();
  edit(d3.select(node.handle.options ? "#level" : "#threshold").property("value"));
});
