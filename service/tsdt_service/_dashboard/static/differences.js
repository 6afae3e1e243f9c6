// Which rows one tree answers otherwise than another: their share, and then their kinds, the busiest first.

import { request } from "./api.js";
import { fill, showIf, write } from "./dom.js";
import { capital, figure, METRICS, percent, plural } from "./words.js";

const MARKUP = `<p class="summary"></p><ul class="entries"></ul>
  <details><summary></summary><ul class="entries"></ul></details>`;
const ENTRY = "<b></b><div><span></span><small></small></div>";

const asked = new Map(); // by place on the page: the comparison that it shows or awaits

export const forgetDifferences = (place) => (place ? asked.delete(place) : asked.clear());

/** A comparison stays up while it is renewed for the same `subject`. `onShown` gets its summary. */
export async function drawDifferences(place, model, { subject, ...trees }, onShown = () => {}) {
  const { description: { name }, instance, state } = model;
  const [about, before] = [JSON.stringify([instance, subject ?? trees]), asked.get(place)];
  if (before?.about === about && (before.isAwaited || before.state === state)) return;
  const own = { about, state, isAwaited: true };
  asked.set(place, own);
  if (before?.about !== about) show(place, "Comparing the trees…");
  const query = { ...trees, instance };
  const diff = await request(`_dashboard/models/${name}/diff`, { query }).catch((error) => ({ error }));
  own.isAwaited = false;
  if (asked.get(place) !== own) return;
  if (diff.error) own.state = null;
  const summary = diff.error ? `The trees could not be compared. ${diff.error.message}` : summaryOf(diff);
  show(place, summary, diff);
  onShown(summary);
}

function show(place, summary, { answers = [], has_all_answers: hasAll = true } = {}) {
  fill(place, "div", [place], MARKUP);
  write(`${place} .summary`, summary);
  const idle = answers.filter(({ n_rows }) => n_rows === 0);
  list(`${place} > div > ul`, answers.filter(({ n_rows }) => n_rows !== 0));
  list(`${place} details ul`, idle);
  write(`${place} summary`, `${hasAll ? "" : "At least "}${plural(idle.length, "more kind", "more kinds")}, with no row held`);
  showIf(`${place} details`, idle.length);
}

function list(selector, answers) {
  const items = fill(selector, "li", answers, ENTRY);
  write(items.select("b"), ({ share }) => share && percent(share));
  write(items.select("span"), (answer) => spelt(answer.from, answer.to) + (answer.n_rows ? `, for ${plural(answer.n_rows, "row")}` : ""));
  write(items.select("small"), ({ where }) => where.join(", and ") || "Any row");
}

/** Numbers get the digits that show their difference. */
function spelt(from, to) {
  const isAmount = [from, to].every(Number.isFinite) && ![from, to].every(Number.isInteger);
  const nDigits = 2 + Math.max(1, Math.ceil(Math.log10(Math.abs(from / (to - from)))));
  const plain = (answer) => (typeof answer === "boolean" ? capital(`${answer}`) : answer ?? "No answer");
  return [from, to].map(isAmount ? d3.format(`,.${nDigits}~r`) : plain).join(" becomes ");
}

function summaryOf({ share, n_rows, scores, answers, has_all_answers: hasAll }) {
  if (!scores) {
    return `${hasAll ? "" : "At least "}${plural(answers.length, "kind of row gets", "kinds of row get")} another answer. The rows could not be counted.`;
  }
  const { name, format } = METRICS[scores.metric];
  const [from, to] = [scores.from, scores.to].map(format);
  const step = share && scores.mean_step ? `; over all of them, the mean step is ${figure(scores.mean_step)}` : "";
  const doubt = Math.abs(scores.to - scores.from) < 1.96 * scores.std ? ", which is within chance" : "";
  const rows = `${share ? percent(share) : "None"} of the ${plural(n_rows, "row")} held ${share ? "get" : "gets"} another answer${step}.`;
  return `${rows} ${capital(name)} on those held ${from === to ? `stays at ${to}` : `goes from ${from} to ${to}${doubt}`}.`;
}
