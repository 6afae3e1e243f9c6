// The first splits that the search weighed, each with its interval.

import { fill, showIf, write } from "./dom.js";
import { percent } from "./words.js";

const FAR = 8; // half-widths of the best rival's interval
const VAGUE = 0.25; // An interval so wide on either side covers half of all accuracies.
const PLOT = '<svg aria-hidden="true"><g><line y1="50%" y2="50%"/><circle cy="50%" r="4"/></g><text y="50%">◂ far behind</text></svg>';

const margin = ({ std }) => 1.96 * std;

export function drawRivals({ rivals: all, shown }) {
  const isInNats = ["log_loss", "squared_error"].includes(shown.objective);
  const rivals = all.filter((rival) => isInNats || margin(rival) < VAGUE);
  showIf("#rivalry", rivals.length);
  write("#unit", isInNats ? ", in nats a row" : "");
  // A rival far behind the best would squeeze the others into a corner.
  const isFar = (rival) => rivals[0].mean - rival.mean > FAR * margin(rivals[0]);
  const ends = rivals.flatMap((r) => (isFar(r) ? [] : [r.mean - margin(r), r.mean + margin(r)]));
  const x = d3.scaleLinear(d3.extent(ends), ["5%", "95%"]);
  const rows = fill("#rivals tbody", "tr", rivals, `<th scope="row"></th><td>${PLOT}</td><td></td>`)
    .classed("served", ({ is_served }) => is_served);
  write(rows.select("th"), ({ split, is_served }) => (is_served ? `${split} (this tree's)` : split));
  rows.select("g").attr("display", (rival) => (isFar(rival) ? "none" : null));
  rows.select("text").attr("display", (rival) => (isFar(rival) ? null : "none"));
  rows.select("line")
    .attr("x1", (rival) => x(rival.mean - margin(rival)))
    .attr("x2", (rival) => x(rival.mean + margin(rival)));
  rows.select("circle").attr("cx", ({ mean }) => x(mean));
  const inNats = (rival) => `${rival.mean.toFixed(4)} ± ${margin(rival).toFixed(4)}`;
  const inPercent = (rival) => `${percent(rival.mean)} ± ${(100 * margin(rival)).toFixed(1)}`;
  write(rows.select("td:last-child"), isInNats ? inNats : inPercent);
}
