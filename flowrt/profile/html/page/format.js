// Numbers as people read them. Every time in the page is in nanoseconds.

const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];
const SIZE_UNITS = [
  [1e12, "TB"],
  [1e9, "GB"],
  [1e6, "MB"],
  [1e3, "kB"],
  [1, "B"],
];
const SHORT_UNITS = [
  [1e9, "G"],
  [1e6, "M"],
  [1e3, "k"],
  [1, ""],
];

const grouped = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

const unitFor = (value, units) =>
  units.find(([size]) => Math.abs(value) >= 0.9995 * size) ?? units.at(-1);

function scaled(value, units, space = "\u00a0") {
  const [size, name] = unitFor(value, units);
  return value ? `${rounded(value / size)}${space}${name}` : "0";
}

export const rounded = (value) =>
  Math.abs(value) >= 1000 ? count(value) : String(Number(value.toPrecision(3)));
export const count = (value) => grouped.format(value);
export const short = (value) => scaled(value, SHORT_UNITS, "");
export const bytes = (value) => scaled(value, SIZE_UNITS);
export const duration = (value) => scaled(value, TIME_UNITS);
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) =>
  share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;

/** A point in time, with the digits that tell it from one `resolution` away. */
export function moment(value, resolution) {
  const [size, name] = unitFor(Math.max(Math.abs(value), resolution), TIME_UNITS);
  const digits = Math.max(0, Math.ceil(Math.log10(size / Math.max(1, resolution)) - 1e-9));
  return value ? `${(value / size).toFixed(digits)}\u00a0${name}` : "0";
}

/** The least of 1, 2 or 5 times a power of ten that is at least `least`. */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => power * factor >= least * (1 - 1e-9));
}

export function multiples(step, from, to) {
  const first = Math.ceil(from / step - 1e-9);
  const length = Math.floor(to / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, i) => (first + i) * step);
}
