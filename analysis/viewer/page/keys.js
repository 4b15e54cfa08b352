// The keyboard. index.html lists these keys in its help.

import { byId } from 'viewer/dom.js';
import { stepLateFrames } from 'viewer/frames.js';

/** @import {Timeline} from 'viewer/timeline.js' */
/** @import {View} from 'viewer/view.js' */

/** What a tap is worth, in seconds of holding the key. */
const TAP = 0.08;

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
  /** @type {Record<string, () => void>} */
  const actions = {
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
      view.selectItem(null);
      view.showCulprits(null);
    },
    arrowleft: () => stepAlongLane(view, -1),
    arrowright: () => stepAlongLane(view, 1),
    arrowup: () => scroller.scrollBy(0, -60),
    arrowdown: () => scroller.scrollBy(0, 60),
  };
  addEventListener('keydown', (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target instanceof HTMLInputElement) {
      if (event.key === 'Escape') event.target.blur();
      return;
    }
    if (byId('help').hasAttribute('open') && event.key !== '?') return;
    const key = event.key.toLowerCase();
    actions[key]?.();
    if (key in actions || hold(event.code)) event.preventDefault();
  });
}
