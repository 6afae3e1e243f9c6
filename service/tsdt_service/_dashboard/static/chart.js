// Accuracy over time, with its credible band, the majority baseline, and what happened when.

import { count, percent, plural } from "./words.js";

const MARGIN = { top: 8, right: 20, bottom: 22, left: 42 };
const TICK = 12; // the height of a short mark
const FEW_DRIFTS = 20; // with more, marks of full height would hide the curve
const KEY_STEPS = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

const svg = d3.select("#chart");
const layer = (tag, name) => svg.append(tag).attr("class", name);
const [xAxis, yAxis] = [layer("g", "axis"), layer("g", "axis")];
const marks = layer("g", "marks");
const [band, baseline, accuracy] = ["band", "baseline", "accuracy"].map((name) => layer("path", name));
const cursor = layer("circle", "cursor");
let pinned = Infinity; // the event that is being read, which a live update must keep

export function drawChart({ description, curve: points, history, tree }, goTo) {
  const { width, height } = svg.node().getBoundingClientRect();
  const [left, right, bottom] = [MARGIN.left, width - MARGIN.right, height - MARGIN.bottom];
  const x = d3.scaleLinear([0, description.n_seen], [left, right]);
  const y = d3.scaleLinear(heights(points), [bottom - TICK, MARGIN.top]).nice(4).clamp(true);
  const along = (point) => x(point.n_seen);

  const events = x.ticks(width / 110).filter(Number.isInteger);
  xAxis.attr("transform", `translate(0,${bottom})`).call(d3.axisBottom(x).tickValues(events).tickFormat(count));
  yAxis.attr("transform", `translate(${left},0)`).call(d3.axisLeft(y).ticks(4, "%").tickSize(left - right));
  band.attr("d", d3.area(along, ({ low }) => y(low), ({ high }) => y(high))(points));
  baseline.attr("d", d3.line(along, (point) => y(point.baseline))(points));
  accuracy.attr("d", d3.line(along, (point) => y(point.accuracy))(points));

  d3.select("#key-alarm").property("hidden", !history.some(({ change }) => change === "false_alarm"));
  const isCrowded = history.filter(({ change }) => change !== "structure").length > FEW_DRIFTS;
  marks.selectAll("line")
    .data(history)
    .join((enter) => enter.append("line").call((line) => line.append("title")))
    .attr("class", ({ change }) => `mark ${change}`)
    .classed("shown", ({ version }) => version === tree.version)
    .attr("x1", along)
    .attr("x2", along)
    .attr("y1", ({ change }) => (change === "structure" ? bottom - TICK + 2 : MARGIN.top))
    .attr("y2", ({ change }) => (change !== "structure" && isCrowded ? MARGIN.top + TICK : bottom))
    .on("click", (_, { change, version }) => change === "structure" && goTo(version))
    .select("title")
    .text(caption);

  let at;
  function read(place) {
    at = Math.max(0, Math.min(place, points.length - 1));
    const point = points[at];
    pinned = at < points.length - 1 ? point.n_seen : Infinity;
    d3.select("#reading").text(point ? reading(point) : "No prediction has been scored yet.");
    cursor.attr("r", point ? 5 : 0);
    if (point) cursor.attr("cx", along(point)).attr("cy", y(point.accuracy));
  }
  read(d3.bisector(({ n_seen }) => n_seen).left(points, pinned));
  svg
    .on("pointermove", (event) => read(d3.bisector(along).center(points, d3.pointer(event)[0])))
    .on("pointerleave blur", () => read(Infinity))
    .on("keydown", (event) => {
      if (!(event.key in KEY_STEPS)) return;
      event.preventDefault();
      read(at + KEY_STEPS[event.key]);
    });
}

/** The first points rest on few rows, and their wide band would flatten the rest. */
function heights(points) {
  const settled = points.slice(points.length / 50);
  const lowest = d3.min(settled, ({ low, baseline }) => Math.min(low, baseline));
  const highest = d3.max(settled, ({ high, baseline }) => Math.max(high, baseline));
  return [lowest ?? 0, highest ?? 1];
}

function reading({ n_seen, n, accuracy, low, high, baseline }) {
  const figures = `${percent(accuracy)} (${percent(low)} to ${percent(high)}) against ${percent(baseline)}`;
  return `${figures}, in the ${plural(n, "prediction")} up to event ${count(n_seen)}`;
}

function caption({ change, version, n_seen, n_leaves }) {
  const tree = `Version ${version}, with ${plural(n_leaves, "leaf", "leaves")},`;
  return `${{ structure: tree, drift: "Drift", false_alarm: "Drift undone" }[change]} at event ${count(n_seen)}`;
}
