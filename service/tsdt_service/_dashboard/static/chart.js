// The metric that suits the model over time, with its interval, its baseline, and what happened when.

import { addressOf } from "./address.js";
import { fill, showIf, write } from "./dom.js";
import { ALARMS } from "./history.js";
import { capital, count, METRICS, plural, when } from "./words.js";

const MARGIN = { top: 8, right: 20, bottom: 22, left: 52 };
const TICK = 12; // the height of a short mark
const FEW_DRIFTS = 20; // with more, marks of full height would hide the curve
const KEY_STEPS = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };
const LAYERS = `<g class="axis x"/><g class="axis y"/><path class="band"/><g class="marks"/>
  <path class="baseline"/><path class="value"/><circle class="cursor"/>`;

const svg = d3.select("#chart");
let pinned = {}; // the model and the event that are being read, which a live update must keep

export function drawChart(model) {
  const { description, curve: points, births, alarms, status: { metric }, instance } = model;
  const isReadable = d3.sum(points, ({ n }) => n) >= model.fewest;
  const { name, format, naive } = METRICS[metric];
  write("#over-time h2", capital(`${name} of what was served`));
  write("#key-value span", `${name}${metric === "accuracy" ? "" : " (lower is better)"}, with its 95% interval`);
  write("#key-baseline span", `baseline: ${naive}`);
  showIf("#plot", isReadable);
  if (!isReadable) return write("#reading", `Too few predictions have been scored: the chart starts at ${model.fewest}.`);

  const { width, height } = svg.node().getBoundingClientRect();
  const [left, right, bottom] = [MARGIN.left, width - MARGIN.right, height - MARGIN.bottom];
  const x = d3.scaleLinear([0, description.n_seen], [left, right]);
  const y = d3.scaleLinear(heights(points, metric), [bottom - TICK, MARGIN.top + TICK]).nice(4).clamp(true);
  const layers = fill("#chart", "g", [model], LAYERS);
  const events = x.ticks(width / 110).filter(Number.isInteger);
  layers.select(".x").attr("transform", `translate(0,${bottom})`).call(d3.axisBottom(x).tickValues(events).tickFormat(count));
  const tickFormat = metric === "accuracy" ? "~%" : y.domain()[1] < 1e4 ? "~g" : "~s";
  layers.select(".y").attr("transform", `translate(${left},0)`)
    .call(d3.axisLeft(y).ticks(4).tickFormat(d3.format(tickFormat)).tickSize(left - right));
  // A figure holds for its whole stretch, so the lines are steps.
  const corners = points.flatMap((point) => [[x(point.first - 1), point], [x(point.last), point]]);
  const level = (key, scale = y) => ([, point]) => scale(point[key]);
  const unbounded = y.copy().clamp(false); // A step that is off the scale leaves the picture.
  layers.select(".band").attr("d", d3.area(([along]) => along, level("low"), level("high"))(corners));
  for (const key of ["baseline", "value"]) layers.select(`.${key}`).attr("d", d3.line(([along]) => along, level(key, unbounded))(corners));
  drawMarks(model, x, bottom);
  const [oldest] = births;
  write("#key-structure span", oldest?.version > 1 ? `new tree, from version ${oldest.version} on` : "new tree");
  showIf("#key-alarm", alarms.some(({ change }) => change === "false_alarm"));

  let at;
  function read(place) {
    at = Math.max(0, Math.min(place, points.length - 1));
    const { first, last, value, low, high, baseline } = points[at];
    pinned = at < points.length - 1 ? { instance, event: last } : {};
    const figures = `${format(value)} (${format(low)} to ${format(high)}) against ${format(baseline)}`;
    write("#reading", `${figures}, in events ${count(first)} to ${count(last)}`);
    layers.select(".cursor").attr("r", 5).attr("cx", x((first + last) / 2)).attr("cy", y(value));
  }
  // The nearest step, so that a dip narrower than a finger can be read too.
  const nearest = ([px, py]) => d3.minIndex(points, ({ first, last, value }) =>
    Math.hypot(Math.max(0, x(first - 1) - px, px - x(last)), (y(value) - py) / 4));
  read(d3.bisector(({ last }) => last).left(points, pinned.instance === instance ? pinned.event : Infinity));
  svg
    .on("pointerdown pointermove", (event) => read(nearest(d3.pointer(event))))
    .on("pointerleave", (event) => event.pointerType === "mouse" && read(Infinity))
    .on("keydown", (event) => {
      if (!(event.key in KEY_STEPS)) return;
      event.preventDefault();
      read(at + KEY_STEPS[event.key]);
    });
}

/** A model's first guesses can have losses that would flatten all the rest. */
function heights(points, metric) {
  const settled = points.slice(Number(metric !== "accuracy" && points.length > 2));
  const [lowest, highest] = d3.extent(settled.flatMap(({ value, baseline }) => [value, baseline]));
  const margin = d3.median(settled, ({ low, high }) => high - low) / 2;
  return metric === "accuracy" ? [Math.max(0, lowest - margin), Math.min(1, highest + margin)] : [0, highest + margin || 1];
}

function drawMarks(model, x, bottom) {
  const { births, alarms, shown } = model;
  const isTree = ({ change }) => !(change in ALARMS);
  const isCrowded = alarms.length > FEW_DRIFTS;
  const marks = fill("#chart .marks", "line", [...alarms, ...births], "<title></title>")
    .attr("class", ({ change }) => `mark ${change}`)
    .classed("shown", (item) => isTree(item) && item.version === shown.version)
    .attr("x1", ({ n_seen }) => x(n_seen))
    .attr("x2", ({ n_seen }) => x(n_seen))
    .attr("y1", (item) => (isTree(item) ? bottom - TICK + 2 : MARGIN.top))
    .attr("y2", (item) => (!isTree(item) && isCrowded ? MARGIN.top + TICK - 2 : bottom))
    .on("click", (_, item) => isTree(item) && (location.hash = addressOf(model, `v${item.version}`)));
  write(marks.select("title"), ({ change, version, n_seen, n_leaves, time }) =>
    `${ALARMS[change] ?? `Version ${version}, with ${plural(n_leaves, "leaf", "leaves")},`} at event ${count(n_seen)}, on ${when(time)}`);
}
