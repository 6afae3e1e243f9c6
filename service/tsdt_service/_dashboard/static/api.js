// Requests to the service, with the token that this tab was given.

import { sentence } from "./words.js";

const KEY = "tsdt-token";
const PASSING = [429, 502, 503, 504];

export const token = {
  get: () => sessionStorage.getItem(KEY),
  set: (value) => sessionStorage.setItem(KEY, value),
  forget: () => sessionStorage.removeItem(KEY),
};

export class Failure extends Error {
  /** With no `status`, nothing answered. One that `mayPass` says nothing about the model. */
  constructor(message, status) {
    super(message);
    Object.assign(this, { status, mayPass: !status || PASSING.includes(status) });
  }
}

/** Paths are relative, so that a proxy may serve the page under a prefix. An empty answer is null. */
export async function request(path, { query = {}, method, body, ifMatch, seconds = 60, as = "json" } = {}) {
  const headers = {
    ...(token.get() && { Authorization: `Bearer ${token.get()}` }),
    ...(body && { "Content-Type": "application/json" }),
    ...(ifMatch && { "If-Match": ifMatch }),
  };
  const options = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(1000 * seconds) };
  const lost = () => Promise.reject(new Failure("The server does not answer."));
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, options).catch(lost);
  if (response.ok) return response.status === 204 ? null : response[as]().catch(lost);
  const { detail } = await response.json().catch(() => ({}));
  const cause = typeof detail === "string" ? detail : `the server, or a proxy before it, answers ${response.status}`;
  throw new Failure(sentence(cause), response.status);
}

export async function getContent(name, query) {
  const model = await request(`_dashboard/models/${name}`, { query });
  if (model?.tree) Object.assign(model.tree, { nodes: linked(model.tree.root, []), isYoung: model.shown.n_seen < model.fewest });
  return model;
}

/** The nodes in reading order, each with its `path` from the root. */
function linked(node, above, nodes = []) {
  nodes.push(Object.assign(node, { path: [...above, node] }));
  for (const child of node.children ?? []) linked(child, node.path, nodes);
  return nodes;
}
