// What stands above the tree: which tree it is, its own figures, and the model's warnings and constraints.

import { define, fill, showIf, write } from "./dom.js";
import { capital, count, fullNameOf, lossAs, METRICS, nameOf, percent, plural, sentence, when } from "./words.js";

const BESIDE = { accuracy: [], log_loss: ["roc_auc", "average_precision"], mae: ["r2"] };

export function drawHeader(model) {
  const { description, shown } = model;
  write("#name", description.name);
  write("#standing", standing(model)).classed("served", shown.is_served);
  write("#facts", facts(model).filter(Boolean).join(" · "));
  define("#figures", [
    ["Events", count(shown.n_seen), shown.is_latest ? "learnt" : shown.draft ? "when it was made" : `learnt by ${nameOf(shown)}`],
    ["Leaves", count(shown.n_leaves), shown.optimal && !model.tree.isYoung && "proven optimal"],
    ...scores(model),
  ]);
  write(fill("#warnings", "li", warnings(model).filter(Boolean)), String);
  const limits = constraints(description.parameters).filter(Boolean);
  write(fill("#constraints ul", "li", limits), String);
  write("#constraints small", shown.is_latest ? "Constraints" : "Constraints now, which this tree may predate");
  showIf("#constraints", limits.length);
}

function standing({ shown, description }) {
  const name = shown.draft ? "A draft" : capital(fullNameOf(shown));
  const served = description.release ? `release ${description.release}` : `version ${description.version}`;
  return `${name}${shown.is_latest ? ", the latest" : ""} · ${shown.is_served ? "served" : `not served: ${served} is`}`;
}

function facts({ description: model, status, shown, n_set_aside, label_delay }) {
  const ofTheLearner = [
    model.n_rows_held && model.n_rows_held < model.n_seen && `fitted to ${plural(model.n_rows_held, "event")}`,
    n_set_aside && `${plural(n_set_aside, "older row is", "older rows are")} set aside`,
    ...model.limits_met.map((limit) => `at its limit ${limit}`),
  ];
  return [
    model.parameters.learner === "classic" && "TSDT as published",
    plural(model.n_features, "feature"),
    model.parameters.task === "regression" ? "regression" : plural(model.n_classes, "class", "classes"),
    ...(shown.is_latest ? ofTheLearner : []),
    status.last_event && `last event ${when(1000 * status.last_event)}`,
    label_delay && `labels come about ${plural(label_delay, "event")} late`,
    model.n_pending && `${plural(model.n_pending, "prediction awaits", "predictions await")} a label`,
  ];
}

function scores(model) {
  const { shown, tree, status: { metric, standing: now, is_standing_old, has_had_releases }, fewest, description: { release } } = model;
  if (tree.isYoung) return [];
  if (!shown.scores) return fit(model);
  const entry = (label, value, baseline) => [capital(label), value ?? "–", value ? `baseline ${baseline}` : "too few scored"];
  const score = (label, name, own) => {
    const { format, baseline } = METRICS[name];
    if (own.n < fewest) return entry(label);
    return own[name] === null ? [capital(label), "–", "not defined"] : entry(label, format(own[name]), format(own[baseline]));
  };
  const { overall, recent } = shown.scores;
  const { name } = METRICS[metric];
  const span = release ? `${name} since release ${release}` : `overall ${name}${has_had_releases ? ", with releases" : ""}`;
  // The standing leaves out the events of whatever was served before.
  const ofServed = now ? [now.loss, now.baseline].map((loss) => lossAs(metric, loss)) : [];
  return [
    shown.is_served ? entry(is_standing_old ? `${name} when last served` : `recent ${name}`, ...ofServed) : score(`recent ${name}`, metric, recent),
    score(span, metric, overall),
    ...BESIDE[metric].map((other) => score(METRICS[other].name, other, overall)),
  ];
}

/** For a tree that is not being scored. Its rows chose it, so these flatter it. */
function fit({ shown, tree }) {
  const names = tree.root.std ? ["r2", "rmse"] : ["accuracy", "log_loss"];
  return names.map((name, at) => [capital(METRICS[name].name), METRICS[name].format(shown.fit[at]), "on its own rows"]);
}

function warnings({ description, shown, tree, fewest, status: { metric, standing: now, is_standing_old } }) {
  const [start, verb] = is_standing_old ? ["When it was last served, the", "was"] : ["The recent", "is"];
  const recent = now && `${start} ${METRICS[metric].name} of what is served ${verb} ${lossAs(metric, now.loss)}`;
  return [
    tree.isYoung && `Too little data to judge: this tree has learnt ${plural(shown.n_seen, "event")}, and figures need ${fewest}.`,
    now?.has_fallen && `${recent}, against ${lossAs(metric, now.overall)} overall. Look at the chart, and at the latest events.`,
    now?.is_weak && !now.has_fallen && `${recent}, and ${METRICS[metric].naive} would give ${lossAs(metric, now.baseline)}. Check the labels and the features.`,
    ...description.warnings.map((text) => sentence(shown.is_latest ? text : `of the model as it is now: ${text}`)),
  ];
}

function constraints({ task, max_leaves, min_leaf_rows, monotone, exclude, class_costs, fixed_splits }) {
  const costs = class_costs === "balanced" ? [] : Object.entries(class_costs ?? {});
  const subject = task === "regression" ? "the prediction" : "the greater label's probability";
  return [
    fixed_splits && "its first tests are fixed",
    max_leaves && `at most ${plural(max_leaves, "leaf", "leaves")}`,
    min_leaf_rows > 1 && `at least ${count(min_leaf_rows)} rows in a leaf`,
    ...Object.entries(monotone ?? {}).map(([name, sign]) => sign && `${subject} never ${sign > 0 ? "falls" : "rises"} as ${name} rises`),
    exclude?.length && `never uses ${exclude.join(", ")}`,
    class_costs === "balanced" && "balanced costs",
    ...costs.map(([label, cost]) => `missing ${label} costs ${cost}`),
  ];
}
