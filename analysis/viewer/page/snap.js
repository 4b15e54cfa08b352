// Where the edge of a dragged range comes to rest.

import { firstAbove } from 'viewer/lanes.js';
import { Track } from 'viewer/track.js';

/** @import {Timeline} from 'viewer/timeline.js' */

const REACH_PIXELS = 6;

/**
 * The time at the pointer; or, within reach, the nearest vblank, edge of a span of the track
 * there, or edge or deadline of the selected frame. With Alt it is always the former.
 * @param {Timeline} timeline @param {PointerEvent} event
 */
export function snappedTime(timeline, event) {
  const { view, canvas } = timeline;
  const { time, y } = timeline.locate(event);
  if (event.altKey) return Math.round(time);
  const track = timeline.rowAt(y)?.of;
  const { frames } = view.trace.data;
  const edges = [
    ...view.vblankLines.map(({ lanes }) => lanes[0].start),
    ...(track instanceof Track
      ? track.lanes.flatMap(({ kind, start, end }) => (kind.start === kind.end ? [] : [start, end]))
      : []),
    ...(view.frame < 0
      ? []
      : [frames.start, frames.end, frames.deadline].map((column) => [column[view.frame]])),
  ];
  let [nearest, reach] = [time, (REACH_PIXELS * view.span) / canvas.clientWidth];
  for (const times of edges) {
    const next = firstAbove(times, time);
    for (const edge of [times[next - 1], times[next]]) {
      if (Math.abs(edge - time) < reach) [nearest, reach] = [edge, Math.abs(edge - time)];
    }
  }
  return Math.round(nearest);
}
