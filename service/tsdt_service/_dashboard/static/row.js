// A form with a field for each feature that the tree tests, and the path of what is typed in.

import { showPath } from "./tree.js";
import { roughly } from "./words.js";

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

let model, tree;
const typed = new Map(); // by feature; it outlasts a version that lacks the feature

export function drawForm(name, outline) {
  if (name !== model) typed.clear();
  [model, tree] = [name, outline];
  d3.select("#row").property("hidden", !tree.features.length);
  const fields = d3.select("#fields").selectAll("label")
    .data(tree.features, ({ name }) => name)
    .join((enter) => enter.append("label").html("<small></small><input><datalist></datalist>").call(fill))
    .attr("title", ({ name }) => name);
  fields.select("small").text(({ name }) => name);
  fields.select("input")
    .attr("list", (_, at) => `values-${at}`)
    .attr("placeholder", ({ categories }) => (categories ? "category" : "number"))
    .on("input", (event, { name }) => {
      typed.set(name, event.target.value);
      answer({ mayMove: true });
    });
  fields.select("datalist")
    .attr("id", (_, at) => `values-${at}`)
    .selectAll("option")
    .data(({ categories }) => categories ?? [])
    .join("option")
    .attr("value", String);
  answer({ mayMove: false });
}

function fill(fields) {
  fields.select("input").property("value", ({ name }) => typed.get(name) ?? "");
}

const valueOf = (feature) => typed.get(feature)?.trim() ?? "";
const isInvalid = ({ name, categories }) => !categories && valueOf(name) !== "" && !NUMBER.test(valueOf(name));

function answer(options) {
  d3.selectAll("#fields input").attr("aria-invalid", isInvalid);
  const invalid = tree.features.find(isInvalid);
  const steps = invalid || !tree.features.some(({ name }) => valueOf(name)) ? [] : [...walk(tree.root)];
  showPath(steps.map(({ node }) => node), options);
  const reasons = [...new Set(steps.slice(1).map(({ reason }) => reason))];
  const leaf = steps.at(-1)?.node;
  const output = d3.select("#answer").text("").classed("quiet", !leaf && !invalid);
  const doubt = leaf && (leaf.std ? `± ${leaf.std}` : `(${roughly(leaf.purity)})`);
  output.append("b").text(leaf ? `${leaf.prediction} ${doubt}` : "");
  output.append("span").text(
    invalid ? `${invalid.name} takes a number, such as 1234.5`
    : leaf ? `, since ${reasons.join(", and ")}`
    : "Type some values to see their path. An empty field is a missing value.",
  );
}

function* walk(node, reason) {
  yield { node, reason };
  if (!node.children) return;
  const { feature, threshold, categories, missing, other } = node.split;
  const value = valueOf(feature);
  if (!value) return yield* walk(node.children[missing], `${feature} is missing`);
  const child = categories
    ? categories.findIndex((group) => group.includes(value) || (NUMBER.test(value) && group.includes(Number(value))))
    : Number(Number(value) > threshold);
  if (child < 0) yield* walk(node.children[other], `${feature} is another value (${value})`);
  else yield* walk(node.children[child], node.children[child].plain_condition);
}

d3.select("#row")
  .on("submit", (event) => event.preventDefault())
  .on("reset", () => {
    typed.clear();
    answer({ mayMove: true });
  });
