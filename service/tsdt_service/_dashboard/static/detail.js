// One node in full: first its answer, then its figures, then the way there.

import { write } from "./dom.js";
import { count, lift, percent, plural } from "./words.js";

export function drawDetail(tree, node) {
  const [answer, figures] = summary(tree, node);
  const conditions = node.path.slice(1).map(({ condition }) => condition).join(", and ");
  write("#detail b", answer);
  write("#detail span", figures);
  write("#detail small", [conditions && `Where ${conditions}.`, node.change && `Changed: ${node.change}.`].filter(Boolean).join(" "));
}

export function summary({ classes, is_rare, is_weighted, isYoung }, { children, number, n_leaves, n_rows, share, mix, prediction, std, rate }) {
  const answer = children ? `${plural(n_leaves, "leaf", "leaves")}.` : `Predicts ${prediction}, by rule ${number}.`;
  const size = `${plural(n_rows, "row")} (${percent(share)})`;
  if (isYoung) return [answer, `${size}.`];
  if (std) return [answer, `${size}: ${prediction} ± ${std}.`];
  const shares = d3.sort(mix, ([, chance]) => -chance).map(([code, chance]) => `${classes[code]}: ${percent(chance)}`);
  const seen = rate ? `, of which ${count(rate.n_rows)} were ${classes[rate.code]}${is_rare ? `: a lift of ${lift(rate.lift)}` : ""}` : "";
  return [answer, `${size}${seen}. Probabilities${is_weighted ? ", with the weights" : ""}: ${shares.join(", ")}.`];
}
