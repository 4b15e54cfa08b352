// Draws what joins the tracks of a frame's path: each hand-over, and the frame's deadline.

import { xOf } from 'viewer/draw.js';
import { duration } from 'viewer/format.js';

/** @import {Scene} from 'viewer/draw.js' */
/** @import {Path} from 'viewer/path.js' */
/** @import {Group, Track} from 'viewer/track.js' */
/** @typedef {(row: Track | Group) => number | undefined} TopOf */

/** Closer hand-overs would hide the steps between them. */
const LEAST_GAP = 4;

/** @param {Scene} scene @param {Path} path @param {TopOf} topOf */
function drawHandOvers(scene, path, topOf) {
  const { context, view, theme, width } = scene;
  const tops = new Map(path.tracks.map((track) => [track, topOf(track)]));
  /** The middle of a track's steps. @param {Track} track */
  const level = (track) =>
    (tops.get(track) ?? NaN) + track.lanes[0].top + track.lanes[0].height / 2;
  let last = { x: -Infinity, top: 0, bottom: 0 };
  context.fillStyle = theme.text;
  path.steps.forEach(({ row, track }, i) => {
    const before = path.steps[i - 1]?.track ?? track;
    const x = Math.floor(xOf(scene, view.trace.kinds.step.start[row]));
    if (before === track || x < 0 || x > width) return;
    const [y0, y1] = [level(before), level(track)];
    const [top, bottom] = [Math.min(y0, y1), Math.max(y0, y1)];
    if (x - last.x < LEAST_GAP && top >= last.top && bottom <= last.bottom) return;
    last = { x, top, bottom };
    const back = 6 * Math.sign(y0 - y1);
    const tip = y1 + back;
    context.fillRect(x, Math.min(y0, tip), 1, Math.abs(tip - y0));
    context.beginPath();
    context.moveTo(x + 0.5, tip);
    context.lineTo(x - 2.5, tip + back);
    context.lineTo(x + 3.5, tip + back);
    context.fill();
  });
}

/** @param {Scene} scene @param {Path} path @param {TopOf} topOf */
function drawDeadline(scene, path, topOf) {
  const { context, view, theme, width } = scene;
  const { deadline, end } = view.trace.data.frames;
  const header = topOf(path) ?? NaN;
  const bottom = path.tracks.reduce(
    (y, track) => y + (topOf(track) === undefined ? 0 : track.height),
    header + path.height,
  );
  const x = Math.floor(xOf(scene, deadline[path.frame]));
  const over = end[path.frame] - deadline[path.frame];
  const missed = path.late && over > 0;
  context.fillStyle = missed ? theme.trouble : theme.dim;
  for (let y = header; y < bottom; y += 7) context.fillRect(x, y, 1, Math.min(4, bottom - y));
  if (missed) context.fillRect(x, header + path.height - 4, xOf(scene, end[path.frame]) - x, 2);
  if (x > width || (x < 0 && (!missed || end[path.frame] < view.from))) return;
  const text = missed ? `Deadline, missed by ${duration(over, 1)}` : 'Deadline';
  context.fillText(text, Math.max(0, x) + 6, header + path.height / 2 - 1);
}

/**
 * @param {Scene} scene @param {Path} path @param {number} top nothing is drawn above it
 * @param {TopOf} topOf
 */
export function drawPath(scene, path, top, topOf) {
  const { context, width, height } = scene;
  context.save();
  context.beginPath();
  context.rect(0, top, width, height);
  context.clip();
  drawDeadline(scene, path, topOf);
  if (path.open) drawHandOvers(scene, path, topOf);
  context.restore();
}
