// The frame figures, and the list of late frames.

import { argsOf } from 'viewer/data.js';
import { button, element, fieldList, table } from 'viewer/dom.js';
import { samplesIn } from 'viewer/flame.js';
import { duration, seconds } from 'viewer/format.js';
import { Group } from 'viewer/track.js';

/** @import {View} from 'viewer/view.js' */

/** Where a late frame lost its time, and who held it up. @param {View} view @param {number} row */
function culpritsOf({ trace }, row) {
  const { thread, by } = trace.data.frames;
  return [...new Set([thread[row], by[row]])];
}

/** Zooms to a late frame, with its culprits below it. @param {View} view @param {number} row */
function showLateFrame(view, row) {
  const { data, kinds, threadTracks, threadSampleTracks } = view.trace;
  const tracks = culpritsOf(view, row).flatMap((thread) =>
    [threadTracks, threadSampleTracks].flatMap((of) => of.get(thread) ?? []),
  );
  const name = `Why frame ${data.frames.number[row]} was late`;
  view.showCulprits(tracks.length ? new Group(name, tracks) : null);
  view.zoomTo({ kind: kinds.frame, row });
}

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
  showLateFrame(view, lateFrames[(index + lateFrames.length) % lateFrames.length]);
}

/** @param {View} view */
export function lateFrameList(view) {
  const { data, lateFrames } = view.trace;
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
    ['>Frame', '>Start', '>Duration', ...(several ? ['Series'] : []), 'Cause', 'Evidence'],
    [...lateFrames],
    (row) => [
      element('span', `frame-${row}`, String(frames.number[row])),
      seconds(frames.start[row]).replace(/\d{6} /, ' '),
      duration(frames.end[row] - frames.start[row], 1),
      ...(several ? [strings[frameSeries.name[frames.series[row]]]] : []),
      element('span', 'chip trouble', strings[frames.cause[row]] || 'late'),
      strings[frames.evidence[row]],
    ],
    { choose: (row) => showLateFrame(view, row), first: 1000 },
  );
  list.classList.add('late');
  return [...figures, list];
}

/** What the list's one line leaves out. @param {View} view @param {number} row */
function fullEvidence(view, row) {
  const { data, threadSampleTracks } = view.trace;
  const { start, end } = data.frames;
  const tracks = culpritsOf(view, row).flatMap((thread) => threadSampleTracks.get(thread) ?? []);
  const range = { from: start[row], to: end[row], tracks };
  const evidence = element(
    'div',
    'evidence',
    fieldList(argsOf(data, data.frames, row)),
    samplesIn(view, range).length
      ? button('link', 'Flame graph of these threads in this frame', () => view.selectRange(range))
      : '',
  );
  // A click on the row would select the frame again.
  evidence.addEventListener('click', (event) => event.stopPropagation());
  return evidence;
}

/** Highlights and unfolds the selected frame. @param {View} view @param {HTMLElement} list */
export function markSelectedFrame(view, list) {
  const { item, trace } = view;
  list.querySelector('.current')?.classList.remove('current');
  list.querySelector('.evidence')?.remove();
  if (item?.kind !== trace.kinds.frame) return;
  const row = list.querySelector(`.frame-${item.row}`)?.closest('tr');
  if (!row) return;
  row.classList.add('current');
  row.lastElementChild?.append(fullEvidence(view, item.row));
  row.scrollIntoView({ block: 'nearest' });
}
