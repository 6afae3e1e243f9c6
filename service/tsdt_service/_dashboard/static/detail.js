// One node in full: first its answer, then its figures, then the way there.

import { write } from "./dom.js";
import { count, lift, percent, plural } from "./words.js";

export function drawDetail(tree, node) {
  const [answer, figures] = summary(tree, node);
  write("#detail b", answer);
  write("#detail span", figures);
  write("#detail small", [node.where.length && `Where ${node.where.join(", and ")}.`, node.change && `Changed: ${node.change}.`].filter(Boolean).join(" "));
}

export function summary({ nouns, is_rare, is_weighted, isYoung }, node) {
  const { children, number, n_leaves, n_rows, share, mix, prediction, mean, std, rate } = node;
  const answer = children ? `${plural(n_leaves, "leaf", "leaves")}.` : `Predicts ${prediction}, by rule ${number}.`;
  const size = `${plural(n_rows, "row")} (${percent(share)})`;
  if (isYoung || !n_rows) return [answer, `${size}.`];
  if (std) return [answer, `${size}, with a ${is_weighted ? "weighted " : ""}mean of ${mean} and a standard deviation of ${std}.`];
  const shares = d3.sort(mix, ([, chance]) => -chance).map(([code, chance]) => `${nouns[code]} ${percent(chance)}`);
  const seen = rate ? `, of which ${count(rate.n_rows)} were ${nouns[rate.code]}${is_rare ? `: a lift of ${lift(rate.lift)}` : ""}` : "";
  const risk = is_rare && rate ? `${percent(rate.probability)} risk of ${nouns[rate.code]}. ` : "";
  return [risk + answer, `${size}${seen}. Probabilities${is_weighted ? ", with the weights" : ""}: ${shares.join(", ")}.`];
}
