// Approving a tree, and changing what is served. Each asks first, and says who would be answered otherwise.

import { addressOf } from "./address.js";
import { getContent, request } from "./api.js";
import { announce, attempt } from "./banner.js";
import { drawDifferences, forgetDifferences } from "./differences.js";
import { showIf, write } from "./dom.js";
import { recordOf, when } from "./words.js";

const dialog = document.querySelector("#confirmation");

const servedNow = ({ description: { release } }) => (release ? `release ${release}` : "the learner's latest tree");

/** The tree is the one that was read under `etag`, and `subject` names it. */
export async function approve(model, subject, etag) {
  const { name } = model.description;
  const effect = `It is frozen as a release, and answers every prediction in place of ${servedNow(model)}.`;
  if (!(await confirm(model, `Approve ${subject} of ${name}`, effect, etag, { takesNote: true }))) return;
  const body = { note: d3.select("#note").property("value").trim() || null };
  await change(model, async () => (await request(`v1/models/${name}/releases`, { method: "POST", body, ifMatch: etag })).release);
}

/** With no release, the learner's latest tree. */
export async function serve(model, release) {
  const subject = `${release ? `release ${release}` : "the latest tree"} of ${model.description.name}`;
  const effect = `It answers every prediction in place of ${servedNow(model)}${release ? "" : ", and may change at any event"}.`;
  const { record } = model.releases.find((each) => each.release === release) ?? {};
  const caution = record && `When it was last served, ${recordOf(record)}.`;
  if (await confirm(model, `Serve ${subject}`, effect, `${release ?? "live"}`, { caution })) await change(model, () => release);
}

/** Only if the model, and what it serves, are still those that the reader was asked about. */
async function change(model, getRelease) {
  const { description: { name, release: before }, instance } = model;
  await attempt(model, "The change may not have been made; Releases shows what is served.", async () => {
    const now = await getContent(name, { instance });
    const whileServing = (release) => (drawn) => drawn?.instance === instance && (drawn.description.release ?? null) === (release ?? null);
    if (now.description.release !== before) {
      const cause = `someone has meanwhile served ${servedNow(now)}. Look at that, and then ask again`;
      return announce(`Nothing was done: ${cause}.`, whileServing(now.description.release));
    }
    const release = await getRelease();
    await request(`v1/models/${name}/serving`, { method: "PUT", body: { release } });
    if (location.hash === model.address) location.hash = addressOf(model, "served");
    announce(`${release ? `Release ${release}` : "The latest tree"} of ${name} was put in service on ${when(Date.now())}.`, whileServing(release));
  });
  window.dispatchEvent(new Event("tsdt-changed"));
}

function confirm(model, title, effect, tree, { takesNote, caution }) {
  write("#confirmation h1", `${title}?`);
  write("#effect", effect);
  write("#caution", caution);
  showIf("label:has(#note)", takesNote).select("input").property("value", "");
  const button = write("#confirm", title.split(" ")[0]).property("disabled", true);
  forgetDifferences("#consequences");
  drawDifferences("#consequences", model, { old: "served", new: tree }, () => button.property("disabled", false));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
