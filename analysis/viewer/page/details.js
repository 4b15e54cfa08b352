// The selected item, in words and numbers.

import { css } from 'viewer/colors.js';
import { threadName } from 'viewer/data.js';
import { button, element, fieldList, swatch } from 'viewer/dom.js';
import { duration, percent, seconds } from 'viewer/format.js';
import { firstAbove } from 'viewer/lanes.js';
import { Table } from 'viewer/table.js';
import { totals } from 'viewer/totals.js';

/** @import {Child} from 'viewer/dom.js' */
/** @import {Field} from 'viewer/kinds.js' */
/** @import {Placed, View} from 'viewer/view.js' */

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
  const { kind, row } = item;
  const track = item.track.origin ?? item.track;
  const { slice, state } = view.trace.kinds;
  const { slices } = view.trace.data;
  if (kind !== slice || track !== view.trace.threadTracks.get(slices.thread[row])) return [];
  const [from, to] = [kind.start[row], kind.end[row]];
  const states = totals({ from, to, tracks: [track] }, state, state.name);
  return [
    ['Self time', duration(selfTime({ kind, row, track }) ?? to - from)],
    ...states.map(
      ({ name, inside }) =>
        /** @type {Field} */ ([name, `${duration(inside)} (${percent(inside, to - from)})`]),
    ),
  ];
}

/** The steps of the selected frame. @param {View} view */
function pathTable(view) {
  const { path, trace } = view;
  const { step } = trace.kinds;
  if (!path?.steps.length) {
    const { frames, strings } = trace.data;
    return strings[frames.state[view.frame]] === 'on time'
      ? element(
          'p',
          'hint',
          'In a trace this long, only late frames have a path. ' +
            '`ringtap convert --from TIME --to TIME` makes a page of a part.',
        )
      : '';
  }
  return new Table(
    ['Path', 'Step', '>Start', '>Duration'],
    path.steps,
    ({ row, track }) => [
      `${track.name} ${track.note}`,
      element('span', '', swatch(css(step.color(row))), step.name(row)),
      trace.clock(step.start[row], 6),
      duration(step.end[row] - step.start[row]),
    ],
    { choose: ({ row, track }) => view.goTo({ kind: step, row, track }) },
  ).node;
}

/** @param {View} view @param {Placed} item */
export function itemDetails(view, item) {
  const { kind, row } = item;
  /** @type {Field[]} */
  const fields = [
    ['Start', view.trace.clock(kind.start[row])],
    ['Since the first event', seconds(kind.start[row])],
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
    kind === view.trace.kinds.frame ? element('div', 'tables', pathTable(view)) : '',
  ];
}
