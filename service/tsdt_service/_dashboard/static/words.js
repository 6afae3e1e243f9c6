// Numbers and classes, as every part of the page writes them.

export const count = d3.format(",.0f");
export const percent = (share) => (share === null ? "–" : d3.format(".1%")(share));
export const figure = (number) => (number === null ? "–" : d3.format(",.4~r")(number));
export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

/** Short, but never 0% of something or 100% of less than all. */
export function roughly(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.995 && share < 1) return ">99%";
  return d3.format(share < 0.0995 ? ".1~%" : ".0%")(share);
}
