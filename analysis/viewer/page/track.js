// A row of the timeline, and a group of them.

import { Lane, firstAbove, inOrder, stack } from 'viewer/lanes.js';

/** @import {Item, Kind} from 'viewer/kinds.js' */
/** @import {Intervals, Shape} from 'viewer/lanes.js' */
/** @typedef {{kind: Kind, rows: Uint32Array}} Part items of one kind, by ascending row */

const PADDING = 3;
const LEAST_HEIGHT = 22;
const MOST_LEVELS = 64;
const SLEEP_HEIGHT = 3;

export class Track {
  /** @type {Lane[] | null} */
  #lanes = null;
  /** @type {(() => void)[]} */
  #steps = [];
  #bottom = PADDING;

  /**
   * @param {string} name
   * @param {object} [options]
   * @param {string} [options.note] shown after the name
   * @param {string[]} [options.sources] which kinds of loss leave it incomplete
   * @param {number} [options.cpu] if only that CPU's loss does
   */
  constructor(name, { note = '', sources = ['events'], cpu = -1 } = {}) {
    this.name = name;
    this.note = note;
    this.sources = sources;
    this.cpu = cpu;
    /** @type {Part[]} */
    this.parts = [];
    /** How many items lie too deep to be drawn. */
    this.undrawn = 0;
    this.pinned = false;
    /** Names it in an address. */
    this.key = '';
    /** The track whose items it repeats. @type {Track | null} */
    this.origin = null;
  }

  /** Lanes are built when the track is first shown, as most never are. */
  get lanes() {
    if (!this.#lanes) {
      this.#lanes = [];
      for (const step of this.#steps) step();
    }
    return this.#lanes;
  }

  get height() {
    return this.lanes.length ? Math.max(LEAST_HEIGHT, this.#bottom + PADDING) : LEAST_HEIGHT;
  }

  /**
   * Adds items below those that it has.
   * @param {Kind} kind @param {Uint32Array | undefined} rows
   * @param {(rows: Uint32Array, top: number) => Lane[]} build
   */
  add(kind, rows, build) {
    if (!rows?.length) return this;
    this.parts.push({ kind, rows });
    this.#steps.push(() => {
      for (const lane of build(rows, this.#bottom)) {
        this.#lanes?.push(lane);
        this.#bottom = Math.max(this.#bottom, lane.top + lane.height + 1);
      }
    });
    return this;
  }

  /**
   * Adds instants.
   * @param {Kind} kind
   * @param {Uint32Array | undefined} items
   * @param {Shape} shape
   * @param {number} height
   */
  addMarks(kind, items, shape, height) {
    return this.add(kind, items, (rows, top) => [
      new Lane(kind, inOrder(kind, rows), shape, top, height),
    ]);
  }

  /**
   * Adds spans, on as many levels as their overlaps need.
   * @param {Kind} kind
   * @param {Uint32Array | undefined} items
   * @param {Shape} shape
   * @param {number} height
   */
  addSpans(kind, items, shape, height) {
    return this.add(kind, items, (rows, top) => {
      const levels = stack(kind, rows, MOST_LEVELS);
      this.undrawn += levels.reduce((left, level) => left - level.length, rows.length);
      return levels.map((level, i) => new Lane(kind, level, shape, top + i * (height + 1), height));
    });
  }

  /**
   * Repeats some of another track's lanes. What that leaves blank is drawn as a thin line.
   * @param {Track} origin @param {Lane[]} lanes
   */
  borrow(origin, lanes) {
    this.origin = origin;
    this.parts.push(...origin.parts);
    this.#steps.push(() => {
      let [top, from] = [0, NaN];
      for (const lane of lanes) {
        const { shape, height } = lane;
        if (lane.top !== from) [top, from] = [this.#bottom, lane.top];
        this.#bottom = Math.max(this.#bottom, top + height + 1);
        this.#lanes?.push(lane.copy(shape, top, height));
        if (shape !== 'gap') continue;
        this.#lanes?.push(lane.copy('strip', top + ((height - SLEEP_HEIGHT) >> 1), SLEEP_HEIGHT));
      }
    });
    return this;
  }

  /** @param {Item} item */
  has({ kind, row }) {
    return this.parts.some(
      (part) => part.kind === kind && part.rows[firstAbove(part.rows, row) - 1] === row,
    );
  }

  /** Where an item is drawn. @param {Item} item @returns {{lane: Lane, index: number} | null} */
  place({ kind, row }) {
    for (const lane of this.lanes) {
      if (lane.kind !== kind) continue;
      const time = kind.start[row];
      for (let i = firstAbove(lane.start, time) - 1; i >= 0 && lane.start[i] === time; i--) {
        if (lane.rows[i] === row) return { lane, index: i };
      }
    }
    return null;
  }

  /** @param {number} time @param {number} y @param {number} reach @returns {Item | null} */
  pick(time, y, reach) {
    for (const lane of this.lanes) {
      if (y < lane.top - 1 || y > lane.top + lane.height) continue;
      const index = lane.pick(time, reach);
      if (index >= 0) return { kind: lane.kind, row: lane.rows[index] };
    }
    return null;
  }
}

export class Group {
  /** @type {Intervals[] | null} */
  #activity = null;
  #findActivity;

  /**
   * @param {string} name @param {Track[]} tracks
   * @param {object} [options]
   * @param {string} [options.note]
   * @param {boolean} [options.open]
   * @param {() => Intervals[]} [options.activity] when each of its units is busy
   * @param {number} [options.color] of that activity
   */
  constructor(name, tracks, { note = '', open = true, activity = () => [], color = 0 } = {}) {
    this.name = name;
    this.note = note;
    this.tracks = tracks.filter((track) => track.parts.length);
    this.open = open;
    this.openAtFirst = open;
    /** Names it in an address. */
    this.key = '';
    this.color = color;
    this.height = 24;
    this.#findActivity = activity;
  }

  get activity() {
    return (this.#activity ??= this.#findActivity());
  }
}
