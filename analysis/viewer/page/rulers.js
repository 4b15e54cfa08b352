// Above the tracks: the whole trace in small, and the time axis of the part in view.

import { Color } from 'viewer/colors.js';
import { fillIntervals, ticks, xOf } from 'viewer/draw.js';
import { duration } from 'viewer/format.js';
import { union } from 'viewer/lanes.js';
import { Raster } from 'viewer/raster.js';

/** @import {Scene} from 'viewer/draw.js' */
/** @import {Trace} from 'viewer/trace.js' */

export class Overview {
  #raster = new Raster();
  #size = '';

  /** @param {Trace} trace */
  constructor(trace) {
    const { slices, jobs, frames } = trace.data;
    const cpus = trace.cpus.activity;
    const work = slices.length ? slices : jobs;
    this.activity = cpus.length ? cpus : [union(work, Uint32Array.from(work.start.keys()))];
    this.late = union(frames, trace.late.all);
  }

  /** @param {Scene} scene */
  draw(scene) {
    const { context, view, theme, width, height } = scene;
    const whole = view.trace.duration;
    const size = `${context.canvas.width} ${context.canvas.height}`;
    if (size !== this.#size) {
      this.#size = size;
      this.#raster.begin(context.canvas, 0, whole, null);
      this.#raster.activity(this.activity, Color.blue, 6, height - 6);
    }
    this.#raster.finish(context);
    context.fillStyle = theme.trouble;
    fillIntervals(scene, this.late, 0, whole, 0, 4);
    context.globalAlpha = 0.35;
    fillIntervals(scene, view.trace.lossesOf(), 0, whole, 0, height);
    const left = Math.min(width - 2, (view.from / whole) * width);
    const right = Math.max(left + 2, (view.to / whole) * width);
    context.globalAlpha = 0.6;
    context.fillStyle = theme.surface;
    context.fillRect(0, 5, left, height);
    context.fillRect(right, 5, width, height);
    context.globalAlpha = 1;
    context.strokeStyle = theme.accent;
    context.lineWidth = 1;
    if (view.span < whole) context.strokeRect(left + 0.5, 0.5, right - left - 1, height - 1);
  }
}

/**
 * The extent and duration of the selection.
 * @param {Scene} scene
 * @returns {[number, number] | null} the edges of its label
 */
function drawSelected(scene) {
  const { context, view, theme, width, height } = scene;
  const [from, to] = view.selected ?? [0, 0];
  if (from === to || to < view.from || from > view.to) return null;
  const left = Math.max(0, xOf(scene, from));
  const right = Math.min(width, xOf(scene, to));
  const text = duration(to - from);
  const room = context.measureText(text).width + 12;
  const x = Math.max(0, Math.min(width - room, (left + right - room) / 2));
  context.fillStyle = theme.accent;
  context.fillRect(left, height - 3, Math.max(1, right - left), 3);
  context.fillRect(x, 2, room, height - 4);
  context.fillStyle = theme.surface;
  context.fillText(text, x + 6, height / 2 + 0.5);
  return [x, x + room];
}

/** @param {Scene} scene */
export function drawRuler(scene) {
  const { context, view, theme, width, height } = scene;
  const { decimals, times } = ticks(scene);
  const taken = drawSelected(scene);
  context.fillStyle = theme.dim;
  for (const time of times) {
    const x = Math.floor(xOf(scene, time));
    const text = view.trace.clock(time, decimals);
    const right = x + 4 + context.measureText(text).width;
    if (taken && x <= taken[1] && right >= taken[0]) continue;
    context.fillRect(x, height - 7, 1, 7);
    // Part of a time would read as another time.
    if (right <= width) context.fillText(text, x + 4, height / 2);
  }
}
