// The tree as a table with a rule for each leaf, which any column can rank.

import { fill, oneTabStop, showIf, write } from "./dom.js";
import { goToNode } from "./tree.js";
import { count, lift, percent, plural } from "./words.js";

// Near 100%, an upper bound's further digits say nothing, and overflow its column.
const span = ([low, high]) => `${percent(low)} to ${percent(high > 0.9995 ? 1 : high)}`;

const MOST_LISTED = 500;
const NUMBER = ["Rule", null, (leaf) => -leaf.number];

let chosen = {}; // for one model: a class by its label, a column by its title, and the direction

/** Each has a title, a text and a key to sort by. The first is the usual order. */
function columnsOf({ root, nouns, labels, is_rare, isYoung }) {
  const rows = ["Rows", ({ n_rows, share }) => `${count(n_rows)} (${percent(share)})`, ({ n_rows }) => n_rows];
  if (root.std) {
    const of = (title, key, sign = "") => [title, (leaf) => `${sign}${leaf[key]}`, ({ values }) => values[key]];
    return [of("Predicts", "prediction"), of("Rows' mean", "mean"), of("Spread", "std", "± "), rows];
  }
  const answer = ["Predicts", (leaf) => leaf.prediction, (leaf) => leaf.prediction];
  if (isYoung) return [rows, answer];
  const ofRate = (title, text, key) => [title, ({ rate }) => (rate ? text(rate) : "–"), ({ rate }) => rate?.[key] ?? -1];
  const seen = ofRate("Rate seen", (rate) => `${percent(rate.share)} (${span(rate.interval)})`, "share");
  const evidence = [seen, ofRate("Lift", (rate) => lift(rate.lift), "lift")];
  const code = labels.indexOf(chosen.label);
  const ofClass = code < 0 ? [] : [[`Chance of ${nouns[code]}`, ({ chances }) => percent(chances[code]), ({ chances }) => chances[code]]];
  const risk = ofRate("Risk", (rate) => `${percent(rate.probability)} of ${nouns[rate.code]}`, "probability");
  const probability = ["Probability", (leaf) => percent(leaf.probability), (leaf) => leaf.probability];
  return [...ofClass, ...(is_rare ? [risk, answer, ...evidence, rows] : [rows, answer, probability, ...evidence])];
}

export function drawRules(model) {
  const { tree, instance } = model;
  const choose = (choice) => {
    chosen = { instance, ...choice };
    drawRules(model);
    document.querySelector(".scrolled").scrollTo(0, 0);
  };
  if (chosen.instance !== instance) return choose({});
  const leaves = tree.nodes.filter(({ children }) => !children);
  const mayChoose = Boolean(leaves[0].chances) && !tree.isYoung;
  if (!mayChoose) delete chosen.label;
  const columns = columnsOf(tree);
  const own = [NUMBER, ...columns].find(([title]) => title === chosen.title);
  const [[title, , key], isRising] = [own ?? columns[0], Boolean(own && chosen.isRising)];
  const listed = d3.sort(leaves, (a, b) => (isRising ? d3.ascending : d3.descending)(key(a), key(b))).slice(0, MOST_LISTED);

  write("#rules-title", `${plural(leaves.length, "rule")}${listed.length < leaves.length ? `, of which the first ${MOST_LISTED}` : ""}`);
  write("#rules-notes", tree.notes.join(" ").replace(/ {3}/g, " · "));
  const options = mayChoose ? ["Rank by a class…", ...tree.nouns.map((noun) => `By the chance of ${noun}`)] : [];
  write(fill("#ranked", "option", options), String);
  const select = showIf("#ranked", mayChoose).on("change", ({ target }) => choose({ label: tree.labels[target.selectedIndex - 1] })).node();
  const at = 1 + tree.labels.indexOf(chosen.label);
  if (mayChoose && select.selectedIndex !== at) select.selectedIndex = at; // Setting it would disturb an open list.
  const heads = fill("#rules thead tr", "th", [NUMBER, ["If"], ...columns], "<button></button>")
    .attr("aria-sort", ([each]) => (each === title ? (isRising ? "ascending" : "descending") : null));
  write(heads.select("button"), ([each]) => each)
    .property("disabled", ([, , sortKey]) => !sortKey)
    .on("click", (_, [each]) => choose({ label: chosen.label, title: each, isRising: each === title && !isRising }));
  const rows = fill("#rules tbody", "tr", listed, '<td></td><th scope="row"><button></button></th>', ({ key }) => key);
  write(rows.select("td"), ({ number }) => number);
  write(rows.select("button"), ({ rule }) => rule.join(", and ") || "any row").on("click", (_, leaf) => goToNode(leaf));
  const cells = rows.selectAll("td.figure").data((leaf) => columns.map(([, text]) => text(leaf)));
  write(cells.join("td").attr("class", "figure"), String);
  oneTabStop("#rules tbody", "button");
}
