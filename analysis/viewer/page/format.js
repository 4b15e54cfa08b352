// Numbers as text.

const GROUPED = new Intl.NumberFormat('en-US', { maximumFractionDigits: 3 });
const SHORT = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });

/** @type {[number, string][]} */
const TIME_UNITS = [
  [1e9, 's'],
  [1e6, 'ms'],
  [1e3, 'µs'],
  [1, 'ns'],
];
/** @type {[number, string][]} */
const PREFIXES = [
  [1e12, 'T'],
  [1e9, 'G'],
  [1e6, 'M'],
  [1e3, 'k'],
];

/** @param {number} ns */
function timeUnit(ns) {
  return TIME_UNITS.find(([size]) => Math.abs(ns) >= size) ?? TIME_UNITS[3];
}

/** @param {number} value */
export function number(value) {
  return Math.abs(value) < 1 ? SHORT.format(value) : GROUPED.format(value);
}

/** @param {number} n @param {string} noun */
export function count(n, noun) {
  return `${number(n)} ${noun}${n === 1 ? '' : 's'}`;
}

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  return `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/** @param {number} ns @param {number} [decimals] */
export function duration(ns, decimals = 3) {
  const [size, unit] = timeUnit(ns);
  return `${(ns / size).toFixed(size === 1 ? 0 : decimals)} ${unit}`;
}

/**
 * A time in the unit of `magnitude`, with the digits that tell ticks `step` apart.
 * @param {number} ns
 * @param {number} step
 * @param {number} magnitude
 */
export function tick(ns, step, magnitude) {
  const [size, unit] = timeUnit(magnitude);
  const decimals = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
  return `${(ns / size).toFixed(decimals)} ${unit}`;
}

/** Seconds, to the nanosecond. @param {number} ns @param {bigint} [origin] */
export function seconds(ns, origin = 0n) {
  const time = origin + BigInt(Math.round(ns));
  const digits = String(time < 0n ? -time : time).padStart(10, '0');
  return `${time < 0n ? '-' : ''}${digits.slice(0, -9)}.${digits.slice(-9)} s`;
}

/** A counter's value in full. @param {number} value @param {string} unit */
export function quantity(value, unit) {
  if (Number.isNaN(value)) return 'no value';
  return unit === 'Hz' ? `${number(value / 1e6)} MHz` : `${number(value)} ${unit}`.trim();
}

/** A counter's value in a few characters. @param {number} value @param {string} unit */
export function shortQuantity(value, unit) {
  if (unit === 'ns') return duration(value, 1);
  if (unit === 'kB') return shortQuantity(value * 1024, 'B');
  const [size, prefix] = PREFIXES.find(([least]) => Math.abs(value) >= least) ?? [1, ''];
  const digits = SHORT.format(value / size);
  return ['Hz', 'B'].includes(unit) ? `${digits} ${prefix}${unit}` : `${digits}${prefix} ${unit}`;
}
