// Tells what came of something that the reader did, for as long as that is true and about what is on show.

import { showIf, write } from "./dom.js";

const NEXT_STEPS = {
  401: "Sign in again.",
  403: "Use the write token.",
  404: "Pick a model from the list.",
  412: "Read the tree that is now on show, and act on that.",
};

let holds = () => true;

/** `isTrue` takes each model that is drawn from now on, or null if none is. */
export function announce(text, isTrue = () => true) {
  holds = isTrue;
  write("#outcome span", text);
  showIf("#outcome", text);
}

export function reviewBanner(model) {
  if (!holds(model)) announce("");
}

/** Runs an action on a model. A failure is told with `whatFailed`, and a next step if there is one. */
export async function attempt({ instance }, whatFailed, action) {
  announce("");
  try {
    return await action();
  } catch (error) {
    if (!("mayPass" in error)) throw error;
    const next = error.mayPass ? "Try again when the server answers." : NEXT_STEPS[error.status] ?? "";
    announce(`${whatFailed} ${error.message} ${next}`.trim(), (model) => model?.instance === instance);
  }
}

d3.select("#outcome button").on("click", () => announce(""));
