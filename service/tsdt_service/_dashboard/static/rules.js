// The tree as a table with a rule for each leaf, which any column can rank.

import { fill, oneTabStop, write } from "./dom.js";
import { goToNode } from "./tree.js";
import { count, lift, percent, plural } from "./words.js";

const MOST_LISTED = 500;

let ranking = {}; // the column that the reader chose, and its direction

/** Each has a title, a text and a key to sort by. */
function columnsOf({ root, classes, is_rare, isYoung }) {
  const number = ["Rule", (leaf) => leaf.number, (leaf) => -leaf.number];
  const rows = ["Rows", ({ n_rows, share }) => `${count(n_rows)} (${percent(share)})`, ({ n_rows }) => n_rows];
  if (root.std) {
    return [["Predicts", (leaf) => leaf.prediction, (leaf) => leaf.value], ["Spread", (leaf) => `± ${leaf.std}`], rows, number];
  }
  const ofRate = (title, text, key) => [title, ({ rate }) => (rate ? text(rate) : "–"), ({ rate }) => rate?.[key] ?? -1];
  const answer = ["Predicts", (leaf) => leaf.prediction, (leaf) => leaf.prediction];
  const chance = is_rare
    ? ofRate("Risk", (rate) => `${classes[rate.code]}: ${percent(rate.probability)}`, "probability")
    : ["Probability", (leaf) => percent(leaf.probability), (leaf) => leaf.probability];
  const seen = ofRate("Rate seen", (rate) => `${percent(rate.share)} (${rate.interval.map(percent).join(" to ")})`, "share");
  return isYoung ? [answer, rows, number] : [answer, chance, seen, ofRate("Lift", (rate) => lift(rate.lift), "lift"), rows, number];
}

export function drawRules(model) {
  const { tree } = model;
  const columns = columnsOf(tree);
  const usual = tree.root.std ? "Predicts" : tree.is_rare && !tree.isYoung ? "Risk" : "Rows";
  const chosen = columns.find(([title]) => title === ranking.title);
  const [title, , key] = chosen ?? columns.find(([each]) => each === usual);
  const isRising = Boolean(chosen) && ranking.isRising;
  const leaves = tree.nodes.filter(({ children }) => !children);
  const listed = d3.sort(leaves, (a, b) => (isRising ? d3.ascending : d3.descending)(key(a), key(b))).slice(0, MOST_LISTED);

  write("#rules-title", `${plural(leaves.length, "rule")}${listed.length < leaves.length ? `, of which the first ${MOST_LISTED}` : ""}`);
  write("#rules-notes", tree.notes.join(" ").replace(/ {3}/g, " · "));
  const heads = fill("#rules thead tr", "th", [["If"], ...columns], "<button></button>")
    .attr("aria-sort", ([each]) => (each === title ? (isRising ? "ascending" : "descending") : null));
  write(heads.select("button"), ([each]) => each)
    .property("disabled", ([, , sortKey]) => !sortKey)
    .on("click", (_, [each]) => {
      ranking = { title: each, isRising: each === title && !isRising };
      drawRules(model);
    });
  const rows = fill("#rules tbody", "tr", listed, '<th scope="row"><button></button></th>', ({ key }) => key);
  write(rows.select("button"), ({ rule }) => rule.join(", and ") || "any row").on("click", (_, leaf) => goToNode(leaf));
  write(rows.selectAll("td").data((leaf) => columns.map(([, text]) => text(leaf))).join("td"), String);
  oneTabStop("#rules tbody", "button");
}
