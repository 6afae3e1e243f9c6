// A form with a field for each feature that the tree tests. The server says where the row goes.

import { treeOf } from "./address.js";
import { request } from "./api.js";
import { fill, showIf, write } from "./dom.js";
import { pathOf, showPath } from "./tree.js";
import { abbreviations, percent, sentence } from "./words.js";

const MOST_LETTERS = 40;

let model;
let turn = 0;
const typed = new Map(); // by feature; it outlasts a version that lacks the feature

export function drawForm(current) {
  if (current.instance !== model?.instance) typed.clear();
  const isOtherTree = current.instance !== model?.instance || treeOf(current.shown) !== treeOf(model.shown);
  const { tree } = (model = current);
  // A new version must not take away the field that is being typed in.
  const inUse = d3.selectAll("#fields label:focus-within").data();
  const features = [...tree.features, ...inUse.filter((own) => !tree.features.some(({ name }) => name === own.name))];
  showIf("#row", features.length);
  const short = abbreviations(features.map(({ name }) => name), MOST_LETTERS);
  const fields = fill("#fields", "label", d3.sort(features, ({ name }) => name.toLowerCase()), "<small></small><input><datalist></datalist>", ({ name }) => name)
    .attr("title", ({ name }) => name)
    .classed("time", ({ kind }) => kind === "time");
  write(fields.select("small"), ({ name, zone }) => `${short.get(name)}${zone ? `, in ${zone}` : ""}`);
  fields.select("input")
    .attr("type", ({ kind }) => (kind === "time" ? "datetime-local" : "text"))
    .attr("list", (_, at) => `values-${at}`)
    .attr("placeholder", ({ kind }) => kind)
    .on("input", (event, { name }) => {
      typed.set(name, event.target.value);
      ask({ mayMove: true });
    })
    .filter(function ({ name }) { return this.value !== (typed.get(name) ?? ""); })
    .property("value", ({ name }) => typed.get(name) ?? "");
  fields.select("datalist")
    .attr("id", (_, at) => `values-${at}`)
    .selectAll("option")
    .data(({ options }) => options ?? [])
    .join("option")
    .attr("value", String);
  if (isOtherTree) show({}, {});
  ask({ mayMove: false });
}

export function forgetRow() {
  typed.clear();
  turn += 1;
}

let wantsMove = false; // An update may overtake the answer to a key.

async function ask({ mayMove }) {
  const [own, { description: { name }, tree, etag }] = [++turn, model];
  wantsMove ||= mayMove;
  if (!tree.features.some((feature) => typed.get(feature.name))) return show({}, { mayMove });
  d3.select("#answer").attr("aria-busy", wantsMove);
  const wanted = { method: "POST", query: { etag }, body: Object.fromEntries(typed) };
  const answer = await request(`_dashboard/models/${name}/predict`, wanted).catch(({ message }) => ({ fault: message }));
  if (own === turn && !d3.select("#model").property("hidden")) show(answer, { mayMove: wantsMove });
}

function show({ path, warnings = [], fault, field }, options) {
  wantsMove = false;
  const nodes = path ? pathOf(path) : [];
  const leaf = nodes.at(-1);
  const reasons = [...new Set(path?.map(({ reason }) => reason))].join(", and ");
  showPath("row", nodes, options);
  d3.selectAll("#fields input").attr("aria-invalid", ({ name }) => name === field);
  d3.select("#answer").classed("quiet", !leaf && !fault).attr("aria-busy", false);
  write("#answer b", leaf && `${leaf.prediction} ${doubtOf(leaf)}`);
  write("#answer span", fault ?? (leaf ? `, by rule ${leaf.number}, since ${reasons}` : "Type some values to see their path. An empty field is a missing value."));
  write("#answer em", warnings.map(sentence).join(" "));
}

function doubtOf({ std, rate, probability }) {
  if (std) return `± ${std}`;
  return model.tree.is_rare && rate ? `(${percent(rate.probability)} risk of ${model.tree.nouns[rate.code]})` : `(${percent(probability)})`;
}

d3.select("#row")
  .on("submit", (event) => event.preventDefault())
  .on("reset", () => {
    typed.clear();
    ask({ mayMove: true });
  });
