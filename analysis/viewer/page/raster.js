// Paints lanes into a buffer of pixels. A canvas call for each item would be far too slow where
// thousands share a row, and could not show how much of a pixel's time they fill.

import { darken, fade } from 'viewer/colors.js';
import { NO_ROWS, firstAbove, groupRows } from 'viewer/lanes.js';

/** @import {Found, Kind} from 'viewer/kinds.js' */
/** @import {Chart, Intervals, Lane} from 'viewer/lanes.js' */
/**
 * @typedef {{lane: Lane, row: number, left: number, right: number, y: number, faded: boolean}}
 *   Label
 */

const LEAST_LABEL = 26;
const UNMATCHED = 0.18;
/** How many of the items that share a pixel compete to colour it. */
const PROBES = 6;

/** Arguments are in CSS pixels; inside, all is in the screen's pixels. */
export class Raster {
  #image = new ImageData(1, 1);
  #pixels = new Int32Array(1);
  #line = new Int32Array(1);
  #from = 0;
  /** Nanoseconds in a pixel. */
  #step = 1;
  /** @type {Found | null} */
  #found = null;
  /** The indices of a lane's matches, as no paint has time to look at every item. @type {Map<Lane, Uint32Array>} */
  #matching = new Map();
  #clip = 0;
  /** The items with room for text, for the caller to take. @type {Label[]} */
  labels = [];

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {number} from
   * @param {number} to
   * @param {Found | null} found
   */
  begin({ width, height }, from, to, found) {
    if (width !== this.#image.width || height !== this.#image.height) {
      this.#image = new ImageData(width, height);
      this.#pixels = new Int32Array(this.#image.data.buffer);
      this.#line = new Int32Array(width);
    }
    this.#pixels.fill(0);
    this.#from = from;
    this.#step = (to - from) / width;
    if (found !== this.#found) this.#matching.clear();
    this.#found = found;
    this.labels = [];
  }

  /** Nothing is painted above `y` from now on. @param {number} y */
  clipAbove(y) {
    this.#clip = Math.round(y * devicePixelRatio);
  }

  /** @param {CanvasRenderingContext2D} context */
  finish(context) {
    context.putImageData(this.#image, 0, 0);
  }

  /** @param {number} time */
  #x(time) {
    return Math.max(0, Math.min(this.#line.length, Math.floor((time - this.#from) / this.#step)));
  }

  /** @param {number} y @param {number} height */
  #edges(y, height) {
    return [Math.round(y * devicePixelRatio), Math.round((y + height) * devicePixelRatio)];
  }

  /**
   * Repeats the line downwards, and clears it.
   * @param {number} y
   * @param {number} height
   * @param {boolean} over
   */
  #stamp(y, height, over) {
    const line = this.#line;
    const [top, bottom] = this.#edges(y, height);
    for (let at = Math.max(top, this.#clip); at < Math.min(bottom, this.#image.height); at++) {
      const offset = at * line.length;
      if (!over) this.#pixels.set(line, offset);
      else for (let x = 0; x < line.length; x++) if (line[x]) this.#pixels[offset + x] = line[x];
    }
    line.fill(0);
  }

  /** @param {number} x @param {number} top @param {number} bottom @param {number} color */
  #column(x, top, bottom, color) {
    const { width, height } = this.#image;
    for (let y = Math.max(top, this.#clip); y < Math.min(bottom, height); y++) {
      this.#pixels[y * width + x] = color;
    }
  }

  /** @param {Lane} lane @param {number} index */
  #matches({ kind, rows }, index) {
    const found = this.#foundOf(kind);
    return !found || (kind.matches?.(rows[index], found) ?? false);
  }

  /** @param {Lane} lane */
  #matchingOf(lane) {
    let indices = this.#matching.get(lane);
    if (!indices) {
      indices = groupRows(lane.rows, (i) => (this.#matches(lane, i) ? 0 : -1)).get(0) ?? NO_ROWS;
      this.#matching.set(lane, indices);
    }
    return indices;
  }

  /** @param {Kind} kind */
  #foundOf(kind) {
    return (this.#found?.only ?? kind) === kind ? this.#found : null;
  }

  /** @param {Lane} lane @param {number} index */
  #color(lane, index) {
    const color = lane.kind.color(lane.rows[index]);
    return this.#matches(lane, index) ? color : fade(color, UNMATCHED);
  }

  /**
   * Of the items from `first` to before `after`: a match, else a long one.
   * @param {Lane} lane
   * @param {number} first
   * @param {number} after
   */
  #representative(lane, first, after) {
    if (this.#foundOf(lane.kind) && lane.kind.matches) {
      const matching = this.#matchingOf(lane);
      const next = matching[firstAbove(matching, first - 1)];
      if (next < after) return next;
    }
    const { start, end } = lane;
    let best = first;
    for (let i = first + 1; i < after; i += Math.ceil((after - first) / PROBES)) {
      if (end[i] - start[i] > end[best] - start[best]) best = i;
    }
    return best;
  }

  /**
   * @param {Lane} lane
   * @param {number} index
   * @param {number} left
   * @param {number} right
   * @param {number} y
   */
  #label(lane, index, left, right, y) {
    if (right - left < LEAST_LABEL * devicePixelRatio) return;
    this.labels.push({
      lane,
      row: lane.rows[index],
      left: left / devicePixelRatio,
      right: right / devicePixelRatio,
      y: y + lane.height / 2,
      faded: !this.#matches(lane, index),
    });
  }

  /** @param {Lane} lane @param {number} y */
  spans(lane, y) {
    const { start, end, before } = lane;
    const line = this.#line;
    const step = this.#step;
    const to = this.#from + line.length * step;
    const labelled = lane.shape === 'span' && lane.height >= 12;
    for (let i = firstAbove(end, this.#from - 1); i < start.length && start[i] <= to;) {
      const left = Math.min(this.#x(start[i]), line.length - 1);
      const right = this.#x(end[i]);
      if (right - left >= 2) {
        const color = this.#color(lane, i);
        line.fill(color, left, right);
        if (right - left > 3 && start[i] >= this.#from) line[left] = darken(color, 0.72);
        if (labelled) this.#label(lane, i, left, right, y);
        i++;
        continue;
      }
      let after = firstAbove(start, this.#from + (left + 1) * step, i + 1);
      if (after - 1 > i && this.#x(end[after - 1]) - left >= 2) after--;
      const shown = this.#representative(lane, i, after);
      const filled = Math.min(1, (before[after] - before[i]) / step);
      const sought = this.#foundOf(lane.kind) && this.#matches(lane, shown);
      line[left] = fade(this.#color(lane, shown), sought ? 1 : 0.45 + 0.55 * filled);
      i = after;
    }
    this.#stamp(y, lane.height, lane.shape === 'strip');
  }

  /** @param {Lane} lane @param {number} y */
  marks(lane, y) {
    const { start } = lane;
    const line = this.#line;
    const thickness = Math.round(2 * devicePixelRatio);
    const to = this.#from + line.length * this.#step;
    for (let i = firstAbove(start, this.#from - 1); i < start.length && start[i] <= to;) {
      const left = Math.min(this.#x(start[i]), line.length - thickness);
      const after = firstAbove(
        start,
        this.#from + (this.#x(start[i]) + thickness) * this.#step,
        i + 1,
      );
      const shown = this.#representative(lane, i, after);
      line.fill(this.#color(lane, shown), Math.max(0, left), left + thickness);
      if (lane.shape === 'note') {
        this.#label(lane, after - 1, left + thickness, this.#x(start[after] ?? Infinity), y);
      }
      i = after;
    }
    this.#stamp(y, lane.height, false);
  }

  /** Each pixel shows the largest value of its time. @param {Chart} chart @param {number} y */
  chart(chart, y) {
    const { start, end, values, least, most } = chart;
    const [top, bottom] = this.#edges(y, chart.height);
    const edge = Math.round(devicePixelRatio);
    /** @param {number} value */
    const level = (value) =>
      bottom -
      edge -
      Math.round(
        ((bottom - top - edge) * (Math.max(least, Math.min(most, value)) - least)) /
          (most - least || 1),
      );
    const zero = level(0) + edge;
    for (let x = 0, first = 0; x < this.#line.length; x++) {
      const time = this.#from + x * this.#step;
      first = firstAbove(end, time, first);
      const last = firstAbove(start, time + this.#step, first) - 1;
      if (last < first) continue;
      const peak = chart.peak(first, last);
      if (Number.isNaN(values[peak])) continue;
      const color = chart.kind.color(chart.rows[peak]);
      const height = level(values[peak]);
      this.#column(x, Math.min(height, zero), Math.max(height, zero), fade(color, 0.4));
      this.#column(x, height, height + edge, color);
    }
  }

  /**
   * How busy the units are together.
   * @param {Intervals[]} units
   * @param {number} color
   * @param {number} y
   * @param {number} height
   */
  activity(units, color, y, height) {
    if (!units.length) return;
    const shares = new Float64Array(this.#line.length);
    for (const unit of units) unit.addShares(shares, this.#from, this.#step);
    const [top, bottom] = this.#edges(y, height);
    shares.forEach((share, x) => {
      const tall = Math.ceil((bottom - top) * Math.min(1, share / units.length) - 1e-3);
      this.#column(x, bottom - tall, bottom, fade(color, 0.7));
    });
  }
}
