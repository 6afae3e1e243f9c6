// Approving a tree, and changing what is served. Each asks first, and says who would be answered otherwise.

import { addressOf, treeOf } from "./address.js";
import { getContent, request } from "./api.js";
import { announce, fill, showIf, write } from "./dom.js";
import { capital, nameOf, plural } from "./words.js";

const MOST_LISTED = 50;

const dialog = document.querySelector("#confirmation");
const asked = new Map(); // by place on the page: the comparison that it shows or awaits

const servedNow = ({ description: { release } }) => (release ? `release ${release}` : "the learner's latest tree");

export async function approve(model) {
  const { description: { name }, shown } = model;
  const effect = `It is frozen as a release, and answers every prediction in place of ${servedNow(model)}.`;
  if (!(await confirm(model, `Approve ${nameOf(shown)} of ${name}`, effect, treeOf(shown), { takesNote: true }))) return;
  await attempt(model, async () => {
    const note = d3.select("#note").property("value").trim() || null;
    const frozen = { method: "POST", body: { note }, ifMatch: model.etag };
    await putInService(model, (await request(`v1/models/${name}/releases`, frozen)).release);
  });
}

/** With no release, the learner's latest tree. */
export async function serve(model, release) {
  const subject = `${release ? `release ${release}` : "the latest tree"} of ${model.description.name}`;
  const effect = `It answers every prediction in place of ${servedNow(model)}${release ? "" : ", and may change at any event"}.`;
  if (await confirm(model, `Serve ${subject}`, effect, `${release ?? "live"}`, { takesNote: false })) {
    await attempt(model, () => putInService(model, release));
  }
}

async function putInService(model, release) {
  const { name } = model.description;
  await request(`v1/models/${name}/serving`, { method: "PUT", body: { release } });
  location.hash = addressOf(model, "served");
  announce(`${release ? `Release ${release}` : "The latest tree"} of ${name} is now served.`);
}

/** Only if the model, and what it serves, are still those that the reader was asked about. */
async function attempt({ description: { name, release }, instance }, change) {
  try {
    const now = await getContent(name, { instance });
    if (now.description.release === release) await change();
    else announce(`Nothing was done: someone has meanwhile served ${servedNow(now)}. Look at that, and then ask again.`);
  } catch (error) {
    announce(`${error.message} See under Releases what is served, and then try again.`);
  }
  window.dispatchEvent(new Event("tsdt-changed"));
}

function confirm(model, title, effect, tree, { takesNote }) {
  write("#confirmation h1", `${title}?`);
  write("#effect", effect);
  write("#confirm", title.split(" ")[0]);
  showIf("label:has(#note)", takesNote).select("input").property("value", "");
  asked.delete("#consequences");
  drawDifferences("#consequences", model.description.name, "served", tree);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

/** The kinds of row that one tree answers otherwise than another. */
export async function drawDifferences(place, name, from, to) {
  const subject = JSON.stringify([name, from, to]);
  const before = asked.get(place);
  if (before?.subject === subject && before.isAwaited) return;
  const own = { subject, isAwaited: true };
  asked.set(place, own);
  const show = (summary, answers = []) => {
    write(`${place} p`, summary);
    const items = fill(`${place} ul`, "li", answers.slice(0, MOST_LISTED), "<small></small><span></span>");
    write(items.select("small"), ({ where }) => where.join(", and ") || "Any row");
    write(items.select("span"), (answer) => spelt(answer.from, answer.to));
  };
  if (before?.subject !== subject) show("Comparing the trees…");
  const diff = await request(`v1/models/${name}/diff`, { query: { from, to } }).catch((error) => ({ error }));
  own.isAwaited = false;
  if (asked.get(place) !== own || d3.select("#model").property("hidden")) return;
  show(diff.error ? `The trees could not be compared. ${diff.error.message}` : summaryOf(diff), diff.answers);
}

/** Numbers get the digits that show their difference. */
function spelt(from, to) {
  const isAmount = [from, to].every(Number.isFinite) && ![from, to].every(Number.isInteger);
  const nDigits = 3 + Math.max(1, Math.ceil(Math.log10(Math.abs(from / (to - from)))));
  const plain = (answer) => (typeof answer === "boolean" ? capital(`${answer}`) : answer);
  return [from, to].map(isAmount ? d3.format(`,.${nDigits}~r`) : plain).join(" becomes ");
}

function summaryOf({ changes, leaves, answers, has_all_answers }) {
  const kinds = `${has_all_answers ? "" : "at least "}${plural(answers.length, "kind of row gets", "kinds of row get")}`;
  const listed = answers.length > MOST_LISTED ? ` The first ${MOST_LISTED}:` : "";
  const moved = leaves.length ? `, and ${plural(leaves.length, "leaf has", "leaves have")} other figures` : "";
  return `${plural(changes.length, "change")} in the tree${moved}; ${kinds} another answer.${listed}`;
}
