// Indices over the tables. A lane holds items that do not overlap, in order, so that drawing and
// picking cost a search for each pixel however many items there are.

/** @import {Kind} from 'viewer/kinds.js' */
/** @typedef {{start: Float64Array, end: Float64Array}} Spans */

export const NO_ROWS = new Uint32Array(0);

/**
 * The first index from `low` on whose value is above `value`. Near answers are found soonest.
 * @param {ArrayLike<number>} sorted @param {number} value @param {number} low
 * @returns {number}
 */
export function firstAbove(sorted, value, low = 0) {
  let high = low;
  for (let step = 1; high < sorted.length && sorted[high] <= value; step *= 2) {
    low = high + 1;
    high += step;
  }
  high = Math.min(high, sorted.length);
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The rows of a table for each key, ascending, with the keys in order too.
 * @param {{length: number}} table @param {(row: number) => number} keyOf negative to leave it out
 * @returns {Map<number, Uint32Array>}
 */
export function groupRows({ length }, keyOf) {
  /** @type {Map<number, {key: number, size: number, rows: Uint32Array}>} */
  const groups = new Map();
  for (let row = 0; row < length; row++) {
    const key = keyOf(row);
    if (key < 0) continue;
    let group = groups.get(key);
    if (!group) groups.set(key, (group = { key, size: 0, rows: new Uint32Array(16) }));
    if (group.size === group.rows.length) {
      const larger = new Uint32Array(2 * group.size);
      larger.set(group.rows);
      group.rows = larger;
    }
    group.rows[group.size++] = row;
  }
  return new Map(
    [...groups.values()]
      .sort((a, b) => a.key - b.key)
      .map(({ key, size, rows }) => [key, rows.subarray(0, size)]),
  );
}

/** @param {Float64Array} column @param {Uint32Array} rows */
export function gather(column, rows) {
  const values = new Float64Array(rows.length);
  for (let i = 0; i < rows.length; i++) values[i] = column[rows[i]];
  return values;
}

/**
 * By start, and a parent before its children, which the tables list first.
 * @param {Spans} table @param {Uint32Array} rows
 */
export function inOrder({ start, end }, rows) {
  /** @type {(a: number, b: number) => number} */
  const compare =
    start === end
      ? (a, b) => start[a] - start[b] || a - b
      : (a, b) => start[a] - start[b] || end[b] - end[a] || b - a;
  for (let i = 1; i < rows.length; i++) {
    if (start[rows[i]] < end[rows[i - 1]] || start[rows[i]] < start[rows[i - 1]]) {
      return rows.slice().sort(compare);
    }
  }
  return rows;
}

/**
 * Puts each row in the first of at most `most` levels where it fits, which nests what is nested.
 * Rows that fit nowhere are left out.
 * @param {Spans} table @param {Uint32Array} rows @param {number} most
 */
export function stack(table, rows, most) {
  const sorted = inOrder(table, rows);
  /** @type {number[]} */
  const ends = [];
  const levels = groupRows(sorted, (i) => {
    const start = table.start[sorted[i]];
    let level = 0;
    while (level < ends.length && ends[level] > start) level++;
    if (level === most) return -1;
    ends[level] = table.end[sorted[i]];
    return level;
  });
  return [...levels.values()].map((level) => level.map((i) => sorted[i]));
}

/** The time that any of the rows covers. @param {Spans} table @param {Uint32Array} rows */
export function union(table, rows) {
  const start = gather(table.start, rows).sort();
  const end = gather(table.end, rows).sort();
  let size = 0;
  for (let i = 0; i < rows.length; i++) {
    if (size === 0 || start[i] > end[size - 1]) start[size++] = start[i];
    end[size - 1] = end[i];
  }
  return new Intervals(start.slice(0, size), end.slice(0, size));
}

/** Ordered intervals that do not overlap, and how much time they cover. */
export class Intervals {
  /** @param {Float64Array} start @param {Float64Array} end */
  constructor(start, end) {
    this.start = start;
    this.end = end;
    /** The total length of the intervals before each. */
    this.before = new Float64Array(start.length + 1);
    for (let i = 0; i < start.length; i++) this.before[i + 1] = this.before[i] + end[i] - start[i];
  }

  /**
   * Adds to each of `shares` the covered part of its `step` of time.
   * @param {Float64Array} shares @param {number} from @param {number} step
   */
  addShares(shares, from, step) {
    const { start, end, before } = this;
    for (let x = 0, i = 0, previous = 0; x <= shares.length; x++) {
      const time = from + x * step;
      i = firstAbove(end, time, i);
      const covered = before[i] + (i < start.length ? Math.max(0, time - start[i]) : 0);
      if (x > 0) shares[x - 1] += (covered - previous) / step;
      previous = covered;
    }
  }
}

/**
 * - span: a labelled bar; strip: a thin bar; gap: not drawn, but it can be picked
 * - mark: a tick; note: a tick with its name beside it; chart: the steps of a value
 * @typedef {'span' | 'strip' | 'gap' | 'mark' | 'note' | 'chart'} Shape
 */

export class Lane extends Intervals {
  /**
   * @param {Kind} kind @param {Uint32Array} rows in order
   * @param {Shape} shape @param {number} top within its track @param {number} height
   */
  constructor(kind, rows, shape, top, height) {
    super(gather(kind.start, rows), gather(kind.end, rows));
    this.kind = kind;
    this.rows = rows;
    this.shape = shape;
    this.top = top;
    this.height = height;
  }

  /** The same items elsewhere. @param {Shape} shape @param {number} top @param {number} height @returns {Lane} */
  copy(shape, top, height) {
    return Object.assign(Object.create(Lane.prototype), this, { shape, top, height });
  }

  /**
   * The index of the item at `time`, else of the nearest within `reach`, else -1.
   * @param {number} time @param {number} reach
   */
  pick(time, reach) {
    const next = firstAbove(this.start, time);
    const behind = next > 0 ? time - this.end[next - 1] : Infinity;
    const ahead = next < this.start.length ? this.start[next] - time : Infinity;
    if (Math.min(behind, ahead) > reach) return -1;
    return behind <= ahead ? next - 1 : next;
  }
}

const BLOCK = 64;

/** Values that each hold until the next. */
export class Chart extends Lane {
  /**
   * @param {Kind} kind @param {Uint32Array} rows @param {number} top @param {number} height
   * @param {(row: number) => number} valueOf NaN where there is none @param {string} unit
   * @param {number} until when the last value ends
   */
  constructor(kind, rows, top, height, valueOf, unit, until) {
    super(kind, rows, 'chart', top, height);
    this.end.set(this.start.subarray(1));
    this.end[rows.length - 1] = Math.max(until, this.start[rows.length - 1]);
    this.unit = unit;
    this.values = new Float64Array(rows.length);
    /** For each block of values, the index of its largest. */
    this.peaks = new Uint32Array(Math.ceil(rows.length / BLOCK));
    this.least = 0;
    this.most = 0;
    /** A level to draw a line at, or 0. */
    this.usual = 0;
    for (let i = 0; i < rows.length; i++) {
      const value = (this.values[i] = valueOf(rows[i]));
      const block = Math.floor(i / BLOCK);
      if (i % BLOCK === 0 || this.#exceeds(i, this.peaks[block])) this.peaks[block] = i;
      if (!Number.isFinite(value)) continue;
      this.least = Math.min(this.least, value);
      this.most = Math.max(this.most, value);
    }
  }

  /** @param {number} a @param {number} b */
  #exceeds(a, b) {
    return this.values[a] > this.values[b] || Number.isNaN(this.values[b]);
  }

  /**
   * The index of the largest value from `first` to `last`.
   * @param {number} first
   * @param {number} last
   */
  peak(first, last) {
    let best = first;
    for (let i = first + 1; i <= last;) {
      const whole = i % BLOCK === 0 && i + BLOCK - 1 <= last;
      const candidate = whole ? this.peaks[i / BLOCK] : i;
      if (this.#exceeds(candidate, best)) best = candidate;
      i += whole ? BLOCK : 1;
    }
    return best;
  }
}
