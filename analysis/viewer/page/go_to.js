// The box that goes to a time, or to a range.

import { byId, notify } from 'viewer/dom.js';
import { readTime } from 'viewer/times.js';

/** @import {Trace} from 'viewer/trace.js' */
/** @import {Placed, View} from 'viewer/view.js' */

/** The commands print microseconds. */
const PRINTED_NS = 1000;

/**
 * What a command may have meant by that time: a late frame, else a slice, a job, a loss or a frame.
 * @param {Trace} trace @param {number} time @returns {Placed | null}
 */
function itemStartingAt({ tracks, kinds, late, data, frameTracks }, time) {
  /** @param {number} start */
  const fits = (start) => start >= time && start < time + PRINTED_NS;
  const row = [...late.listed, ...late.all].find((each) => fits(data.frames.start[each]));
  const own = row !== undefined && frameTracks.get(data.frames.series[row]);
  if (own) return { kind: kinds.frame, row, track: own };
  for (const kind of [kinds.slice, kinds.job, kinds.loss, kinds.frame]) {
    /** @type {Placed[]} */
    const items = [];
    for (const track of tracks) {
      for (const { rows } of track.parts.filter((part) => part.kind === kind)) {
        for (const each of rows) if (fits(kind.start[each])) items.push({ kind, row: each, track });
      }
    }
    items.sort(
      (a, b) => kind.start[a.row] - kind.start[b.row] || kind.end[b.row] - kind.end[a.row],
    );
    if (items.length) return items[0];
  }
  return null;
}

/** @param {View} view @param {string} text @returns {string} why it cannot, or '' */
function goToTime(view, text) {
  const { trace } = view;
  const read = text.split(/ to |\.\./i).map((part) => readTime(trace, part));
  const times = read.filter((time) => time !== null);
  if (read.length > 2 || times.length < read.length) {
    return `That is no time: write it like ${trace.clock(trace.duration / 2, 6)}, +1.5s, or A to B`;
  }
  const [from, to] = [Math.min(...times), Math.max(...times)];
  if (to < 0 || from > trace.duration) {
    return `The trace runs from ${trace.clock(0, 6)} to ${trace.clock(trace.duration, 6)}`;
  }
  const item = from === to && itemStartingAt(trace, from);
  if (item) view.zoomTo(item);
  else if (from === to) view.showMoment(from);
  else view.showRange(from, to);
  return '';
}

/** @param {View} view */
export function followGoTo(view) {
  const input = /** @type {HTMLInputElement} */ (byId('go-to'));
  input.addEventListener('focus', () => input.select());
  input.addEventListener('input', () => notify(''));
  input.addEventListener('keydown', ({ key }) => {
    if (key !== 'Enter' || !input.value.trim()) return;
    const failure = goToTime(view, input.value);
    notify(failure);
    if (failure) return;
    input.value = '';
    input.blur();
  });
}
