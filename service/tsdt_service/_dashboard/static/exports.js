// Saves the tree on show as a file that names it, inside and out.

import { request } from "./api.js";
import { attempt } from "./banner.js";
import { fill, showIf, write } from "./dom.js";
import { capital, count, fullNameOf, nameOf } from "./words.js";

const commented = (mark) => (text, caption) => `${mark}${caption}\n${text}`;
const FORMATS = { // each with its suffix, and its way to take a caption
  sql: ["sql", commented("-- ")],
  python: ["py", commented("# ")],
  rules: ["txt", commented("")],
  text: ["txt", commented("")],
  svg: ["svg", (text, caption) => text.replace(/<title>[^<]*/, `<title>${caption}`)],
  dot: ["dot", commented("// ")],
  json: ["json"], // It has its version, and may hold no comment.
  onnx: ["onnx"],
};

const valueOf = (selector) => d3.select(selector).property("value");
const close = () => d3.select("#export").property("open", false);

/** An open menu keeps to the tree that it names. */
export function drawExports(model) {
  d3.select("#export").on("toggle", ({ target }) => target.open || drawExports(model));
  if (d3.select("#export").property("open")) return;
  write("#exported", `${capital(fullNameOf(model.shown))}, as of event ${count(model.shown.n_seen)}`);
  const { labels, classes } = model.tree;
  const chances = labels.map((label, at) => [label, `the probability of ${classes[at]}`]);
  const choices = [["", "the prediction"], ...chances.filter(([label]) => label && labels.indexOf(label) === labels.lastIndexOf(label))];
  write(fill("#gives", "option", choices, "", ([label]) => label).attr("value", ([label]) => label), ([, text]) => text);
  d3.select("#formats").on("submit", (event) => {
    event.preventDefault();
    close().select("summary").node().focus();
    attempt(model, "Nothing was exported.", () => save(model, valueOf("#format")));
  });
  offerOptions();
}

function offerOptions() {
  const takesClass = ["sql", "python"].includes(valueOf("#format")) && d3.selectAll("#gives option").size() > 1;
  for (const [id, applies] of [["#dialect", valueOf("#format") === "sql"], ["#gives", takesClass]]) {
    showIf(`label:has(${id})`, applies).select("select").property("disabled", !applies);
  }
}

async function save({ description: { name }, shown, etag }, format) {
  const options = [...new FormData(d3.select("#formats").node())].filter(([, value]) => value);
  const [suffix, captioned] = FORMATS[format];
  const query = { etag, ...Object.fromEntries(options) };
  const content = await request(`_dashboard/models/${name}/export`, { query, as: captioned ? "text" : "blob" });
  const caption = `${name}, ${shown.draft ? "a draft" : fullNameOf(shown)}`;
  const { dialect, proba_of } = Object.fromEntries(options);
  const parts = [name, shown.draft ? "draft" : nameOf(shown).replace(" ", "-"), format === "rules" && format, dialect, proba_of && `p-${proba_of.slice(0, 40).replace(/[^\p{L}\p{N}.-]+/gu, "_")}`];
  const href = URL.createObjectURL(new Blob([captioned?.(content, caption) ?? content]));
  d3.create("a").attr("href", href).attr("download", `${parts.filter(Boolean).join("-")}.${suffix}`).node().click();
  URL.revokeObjectURL(href);
}

fill("#format", "option", Object.keys(FORMATS)).text(String);
d3.select("#format").on("change", offerOptions);
d3.select(document).on("click.export keydown.export", ({ type, key, target }) => {
  if (type === "click" ? !target.closest("#export") : key === "Escape") close();
});
