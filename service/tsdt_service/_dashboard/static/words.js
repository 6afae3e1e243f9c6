// Numbers, times and names, as every part of the page writes them.

export const count = d3.format(",.0f");
export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;
/** A parameter's name stays as it is. */
export const capital = (text) => text.replace(/^[a-z](?![a-z]*_)/, (letter) => letter.toUpperCase());
export const sentence = (text) => capital(text).replace(/(?<![.?])$/, ".");

export function figure(number) {
  const size = Math.abs(number);
  return d3.format(size >= 1e12 || (size && size < 1e-5) ? ".3~e" : size >= 1000 ? ",.0f" : ".4~r")(number);
}

/** Never 0% of something, or 100% of less than all. */
export function percent(share) {
  const distance = Math.min(Math.abs(share), Math.abs(1 - share));
  const nDecimals = distance > 1e-12 && distance < 0.01 ? 1 - Math.floor(Math.log10(100 * distance)) : 1;
  return d3.format(`,.${Math.min(nDecimals, 6)}%`)(share);
}

/** Shorter than `percent`, for a card. */
export function roughly(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.995 && share < 1) return ">99%";
  return d3.format(share < 0.0995 ? ".1~%" : ".0%")(share);
}

export function duration(seconds) {
  const [size, unit] = [[86_400, "day"], [3600, "hour"], [60, "minute"]].find(([each]) => seconds >= each) ?? [1, "second"];
  return `${figure(seconds / size)} ${unit}${seconds === size ? "" : "s"}`;
}

export const lift = (ratio) => `${d3.format(",.2f")(ratio)}×`;

const CLOCK = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "medium" });
const BRIEF = new Intl.DateTimeFormat([], { dateStyle: "short", timeStyle: "short" });
export const when = (time, isBrief = false) => (isBrief ? BRIEF : CLOCK).format(new Date(time));

export const nameOf = ({ draft, release, version }) => (draft ? "this draft" : release ? `release ${release}` : `version ${version}`);

/** A release of an edited tree or an alternative has the version 0, as it is none of the learner's. */
export const fullNameOf = (tree) => `${nameOf(tree)}${tree.release && tree.version ? `, of version ${tree.version}` : ""}`;

/** For each field of `/metrics`: its name, its format, its baseline's field, and what that predicts with. */
export const METRICS = {
  accuracy: { name: "accuracy", format: percent, baseline: "majority_baseline", naive: "the commonest label" },
  log_loss: { name: "log loss", format: figure, baseline: "log_loss_baseline", naive: "the labels' shares" },
  mae: { name: "mean absolute error", format: figure, baseline: "mae_baseline", naive: "the running mean" },
  roc_auc: { name: "ROC AUC", format: d3.format(".3f"), baseline: "roc_auc_baseline" },
  average_precision: { name: "average precision", format: percent, baseline: "average_precision_baseline" },
  rmse: { name: "RMSE", format: figure },
  r2: { name: "R²", format: d3.format(".3f"), baseline: "r2_baseline" },
};

export const lossAs = (metric, loss) => METRICS[metric].format(metric === "accuracy" ? 1 - loss : loss);

/** How a release stood, as the end of a sentence. */
export function recordOf({ metric, standing: { loss, baseline }, is_behind }) {
  const behind = is_behind ? ", and it had fallen behind the learner" : "";
  return `its recent ${METRICS[metric].name} was ${lossAs(metric, loss)}, beside a baseline of ${lossAs(metric, baseline)}${behind}`;
}

const RTL = "\\u0590-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc\\u{10800}-\\u{10fff}\\u{1e800}-\\u{1efff}";
const RTL_RUN = new RegExp(`[${RTL}](?:[${RTL}\\d _.'"/-]*[${RTL}])?(?:[_-]?\\d+)*`, "gu");

/** Each right-to-left name is set apart, or it would turn round the signs and numbers beside it. */
export const isolated = (text) => text.replace(RTL_RUN, "\u2067$&\u2069");

/** Shortens each of these texts to about `most` letters, and keeps what tells it from the others. */
export function abbreviations(texts, most) {
  const all = [...new Set(texts)].sort().map((text) => [...text]);
  const shared = (a, b = []) => a.findIndex((letter, at) => letter !== b[at]);
  const third = Math.floor(most / 3);
  const short = all.map((letters, at) => {
    const fork = Math.max(shared(letters, all[at - 1]), shared(letters, all[at + 1]));
    const isKept = (i) => i < third || Math.abs(i - fork) < third / 2 || i >= letters.length - third;
    if (letters.length <= most) return letters.join("");
    return letters.map((letter, i) => (isKept(i) ? letter : isKept(i - 1) ? "…" : "")).join("");
  });
  const uses = d3.rollup(short, (alike) => alike.length, String);
  return new Map(all.map((letters, at) => [letters.join(""), uses.get(short[at]) > 1 ? letters.join("") : short[at]]));
}
