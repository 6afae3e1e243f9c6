// Keeps the page in step with its address and with the server.

import { download, getJson, token } from "./api.js";
import { drawChart } from "./chart.js";
import * as panels from "./panels.js";
import { drawForm } from "./row.js";
import { drawTree } from "./tree.js";

const POLL_MS = 1500;
const MODELS_PER_POLL = 100; // a longer list is fetched less often
const SUFFIXES = { svg: "svg", text: "txt", rules: "txt", sql: "sql", python: "py", dot: "dot", json: "json" };

let models = [];
let shown = null; // the model on the page, and the state that it was fetched in
let turn = 0;
let timer;

/** The address is #name, or #name@version for an earlier one. */
function wanted() {
  const [name, version] = location.hash.slice(1).split("@");
  const query = /^\d+$/.test(version) ? `version=${version}` : "";
  return { name: name || models[0]?.name, query };
}

async function refresh() {
  clearTimeout(timer);
  const own = ++turn;
  try {
    if (!document.hidden || own === 1) await update(() => own === turn);
  } catch (error) {
    if (own === turn) showFailure(error);
    if (error.status === 401) return;
  }
  if (own === turn) timer = setTimeout(refresh, POLL_MS);
}

async function update(isLatest) {
  if (!shown || turn % Math.ceil(models.length / MODELS_PER_POLL || 1) === 0) {
    models = await getJson("v1/models");
  }
  const { name, query } = wanted();
  panels.drawModels(models, name);
  if (!name) return showEmpty("churn");
  const path = `models/${encodeURIComponent(name)}`;
  const description = await getJson(`v1/${path}`);
  const state = JSON.stringify([description, query]);
  const isNew = description.n_seen > 0 && state !== shown?.state;
  const model = isNew ? await getJson(`_dashboard/${path}?${query}`) : shown?.model;
  if (!isLatest()) return;
  if (!location.hash) history.replaceState(null, "", `#${name}`);
  if (!description.n_seen) return showEmpty(name);
  show("model");
  if (isNew) draw(model);
  shown = { state, model };
}

function draw(model) {
  const { name, version: live } = model.description;
  const goTo = (version) => (location.hash = version === live ? name : `${name}@${version}`);
  document.title = `${name} · tsdt-stream`;
  panels.drawHeader(model);
  panels.drawVersions(model, goTo);
  panels.drawChanges(model);
  panels.drawRivals(model.rivals, model.objective);
  drawTree(name, model.tree);
  drawForm(name, model.tree);
  d3.select("#over-time").property("hidden", !model.curve);
  if (model.curve) drawChart(model, goTo);
}

function show(id, problem = "") {
  for (const part of ["sign-in", "empty", "model"]) document.getElementById(part).hidden = part !== id;
  if (id !== "model") shown = null;
  d3.select("#sign-out").property("hidden", !token.get());
  d3.select("#problem").property("hidden", !problem).text(problem);
}

function showEmpty(name) {
  show("empty");
  panels.drawCommands(name, Boolean(token.get()));
}

function showFailure({ status, message }) {
  if (status !== 401) return show(shown && !status ? "model" : null, message);
  const wasRefused = token.get();
  token.forget();
  panels.drawModels((models = []));
  show("sign-in", wasRefused ? "The server refused that token." : "");
  d3.select("#token").node().focus();
}

function exportAs(format) {
  const { name, query } = wanted();
  d3.select("#export").property("open", false).select("summary").node().focus();
  download(`v1/models/${name}/tree?format=${format}&${query}`, `${name}.${SUFFIXES[format]}`).catch(
    (error) => alert(error.message),
  );
}

function useTheme(scheme) {
  d3.select("#theme").property("value", scheme);
  document.documentElement.style.colorScheme = scheme;
  localStorage.setItem("tsdt-theme", scheme);
}

d3.select("#formats").selectAll("button").data(Object.keys(SUFFIXES)).join("button")
  .text(String)
  .on("click", (_, format) => exportAs(format));
d3.select("#sign-in").on("submit", (event) => {
  event.preventDefault();
  token.set(d3.select("#token").property("value").trim());
  event.target.reset();
  refresh();
});
d3.select("#sign-out").on("click", () => {
  token.forget();
  refresh();
});
d3.select("#filter").on("input", () => panels.drawModels(models, wanted().name));
d3.select("#theme").on("change", (event) => useTheme(event.target.value));
d3.select(window).on("hashchange", refresh).on("resize", () => shown && draw(shown.model));
d3.select(document).on("visibilitychange", refresh).on("click keydown", ({ type, key, target }) => {
  if (type === "click" ? !target.closest("#export") : key === "Escape") d3.select("#export").property("open", false);
});

useTheme(localStorage.getItem("tsdt-theme") ?? "light dark");
refresh();
