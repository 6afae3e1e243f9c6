// Keeps the page in step with its address and with the server.

import { addressOf, readAddress } from "./address.js";
import { drawAlternatives } from "./alternatives.js";
import { Failure, getContent, request, token } from "./api.js";
import { announce, reviewBanner } from "./banner.js";
import { drawChanges } from "./changes.js";
import { drawChart } from "./chart.js";
import { forgetPolls, report, watchConnection } from "./connection.js";
import { drawDecisions } from "./decisions.js";
import { forgetDifferences } from "./differences.js";
import { showIf, write } from "./dom.js";
import { drawEditing } from "./editing.js";
import { drawExports } from "./exports.js";
import { drawHeader } from "./header.js";
import { drawHistory } from "./history.js";
import { drawModels, markModel, mostUrgent } from "./models.js";
import { drawCommands, drawFailure } from "./notices.js";
import { drawReleases } from "./releases.js";
import { drawRivals } from "./rivals.js";
import { drawForm, forgetRow } from "./row.js";
import { drawRules } from "./rules.js";
import { drawTree } from "./tree.js";
import { drawVersions } from "./versions.js";

const POLL_MS = 1500;
const REST = 4; // A slow poll is followed by a rest of so many times its length, up to so many usual rests.
const PARTS = [
  drawHeader, drawVersions, drawEditing, drawTree, drawForm, drawExports, drawChanges, drawRules, drawChart,
  drawHistory, drawRivals, drawReleases, drawAlternatives, drawDecisions,
];

let shown = null; // the model on the page, with the `address` that it answers
let focused; // before the view began to load
let turn = 0;
let timer;

const isSigningIn = () => !d3.select("#sign-in").property("hidden");

async function refresh() {
  clearTimeout(timer);
  const [own, started] = [++turn, performance.now()];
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
  const mayWrite = list.may_write && window.top === window;
  const known = shown?.address === address && shown.mayWrite === mayWrite ? shown.state : "";
  const against = d3.select("#against").property("value");
  const model = name ? await getContent(name, { tree, instance, against, known }) : {};
  if (!isLatest() || location.hash !== address) return;
  report("poll");
  if (model && !model.tree) return showEmpty(name);
  show("model");
  if (!model) return;
  history.replaceState(null, "", addressOf(model, tree));
  shown = Object.assign(model, { address: location.hash, mayWrite });
  draw();
}

function draw() {
  document.title = `${shown.description.name} · tsdt-stream`;
  reviewBanner(shown);
  for (const drawPart of PARTS) drawPart(shown);
}

/** Another model leaves the page at once. Another tree of this one is dimmed, and takes no action. */
function followAddress() {
  if (!isSigningIn() && shown?.address !== location.hash) {
    const { name } = readAddress();
    markModel(name);
    if (shown?.description.name !== name) show(null);
    setLoading(true);
  }
  refresh();
}

function setLoading(isLoading) {
  const wasLoading = d3.select("main").attr("aria-busy") === "true";
  if (isLoading && !wasLoading) focused = document.activeElement;
  d3.select("main").attr("aria-busy", isLoading);
  d3.selectAll("[data-acts]").property("inert", isLoading);
  write("#loading", isLoading && "Loading…");
  if (isLoading) closePopups();
  else if (wasLoading && document.activeElement === document.body) focused?.focus({ preventScroll: true });
}

function closePopups() {
  d3.select("#confirmation").node().close();
  d3.select("#export").property("open", false);
}

function show(id) {
  if (isSigningIn() && id !== "sign-in") announce("");
  for (const part of ["sign-in", "empty", "failure", "model"]) showIf(`#${part}`, part === id);
  if (id !== "model") {
    [shown, document.title] = [null, "tsdt-stream"];
    reviewBanner(null);
    forgetDifferences();
    closePopups();
  }
  setLoading(false);
  showIf("#sign-out", token.get());
}

function showEmpty(name) {
  show("empty");
  drawCommands(name, Boolean(token.get()));
}

function showFailure(error) {
  if (!(error instanceof Failure)) reportError(error);
  report("poll", error.mayPass ? error : null);
  // The form stays until the server lets the page in, with a token or without.
  if (isSigningIn() && !token.get() && (error.status === 401 || error.mayPass)) return;
  if (error.status === 401) return signOut(token.get() && "The server refused that token.");
  // What was fetched may stay, under the notice, unless the address now asks for something else.
  if (error.mayPass) return show(shown?.address === location.hash ? "model" : null);
  const { name, tree } = readAddress();
  show("failure");
  drawFailure(error, name, tree);
}

/** It needs no server: all that was fetched leaves the page at once. */
function signOut(reason) {
  token.forget();
  turn += 1;
  clearTimeout(timer);
  timer = setTimeout(refresh, POLL_MS);
  forgetPolls();
  forgetRow();
  drawModels([]);
  d3.selectAll("[data-fetched]").text("");
  d3.selectAll("#sought, #threshold").property("value", "");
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
  refresh();
});
d3.selectAll("#sign-out, .other-token").on("click", () => signOut(""));
d3.select("#against").on("change", refresh);
d3.select("#theme").on("change", (event) => useTheme(event.target.value));
d3.select(window)
  .on("hashchange", followAddress)
  .on("tsdt-changed", () => {
    if (shown) shown.address = null; // What is on show is known to be out of date.
    followAddress();
  })
  .on("resize", () => shown && draw());
d3.select(document).on("visibilitychange", refresh);

useTheme(localStorage.getItem("tsdt-theme") ?? "light dark");
followAddress();
watchConnection();
