// The list of tracks: their names as elements, and one canvas over all that are in sight.

import { readTheme } from 'viewer/colors.js';
import { button, byId, element, prepareCanvas } from 'viewer/dom.js';
import { drawTracks } from 'viewer/draw.js';
import { duration, number } from 'viewer/format.js';
import { firstAbove } from 'viewer/lanes.js';
import { Raster } from 'viewer/raster.js';
import { Overview, drawRuler } from 'viewer/rulers.js';
import { Group, Track } from 'viewer/track.js';

/** @import {Row, Scene} from 'viewer/draw.js' */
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
    return element('div', group === this.view.culprits ? 'row group culprits' : 'row group', name);
  }

  /** @param {Track} track */
  #trackElement(track) {
    const pin = button('pin', track.pinned ? '★' : '☆', () => {
      track.pinned = !track.pinned;
      this.view.changed('layout');
    });
    pin.title = track.pinned ? 'Unpin' : 'Pin to the top';
    const note = track.undrawn ? `${number(track.undrawn)} too deep to draw` : track.note;
    const name = element(
      'div',
      'name',
      element('span', 'text', track.name),
      element('span', 'note', note),
      pin,
    );
    name.title = `${track.name} ${note}`;
    return element('div', 'row track', name);
  }

  /** @returns {(Track | Group)[]} */
  #listed() {
    const wanted = this.#filter.value.trim().toLowerCase();
    /** @param {Track | Group} named */
    const matches = ({ name, note }) => `${name} ${note}`.toLowerCase().includes(wanted);
    const { culprits, trace } = this.view;
    const groups = trace.groups.flatMap((group) =>
      culprits && group === trace.display ? [group, culprits] : group,
    );
    return groups.flatMap((group) => {
      const tracks = group.tracks.filter((track) => !track.pinned);
      if (matches(group)) return [group, ...(group.open ? tracks : [])];
      return tracks.some(matches) ? [group, ...tracks.filter(matches)] : [];
    });
  }

  #layOut() {
    const pinned = this.view.trace.tracks.filter((track) => track.pinned);
    const [top, rest] = [element('div', 'pinned'), element('div', '')];
    const refocus =
      this.#rows[
        [...this.scroller.querySelectorAll('.name')].findIndex(
          (name) => name === document.activeElement,
        )
      ]?.of;
    /** @type {Element | null} */
    let focused = null;
    let y = 0;
    this.#rows = [];
    for (const of of [...pinned, ...this.#listed()]) {
      const { height } = of;
      const node = of instanceof Group ? this.#groupElement(of) : this.#trackElement(of);
      node.style.height = `${height}px`;
      (this.#rows.length < pinned.length ? top : rest).append(node);
      if (of === refocus) focused = node.firstElementChild;
      this.#rows.push({ of, y });
      y += height;
    }
    this.#tops = this.#rows.map((row) => row.y);
    this.#pinnedHeight = this.#tops[pinned.length] ?? y;
    byId('rows').replaceChildren(top, rest);
    if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  }

  /** @param {Group} group */
  toggle(group) {
    group.open = !group.open;
    this.view.changed('layout');
  }

  #reveal() {
    const { item, range, trace } = this.view;
    const track = item?.track ?? range?.tracks[0];
    const group = track && trace.groupOf.get(track);
    if (!group || track.pinned) return;
    if (!this.#rows.some(({ of }) => of === track)) {
      group.open = true;
      this.#filter.value = '';
      this.#layOut();
    }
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
    const row =
      this.#rows.find(({ of }) => of === track) ?? this.#rows.find(({ of }) => of === group);
    if (!row) return undefined;
    return (
      row.y +
      (row.of === track ? within : row.of.height / 2) -
      (track.pinned ? 0 : this.scroller.scrollTop)
    );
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
    drawTracks(scene('tracks', clientHeight), this.#raster, panes, this.hovered, (track, within) =>
      this.#yOf(track, within),
    );
    this.#overview.draw(scene('overview', 30));
    drawRuler(scene('ruler', 22));
    const shown = byId('shown');
    shown.textContent = `${duration(view.span)} in view`;
    Object.assign(shown.dataset, { from: view.from, to: view.to });
  }
}
