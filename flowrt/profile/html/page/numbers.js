export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

export const greatest = (values) => values.reduce((most, value) => Math.max(most, value), 0);

/** The first index in [low, high) for which `holds`, given that it holds for all after that. */
export function bisect(low, high, holds) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function indicesOf(values, wanted) {
  const found = [];
  for (let i = values.indexOf(wanted); i >= 0; i = values.indexOf(wanted, i + 1)) found.push(i);
  return found;
}
