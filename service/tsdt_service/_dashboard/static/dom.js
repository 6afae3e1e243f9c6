// Small helpers over D3. Markup comes only from this page's own code: users' words are set as text.

import { isolated } from "./words.js";

const STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, Home: -Infinity, End: Infinity };

/** A child for each datum. A new one starts with `markup` in it. The focus stays, or else stays near. */
export function fill(selector, tag, data, markup = "", key = undefined) {
  const [parent, focused] = [d3.select(selector), document.activeElement];
  const hadFocus = parent.node().contains(focused);
  const children = parent.selectChildren(tag).data(data, key).join((enter) => enter.append(tag).html(markup));
  if (hadFocus && focused !== document.activeElement) {
    (focused.isConnected ? focused : parent.select("a[href], button").node())?.focus({ preventScroll: true });
  }
  return children;
}

/** Fills a <dl> with terms, each with its text and perhaps a note. */
export function define(selector, entries) {
  const rows = fill(selector, "div", entries, "<dt></dt><dd></dd><dd><small></small></dd>");
  ["dt", "dd", "small"].forEach((part, at) => write(rows.select(part), (texts) => texts[at]));
}

/** Sets text, and leaves it alone if it is the same, so that a selection or a click survives. */
export function write(target, text) {
  return (typeof target === "string" ? d3.select(target) : target).each(function (datum, at) {
    const wanted = isolated(String((typeof text === "function" ? text(datum, at) : text) || ""));
    if (this.textContent !== wanted) this.textContent = wanted;
  });
}

export const showIf = (selector, condition) => d3.select(selector).property("hidden", !condition);

/** A long list takes one press of Tab, and the arrows move within it. */
export function oneTabStop(list, selector) {
  const items = d3.select(list).selectAll(selector).nodes();
  const stop = items.find((item) => item === document.activeElement) ?? items.find((item) => item.ariaCurrent);
  for (const item of items) item.tabIndex = item === (stop ?? items[0]) ? 0 : -1;
  d3.select(list).on("keydown.arrows", (event) => {
    const at = items.indexOf(event.target);
    if (at < 0 || !(event.key in STEPS)) return;
    event.preventDefault();
    items[Math.max(0, Math.min(at + STEPS[event.key], items.length - 1))].focus();
    oneTabStop(list, selector);
  });
}
