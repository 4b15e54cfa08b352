// Reads times as ringtap's commands print them, and as `--from` takes them.

/** @import {Trace} from 'viewer/trace.js' */

const SECOND = 1_000_000_000n;
/** Those of common/util/units.c. */
const UNITS = new Map([
  ['ns', 1n],
  ['us', 1000n],
  ['µs', 1000n],
  ['ms', 1_000_000n],
  ['s', SECOND],
  ['sec', SECOND],
  ['m', 60n * SECOND],
  ['min', 60n * SECOND],
  ['h', 3600n * SECOND],
  ['d', 86400n * SECOND],
]);

/**
 * The time since the trace's start, which may lie outside it; or null if the text is no time.
 * @param {Trace} trace @param {string} text
 */
export function readTime({ origin, duration }, text) {
  const parts = /^(?:at +)?([+-]?)(\d*)(?:\.(\d*))? *([a-zµ]*)[,:]?$/.exec(
    text.trim().toLowerCase(),
  );
  if (!parts) return null;
  const [, sign, whole, fraction = '', unit] = parts;
  const scale = UNITS.get(unit || 's');
  if (!scale || !(whole + fraction)) return null;
  const ns = (BigInt(whole + fraction) * scale) / 10n ** BigInt(fraction.length);
  if (sign) return sign === '+' ? Number(ns) : duration - Number(ns);
  // A printed time is cut to the microsecond, so the first event's lies just before the trace.
  const readings = [
    ns < origin && ns > origin - 1000n ? 0 : Number(ns - origin),
    ...(unit || fraction ? [] : [Number(BigInt(whole) - origin)]), // a ts_ns
    ...(ns < origin ? [Number(ns)] : []),
  ];
  return readings.find((time) => time >= 0 && time <= duration) ?? readings[0];
}
