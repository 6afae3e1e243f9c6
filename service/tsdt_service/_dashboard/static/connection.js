// Says when the page has stopped following the server. A probe of its own finds that out in seconds.

import { request } from "./api.js";
import { showIf, write } from "./dom.js";
import { when } from "./words.js";

const [PROBE_MS, PATIENCE_SECONDS] = [1000, 3];

const faults = { probe: null, poll: null };
let updated;

/** Notes how the latest probe or poll went: with an error, or with none. */
export function report(source, error = null) {
  faults[source] = error;
  if (source === "poll" && !error) updated = Date.now();
  const fault = faults.probe ?? faults.poll;
  const age = updated ? ` What you see is as of ${when(updated)}.` : "";
  write("#connection", fault && `${fault.message}${age} Check that tsdt serve is running; this page keeps trying.`);
  showIf("#connection", fault);
}

export function forgetPolls() {
  [faults.poll, updated] = [null, null];
  report("probe", faults.probe);
}

export async function watchConnection() {
  if (!document.hidden) {
    // Any answer of the service's own shows that it is there.
    const error = await request("health/live", { seconds: PATIENCE_SECONDS }).then(() => null, (failure) => failure);
    report("probe", error?.mayPass ? error : null);
  }
  setTimeout(watchConnection, PROBE_MS);
}
