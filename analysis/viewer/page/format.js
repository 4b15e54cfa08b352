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

/** As a report of frames gives its times. @param {number} ns */
export function milliseconds(ns) {
  return `${(ns / 1e6).toFixed(1)} ms`;
}

/**
 * Digits past `decimals` are cut off, as the commands do.
 * @param {number} ns @param {bigint} [origin] @param {number} [decimals]
 */
export function seconds(ns, origin = 0n, decimals = 9) {
  const time = origin + BigInt(Math.round(ns));
  const digits = String(time < 0n ? -time : time).padStart(10, '0');
  const fraction = decimals ? `.${digits.slice(-9).slice(0, decimals)}` : '';
  return `${time < 0n ? '-' : ''}${digits.slice(0, -9)}${fraction} s`;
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
