// The frame figures, and the list of late frames.

import { argsOf } from 'viewer/data.js';
import { element, table } from 'viewer/dom.js';
import { duration, seconds } from 'viewer/format.js';

/** @import {View} from 'viewer/view.js' */

/**
 * Zooms to the late frame after, or before, the selection.
 * @param {View} view
 * @param {number} direction
 */
export function stepLateFrames(view, direction) {
  const {
    lateFrames,
    kinds: { frame },
  } = view.trace;
  if (!lateFrames.length) return;
  const current = view.item?.kind === frame ? lateFrames.indexOf(view.item.row) : -1;
  const time = view.selected?.[0] ?? view.from;
  const earlier = lateFrames.filter((row) => frame.start[row] < time).length;
  const index = current >= 0 ? current + direction : earlier + Math.min(direction, 0);
  view.zoomTo({ kind: frame, row: lateFrames[(index + lateFrames.length) % lateFrames.length] });
}

/** @param {View} view */
export function lateFrameList(view) {
  const {
    data,
    lateFrames,
    kinds: { frame },
  } = view.trace;
  const { frames, frameSeries, strings } = data;
  const figures = Array.from(frameSeries.name, (name, series) =>
    element(
      'h2',
      'figures',
      element('span', 'subject', strings[name]),
      ...argsOf(data, frameSeries, series).map(([key, value]) =>
        element('span', 'note', `${key} `, element('b', '', value)),
      ),
    ),
  );
  if (!lateFrames.length) return [...figures, element('p', 'hint', 'No frame was late.')];
  const several = frameSeries.length > 1;
  const list = table(
    ['>Frame', '>Start', '>Duration', ...(several ? ['Source'] : []), 'Cause', 'Evidence'],
    [...lateFrames],
    (row) => [
      element('span', `frame-${row}`, String(frames.number[row])),
      seconds(frames.start[row]).replace(/\d{6} /, ' '),
      duration(frames.end[row] - frames.start[row], 1),
      ...(several ? [strings[frameSeries.name[frames.series[row]]]] : []),
      element('span', 'chip trouble', strings[frames.cause[row]] || 'late'),
      strings[frames.evidence[row]],
    ],
    { choose: (row) => view.zoomTo({ kind: frame, row }), first: 1000 },
  );
  list.classList.add('late');
  return [...figures, list];
}

/** Highlights the selected frame in the list. @param {View} view @param {HTMLElement} list */
export function markSelectedFrame({ item, trace }, list) {
  list.querySelector('.current')?.classList.remove('current');
  if (item?.kind !== trace.kinds.frame) return;
  const row = list.querySelector(`.frame-${item.row}`)?.closest('tr');
  row?.classList.add('current');
  row?.scrollIntoView({ block: 'nearest' });
}
