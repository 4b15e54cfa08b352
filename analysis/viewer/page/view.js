// What the user is looking at. Parts of the page change it, and listen for each other's changes.

import { Path } from 'viewer/path.js';
import { litStacks } from 'viewer/stacks.js';

/** @import {Found, Item} from 'viewer/kinds.js' */
/** @import {Lit} from 'viewer/stacks.js' */
/** @import {Trace} from 'viewer/trace.js' */
/** @import {Track} from 'viewer/track.js' */
/** @typedef {Item & {track: Track}} Placed */
/** @typedef {{from: number, to: number, tracks: Track[]}} Range */
/**
 * - paint: something drawn changed; layout: the rows did; selection: the item or the range did
 * - reveal: the selection should be scrolled into sight; frame: a paint is about to begin
 * - tab, listing, search, lit: the property of that name, or for search `found`, did
 * @typedef {'frame' | 'paint' | 'layout' | 'selection' | 'reveal' | 'tab' | 'listing' | 'search' |
 *   'lit'} Change
 */

const SHORTEST_NS = 100;
/** Around a moment, a few frames are in view. */
const MOMENT_NS = 200e6;

export class View {
  #events = new EventTarget();
  #painting = false;
  /** @type {Found | null} */
  #litSamples = null;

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
    /** The part of the flame graph whose samples stand out. @type {Lit | null} */
    this.lit = null;
    /** Of the frame that was selected last. It stays while its items are looked at. @type {Path | null} */
    this.path = null;
    this.tab = 'selection';
    /** How late frames are listed. `sort` is a column, after a minus sign if reversed. */
    this.listing = { grouped: true, sort: '' };
    /** The tracks whose vblanks are drawn as lines. */
    this.vblankLines = trace.vblankTracks;
  }

  get span() {
    return this.to - this.from;
  }

  /** The frame whose path is shown, or -1. */
  get frame() {
    return this.path?.frame ?? -1;
  }

  /** The trace's tracks, and those of the path. */
  get tracks() {
    return [...this.trace.tracks, ...(this.path?.tracks ?? [])];
  }

  get highlighted() {
    return this.#litSamples ?? this.found;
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
    if (item?.kind === this.trace.kinds.frame) this.showPath(item.row);
    this.light(null);
    this.changed('selection');
  }

  /** @param {Range} range */
  selectRange(range) {
    this.item = null;
    this.range = range;
    this.light(null);
    this.changed('selection');
  }

  /** @param {number} frame or -1 for none */
  showPath(frame) {
    if (frame === this.frame) return;
    this.path = frame < 0 ? null : new Path(this.trace, frame);
    this.changed('layout');
  }

  /** Away from its frame, a path's tracks say nothing. @param {number} from @param {number} to */
  #leavePath(from, to) {
    if (this.path && (to < this.path.from || from > this.path.to)) this.showPath(-1);
  }

  /** @param {Lit | null} lit */
  light(lit) {
    if (lit === this.lit) return;
    const { data, kinds } = this.trace;
    const none = new Uint8Array(0);
    this.lit = lit;
    this.#litSamples = lit && {
      strings: none,
      threads: none,
      stacks: litStacks(data, lit),
      only: kinds.sample,
    };
    this.changed('lit');
  }

  /** @param {string} tab */
  openTab(tab) {
    this.tab = tab;
    this.changed('tab');
  }

  /** @param {Partial<View['listing']>} listing */
  list(listing) {
    Object.assign(this.listing, listing);
    this.changed('listing');
  }

  /** The times of the selection. @returns {[number, number] | null} */
  get selected() {
    const { item, range } = this;
    if (item) return [item.kind.start[item.row], item.kind.end[item.row]];
    return range && [range.from, range.to];
  }

  zoomToSelection() {
    if (!this.selected) return;
    const path = this.item?.kind === this.trace.kinds.frame && this.path;
    const [from, to] = path ? [path.from, path.to] : this.selected;
    const margin = from === to ? this.span / 20 : (to - from) * (this.item ? 0.75 : 0.05);
    this.show(from - margin, to + margin);
  }

  /** Selects an item and brings it into sight. @param {Item & {track?: Track}} item */
  goTo({ kind, row, track }) {
    const item = { kind, row };
    const [start, end] = [kind.start[row], kind.end[row]];
    if (!this.path?.tracks.some((each) => each === track)) this.#leavePath(start, end);
    track ??= this.path?.tracks.find((each) => each.place(item)) ?? this.trace.trackOf(item);
    if (!track) return;
    this.selectItem({ kind, row, track });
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

  /** @param {number} row */
  showFrame(row) {
    this.zoomTo({ kind: this.trace.kinds.frame, row });
  }

  /** Marks a time, and puts it in the middle. @param {number} time */
  showMoment(time) {
    const span = Math.min(this.span, MOMENT_NS);
    this.#leavePath(time, time);
    this.selectRange({ from: time, to: time, tracks: this.trace.tracks });
    this.show(time - span / 2, time + span / 2);
  }

  /** Selects it on all tracks, and fills the timeline with it. @param {number} from @param {number} to */
  showRange(from, to) {
    this.#leavePath(from, to);
    this.selectRange({ from, to, tracks: this.trace.tracks });
    this.zoomToSelection();
  }
}
