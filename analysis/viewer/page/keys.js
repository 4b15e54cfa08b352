// The keyboard. index.html lists these keys in its help.

import { byId, notify, setInput } from 'viewer/dom.js';

/** @import {Timeline} from 'viewer/timeline.js' */
/** @import {Range, View} from 'viewer/view.js' */

/** What a tap is worth, in seconds of holding the key. */
const TAP = 0.08;
/** How far an arrow key moves a range, as a share of the time in view. */
const NUDGE = 1 / 50;

/**
 * W, A, S and D, by their place on the keyboard, act for as long as they are held.
 * @param {View} view
 * @param {{share: number}} anchor
 */
function heldKeys(view, anchor) {
  /** @type {Record<string, (seconds: number) => void>} */
  const moves = {
    KeyW: (seconds) => view.zoom(20 ** -seconds, anchor.share),
    KeyS: (seconds) => view.zoom(20 ** seconds, anchor.share),
    KeyA: (seconds) => view.pan(-seconds),
    KeyD: (seconds) => view.pan(seconds),
  };
  /** For each held key, the time that it has been applied up to. @type {Map<string, number>} */
  const held = new Map();
  // Each move asks for another frame.
  view.on('frame', () => {
    const now = performance.now();
    for (const [code, since] of held) {
      moves[code](Math.min((now - since) / 1000, 0.1));
      held.set(code, now);
    }
  });
  addEventListener('keyup', ({ code }) => held.delete(code));
  addEventListener('blur', () => held.clear());
  return (/** @type {string} */ code) => {
    if (!(code in moves)) return false;
    if (!held.has(code)) {
      held.set(code, performance.now());
      moves[code](TAP);
    }
    return true;
  };
}

/**
 * Zooms to the late frame after, or before, the selection.
 * @param {View} view @param {number} direction
 */
function stepLateFrames(view, direction) {
  const { late, kinds } = view.trace;
  const { start } = kinds.frame;
  const rows = late.listed.slice().sort((a, b) => start[a] - start[b]);
  if (!rows.length) return;
  const current =
    view.item?.kind === kinds.frame || view.item?.kind === kinds.step
      ? rows.indexOf(late.twins.get(view.frame) ?? view.frame)
      : -1;
  const time = view.selected?.[0] ?? view.from;
  const earlier = rows.filter((row) => start[row] < time).length;
  const index = current >= 0 ? current + direction : earlier + Math.min(direction, 0);
  view.showFrame(rows[(index + rows.length) % rows.length]);
}

/**
 * As in a text: with Shift, an arrow key moves one end of the range, and without, all of it. Its
 * totals wait until the key is released.
 * @param {View} view
 * @returns {(direction: number, extend: boolean) => void}
 */
function rangeKeys(view) {
  /** @type {Range | null} */
  let made = null;
  let [anchor, head, unsettled] = [0, 0, false];
  addEventListener('keyup', () => {
    if (unsettled && view.range) view.selectRange(view.range);
    unsettled = false;
  });
  return (direction, extend) => {
    const middle = Math.round((view.from + view.to) / 2);
    if (!made || view.range !== made) [anchor, head] = view.selected ?? [middle, middle];
    const [least, most] = extend ? [head, head] : [Math.min(anchor, head), Math.max(anchor, head)];
    const wanted = Math.round(direction * view.span * NUDGE);
    const step = Math.max(-least, Math.min(wanted, view.trace.duration - most));
    head += step;
    if (!extend) anchor += step;
    const tracks = view.range?.tracks ?? (view.item ? [view.item.track] : view.trace.tracks);
    view.item = null;
    view.range = made = { from: Math.min(anchor, head), to: Math.max(anchor, head), tracks };
    unsettled = true;
    view.pan((head - Math.max(view.from, Math.min(head, view.to))) / view.span);
  };
}

/** Opens the tab in that place, and moves the focus into it. @param {number} index */
function enterTab(index) {
  const tab = byId('tabs').children[index];
  if (!(tab instanceof HTMLElement)) return;
  tab.click();
  byId('content').focus();
}

/** @param {View} view @param {number} direction */
function stepAlongLane(view, direction) {
  const place = view.item?.track.place(view.item);
  const row = place?.lane.rows[place.index + direction];
  if (!view.item) view.pan(direction / 10);
  else if (row !== undefined) view.goTo({ ...view.item, row });
}

/** All CRTCs, then each alone, then none. @param {View} view */
function cycleVblankLines(view) {
  const all = view.trace.vblankTracks;
  const shown = view.vblankLines;
  const next = shown.length > 1 ? 0 : all.indexOf(shown[0]) + 1;
  view.vblankLines = shown.length ? all.slice(next, next + 1) : all;
  view.changed('paint');
}

/** @param {View} view */
function selectTimeOfItem(view) {
  if (!view.selected) return;
  const [from, to] = view.selected;
  view.selectRange({ from, to, tracks: view.trace.tracks });
}

/** @param {Timeline} timeline @param {{share: number}} anchor where zooming holds still */
export function followKeys({ view, scroller }, anchor) {
  const hold = heldKeys(view, anchor);
  const nudge = rangeKeys(view);
  /** @param {number} direction @param {boolean} shift */
  const sideways = (direction, shift) =>
    shift || view.range ? nudge(direction, shift) : stepAlongLane(view, direction);
  /** @type {Record<string, (event: KeyboardEvent) => void>} */
  const actions = {
    ...Object.fromEntries([1, 2, 3, 4].map((n) => [n, () => enterTab(n - 1)])),
    g: () => byId('go-to').focus(),
    f: () => view.zoomToSelection(),
    0: () => view.show(0, view.trace.duration),
    m: () => selectTimeOfItem(view),
    n: () => stepLateFrames(view, 1),
    p: () => stepLateFrames(view, -1),
    v: () => cycleVblankLines(view),
    t: () => byId('theme').click(),
    '?': () => byId('show-help').click(),
    '/': () => byId('search').focus(),
    escape: () => {
      notify('');
      if (view.lit) return view.light(null);
      view.showPath(-1);
      view.selectItem(null);
    },
    arrowleft: ({ shiftKey }) => sideways(-1, shiftKey),
    arrowright: ({ shiftKey }) => sideways(1, shiftKey),
    arrowup: () => scroller.scrollBy(0, -60),
    arrowdown: () => scroller.scrollBy(0, 60),
  };
  addEventListener('keydown', (event) => {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target instanceof HTMLInputElement) {
      if (event.key !== 'Escape') return;
      setInput(event.target.id, '');
      event.target.blur();
      return;
    }
    if (byId('help').hasAttribute('open') && event.key !== '?') return;
    const key = event.key.toLowerCase();
    actions[key]?.(event);
    if (key in actions || hold(event.code)) event.preventDefault();
  });
}
