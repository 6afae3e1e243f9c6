// What is served, how it and the latest tree are doing, and the releases that could be served.

import { addressOf } from "./address.js";
import { approve, serve } from "./approval.js";
import { drawDifferences } from "./differences.js";
import { fill, showIf, write } from "./dom.js";
import { count, METRICS, nameOf, plural, recordOf, when } from "./words.js";

export function drawReleases(model) {
  const { description: { release, version }, releases, shown, etag, mayWrite } = model;
  write("#serving", release
    ? `Release ${release} answers predictions. The learner goes on behind it, and is at version ${version}.`
    : "The learner's latest tree answers predictions, and may change at any event. Approve a tree to hold it in place.");
  showIf("#trial", release);
  if (release) drawTrial(model);
  drawList(model);
  write("#approve", shown.release ? `Serve release ${shown.release}…` : `Approve ${nameOf(shown)}…`)
    .on("click", () => (shown.release ? serve(model, shown.release) : approve(model, nameOf(shown), etag)));
  showIf("#approve", mayWrite && !(shown.release && shown.is_served));
  showIf("#unpin", mayWrite && release).on("click", () => serve(model, null));
  showIf("#read-only", !mayWrite);
  showIf("#releases", releases.length);
}

function drawTrial(model) {
  const { description: { release, version }, trial, status: { metric }, fewest } = model;
  const { name: measure, format, baseline } = METRICS[metric];
  const cells = (side, field) => ["recent", "overall"].map((span) => {
    const scores = trial[side][span];
    return scores.n < fewest ? "too few events" : format(scores[field]);
  });
  write("#trial caption", `The ${measure} of each, on the ${plural(trial.live.overall.n, "event")} since release ${release} was served`);
  const rows = fill("#trial tbody", "tr", [
    [`Release ${release}`, ...cells("release", metric)],
    [`Latest tree`, ...cells("live", metric)],
    ["Baseline", ...cells("live", baseline)],
  ], '<th scope="row"></th>');
  write(rows.select("th"), ([title]) => title);
  write(rows.selectAll("td").data((row) => row.slice(1)).join("td"), String);
  write("#compare", `See the changes on version ${version}`).attr("href", addressOf(model, "live"));
  drawDifferences("#differences", model, { old: `${release}`, new: "live" });
}

function drawList(model) {
  const { releases, mayWrite, description: { release: served } } = model;
  const items = fill("#releases", "li", releases.toReversed(), "<div><a></a> <span></span><q></q><small></small><small></small></div><button></button>",
    ({ release }) => release);
  write(items.select("a"), ({ release }) => `Release ${release}`).attr("href", ({ release }) => addressOf(model, `${release}`));
  write(items.select("span"), ({ version, n_leaves, n_seen, time }) =>
    `${version ? `version ${version}` : "a reviewer's choice"} · ${plural(n_leaves, "leaf", "leaves")} · event ${count(n_seen)} · frozen ${when(time)}`);
  write(items.select("q"), ({ note }) => note);
  write(items.select("small"), ({ served: periods }) => periods.length
    ? `Served ${periods.map(({ start, end }) => (end ? `from ${when(start)} to ${when(end)}` : `since ${when(start)}`)).join("; ")}`
    : "Never served");
  write(items.select("small + small"), ({ release, record }) => record && release !== served && `When last served, ${recordOf(record)}.`);
  write(items.select("button"), ({ release, served: periods }) => `${periods.length ? "Go back to" : "Serve"} release ${release}…`)
    .property("hidden", ({ release }) => !mayWrite || release === served)
    .on("click", (_, { release }) => serve(model, release));
}
