// Draws the tracks: the raster first, and on it text, lines, losses and the selection.

import { css, fade } from 'viewer/colors.js';
import { duration, quantity, shortQuantity } from 'viewer/format.js';
import { Chart, firstAbove } from 'viewer/lanes.js';
import { Group } from 'viewer/track.js';

/** @import {Theme} from 'viewer/colors.js' */
/** @import {Spans} from 'viewer/lanes.js' */
/** @import {Raster} from 'viewer/raster.js' */
/** @import {Track} from 'viewer/track.js' */
/** @import {Placed, View} from 'viewer/view.js' */
/** @typedef {{of: Track | Group, y: number}} Row */
/**
 * @typedef {object} Scene
 * @property {CanvasRenderingContext2D} context
 * @property {View} view
 * @property {Theme} theme
 * @property {number} width
 * @property {number} height
 */

const ON_FILL = '#14181f';
const LEAST_VBLANK_GAP = 14;

/**
 * Kept near the canvas, which draws far coordinates badly.
 * @param {Scene} scene
 * @param {number} time
 */
export function xOf({ view, width }, time) {
  return Math.max(-1e5, Math.min(1e5, ((time - view.from) / view.span) * width));
}

/** Where to put ticks: at round readings of the trace's clock. @param {Scene} scene */
export function ticks({ view: { from, to, trace }, width }) {
  const room = Math.max(120, 8 * trace.clock(to, 6).length);
  const least = Math.max(1, ((to - from) * room) / Math.max(width, 1));
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const phase = Number(trace.origin % BigInt(step));
  const first = Math.ceil((from + phase) / step);
  const length = Math.floor((to + phase) / step) - first + 1;
  return {
    decimals: Math.max(0, 10 - String(step).length),
    times: Array.from({ length }, (_, i) => (first + i) * step - phase),
  };
}

/** @type {Map<string, number>} */
const glyphWidths = new Map();

/**
 * As much of the text as fits.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} room
 */
function fit(context, text, room) {
  let used = 0;
  let length = 0;
  let shortened = 0;
  for (const glyph of text) {
    let width = glyphWidths.get(glyph);
    if (width === undefined) glyphWidths.set(glyph, (width = context.measureText(glyph).width));
    used += width;
    length += glyph.length;
    if (used > room) return shortened < 2 ? '' : `${text.slice(0, shortened)}…`;
    if (used <= room - 10) shortened = length;
  }
  return text;
}

/** @param {Scene} scene @param {Raster['labels']} labels */
function drawLabels({ context, theme }, labels) {
  for (const { lane, row, left, right, y, faded } of labels) {
    const text = (lane.kind.label ?? lane.kind.name)(row);
    const shown = fit(context, text, right - left - 6);
    // The start of a number would be another number.
    if (shown !== text && /^[\d.]+…$/.test(shown)) continue;
    context.fillStyle = faded || lane.shape === 'note' ? theme.dim : ON_FILL;
    context.fillText(shown, left + 4, y + 0.5);
  }
}

/** @param {Scene} scene @param {Chart} chart @param {number} y */
function drawScale({ context, theme, width }, chart, y) {
  const text = `↑ ${shortQuantity(chart.most, chart.unit)}`.trim();
  const room = Math.ceil(context.measureText(text).width) + 8;
  context.globalAlpha = 0.75;
  context.fillStyle = theme.surface;
  context.fillRect(0, y, room, 13);
  context.fillStyle = theme.dim;
  if (chart.usual && chart.usual <= chart.most) {
    const level = Math.round(y + chart.height * (1 - chart.usual / chart.most));
    for (let x = room; x < width; x += 8) context.fillRect(x, level, 4, 1);
  }
  context.globalAlpha = 1;
  context.fillText(text, 4, y + 7);
}

/** @type {Map<string, CanvasPattern | string>} */
const hatches = new Map();

/** @param {CanvasRenderingContext2D} context @param {string} color */
function hatch(context, color) {
  let pattern = hatches.get(color);
  if (!pattern) {
    const tile = Object.assign(document.createElement('canvas'), { width: 8, height: 8 });
    const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext('2d'));
    pen.fillStyle = color;
    pen.globalAlpha = 0.16;
    pen.fillRect(0, 0, 8, 8);
    pen.globalAlpha = 0.6;
    for (let i = 0; i < 8; i++) pen.fillRect(i, 7 - i, 1, 1);
    hatches.set(color, (pattern = context.createPattern(tile, 'repeat') ?? color));
  }
  return pattern;
}

/**
 * Fills the intervals that lie between two times, each at least two pixels wide.
 * @param {Scene} scene @param {Spans} intervals @param {number} from @param {number} to
 * @param {number} y @param {number} height
 */
export function fillIntervals({ context, width }, { start, end }, from, to, y, height) {
  const step = (to - from) / width;
  for (let i = firstAbove(end, from - 1); i < start.length && start[i] <= to;) {
    const left = Math.min(width - 2, Math.floor(Math.max(0, start[i] - from) / step));
    const right = Math.max(left + 2, Math.min(width, (end[i] - from) / step));
    context.fillRect(left, y, right - left, height);
    i = firstAbove(end, from + right * step, i + 1);
  }
}

/** @param {Scene} scene @param {Row} row */
function decorate(scene, { of, y }) {
  const { context, view, theme } = scene;
  if (of instanceof Group) return;
  for (const lane of of.lanes) if (lane instanceof Chart) drawScale(scene, lane, y + lane.top);
  context.fillStyle = hatch(context, theme.trouble);
  fillIntervals(scene, view.trace.lossesOf(of), view.from, view.to, y, of.height);
  if (view.range?.tracks.includes(of)) {
    const left = xOf(scene, view.range.from);
    context.fillStyle = theme.accent;
    context.globalAlpha = 0.16;
    context.fillRect(left, y, xOf(scene, view.range.to) - left, of.height);
    context.globalAlpha = 1;
  }
}

/**
 * Lines behind what is drawn.
 * @param {Scene} scene
 * @param {Iterable<number>} times
 * @param {string} color
 */
function drawBehind(scene, times, color) {
  const { context, height } = scene;
  context.globalCompositeOperation = 'destination-over';
  context.fillStyle = color;
  for (const time of times) context.fillRect(Math.floor(xOf(scene, time)), 0, 1, height);
  context.globalCompositeOperation = 'source-over';
}

/** Vblanks where they are far enough apart to help, else the ruler's ticks. @param {Scene} scene */
function drawLines(scene) {
  const { view, theme, width } = scene;
  let drawn = false;
  for (const {
    lanes: [{ start, kind, rows }],
  } of view.vblankLines) {
    const first = firstAbove(start, view.from);
    const after = firstAbove(start, view.to, first);
    const gap =
      after - first < 3
        ? width
        : (xOf(scene, start[after - 1]) - xOf(scene, start[first])) / (after - first - 1);
    if (after === first || gap < LEAST_VBLANK_GAP) continue;
    const color = css(fade(kind.color(rows[0]), gap < 3 * LEAST_VBLANK_GAP ? 0.35 : 0.7));
    drawBehind(scene, start.subarray(first, after), color);
    drawn = true;
  }
  if (!drawn) drawBehind(scene, ticks(scene).times, theme.line);
}

/** Veils the times that only some CPUs cover. @param {Scene} scene */
function drawUncovered(scene) {
  const { context, view, theme, width, height } = scene;
  const { covered, duration: whole } = view.trace;
  for (const [from, to] of [
    [0, covered.from],
    [covered.to, whole],
  ]) {
    const left = Math.max(0, xOf(scene, from));
    const room = Math.min(width, xOf(scene, to)) - left;
    if (room < 1) continue;
    context.globalAlpha = 0.5;
    context.fillStyle = hatch(context, theme.dim);
    context.fillRect(left, 0, room, height);
    context.globalAlpha = 1;
    context.fillStyle = theme.text;
    context.fillText(fit(context, 'Only some CPUs cover this time', room - 12), left + 6, 12);
  }
}

/**
 * @param {Scene} scene
 * @param {Placed} item
 * @param {number} y of its track
 * @param {number} thickness
 */
function outline(scene, item, y, thickness) {
  const place = item.track.place(item);
  if (!place) return;
  const { lane, index } = place;
  const left = Math.floor(xOf(scene, lane.start[index]));
  const right = Math.max(left + 2, Math.floor(xOf(scene, lane.end[index])));
  scene.context.strokeStyle = scene.theme.text;
  scene.context.lineWidth = thickness;
  scene.context.strokeRect(left - 0.5, y + lane.top - 0.5, right - left + 1, lane.height + 1);
}

/**
 * From what caused the item to the item.
 * @param {Scene} scene
 * @param {Placed} item
 * @param {(track: Track, within: number) => number | undefined} yOf
 */
function drawArrow(scene, item, yOf) {
  const { context, view, theme } = scene;
  const cause = item.kind.cause?.(item.row);
  const home = cause && view.trace.threadTracks.get(cause.thread);
  const beside = view.path?.tracks.includes(item.track) ? view.path.tracks : [];
  const source = beside.find((track) => home && track.origin === home) ?? home;
  const lane = item.track.place(item)?.lane;
  if (!cause || !source || !lane) return;
  const origin = view.trace.itemAt(cause);
  const originLane = origin && source.place(origin)?.lane;
  const y0 = yOf(source, originLane ? originLane.top + originLane.height / 2 : 10);
  const y1 = yOf(item.track, lane.top + lane.height / 2);
  if (y0 === undefined || y1 === undefined) return;
  const x0 = xOf(scene, cause.time);
  const x1 = xOf(scene, Math.max(cause.time, item.kind.start[item.row]));
  context.strokeStyle = context.fillStyle = theme.text;
  context.lineWidth = 1.5;
  context.beginPath();
  context.moveTo(x0, y0);
  context.bezierCurveTo(x0 + 30, y0, x1 - 40, y1, x1 - 6, y1);
  context.stroke();
  context.beginPath();
  context.arc(x0, y0, 3, 0, 2 * Math.PI);
  context.moveTo(x1, y1);
  context.lineTo(x1 - 8, y1 - 4);
  context.lineTo(x1 - 8, y1 + 4);
  context.fill();
}

/** @param {Raster} raster @param {Row} row */
function rasterize(raster, { of, y }) {
  if (of instanceof Group) {
    if (!of.open) raster.activity(of.activity, of.color, y + 3, of.height - 5);
    return;
  }
  for (const lane of of.lanes) {
    if (lane instanceof Chart) raster.chart(lane, y + lane.top);
    else if (lane.shape === 'mark' || lane.shape === 'note') raster.marks(lane, y + lane.top);
    else if (lane.shape !== 'gap') raster.spans(lane, y + lane.top);
  }
}

/**
 * @param {Scene} scene @param {Raster} raster
 * @param {{top: number, rows: Row[]}[]} panes each shows its rows below its top
 * @param {Placed | null} hovered
 * @param {(track: Track, within: number) => number | undefined} yOf
 */
export function drawTracks(scene, raster, panes, hovered, yOf) {
  const { context, view, theme, width, height } = scene;
  raster.begin(context.canvas, view.from, view.to, view.highlighted);
  const labels = panes.map(({ top, rows }) => {
    raster.clipAbove(top);
    for (const row of rows) rasterize(raster, row);
    return raster.labels.splice(0);
  });
  raster.finish(context);
  drawLines(scene);
  panes.forEach(({ top, rows }, i) => {
    context.save();
    context.beginPath();
    context.rect(0, top, width, height);
    context.clip();
    drawLabels(scene, labels[i]);
    for (const row of rows) {
      decorate(scene, row);
      if (hovered?.track === row.of) outline(scene, hovered, row.y, 1);
      if (view.item?.track === row.of) outline(scene, view.item, row.y, 2);
    }
    context.restore();
  });
  drawUncovered(scene);
  context.fillStyle = theme.accent;
  for (const time of view.selected ?? [])
    context.fillRect(Math.floor(xOf(scene, time)), 0, 1, height);
  if (view.item) drawArrow(scene, view.item, yOf);
}

/** An item's name, and its duration or value. @param {Placed} item */
export function headline(item) {
  const { kind, row } = item;
  const place = item.track.place(item);
  if (place?.lane instanceof Chart) {
    return [kind.name(row), quantity(place.lane.values[place.index], place.lane.unit)];
  }
  return [kind.name(row), kind.start === kind.end ? '' : duration(kind.end[row] - kind.start[row])];
}
