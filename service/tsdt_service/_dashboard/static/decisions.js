// Looks up a past decision, and draws its path on the tree that made it.

import { addressOf, treeOf } from "./address.js";
import { getContent, request } from "./api.js";
import { define, fill, showIf, write } from "./dom.js";
import { pathOf, showPath } from "./tree.js";
import { count, duration, figure, nameOf, percent, when } from "./words.js";

const MOST_CLASSES = 5;

let model;
let chosen = null; // the decision on show
let turn = 0;

export function drawDecisions(current) {
  const { mayWrite } = current;
  if (current.instance !== model?.instance || !mayWrite) clear();
  model = current;
  showIf("#lookup", mayWrite);
  showIf("#no-lookup", !mayWrite);
  drawPath();
}

function clear(message = "") {
  [chosen, turn] = [null, turn + 1];
  write("#found", message);
  showIf("#decision", false);
  showIf("#occasion", false);
}

function drawPath() {
  const isItsTree = chosen && treeOf(chosen) === treeOf(model.shown);
  const path = isItsTree ? pathOf(chosen.path) : [];
  const note = isItsTree && captionOf(chosen, path.at(-1));
  showPath("decision", path, { mayMove: isItsTree && !chosen.wasDrawn, note });
  if (isItsTree && !chosen.wasDrawn) d3.select("#tree").node().scrollIntoView({ block: "start" });
  if (isItsTree) chosen.wasDrawn = true;
}

function captionOf({ id, time, prediction, release, path }, leaf) {
  const hasMoved = !release && (leaf.std || leaf.prediction !== prediction);
  const reasons = path.map(({ reason }) => reason).join(", and ");
  const since = hasMoved ? " The leaf has gone on learning since, and its card is as it was last." : "";
  return `The path of decision ${id}, made on ${when(time)}: ${prediction ?? "no answer"}${reasons && `, since ${reasons}`}.${since}`;
}

async function lookUp(id) {
  clear("Looking…");
  drawPath();
  const own = turn;
  const query = { id, instance: model.instance };
  const found = await request(`_dashboard/models/${model.description.name}/decisions`, { query }).catch((error) => ({ error }));
  if (own !== turn || d3.select("#model").property("hidden")) return;
  if (found.error) return clear(`${found.error.message}${found.error.mayPass ? " Try again." : ""}`);
  const { records, n_records } = found;
  if (!n_records) {
    const kept = duration(model.description.parameters.decision_seconds);
    return clear(`No decision has this id. Check its spelling: only predictions that had an id are kept, for ${kept}.`);
  }
  write("#found", n_records > 1 && `${count(n_records)} decisions have this id${n_records > records.length ? "; these are the latest" : ""}.`);
  write(fill("#occasion", "option", records), (each) => `${each.id} · ${when(each.time)} · ${each.prediction ?? "no answer"}`);
  showIf("#occasion", n_records > 1)
    .property("selectedIndex", 0)
    .on("change", (event) => choose(records[event.target.selectedIndex]));
  await choose(records[0]);
}

async function choose(record) {
  const [own, address] = [(chosen = { ...record }), location.hash];
  const { id, time, prediction, proba, std, y, rule, path, x, warnings } = record;
  const chances = proba.slice(0, MOST_CLASSES).map(([label, chance]) => `${label}: ${percent(chance)}`).join(", ");
  const facts = [
    ["Answer", prediction === null ? "None: the model had learnt nothing" : `${prediction} (${chances || `± ${figure(std)}`})`],
    ["Label", y ?? "None had come when this was looked up"],
    ["Made", `${when(time)}, by ${nameOf(record)}, for the id ${id}`],
    ...(rule && prediction !== null ? [["Rule", String(rule)]] : []),
    ["Because", path.map(({ reason }) => reason).join(", and ") || "The tree had no test"],
    ["Row", x.map(([name, value]) => `${name} = ${value ?? "missing"}`).join("; ") || "Empty"],
    ...(warnings ?? []).map((warning) => ["Warning", warning]),
  ];
  showIf("#decision", true);
  define("#decision", facts);
  if (prediction === null) return;
  const query = { tree: treeOf(record), instance: model.instance };
  const error = await getContent(model.description.name, query).then(() => null, (failure) => failure);
  if (own !== chosen || d3.select("#model").property("hidden")) return;
  if (error) facts.push(["Tree", `It cannot be drawn. ${error.message}`]);
  else if (location.hash === address) location.hash = addressOf(model, treeOf(record));
  define("#decision", facts);
  drawPath();
}

d3.select("#lookup").on("submit", (event) => {
  event.preventDefault();
  lookUp(d3.select("#sought").property("value"));
});
