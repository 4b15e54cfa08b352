// The list of tracks: their names as elements, and one canvas over all that are in sight.

import { readTheme } from 'viewer/colors.js';
import { button, byId, element, prepareCanvas } from 'viewer/dom.js';
import { drawTracks } from 'viewer/draw.js';
import { drawPath } from 'viewer/draw_path.js';
import { duration, number } from 'viewer/format.js';
import { firstAbove } from 'viewer/lanes.js';
import { Raster } from 'viewer/raster.js';
import { Overview, drawRuler } from 'viewer/rulers.js';
import { Group, Track } from 'viewer/track.js';

/** @import {Row, Scene} from 'viewer/draw.js' */
/** @import {Path} from 'viewer/path.js' */
/** @import {Placed, View} from 'viewer/view.js' */

/** How near to an item, in pixels, the pointer must be. */
const REACH = 3;

export class Timeline {
  /** All rows, the pinned ones first, as they lie before scrolling. @type {Row[]} */
  #rows = [];
  /** @type {number[]} */
  #tops = [];
  #pinnedHeight = 0;
  #raster = new Raster();
  #filter = /** @type {HTMLInputElement} */ (byId('filter'));
  #overview;
  scroller = byId('scroller');
  canvas = byId('tracks');
  /** @type {Placed | null} */
  hovered = null;

  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.#overview = new Overview(view.trace);
    view.on('layout', () => this.#layOut());
    view.on('reveal', () => this.#reveal());
    view.on('paint', () => this.#paint());
    this.scroller.addEventListener('scroll', () => view.changed('paint'));
    this.#filter.addEventListener('input', () => view.changed('layout'));
    new ResizeObserver(() => view.changed('paint')).observe(this.scroller);
    this.#layOut();
  }

  /** @param {Group} group */
  #groupElement(group) {
    const name = button('name', element('span', 'text', group.name), () => this.toggle(group));
    name.append(element('span', 'note', group.note));
    name.title = `${group.name} ${group.note}`;
    name.setAttribute('aria-expanded', String(group.open));
    return element('div', 'row group', name);
  }

  /** @param {Track} track */
  #trackElement(track) {
    const pin = button('pin', track.pinned ? '★' : '☆', () => {
      track.pinned = !track.pinned;
      this.view.changed('layout');
    });
    pin.title = track.pinned ? 'Unpin' : 'Pin to the top';
    const { view } = this;
    const text = button('text', track.name, () => {
      const [from, to] = view.selected ?? [view.from, view.to].map(Math.round);
      view.selectRange({ from, to, tracks: [track] });
    });
    const note = track.undrawn ? `${number(track.undrawn)} too deep to draw` : track.note;
    const name = element(
      'div',
      'name',
      text,
      element('span', 'note', note),
      view.trace.groupOf.has(track) ? pin : '',
    );
    name.title = `${track.name} ${note}`;
    name.classList.toggle('wrapped', track.parts[0].kind === view.trace.kinds.frame);
    return element('div', 'row track', name);
  }

  /** @returns {(Track | Group)[]} */
  #listed() {
    const wanted = this.#filter.value.trim().toLowerCase();
    /** @param {Track | Group} named */
    const matches = ({ name, note }) => `${name} ${note}`.toLowerCase().includes(wanted);
    const { path, trace } = this.view;
    const rows = trace.groups.flatMap((group) => {
      const tracks = group.tracks.filter((track) => !track.pinned);
      if (matches(group)) return [group, ...(group.open ? tracks : [])];
      return tracks.some(matches) ? [group, ...tracks.filter(matches)] : [];
    });
    if (path?.tracks.length) {
      const below = rows.findIndex((row) => row === path.anchor) + 1;
      rows.splice(below, 0, path, ...(path.open ? path.tracks : []));
    }
    return rows;
  }

  #layOut() {
    const pinned = this.view.trace.tracks.filter((track) => track.pinned);
    const [top, rest] = [element('div', 'pinned'), element('div', '')];
    const { item, path } = this.view;
    const active = document.activeElement;
    const refocus =
      this.#rows[
        [...this.scroller.querySelectorAll('.name')].findIndex((name) => name.contains(active))
      ]?.of;
    // A frame stays under the pointer while the path of another, above it, goes away.
    const held = item?.kind === this.view.trace.kinds.frame && !item.track.pinned && item.track;
    const heldAt = held ? this.#topOf(held) : undefined;
    /** @type {Element | null} */
    let focused = null;
    let y = 0;
    this.#rows = [];
    for (const of of [...pinned, ...this.#listed()]) {
      const { height } = of;
      const node = of instanceof Group ? this.#groupElement(of) : this.#trackElement(of);
      node.style.height = `${height}px`;
      (this.#rows.length < pinned.length ? top : rest).append(node);
      if (of === refocus) focused = node.querySelector(active?.matches('.pin') ? '.pin' : 'button');
      if (of === path || path?.tracks.some((track) => track === of)) {
        node.classList.add('path', path?.late ? 'missed' : 'met');
      }
      this.#rows.push({ of, y });
      y += height;
    }
    this.#tops = this.#rows.map((row) => row.y);
    this.#pinnedHeight = this.#tops[pinned.length] ?? y;
    byId('rows').replaceChildren(top, rest);
    if (held && heldAt !== undefined)
      this.scroller.scrollTop += (this.#topOf(held) ?? heldAt) - heldAt;
    if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  }

  /** @param {Group} group */
  toggle(group) {
    group.open = !group.open;
    this.view.changed('layout');
  }

  #reveal() {
    const { item, range, path, lit, trace } = this.view;
    const { frame, sample } = trace.kinds;
    const track =
      item?.track ?? range?.tracks.find(({ parts }) => !lit || parts[0].kind === sample);
    const group = track && (trace.groupOf.get(track) ?? path);
    if (!group) return;
    if (!this.#rows.some(({ of }) => of === track)) {
      group.open = true;
      this.#filter.value = '';
      this.#layOut();
    }
    if (item?.kind === frame && path?.tracks.length) return this.#revealPath(path);
    if (track.pinned) return;
    const lane = item && track.place(item)?.lane;
    const y = (this.#rows.find(({ of }) => of === track)?.y ?? 0) + (lane?.top ?? 0);
    const { scrollTop, clientHeight } = this.scroller;
    if (
      y < scrollTop + this.#pinnedHeight ||
      y + (lane ?? track).height > scrollTop + clientHeight
    ) {
      this.scroller.scrollTop = y - (this.#pinnedHeight + clientHeight) / 2;
    }
  }

  /** As much of it as fits below its frame. @param {Path} path */
  #revealPath(path) {
    const header = this.#topOf(path) ?? 0;
    const top = header - (path.anchor && !path.anchor.pinned ? path.anchor.height : 0);
    const bottom = path.tracks.reduce((y, { height }) => y + height, header + path.height);
    const hidden = Math.max(0, bottom - this.scroller.clientHeight);
    this.scroller.scrollTop += Math.min(hidden, top - this.#pinnedHeight);
  }

  /** The key of the first row that is scrolled into sight; '' at the top. */
  get topRow() {
    const { scrollTop } = this.scroller;
    return (scrollTop && this.rowAt(scrollTop + this.#pinnedHeight + 1)?.of.key) || '';
  }

  set topRow(key) {
    const row = this.#rows.find(({ of }) => of.key === key);
    this.scroller.scrollTop = row ? row.y - this.#pinnedHeight : 0;
  }

  /** How far below the canvas's top a row is, if it is listed. @param {Track | Group} listed */
  #topOf(listed) {
    const row = this.#rows.find(({ of }) => of === listed);
    return row && row.y - (row.y < this.#pinnedHeight ? 0 : this.scroller.scrollTop);
  }

  /**
   * Where a point of the window lies: `y` counts from the first row, however far it is scrolled.
   * @param {{clientX: number, clientY: number}} point
   */
  locate({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    const share = Math.max(0, Math.min(1, (clientX - box.left) / box.width));
    const y = clientY - box.top;
    return {
      share,
      time: this.view.from + share * this.view.span,
      y: y < this.#pinnedHeight ? y : y + this.scroller.scrollTop,
    };
  }

  /** @param {number} y */
  rowAt(y) {
    const row = this.#rows[firstAbove(this.#tops, y) - 1];
    return row && y < row.y + row.of.height ? row : null;
  }

  /** @param {{clientX: number, clientY: number}} point @returns {Placed | null} */
  pick(point) {
    const { time, y } = this.locate(point);
    const row = this.rowAt(y);
    if (!(row?.of instanceof Track)) return null;
    const item = row.of.pick(time, y - row.y, (REACH * this.view.span) / this.canvas.clientWidth);
    return item && { ...item, track: row.of };
  }

  /**
   * The tracks between two heights; a closed group stands for all of its own.
   * @param {number} top
   * @param {number} bottom
   */
  tracksBetween(top, bottom) {
    const rows = this.#rows.filter(({ of, y }) => y <= bottom && y + of.height > top);
    return [
      ...new Set(
        rows.flatMap((row) => {
          const { of } = row;
          if (of instanceof Track) return [of];
          const listed = this.rowAt(row.y + of.height)?.of instanceof Track;
          return listed && rows.length > 1 ? [] : of.tracks;
        }),
      ),
    ];
  }

  /**
   * A height in a track, or in the header of its closed group.
   * @param {Track} track
   * @param {number} within
   */
  #yOf(track, within) {
    const group = this.view.trace.groupOf.get(track);
    const [top, header] = [this.#topOf(track), group && this.#topOf(group)];
    if (top !== undefined) return top + within;
    return group && header !== undefined ? header + group.height / 2 : undefined;
  }

  #paint() {
    const { view } = this;
    const { scrollTop, clientWidth, clientHeight } = this.scroller;
    const width = Math.max(1, clientWidth - this.#filter.offsetLeft * 2 - this.#filter.offsetWidth);
    const theme = readTheme();
    /** @param {string} id @param {number} height @returns {Scene} */
    const scene = (id, height) => ({
      context: prepareCanvas(/** @type {HTMLCanvasElement} */ (byId(id)), width, height),
      view,
      theme,
      width,
      height,
    });
    const pinned = this.#rows.slice(0, firstAbove(this.#tops, this.#pinnedHeight - 1));
    const scrolled = this.#rows
      .slice(
        Math.max(pinned.length, firstAbove(this.#tops, scrollTop + this.#pinnedHeight) - 1),
        firstAbove(this.#tops, scrollTop + clientHeight),
      )
      .map(({ of, y }) => ({ of, y: y - scrollTop }));
    const panes = [
      { top: 0, rows: pinned },
      { top: this.#pinnedHeight, rows: scrolled },
    ];
    const main = scene('tracks', clientHeight);
    drawTracks(main, this.#raster, panes, this.hovered, (track, within) =>
      this.#yOf(track, within),
    );
    if (view.path?.tracks.length)
      drawPath(main, view.path, this.#pinnedHeight, (row) => this.#topOf(row));
    this.#overview.draw(scene('overview', 30));
    drawRuler(scene('ruler', 22));
    const shown = byId('shown');
    shown.textContent = `${duration(view.span)} in view`;
    Object.assign(shown.dataset, { from: view.from, to: view.to });
  }
}
