// Requests to the service, with the token that this tab was given.

const KEY = "tsdt-token";

export const token = {
  get: () => sessionStorage.getItem(KEY),
  set: (value) => sessionStorage.setItem(KEY, value),
  forget: () => sessionStorage.removeItem(KEY),
};

/** Paths are relative, so that a proxy may serve the page under a prefix. */
export async function get(path) {
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  const response = await fetch(path, { headers, signal: AbortSignal.timeout(60_000) }).catch(() => {
    throw new Error("The server does not answer. Trying again…");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  const error = new Error(detail ?? `The server answered ${response.status}.`);
  throw Object.assign(error, { status: response.status });
}

export const getJson = async (path) => (await get(path)).json();

export async function download(path, fileName) {
  const href = URL.createObjectURL(await (await get(path)).blob());
  d3.create("a").attr("href", href).attr("download", fileName).node().click();
  URL.revokeObjectURL(href);
}
