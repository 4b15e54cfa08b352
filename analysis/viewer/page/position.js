// What the user is looking at, as the parameters of an address. They name times on the trace's
// clock and tracks by name, so they also hold for another page of the same trace.

import { byId, setInput } from 'viewer/dom.js';
import { readTime } from 'viewer/times.js';

/** @import {Kind} from 'viewer/kinds.js' */
/** @import {Timeline} from 'viewer/timeline.js' */
/** @import {Trace} from 'viewer/trace.js' */
/** @import {Track} from 'viewer/track.js' */
/** @import {View} from 'viewer/view.js' */

const INPUTS = ['search', 'filter'];

/** @param {Trace} trace @param {number[]} times */
function timesText(trace, ...times) {
  return times.map((time) => trace.clock(time).replace(/\.?0* s$/, '')).join('_');
}

/**
 * The items of a track that have those times.
 * @param {Track} track @param {Kind} kind @param {number} start @param {number} end
 */
function rowsAt(track, kind, start, end) {
  return track.parts.flatMap((part) =>
    part.kind === kind
      ? [...part.rows.filter((row) => kind.start[row] === start && kind.end[row] === end)]
      : [],
  );
}

/** A run of tracks is its first, `track`, and its last, `through`. @param {View} view */
function selectionOf(view) {
  const { trace, item, range } = view;
  if (item) {
    const { kind, row, track } = item;
    const [start, end] = [kind.start[row], kind.end[row]];
    const nth = rowsAt(track, kind, start, end).indexOf(row);
    const name = Object.entries(trace.kinds).find(([, each]) => each === kind)?.[0];
    const text = `${name}_${timesText(trace, start, end)}${nth ? `_${nth}` : ''}`;
    return [
      ['item', text],
      ['track', track.key],
    ];
  }
  if (!range) return [];
  const chosen = new Set(range.tracks === trace.tracks ? [] : range.tracks);
  return [
    ['range', timesText(trace, range.from, range.to)],
    ...view.tracks.flatMap((track, i, all) => {
      if (!chosen.has(track)) return [];
      if (!chosen.has(all[i - 1])) return [['track', track.key]];
      return chosen.has(all[i + 1]) ? [] : [['through', track.key]];
    }),
  ];
}

/** @param {Timeline} timeline */
export function positionOf({ view, topRow }) {
  const { trace, path, lit, listing } = view;
  const { frames, frameSeries, stacks, strings } = trace.data;
  const position = new URLSearchParams({ view: timesText(trace, view.from, view.to) });
  if (path) {
    const series = strings[frameSeries.name[frames.series[path.frame]]];
    position.set('path', `${timesText(trace, frames.start[path.frame])}_${series}`);
    if (!path.open) position.set('fold', 'path');
  }
  for (const [key, value] of selectionOf(view)) position.append(key, value);
  for (const id of INPUTS) {
    const { value } = /** @type {HTMLInputElement} */ (byId(id));
    if (value) position.set(id, value);
  }
  for (const { pinned, key } of trace.tracks) if (pinned) position.append('pin', key);
  for (const { open, openAtFirst, key } of trace.groups) {
    if (open !== openAtFirst) position.append(open ? 'open' : 'close', key);
  }
  if (topRow) position.set('top', topRow);
  position.set('tab', view.tab);
  if (!listing.grouped) position.set('list', 'frames');
  if (listing.sort) position.set('sort', listing.sort);
  if (lit) {
    position.set(
      lit.anywhere ? 'function' : 'call',
      `${lit.stack}_${strings[stacks.name[lit.stack]]}`,
    );
  }
  return position;
}

/** Puts a position in force. An address may come from anyone, and be for another trace. */
export class Restoration {
  #timeline;
  #view;
  #position;
  /** Whether the trace had all that the position names. */
  whole = true;

  /** @param {Timeline} timeline @param {URLSearchParams} position */
  constructor(timeline, position) {
    this.#timeline = timeline;
    this.#view = timeline.view;
    this.#position = position;
  }

  run() {
    const [view, position] = [this.#view, this.#position];
    for (const id of INPUTS) setInput(id, position.get(id) ?? '');
    view.showPath(this.#frame());
    this.#rows();
    this.#selection();
    this.#light();
    view.list({ grouped: position.get('list') !== 'frames', sort: position.get('sort') ?? '' });
    if (position.has('tab')) view.openTab(position.get('tab') ?? '');
    const shown = this.#interval(position.get('view'));
    if (shown) view.show(...shown);
    else if (view.selected) view.zoomToSelection();
    else view.show(view.trace.covered.from, view.trace.covered.to);
    this.#timeline.topRow = position.get('top') ?? '';
    if (!position.has('view')) view.changed('reveal');
  }

  /** @template T @param {T | null | undefined} found */
  #expect(found) {
    this.whole &&= found !== null && found !== undefined;
    return found ?? null;
  }

  /** @param {string} text */
  #time(text) {
    const time = readTime(this.#view.trace, `${text} s`);
    return time === null ? NaN : time;
  }

  /** @param {string | null} text @returns {[number, number] | null} */
  #interval(text) {
    if (text === null) return null;
    const [from, to] = text.split('_').map((part) => this.#time(part));
    const fits = from <= to && to >= 0 && from <= this.#view.trace.duration;
    return this.#expect(fits && Number.isFinite(to - from) ? [from, to] : null);
  }

  /** @param {string | null} key */
  #track(key) {
    return this.#expect(this.#view.tracks.find((track) => track.key === key));
  }

  #rows() {
    const { tracks, groups } = this.#view.trace;
    const pins = this.#position.getAll('pin').map((key) => this.#track(key));
    for (const track of tracks) track.pinned = pins.includes(track);
    for (const group of groups) {
      const turned = this.#position
        .getAll(group.openAtFirst ? 'close' : 'open')
        .includes(group.key);
      group.open = group.openAtFirst !== turned;
    }
    if (this.#view.path) this.#view.path.open = !this.#position.has('fold');
    this.#view.changed('layout');
  }

  #frame() {
    const text = this.#position.get('path');
    if (text === null) return -1;
    const { frames, frameSeries, strings } = this.#view.trace.data;
    const [start, ...series] = text.split('_');
    const [time, name] = [this.#time(start), series.join('_')];
    const row = frames.start.findIndex(
      (each, i) => each === time && strings[frameSeries.name[frames.series[i]]] === name,
    );
    return this.#expect(row < 0 ? null : row) ?? -1;
  }

  #item() {
    const text = this.#position.get('item');
    if (text === null) return null;
    const [name, start, end, nth = '0'] = text.split('_');
    const kind = Object.entries(this.#view.trace.kinds).find(([key]) => key === name)?.[1];
    const track = this.#track(this.#position.get('track'));
    const rows = kind && track ? rowsAt(track, kind, this.#time(start), this.#time(end)) : [];
    const row = this.#expect(rows[Number(nth)]);
    return kind && track && row !== null ? { kind, row, track } : null;
  }

  #selection() {
    const view = this.#view;
    const range = this.#interval(this.#position.get('range'));
    if (!range) return view.selectItem(this.#item());
    const all = view.tracks;
    /** @type {Track[]} */
    let tracks = this.#position.has('track') ? [] : view.trace.tracks;
    for (const [key, value] of this.#position) {
      const track = (key === 'track' || key === 'through') && this.#track(value);
      if (!track) continue;
      const last = all.indexOf(track);
      const first =
        key === 'through' && tracks.length ? all.indexOf(tracks[tracks.length - 1]) + 1 : last;
      tracks = [...new Set([...tracks, ...all.slice(first, last + 1)])];
    }
    view.selectRange({ from: range[0], to: range[1], tracks });
  }

  #light() {
    const anywhere = this.#position.has('function');
    const text = this.#position.get(anywhere ? 'function' : 'call');
    if (text === null) return;
    const { stacks, strings } = this.#view.trace.data;
    const stack = parseInt(text, 10);
    const fits = text === `${stack}_${strings[stacks.name[stack]]}` && stack in stacks.name;
    this.#view.light(this.#expect(fits ? { stack, anywhere } : null));
  }
}
