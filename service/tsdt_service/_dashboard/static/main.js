// Keeps the page in step with its address and with the server.

import { addressOf, readAddress } from "./address.js";
import { Failure, getContent, request, token } from "./api.js";
import { drawChanges } from "./changes.js";
import { drawChart } from "./chart.js";
import { forgetPolls, report, watchConnection } from "./connection.js";
import { drawDecisions } from "./decisions.js";
import { announce, showIf } from "./dom.js";
import { drawDrifts } from "./drifts.js";
import { drawExports } from "./exports.js";
import { drawHeader } from "./header.js";
import { drawModels, mostUrgent } from "./models.js";
import { drawCommands, drawFailure } from "./notices.js";
import { drawReleases } from "./releases.js";
import { drawRivals } from "./rivals.js";
import { drawForm, forgetRow } from "./row.js";
import { drawRules } from "./rules.js";
import { drawTree } from "./tree.js";
import { drawVersions } from "./versions.js";

const POLL_MS = 1500;
const REST = 4; // A slow poll is followed by a rest of so many times its length, up to so many usual rests.

let shown = null; // the model on the page
let mayWrite = false;
let isSigningIn = false;
let turn = 0;
let timer;

async function refresh() {
  clearTimeout(timer);
  const [own, started] = [++turn, performance.now()];
  if (isSigningIn) return;
  try {
    if (!document.hidden || own === 1) await update(() => own === turn);
  } catch (error) {
    if (own === turn) showFailure(error);
  }
  const rest = Math.max(POLL_MS, Math.min(REST * (performance.now() - started), REST * POLL_MS));
  if (own === turn) timer = setTimeout(refresh, rest);
}

async function update(isLatest) {
  const list = await request("_dashboard/models");
  if (!isLatest()) return;
  if (!location.hash && list.models.length) history.replaceState(null, "", `#${mostUrgent(list.models)}`);
  const [address, { name, tree, instance, fault }] = [location.hash, readAddress()];
  drawModels(list.models, name);
  if (fault) throw new Failure(fault, 404);
  // Another site's frame could lead the reader's clicks.
  mayWrite = list.may_write && window.top === window;
  const against = d3.select("#against").property("value");
  const model = name ? await getContent(name, { tree, instance, against, known: shown?.state ?? "" }) : {};
  if (!isLatest() || location.hash !== address) return;
  report("poll");
  if (model && !model.tree) return showEmpty(name);
  show("model");
  if (model && shown && model.instance !== shown.instance) announce("");
  shown = Object.assign(model ?? shown, { asked: tree });
  history.replaceState(null, "", addressOf(shown, tree));
  if (model) draw();
}

function draw() {
  document.title = `${shown.description.name} · tsdt-stream`;
  const parts = [drawHeader, drawVersions, drawTree, drawForm, drawExports, drawChanges, drawRules, drawChart];
  for (const drawPart of [...parts, drawDrifts, drawRivals]) drawPart(shown);
  drawReleases(shown, mayWrite);
  drawDecisions(shown, mayWrite);
}

function show(id) {
  for (const part of ["sign-in", "empty", "failure", "model"]) showIf(`#${part}`, part === id);
  if (id !== "model") {
    [shown, document.title] = [null, "tsdt-stream"];
    d3.select("#confirmation").node().close();
  }
  showIf("#sign-out", token.get());
}

function showEmpty(name) {
  show("empty");
  drawCommands(name, Boolean(token.get()));
}

function showFailure(error) {
  if (!(error instanceof Failure)) reportError(error);
  report("poll", error.mayPass ? error : null);
  if (error.status === 401) return signOut(token.get() && "The server refused that token.");
  const { name, tree } = readAddress();
  // What was fetched may stay, under the notice, unless the address now asks for something else.
  if (error.mayPass) return show(shown && shown.description.name === name && shown.asked === tree ? "model" : null);
  show("failure");
  drawFailure(error, name, tree);
}

/** It needs no server: all that was fetched leaves the page at once. */
function signOut(reason) {
  token.forget();
  [isSigningIn, turn] = [true, turn + 1];
  forgetPolls();
  forgetRow();
  drawModels([]);
  d3.selectAll("[data-fetched]").text("");
  d3.select("#sought").property("value", "");
  show("sign-in");
  announce(reason);
  d3.select("#token").node().focus();
}

function useTheme(scheme) {
  d3.select("#theme").property("value", scheme);
  document.documentElement.style.colorScheme = scheme;
  localStorage.setItem("tsdt-theme", scheme);
}

d3.select("#sign-in").on("submit", (event) => {
  event.preventDefault();
  token.set(d3.select("#token").property("value").trim());
  event.target.reset();
  announce("");
  isSigningIn = false;
  refresh();
});
d3.selectAll("#sign-out, .other-token").on("click", () => signOut(""));
d3.select("#against").on("change", refresh);
d3.select("#theme").on("change", (event) => useTheme(event.target.value));
d3.select(window).on("hashchange tsdt-changed", refresh).on("resize", () => shown && draw());
d3.select(document).on("visibilitychange", refresh);

useTheme(localStorage.getItem("tsdt-theme") ?? "light dark");
refresh();
watchConnection();
