// The lists and figures around the tree. All that users wrote is set as text, never as markup.

import { count, figure, percent, plural } from "./words.js";

const MAX_LISTED = 200;
const FEW_MODELS = 10;
const FAR = 8; // half-widths of the best rival's interval
const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

export function drawModels(models, current) {
  const filter = d3.select("#filter").property("hidden", models.length <= FEW_MODELS);
  const sought = filter.property("hidden") ? "" : filter.property("value").trim().toLowerCase();
  const matches = models.filter(({ name }) => name.toLowerCase().includes(sought));
  const links = d3.select("#models").selectAll("li")
    .data(matches.slice(0, MAX_LISTED), ({ name }) => name)
    .join((enter) => enter.append("li").html("<a><b></b><small></small></a>"))
    .select("a")
    .attr("href", ({ name }) => `#${name}`)
    .attr("title", ({ name }) => name)
    .attr("aria-current", ({ name }) => (name === current ? "page" : null));
  links.select("b").text(({ name }) => name);
  links.select("small").text(({ damaged, n_seen, accuracy, r2 }) =>
    damaged ? "damaged" : `${plural(n_seen, "event")} · ${r2 === undefined ? percent(accuracy) : `R² ${percent(r2)}`}`,
  );
  const nUnlisted = matches.length - links.size();
  d3.select("#unlisted").text(nUnlisted ? `and ${count(nUnlisted)} more` : "");
}

export function drawCommands(name, needsToken) {
  const url = new URL(".", location).href.slice(0, -1);
  const curl = [
    `curl ${url}/v1/models/${name}/events`,
    ...(needsToken ? ['-H "Authorization: Bearer $TSDT_WRITE_TOKEN"'] : []),
    "-H 'Content-Type: application/json'",
    `-d '{"x": {"plan": "free", "age": 23}, "y": "leaves"}'`,
  ];
  const send = `tsdt send FILE --label COLUMN --model ${name} --url ${url}`;
  for (const [id, text] of [["#curl", curl.join(" \\\n  ")], ["#send", send]]) {
    if (d3.select(id).text() !== text) d3.select(id).text(text); // or a selection would be lost
  }
}

export function drawHeader({ description: model, baseline }) {
  const isRegression = model.parameters.task === "regression";
  const scores = isRegression ? [
    ["R²", percent(model.r2), "Each event is predicted before it is learnt"],
    ["Mean absolute error", figure(model.mae), "In the target's unit"],
    ["Running mean's error", figure(baseline), "That of predicting the mean so far"],
  ] : [
    ["Accuracy", percent(model.accuracy), "Each event is predicted before it is learnt"],
    ["Recent accuracy", percent(model.recent_accuracy), "Of the latest 1,000 predictions"],
    ["Majority baseline", percent(baseline), "The commonest label's share"],
  ];
  const facts = [
    model.parameters.learner === "classic" && "TSDT as published",
    plural(model.n_features, "feature"),
    isRegression ? "regression" : plural(model.n_classes, "class", "classes"),
    model.n_rows_held && model.n_rows_held < model.n_seen && `fitted to the latest ${plural(model.n_rows_held, "event")}`,
    model.n_drifts && plural(model.n_drifts, "drift alarm"),
    model.n_pending && `${plural(model.n_pending, "label")} awaited`,
    model.optimal && "proven optimal",
    ...model.limits_met.map((limit) => `at its limit ${limit}`),
  ];
  d3.select("#name").text(model.name);
  d3.select("#facts").text(facts.filter(Boolean).join(" · "));
  const figures = d3.select("#figures").selectAll("div")
    .data([
      ["Events", count(model.n_seen), "Labelled events learnt"],
      ["Leaves", count(model.n_leaves), "In the live tree"],
      ...scores,
    ])
    .join((enter) => enter.append("div").html("<dt></dt><dd></dd>"))
    .attr("title", ([, , meaning]) => meaning);
  figures.select("dt").text(([name]) => name);
  figures.select("dd").text(([, value]) => value);
}

export function drawVersions({ description, history, tree }, goTo) {
  const live = description.version;
  const earlier = history.filter(({ change, version }) => change === "structure" && version < live);
  const versions = [{ version: live }, ...earlier.reverse()];
  const at = versions.findIndex(({ version }) => version === tree.version);
  d3.select("#version")
    .on("change", (event) => goTo(Number(event.target.value)))
    .selectAll("option")
    .data(versions, ({ version }) => version)
    .join("option")
    .attr("value", ({ version }) => version)
    .attr("title", ({ time }) => time && when(time))
    .text(({ version, n_seen }) => `Version ${version} · ${n_seen ? `event ${count(n_seen)}` : "live"}`);
  d3.select("#version").property("value", tree.version);
  for (const [id, next] of [["#earlier", versions[at + 1]], ["#later", versions[at - 1]]]) {
    d3.select(id).attr("aria-disabled", !next).on("click", () => next && goTo(next.version));
  }
}

export function drawChanges({ history, tree: { version, changes } }) {
  const birth = history.find((item) => item.change === "structure" && item.version === version);
  d3.select("#changes-title").text(`What changed in version ${version}`);
  d3.select("#birth").text(birth ? `At event ${count(birth.n_seen)}, on ${when(birth.time)}.` : "");
  const items = d3.select("#changes").selectAll("li")
    .data(changes.length ? changes : [{ what: "There is no earlier tree to compare it with." }])
    .join((enter) => enter.append("li").html("<small></small><span></span>"));
  items.select("small").text(({ where }) => where);
  items.select("span").text(({ what }) => what);
}

export function drawRivals(rivals, objective) {
  const margin = ({ std }) => 1.96 * std;
  // A rival far behind the best would squeeze the others into a corner.
  const isFar = (rival) => rivals[0].mean - rival.mean > FAR * margin(rivals[0]);
  const ends = rivals.flatMap((r) => (isFar(r) ? [] : [r.mean - margin(r), r.mean + margin(r)]));
  const x = d3.scaleLinear(d3.extent(ends), ["5%", "95%"]);
  const plot = '<svg aria-hidden="true"><g><line/><circle r="4"/></g><text y="50%">◂ far behind</text></svg>';
  const rows = d3.select("#rivals tbody").selectAll("tr")
    .data(rivals)
    .join((enter) => enter.append("tr").html(`<th scope="row"></th><td>${plot}</td><td></td>`))
    .classed("served", ({ is_served }) => is_served);
  const name = ({ split, is_served }) => (is_served ? `${split} (in use)` : split);
  rows.select("th").text(name).attr("title", name);
  rows.select("g").attr("display", (rival) => (isFar(rival) ? "none" : null));
  rows.select("text").attr("display", (rival) => (isFar(rival) ? null : "none"));
  rows.select("line")
    .attr("x1", (rival) => x(rival.mean - margin(rival)))
    .attr("x2", (rival) => x(rival.mean + margin(rival)))
    .attr("y1", "50%")
    .attr("y2", "50%");
  rows.select("circle").attr("cx", ({ mean }) => x(mean)).attr("cy", "50%");
  const inNats = (rival) => `${rival.mean.toFixed(4)} ± ${margin(rival).toFixed(4)} nats a row`;
  const inPercent = (rival) => `${percent(rival.mean)} ± ${(100 * margin(rival)).toFixed(1)}`;
  rows.select("td:last-child").text(["log_loss", "squared_error"].includes(objective) ? inNats : inPercent);
}
