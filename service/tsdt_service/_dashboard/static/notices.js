// What the page shows in place of a model: how to start one, or why it cannot be shown.

import { showIf, write } from "./dom.js";

/** The sample goes to a model of its own, so that its class never lands in a real one. */
export function drawCommands(name, needsToken) {
  const url = new URL(".", location).href.slice(0, -1);
  const curl = [
    `curl ${url}/v1/models/${name === "example" ? "sample" : "example"}/events`,
    ...(needsToken ? ['-H "Authorization: Bearer $TSDT_WRITE_TOKEN"'] : []),
    "-H 'Content-Type: application/json'",
    `-d '{"x": {"plan": "free", "age": 23}, "y": "leaves"}'`,
  ];
  write("#empty h1", name ? `${name} has no events yet` : "No models yet");
  write("#curl", curl.join(" \\\n  "));
  write("#send", `tsdt send FILE --label COLUMN --model ${name || "churn"} --url ${url}`);
}

export function drawFailure({ status, message }, name, tree) {
  const isOfOneTree = name && tree !== "served" && !/no model named/.test(message);
  write("#failure h1", name ? `${name} cannot be shown${isOfOneTree ? " at this address" : ""}` : "Nothing is at this address");
  write("#cause", message);
  write("#next-step", nextStep(status, message, isOfOneTree));
  showIf("#way-back", isOfOneTree).attr("href", `#${name}`);
}

function nextStep(status, message, isOfOneTree) {
  if (!status) return "This is a fault in the page. Reload it; the browser's console has the details.";
  if (/is damaged/.test(message)) {
    return "Stop the server and restore this model's file from a backup, or delete the model. The others are not affected.";
  }
  if (status >= 500 || status === 403) return "Look in the server's log, and in that of any proxy. This page keeps trying.";
  if (isOfOneTree) return "The model's own page lists the versions and releases that it has.";
  return "It may have been deleted, or misspelt. Pick a model from the list.";
}
