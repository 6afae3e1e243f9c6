// Approving a tree, and changing what is served. Each asks first, and says who would be answered otherwise.

import { addressOf, treeOf } from "./address.js";
import { getContent, request } from "./api.js";
import { announce, fill, showIf, write } from "./dom.js";
import { nameOf, plural } from "./words.js";

const MOST_LISTED = 50;

const dialog = document.querySelector("#confirmation");
const asked = new Map(); // by place on the page: the comparison that it shows or awaits

const servedNow = ({ description: { release } }) => (release ? `release ${release}` : "the learner's latest tree");
const answersOf = ({ tree }) => JSON.stringify(tree.nodes.map((node) => [node.condition, !node.children && node.prediction]));

export async function approve(model) {
  const { description: { name }, shown, instance } = model;
  const effect = `It is frozen as a release, and answers every prediction in place of ${servedNow(model)}.`;
  if (!(await confirm(model, `Approve ${nameOf(shown)} of ${name}`, effect, treeOf(shown), { takesNote: true }))) return;
  await attempt(async () => {
    await getContent(name, { instance, tree: treeOf(shown) }); // The name may be another model's by now.
    const note = d3.select("#note").property("value").trim() || null;
    const { release } = await request(`v1/models/${name}/releases`, { method: "POST", body: { version: shown.version, note } });
    // Leaves go on counting within a version, so one may have changed its answer since it was drawn.
    if (answersOf(await getContent(name, { tree: release })) === answersOf(model)) return putInService(model, release);
    location.hash = addressOf(model, `${release}`);
    announce(`Release ${release} is frozen but not served: new events had changed a leaf's answer. Read it here, and then serve it.`);
  });
}

/** With no release, the learner's latest tree. */
export async function serve(model, release) {
  const { description: { name }, instance } = model;
  const subject = release ? `release ${release}` : "the latest tree";
  const effect = `It answers every prediction in place of ${servedNow(model)}${release ? "" : ", and may change at any event"}.`;
  if (!(await confirm(model, `Serve ${subject} of ${name}`, effect, `${release ?? "live"}`, { takesNote: false }))) return;
  await attempt(async () => {
    await getContent(name, { instance });
    await putInService(model, release);
  });
}

async function putInService(model, release) {
  await request(`v1/models/${model.description.name}/serving`, { method: "PUT", body: { release } });
  location.hash = addressOf(model, "served");
  announce(`${release ? `Release ${release}` : "The latest tree"} is now served.`);
}

async function attempt(change) {
  await change().catch((error) => announce(`${error.message} See under Releases what is served, and then try again.`));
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
    write(items.select("span"), (answer) => [answer.from, answer.to].map(spelt).join(" becomes "));
  };
  if (before?.subject !== subject) show("Comparing the trees…");
  const diff = await request(`v1/models/${name}/diff`, { query: { from, to } }).catch((error) => ({ error }));
  own.isAwaited = false;
  if (asked.get(place) !== own || d3.select("#model").property("hidden")) return;
  show(diff.error ? `The trees could not be compared. ${diff.error.message}` : summaryOf(diff), diff.answers);
}

/** As the cards write it. */
function spelt(answer) {
  if (typeof answer === "boolean") return answer ? "True" : "False";
  return typeof answer === "number" && !Number.isInteger(answer) ? d3.format(",.6~g")(answer) : answer;
}

function summaryOf({ changes, answers, has_all_answers }) {
  const kinds = `${has_all_answers ? "" : "at least "}${plural(answers.length, "kind of row gets", "kinds of row get")}`;
  const listed = answers.length > MOST_LISTED ? ` The first ${MOST_LISTED}:` : "";
  return `${plural(changes.length, "change")} in the tree; ${kinds} another answer.${listed}`;
}
