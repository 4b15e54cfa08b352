// What the user is looking at. Parts of the page change it, and listen for each other's changes.

/** @import {Found, Item} from 'viewer/kinds.js' */
/** @import {Trace} from 'viewer/trace.js' */
/** @import {Group, Track} from 'viewer/track.js' */
/** @typedef {Item & {track: Track}} Placed */
/** @typedef {{from: number, to: number, tracks: Track[]}} Range from `from` to `to`, inclusive */
/**
 * - paint: something drawn changed; layout: the rows did; selection: the item or the range did
 * - reveal: the selection should be scrolled into sight; frame: a paint is about to begin
 * @typedef {'frame' | 'paint' | 'layout' | 'selection' | 'reveal'} Change
 */

const SHORTEST_NS = 100;

export class View {
  #events = new EventTarget();
  #painting = false;

  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.from = trace.covered.from;
    this.to = trace.covered.to;
    /** @type {Placed | null} */
    this.item = null;
    /** @type {Range | null} */
    this.range = null;
    /** @type {Found | null} */
    this.found = null;
    /** Repeats the tracks of the threads that made a frame late. @type {Group | null} */
    this.culprits = null;
    /** The tracks whose vblanks are drawn as lines. */
    this.vblankLines = trace.vblankTracks;
  }

  get span() {
    return this.to - this.from;
  }

  /** @param {Change} change @param {() => void} listener */
  on(change, listener) {
    this.#events.addEventListener(change, listener);
  }

  /** Everything is painted again, once, before the next frame. @param {Change} change */
  changed(change) {
    if (change !== 'paint') this.#events.dispatchEvent(new Event(change));
    if (this.#painting) return;
    this.#painting = true;
    requestAnimationFrame(() => {
      this.#painting = false;
      this.#events.dispatchEvent(new Event('frame'));
      this.#events.dispatchEvent(new Event('paint'));
    });
  }

  /** Shows as much of that interval as the trace has. @param {number} from @param {number} to */
  show(from, to) {
    const { duration } = this.trace;
    const span = Math.min(Math.max(to - from, SHORTEST_NS), duration);
    this.from = Math.max(0, Math.min((from + to - span) / 2, duration - span));
    this.to = this.from + span;
    this.changed('paint');
  }

  /** @param {number} share of the visible time */
  pan(share) {
    this.show(this.from + share * this.span, this.to + share * this.span);
  }

  /**
   * @param {number} factor above 1 zooms out
   * @param {number} anchor the share of the width that stays put
   */
  zoom(factor, anchor) {
    const span = Math.max(this.span * factor, SHORTEST_NS);
    const from = this.from + anchor * (this.span - span);
    this.show(from, from + span);
  }

  /** @param {Placed | null} item */
  selectItem(item) {
    this.item = item;
    this.range = null;
    this.changed('selection');
  }

  /** @param {Range} range */
  selectRange(range) {
    this.item = null;
    this.range = range;
    this.changed('selection');
  }

  /** @param {Group | null} group */
  showCulprits(group) {
    if (group === this.culprits) return;
    this.culprits = group;
    this.changed('layout');
  }

  /** The times of the selection. @returns {[number, number] | null} */
  get selected() {
    const { item, range } = this;
    if (item) return [item.kind.start[item.row], item.kind.end[item.row]];
    return range && [range.from, range.to];
  }

  zoomToSelection() {
    if (!this.selected) return;
    const [from, to] = this.selected;
    const margin = from === to ? this.span / 20 : (to - from) * (this.item ? 0.75 : 0.05);
    this.show(from - margin, to + margin);
  }

  /** Selects an item and brings it into sight. @param {Item & {track?: Track}} item */
  goTo({ kind, row, track = this.trace.trackOf({ kind, row }) }) {
    if (!track) return;
    this.selectItem({ kind, row, track });
    const [start, end] = [kind.start[row], kind.end[row]];
    if (end < this.from || start > this.to) {
      const middle = end - start < this.span ? (start + end) / 2 : start + this.span / 4;
      this.show(middle - this.span / 2, middle + this.span / 2);
    }
    this.changed('reveal');
  }

  /** Selects an item and fills the timeline with it. @param {Item & {track?: Track}} item */
  zoomTo(item) {
    this.goTo(item);
    this.zoomToSelection();
  }
}
