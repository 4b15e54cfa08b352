// The mouse on the timeline.

import { byId, element, followDrag } from 'viewer/dom.js';
import { headline } from 'viewer/draw.js';
import { snappedTime } from 'viewer/snap.js';
import { Group } from 'viewer/track.js';

/** @import {Timeline} from 'viewer/timeline.js' */

/** A press that moves fewer pixels is a click. */
const LEAST_DRAG = 4;

/** @param {Timeline} timeline @param {PointerEvent | null} event */
function hover(timeline, event) {
  const tooltip = byId('tooltip');
  const item = event && !event.buttons ? timeline.pick(event) : null;
  if (item?.row !== timeline.hovered?.row || item?.kind !== timeline.hovered?.kind) {
    timeline.view.changed('paint');
  }
  timeline.hovered = item;
  tooltip.hidden = !item;
  if (!event || !item) return;
  const [name, figure] = headline(item);
  tooltip.replaceChildren(element('b', '', figure), figure ? ' ' : '', name.slice(0, 300));
  tooltip.style.left = `${Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 4)}px`;
  tooltip.style.top = `${event.clientY + 16}px`;
}

/** @param {Timeline} timeline @param {PointerEvent} press */
function dragToPan({ view, canvas, scroller }, press) {
  let last = press;
  followDrag((event) => {
    view.pan((last.clientX - event.clientX) / canvas.clientWidth);
    scroller.scrollTop += last.clientY - event.clientY;
    last = event;
  });
}

/** @param {Timeline} timeline @param {PointerEvent} event */
function click(timeline, event) {
  const row = timeline.rowAt(timeline.locate(event).y);
  if (row?.of instanceof Group) timeline.toggle(row.of);
  else timeline.view.selectItem(timeline.pick(event));
}

/** @param {Timeline} timeline @param {PointerEvent} press @param {boolean} everyTrack */
function dragToSelect(timeline, press, everyTrack) {
  const { view } = timeline;
  const first = timeline.locate(press);
  const anchor = snappedTime(timeline, press);
  let dragging = false;
  followDrag(
    (event) => {
      dragging ||= Math.abs(event.clientX - press.clientX) >= LEAST_DRAG;
      if (!dragging) return;
      const last = timeline.locate(event);
      const head = snappedTime(timeline, event);
      const crossed = everyTrack
        ? []
        : timeline.tracksBetween(Math.min(first.y, last.y), Math.max(first.y, last.y));
      view.item = null;
      view.range = {
        from: Math.min(anchor, head),
        to: Math.max(anchor, head),
        tracks: crossed.length ? crossed : view.trace.tracks,
      };
      view.changed('paint');
    },
    () => {
      if (dragging && view.range) view.selectRange(view.range);
      else click(timeline, press);
    },
  );
}

/**
 * Dragging the overview's window moves it; dragging elsewhere makes a new one.
 * @param {Timeline} timeline
 * @param {PointerEvent} press
 */
function dragOverview(timeline, press) {
  const { view } = timeline;
  const { from, to, span } = view;
  /** @param {PointerEvent} event */
  const timeOf = (event) => timeline.locate(event).share * view.trace.duration;
  const first = timeOf(press);
  const moving = first >= from && first <= to && span < view.trace.duration;
  if (!moving) view.show(first - span / 2, first + span / 2);
  followDrag((event) => {
    const time = timeOf(event);
    if (moving) view.show(from + time - first, to + time - first);
    else if (Math.abs(event.clientX - press.clientX) >= LEAST_DRAG) {
      view.show(Math.min(first, time), Math.max(first, time));
    }
  });
}

/** @param {Timeline} timeline @param {WheelEvent} event */
function wheel(timeline, event) {
  const { view, canvas, scroller } = timeline;
  const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
  const [x, y] = [event.deltaX * unit, event.deltaY * unit];
  event.preventDefault();
  hover(timeline, null);
  if (event.shiftKey) scroller.scrollTop += x + y;
  else if (Math.abs(x) > Math.abs(y)) view.pan(x / canvas.clientWidth);
  // A pinch arrives as small steps with the Control key.
  else
    view.zoom(
      2 ** (y / (event.ctrlKey && Math.abs(y) < 50 ? 60 : 240)),
      timeline.locate(event).share,
    );
}

/**
 * @param {Timeline} timeline
 * @returns {{share: number}} kept at the pointer's place in the timeline's width
 */
export function followPointer(timeline) {
  const { canvas, view } = timeline;
  const [ruler, overview] = [byId('ruler'), byId('overview')];
  const anchor = { share: 0.5 };
  canvas.addEventListener('pointerdown', (event) => {
    if (event.button === 0 && !event.shiftKey) dragToSelect(timeline, event, false);
    else dragToPan(timeline, event);
  });
  ruler.addEventListener('pointerdown', (event) => dragToSelect(timeline, event, true));
  overview.addEventListener('pointerdown', (event) => dragOverview(timeline, event));
  canvas.addEventListener('contextmenu', (event) => event.preventDefault());
  canvas.addEventListener('dblclick', () => view.zoomToSelection());
  canvas.addEventListener('pointermove', (event) => {
    anchor.share = timeline.locate(event).share;
    hover(timeline, event);
  });
  canvas.addEventListener('pointerleave', () => {
    anchor.share = 0.5;
    hover(timeline, null);
  });
  addEventListener('keydown', () => hover(timeline, null));
  for (const target of [canvas, ruler]) {
    target.addEventListener('wheel', (event) => wheel(timeline, event), { passive: false });
  }
  return anchor;
}
