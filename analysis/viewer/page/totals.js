// The figures of a range.

import { css } from 'viewer/colors.js';
import { element, swatch } from 'viewer/dom.js';
import { count, duration, number, percent, quantity } from 'viewer/format.js';
import { Chart, firstAbove } from 'viewer/lanes.js';
import { Table } from 'viewer/table.js';

/** @import {Kind} from 'viewer/kinds.js' */
/** @import {Placed, Range, View} from 'viewer/view.js' */
/**
 * As in `ringtap query --stats --from --to`, an item counts if it starts in the range, and then
 * with its whole duration. Only `inside` is cut at the range's edges.
 * @typedef {object} Total
 * @property {string} name
 * @property {number} count
 * @property {number} time
 * @property {number} longest
 * @property {boolean} unfinished whether those are lower bounds
 * @property {number} inside how much of the range its items cover, wherever they start
 * @property {Placed} example the longest that counts, if any does
 */

/** @param {Range} range @param {Kind} kind @param {(row: number) => string} nameOf */
export function totals({ from, to, tracks }, kind, nameOf) {
  const { start, end } = kind;
  /** @type {Map<string, Total>} */
  const found = new Map();
  // A track of a path repeats the parts of another.
  const parts = new Map(tracks.flatMap((track) => track.parts.map((part) => [part, track])));
  for (const [part, track] of parts) {
    if (part.kind !== kind) continue;
    for (const row of part.rows) {
      if (start[row] >= to || (start[row] < from && end[row] <= from)) continue;
      const name = nameOf(row);
      let total = found.get(name);
      if (!total) {
        const example = { kind, row, track };
        total = { name, count: 0, time: 0, longest: 0, unfinished: false, inside: 0, example };
        found.set(name, total);
      }
      total.inside += Math.min(to, end[row]) - Math.max(from, start[row]);
      if (start[row] < from) continue;
      const time = end[row] - start[row];
      if (!total.count++ || time > total.longest) {
        total.longest = time;
        total.example = { kind, row, track };
      }
      total.time += time;
      total.unfinished ||= Boolean(kind.unfinished?.[row]);
    }
  }
  return [...found.values()].sort((a, b) => b.inside - a.inside || b.count - a.count);
}

/** @param {Range} range @param {Total} total */
function timeCells({ from, to }, { count: n, time, longest, unfinished, inside }) {
  return [
    ...[time, Math.floor(time / n), longest].map((ns) =>
      n ? duration(ns) + (unfinished ? '+' : '') : '–',
    ),
    `${duration(inside)} (${percent(inside, to - from)})`,
  ];
}

/** @param {View} view @param {Range} range @param {Kind} kind */
function totalsTable(view, range, kind) {
  if (!kind.totals) return [];
  const [heading, nameOf] = kind.totals;
  const records = totals(range, kind, nameOf);
  if (!records.length) return [];
  const timed = kind.start !== kind.end;
  return new Table(
    [heading, '>Count', ...(timed ? ['>Total', '>Mean', '>Longest', '>Inside the range'] : [])],
    records,
    (total) => [
      element('span', '', swatch(css(kind.color(total.example.row))), total.name),
      number(total.count),
      ...(timed ? timeCells(range, total) : []),
    ],
    { choose: ({ example }) => view.goTo(example), first: 8 },
  ).node;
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
    ? [
        new Table(['Counters', '>Least', '>Mean over time', '>Most'], records, (record) => record)
          .node,
      ]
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
    element('span', 'note range', `${trace.clock(from)} to ${trace.clock(to)}`),
    element('span', 'note', where ? `${where} › ${tracks[0].name}` : count(tracks.length, 'track')),
    lossy ? element('span', 'chip trouble', 'Incomplete: events are missing in this range') : '',
  );
}

/** @param {View} view @param {Range} range */
export function rangeDetails(view, range) {
  if (range.from === range.to) {
    return [
      element('h2', '', element('span', 'subject', `At ${view.trace.clock(range.from)}`)),
      element('p', 'hint', 'Shift+← and Shift+→ make a range from here.'),
    ];
  }
  const { loss, frame, job, jobWait, slice, run, ...others } = view.trace.kinds;
  const kinds = [loss, frame, job, jobWait, slice, run, ...Object.values(others)];
  const tables = [
    ...kinds.flatMap((kind) => totalsTable(view, range, kind)),
    ...countersTable(view, range),
  ];
  return [
    rangeHeading(view, range),
    element('div', 'tables', ...tables),
    element(
      'p',
      'hint',
      tables.length
        ? 'Count, total, mean and longest are of the whole items that start in the range.'
        : 'Nothing to total here.',
    ),
  ];
}
