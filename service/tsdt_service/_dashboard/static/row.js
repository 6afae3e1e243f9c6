// A form with a field for each feature that the tree tests, and the path of what is typed in.

import { fill, showIf, write } from "./dom.js";
import { showPath } from "./tree.js";
import { abbreviations, percent } from "./words.js";

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const MOST_LETTERS = 60;

let instance, tree;
const typed = new Map(); // by feature; it outlasts a version that lacks the feature

export function drawForm(model) {
  if (model.instance !== instance) typed.clear();
  ({ instance, tree } = model);
  // A new version must not take away the field that is being typed in.
  const inUse = d3.selectAll("#fields label:focus-within").data();
  const features = [...tree.features, ...inUse.filter((own) => !tree.features.some(({ name }) => name === own.name))];
  showIf("#row", features.length);
  const short = abbreviations(features.map(({ name }) => name), MOST_LETTERS);
  const fields = fill("#fields", "label", d3.sort(features, ({ name }) => name.toLowerCase()), "<small></small><input><datalist></datalist>", ({ name }) => name)
    .attr("title", ({ name }) => name);
  write(fields.select("small"), ({ name }) => short.get(name));
  fields.select("input")
    .attr("list", (_, at) => `values-${at}`)
    .attr("placeholder", ({ categories }) => (categories ? "category" : "number"))
    .on("input", (event, { name }) => {
      typed.set(name, event.target.value);
      answer({ mayMove: true });
    })
    .filter(function ({ name }) { return this.value !== (typed.get(name) ?? ""); })
    .property("value", ({ name }) => typed.get(name) ?? "");
  fields.select("datalist")
    .attr("id", (_, at) => `values-${at}`)
    .selectAll("option")
    .data(({ categories }) => categories ?? [])
    .join("option")
    .attr("value", ({ spelt }) => spelt);
  answer({ mayMove: false });
}

export const forgetRow = () => typed.clear();

const textOf = (feature) => typed.get(feature)?.trim() ?? "";

/** A number or a truth value stands for all its spellings; a string only for its own. */
function categoryOf({ name, categories }) {
  const text = textOf(name);
  const value = NUMBER.test(text) ? Number(text) : { true: 1, false: 0 }[text.toLowerCase()];
  return categories.find((known) => known.value === typed.get(name))
    ?? categories.find((known) => known.spelt === text || known.value === text)
    ?? categories.find((known) => typeof known.value !== "string" && Number(known.value) === value);
}

/** Why a field cannot be taken as it stands. */
function faultOf(feature) {
  const { name, categories } = feature;
  const text = textOf(name);
  if (!text) return "";
  if (!categories) return NUMBER.test(text) ? "" : `${name} takes a number, such as 1234.5`;
  const known = categoryOf(feature);
  const isTwofold = categories.filter(({ spelt }) => spelt === known?.spelt).length > 1;
  if (known) return isTwofold ? `${name} has ${known.spelt} both as text and not. Ask /predict for the one that you mean.` : "";
  const alike = categories.find(({ value }) => `${value}`.toLowerCase() === text.toLowerCase());
  return alike ? `${name} has the category ${alike.spelt}. The model would take ${text} for another value.` : "";
}

function answer(options) {
  d3.selectAll("#fields input").attr("aria-invalid", (feature) => Boolean(faultOf(feature)));
  const fault = tree.features.map(faultOf).find(Boolean);
  const steps = fault || !tree.features.some(({ name }) => textOf(name)) ? [] : [...walk(tree.root)];
  showPath("row", steps.map(({ node }) => node), options);
  const reasons = [...new Set(steps.slice(1).map(({ reason }) => reason))];
  const leaf = steps.at(-1)?.node;
  d3.select("#answer").classed("quiet", !leaf && !fault);
  write("#answer b", leaf && `${leaf.prediction} ${doubtOf(leaf)}`);
  write("#answer span", fault ?? (leaf ? `, since ${reasons.join(", and ")}` : "Type some values to see their path. An empty field is a missing value."));
}

function doubtOf({ std, rate, probability }) {
  if (std) return `± ${std}`;
  return tree.is_rare && rate ? `(risk of ${tree.classes[rate.code]}: ${percent(rate.probability)})` : `(${percent(probability)})`;
}

function* walk(node, reason) {
  yield { node, reason };
  if (!node.children) return;
  const { feature, threshold, categories, missing, other } = node.split;
  const text = textOf(feature);
  if (!text) return yield* walk(node.children[missing], `${feature} is missing`);
  const known = categories && categoryOf(tree.features.find(({ name }) => name === feature));
  const child = categories ? categories.findIndex((group) => group.includes(known?.spelt)) : Number(Number(text) > threshold);
  if (child < 0) yield* walk(node.children[other], `${feature} is another value (${known?.spelt ?? text})`);
  else yield* walk(node.children[child], node.children[child].plain_condition);
}

d3.select("#row")
  .on("submit", (event) => event.preventDefault())
  .on("reset", () => {
    typed.clear();
    answer({ mayMove: true });
  });
