// A class's colour depends only on its place among the model's classes, which no version changes.

const GOLDEN_ANGLE = 137.508; // Each new hue falls in the widest gap among the earlier ones.
const LIGHTNESSES = [0.78, 0.5, 0.64];
export const REST = "#8d98a7"; // for all of a node's classes but its likeliest

export const colourOf = ({ palette }, code) =>
  palette[code] ?? `oklch(${LIGHTNESSES[code % 3]} 0.13 ${((GOLDEN_ANGLE * code) % 360).toFixed(1)})`;

/** A node's shares, each with its colour. */
export function mixOf(tree, { mix }) {
  const parts = mix.map(([code, share]) => ({ share, colour: colourOf(tree, code) }));
  const rest = 1 - d3.sum(parts, ({ share }) => share);
  return rest > 1e-9 ? [...parts, { share: rest, colour: REST }] : parts;
}
