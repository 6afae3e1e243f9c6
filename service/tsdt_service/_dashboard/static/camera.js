// Pans and zooms the tree's canvas.

export const LEGIBLE = 0.8; // the smallest scale that is chosen without being asked for
const PADDING = 14;
const NOTCH = Math.log2(1.25); // A wheel's notch zooms as a button does. A pinch sends smaller steps.

const viewport = d3.select("#viewport");
const zoom = d3.zoom()
  .scaleExtent([0.01, 2])
  .wheelDelta(({ deltaY, deltaMode }) => Math.max(-NOTCH, Math.min(-deltaY * (deltaMode ? 0.3 : 0.01), NOTCH)))
  .clickDistance(4)
  .filter((event) => (event.type === "wheel" ? event.ctrlKey || event.metaKey : !event.button))
  .on("zoom", ({ transform: { x, y, k }, sourceEvent }) => {
    d3.select("#canvas").style("transform", `translate(${x}px, ${y}px) scale(${k})`);
    if (sourceEvent) wasMoved = true;
  });
let wasMoved = false; // by the user, whose view a live update must then leave alone

const view = () => d3.zoomTransform(viewport.node());
const padded = ([[left, top], [right, bottom]]) =>
  [[left - PADDING, top - PADDING], [right + PADDING, bottom + PADDING]];

/** The scale at which a box fills the viewport. */
export function scaleFor(box) {
  const [[left, top], [right, bottom]] = padded(box);
  const { clientWidth, clientHeight } = viewport.node();
  return Math.min(clientWidth / (right - left), clientHeight / (bottom - top));
}

/** The canvas now holds this box. */
export function frame(box) {
  zoom.translateExtent(padded(box));
  if (wasMoved) return viewport.call(zoom.translateBy, 0, 0);
  viewport.call(zoom.scaleTo, Math.max(LEGIBLE, Math.min(scaleFor(box), 1.1)));
  viewport.call(zoom.translateTo, 0, 0, [PADDING, viewport.node().clientHeight / 2]);
}

/** Show the whole of a box, however small that makes it. */
export function fit(box) {
  wasMoved = scaleFor(box) < LEGIBLE;
  viewport.call(zoom.scaleTo, Math.min(scaleFor(box), 1.1));
}

/** On the canvas, from a view's height above the view to as much below it. */
export function heightsNear() {
  const { clientHeight } = viewport.node();
  return [-clientHeight, 2 * clientHeight].map((y) => view().invertY(y));
}

/** At most once in a frame. */
export function afterMoving(listener) {
  let frameId;
  zoom.on("zoom.after", () => {
    cancelAnimationFrame(frameId);
    frameId = requestAnimationFrame(listener);
  });
}

export function release() {
  wasMoved = false;
}

export function zoomBy(factor) {
  wasMoved = true;
  viewport.call(zoom.scaleBy, factor);
}

/** Pan no more than it takes to see a box. */
export function reveal(box) {
  const [[left, top], [right, bottom]] = padded(box).map((corner) => view().apply(corner));
  const { clientWidth, clientHeight } = viewport.node();
  const shift = (low, high, size) => Math.max(-low, Math.min(0, size - high)) / view().k;
  const [dx, dy] = [shift(left, right, clientWidth), shift(top, bottom, clientHeight)];
  wasMoved ||= Math.hypot(dx, dy) > 1;
  viewport.call(zoom.translateBy, dx, dy);
}

/** The wheel moves the tree as far as it goes, and then the page. */
function scroll(event) {
  if (event.ctrlKey || event.metaKey) return;
  const { x, y, k } = view();
  viewport.call(zoom.translateBy, -event.deltaX / k, -event.deltaY / k);
  if (Math.hypot(view().x - x, view().y - y) < 0.01) return;
  wasMoved = true;
  event.preventDefault();
}

viewport.call(zoom).on("dblclick.zoom", null).on("wheel.scroll", scroll, { passive: false });
d3.select("#zoom-in").on("click", () => zoomBy(1.25));
d3.select("#zoom-out").on("click", () => zoomBy(0.8));
