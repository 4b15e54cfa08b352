// Keeps the position in the page's address, so that it can be sent, reloaded and gone back to.

import { notify } from 'viewer/dom.js';
import { Restoration, positionOf } from 'viewer/position.js';

/** @import {Timeline} from 'viewer/timeline.js' */

/** Browsers refuse a page that changes its address many times a second. */
const SETTLE_MS = 150;
/** A run of changes to one of these sets of parameters is one step for Back. */
const GRADUAL = [['view', 'top'], ['search'], ['filter', 'top']];

/** Which of GRADUAL holds all that differs, or -1. @param {URLSearchParams} a @param {URLSearchParams} b */
function gradualChange(a, b) {
  const changed = [...a.keys(), ...b.keys()].filter(
    (key) => String(a.getAll(key)) !== String(b.getAll(key)),
  );
  return GRADUAL.findIndex((keys) => changed.every((key) => keys.includes(key)));
}

/**
 * @param {Timeline} timeline
 * @param {() => void} begin shows what a page opens on when its address has no position
 */
export function followAddress(timeline, begin) {
  const { view } = timeline;
  let written = new URLSearchParams();
  let gradual = -1;
  let timer = 0;
  let shown = '';

  function restore() {
    const position = new URLSearchParams(location.hash.slice(1));
    const restoration = new Restoration(timeline, position);
    restoration.run();
    if (!String(position)) begin();
    notify(restoration.whole ? '' : 'This trace lacks part of what the address names');
    written = positionOf(timeline);
    gradual = -1;
  }

  function write() {
    timer = 0;
    const position = positionOf(timeline);
    if (String(position) === String(written)) return;
    const kind = gradualChange(written, position);
    const address = `#${String(position).replaceAll('%2F', '/')}`;
    if (kind >= 0 && kind === gradual) history.replaceState(null, '', address);
    else history.pushState(null, '', address);
    [written, gradual] = [position, kind];
  }

  view.on('paint', () => {
    const now = `${view.from} ${view.to} ${timeline.scroller.scrollTop}`;
    if (timer && now === shown) return;
    shown = now;
    clearTimeout(timer);
    timer = setTimeout(write, SETTLE_MS);
  });
  addEventListener('popstate', restore);
  restore();
}
