// Saves the tree on show as a file that names it, inside and out.

import { getContent, request } from "./api.js";
import { announce, fill, showIf, write } from "./dom.js";
import { nameOf } from "./words.js";

const commented = (mark) => (text, caption) => `${mark}${caption}\n${text}`;
const FORMATS = { // each with its suffix, and its way to take a caption
  sql: ["sql", commented("-- ")],
  python: ["py", commented("# ")],
  rules: ["txt", commented("")],
  text: ["txt", commented("")],
  svg: ["svg", (text, caption) => text.replace(/<title>[^<]*/, `<title>${caption}`)],
  dot: ["dot", commented("// ")],
  json: ["json", String], // It has its version, and may hold no comment.
};

const valueOf = (selector) => d3.select(selector).property("value");
const close = () => d3.select("#export").property("open", false);

export function drawExports(model) {
  const { labels, classes } = model.tree;
  const chances = labels.map((label, at) => [label, `the probability of ${classes[at]}`]);
  const choices = [["", "the prediction"], ...chances.filter(([label]) => label && labels.indexOf(label) === labels.lastIndexOf(label))];
  write(fill("#gives", "option", choices, "", ([label]) => label).attr("value", ([label]) => label), ([, text]) => text);
  d3.select("#formats").on("submit", (event) => {
    event.preventDefault();
    close().select("summary").node().focus();
    save(model, valueOf("#format")).catch((error) => announce(`Nothing was exported. ${error.message} Try again.`));
  });
  offerOptions();
}

function offerOptions() {
  const takesClass = ["sql", "python"].includes(valueOf("#format")) && d3.selectAll("#gives option").size() > 1;
  for (const [id, applies] of [["#dialect", valueOf("#format") === "sql"], ["#gives", takesClass]]) {
    showIf(`label:has(${id})`, applies).select("select").property("disabled", !applies);
  }
}

async function save({ description: { name }, shown, instance }, format) {
  await getContent(name, { instance }); // The name may be another model's by now.
  const options = [...new FormData(d3.select("#formats").node())].filter(([, value]) => value);
  const which = shown.release ? { release: shown.release } : { version: shown.version };
  const text = await request(`v1/models/${name}/tree`, { query: { ...which, ...Object.fromEntries(options) }, as: "text" });
  const [suffix, captioned] = FORMATS[format];
  const caption = `${name}, ${nameOf(shown)}${shown.release ? `, of version ${shown.version}` : ""}`;
  const { dialect, proba_of } = Object.fromEntries(options);
  const parts = [name, nameOf(shown).replace(" ", "-"), format === "rules" && format, dialect, proba_of && `p-${proba_of.slice(0, 40).replace(/[^\p{L}\p{N}.-]+/gu, "_")}`];
  const href = URL.createObjectURL(new Blob([captioned(text, caption)]));
  d3.create("a").attr("href", href).attr("download", `${parts.filter(Boolean).join("-")}.${suffix}`).node().click();
  URL.revokeObjectURL(href);
}

fill("#format", "option", Object.keys(FORMATS)).text(String);
d3.select("#format").on("change", offerOptions);
d3.select(document).on("click.export keydown.export", ({ type, key, target }) => {
  if (type === "click" ? !target.closest("#export") : key === "Escape") close();
});
