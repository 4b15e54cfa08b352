// What is selected, in words and numbers.

import { css } from 'viewer/colors.js';
import { threadName } from 'viewer/data.js';
import { button, element, fieldList, swatch, table } from 'viewer/dom.js';
import { count, duration, number, percent, quantity, seconds } from 'viewer/format.js';
import { Chart, firstAbove } from 'viewer/lanes.js';

/** @import {Child} from 'viewer/dom.js' */
/** @import {Field, Kind} from 'viewer/kinds.js' */
/** @import {Placed, Range, View} from 'viewer/view.js' */
/**
 * @typedef {{name: string, count: number, time: number, longest: number, example: Placed}} Total
 */

/** @param {View} view @param {Field[1]} value @returns {Child} */
function fieldValue(view, value) {
  if (typeof value === 'string') return value;
  if ('kind' in value) return button('link', value.kind.name(value.row), () => view.goTo(value));
  const name = threadName(view.trace.data, value.thread);
  const item = view.trace.itemAt(value);
  return item ? button('link', name, () => view.goTo(item)) : name;
}

/** The time of a slice that none of its children has. @param {Placed} item */
function selfTime(item) {
  const { kind, row, track } = item;
  const place = track.place(item);
  const below = place && track.lanes[track.lanes.indexOf(place.lane) + 1];
  if (below?.kind !== kind) return null;
  const first = firstAbove(below.start, kind.start[row] - 1);
  const after = firstAbove(below.end, kind.end[row], first);
  return kind.end[row] - kind.start[row] - (below.before[after] - below.before[first]);
}

/**
 * What a thread did during one of its slices.
 * @param {View} view
 * @param {Placed} item
 * @returns {Field[]}
 */
function timeOfSlice(view, item) {
  const { kind, row, track } = item;
  const { slice, state } = view.trace.kinds;
  const { slices } = view.trace.data;
  if (kind !== slice || track !== view.trace.threadTracks.get(slices.thread[row])) return [];
  const [from, to] = [kind.start[row], kind.end[row]];
  const states = totals({ from, to, tracks: [track] }, state, state.name).filter(
    ({ time }) => time,
  );
  return [
    ['Self time', duration(selfTime(item) ?? to - from)],
    ...states.map(
      ({ name, time }) =>
        /** @type {Field} */ ([name, `${duration(time)} (${percent(time, to - from)})`]),
    ),
  ];
}

/** @param {View} view @param {Placed} item */
export function itemDetails(view, item) {
  const { kind, row } = item;
  /** @type {Field[]} */
  const fields = [
    ['Start', seconds(kind.start[row])],
    ['Trace clock', seconds(kind.start[row], view.trace.origin)],
  ];
  if (kind.start !== kind.end)
    fields.unshift(['Duration', duration(kind.end[row] - kind.start[row])]);
  fields.push(...kind.fields(row), ...timeOfSlice(view, item));
  return [
    element(
      'h2',
      '',
      swatch(css(kind.color(row))),
      element('span', 'subject', kind.name(row)),
      element('span', 'note', kind.title),
    ),
    fieldList(fields.map(([key, value]) => [key, fieldValue(view, value)])),
  ];
}

/**
 * Items of one kind in a range, by name; spans count with the part that is inside.
 * @param {Range} range
 * @param {Kind} kind
 * @param {(row: number) => string} nameOf
 */
function totals({ from, to, tracks }, kind, nameOf) {
  /** @type {Map<string, Total>} */
  const found = new Map();
  for (const track of tracks) {
    for (const { rows } of track.parts.filter((part) => part.kind === kind)) {
      for (const row of rows) {
        const time = Math.min(to, kind.end[row]) - Math.max(from, kind.start[row]);
        if (time < 0 || (time === 0 && kind.end[row] > kind.start[row])) continue;
        const name = nameOf(row);
        let total = found.get(name);
        if (!total)
          found.set(
            name,
            (total = { name, count: 0, time: 0, longest: 0, example: { kind, row, track } }),
          );
        total.count++;
        total.time += time;
        if (time > total.longest)
          Object.assign(total, { longest: time, example: { kind, row, track } });
      }
    }
  }
  return [...found.values()].sort((a, b) => b.time - a.time || b.count - a.count);
}

/** @param {View} view @param {Range} range @param {Kind} kind */
function totalsTable(view, range, kind) {
  if (!kind.totals) return [];
  const [heading, nameOf] = kind.totals;
  const records = totals(range, kind, nameOf);
  if (!records.length) return [];
  const timed = kind.start !== kind.end;
  return table(
    [heading, '>Count', ...(timed ? ['>Total', '>Of the range', '>Mean', '>Longest'] : [])],
    records,
    ({ name, count: n, time, longest, example }) => [
      element('span', '', swatch(css(kind.color(example.row))), name),
      number(n),
      ...(timed
        ? [
            duration(time),
            percent(time, range.to - range.from),
            duration(time / n),
            duration(longest),
          ]
        : []),
    ],
    { choose: ({ example }) => view.goTo(example), first: 8 },
  );
}

/** @param {Range} range @param {Chart} chart @param {string} name @returns {string[][]} */
function counterFigures({ from, to }, { start, end, values, unit }, name) {
  let [least, most, sum, time] = [Infinity, -Infinity, 0, 0];
  for (let i = firstAbove(end, from); i < start.length && start[i] < to; i++) {
    if (Number.isNaN(values[i])) continue;
    const held = Math.min(to, end[i]) - Math.max(from, start[i]);
    least = Math.min(least, values[i]);
    most = Math.max(most, values[i]);
    sum += values[i] * held;
    time += held;
  }
  return time ? [[name, ...[least, sum / time, most].map((value) => quantity(value, unit))]] : [];
}

/** @param {View} view @param {Range} range */
function countersTable({ trace }, range) {
  const records = range.tracks
    .filter(({ parts }) => parts[0].kind === trace.kinds.point)
    .flatMap(({ lanes: [lane], name }) =>
      lane instanceof Chart ? counterFigures(range, lane, name) : [],
    );
  return records.length
    ? [table(['Counters', '>Least', '>Mean over time', '>Most'], records, (record) => record)]
    : [];
}

/**
 * Which range is selected, and whether all of it was recorded.
 * @param {View} view
 * @param {Range} range
 */
export function rangeHeading({ trace }, { from, to, tracks }) {
  const lossy =
    from < trace.covered.from ||
    to > trace.covered.to ||
    tracks.some((track) => {
      const { start, end } = trace.lossesOf(track);
      return start[firstAbove(end, from)] < to;
    });
  const where = tracks.length === 1 ? trace.groupOf.get(tracks[0])?.name : undefined;
  return element(
    'h2',
    '',
    element('span', 'subject', duration(to - from)),
    element('span', 'note range', `${seconds(from)} to ${seconds(to)}`),
    element('span', 'note', where ? `${where} › ${tracks[0].name}` : count(tracks.length, 'track')),
    lossy ? element('span', 'chip trouble', 'Incomplete: events are missing in this range') : '',
  );
}

/** @param {View} view @param {Range} range */
export function rangeDetails(view, range) {
  const { loss, frame, job, jobWait, slice, run, ...others } = view.trace.kinds;
  const kinds = [loss, frame, job, jobWait, slice, run, ...Object.values(others)];
  const tables = [
    ...kinds.flatMap((kind) => totalsTable(view, range, kind)),
    ...countersTable(view, range),
  ];
  return [
    rangeHeading(view, range),
    tables.length
      ? element('div', 'tables', ...tables)
      : element('p', 'hint', 'Nothing to total here.'),
  ];
}
