// One frame's path as a group of tracks: one for each thread, queue or fence that it crosses, with
// the steps on top, and below them what the trace's own track has at that time.

import { threadName } from 'viewer/data.js';
import { count } from 'viewer/format.js';
import { firstAbove } from 'viewer/lanes.js';
import { Group, Track } from 'viewer/track.js';

/** @import {Trace} from 'viewer/trace.js' */
/** @typedef {{name: string, origin?: Track, steps: number[]}} Stage */

const STEP_HEIGHT = 17;
/** Below steps, which say the same, a thread's states are only a thin band. */
const STATE_HEIGHT = 7;
/** With more levels of slices for each thread, the path would not fit a screen. */
const MOST_LEVELS = 4;

/** Where a step belongs. @param {Trace} trace @param {number} row @returns {Omit<Stage, 'steps'>} */
function stageOf(trace, row) {
  const { steps, strings } = trace.data;
  const [kind, thread] = [strings[steps.kind[row]], steps.thread[row]];
  const queue = strings[steps.queue[row]];
  if (queue) return { name: queue, origin: trace.queueTracks.get(queue) };
  if (kind === 'fence') return { name: 'Fences', origin: trace.fenceTrack };
  if (kind === 'display') return { name: 'Display' };
  if (thread < 0) return { name: 'Unknown thread' };
  const origin = trace.threadTracks.get(thread);
  return { name: origin?.name ?? threadName(trace.data, thread), origin };
}

/** The threads that lost a frame's time, and held it up. @param {Trace} trace @param {number} frame */
export function culpritsOf({ data: { frames } }, frame) {
  return [...new Set([frames.thread[frame], frames.by[frame]])];
}

/**
 * The tracks that bear a verdict out.
 * @param {Trace} trace @param {number} frame @param {number[]} rows its steps
 */
function witnesses(trace, frame, rows) {
  const { steps, strings } = trace.data;
  const culprits = culpritsOf(trace, frame);
  const waits = rows.filter((row) => steps.blamed[row] && strings[steps.kind[row]] === 'runnable');
  return [
    ...culprits.map((thread) => trace.threadTracks.get(thread)),
    ...waits.map((row) => trace.cpus.tracks.find(({ cpu }) => cpu === steps.cpu[row])),
    ...culprits.map((thread) => trace.threadSampleTracks.get(thread)),
  ].filter((track) => !!track);
}

/** @param {Trace} trace @param {Stage} stage @param {number} from @param {number} to */
function stageTrack({ kinds }, { name, origin, steps }, from, to) {
  const track = new Track(name, { sources: origin?.sources, cpu: origin?.cpu });
  track.key = `path/${origin?.key ?? name}`;
  track.addSpans(kinds.step, Uint32Array.from(steps), 'span', STEP_HEIGHT);
  if (!origin?.parts.length) return track;
  const busy = origin.lanes.filter(
    ({ kind, start, end }) => kind === kinds.state || start[firstAbove(end, from - 1)] <= to,
  );
  const deep = busy.filter(({ kind }) => kind === kinds.slice).slice(MOST_LEVELS);
  const note = origin.parts.some(({ kind }) => kind === kinds.job) ? 'GPU queue' : origin.note;
  track.note = deep.length ? `${note} · ${count(deep.length, 'more level')}` : note;
  return track.borrow(
    origin,
    busy
      .filter((lane) => !deep.includes(lane))
      .map((lane) =>
        steps.length && lane.kind === kinds.state
          ? lane.copy(lane.shape, lane.top, STATE_HEIGHT)
          : lane,
      ),
  );
}

export class Path extends Group {
  /** The steps, earliest first. @type {{row: number, track: Track}[]} */
  steps = [];

  /** @param {Trace} trace @param {number} frame */
  constructor(trace, frame) {
    const { frames, steps, strings } = trace.data;
    const late = strings[frames.state[frame]] === 'late';
    const number = frames.number[frame];
    super(late ? `Why frame ${number} was late` : `Path of frame ${number}`, []);
    this.key = 'path';
    this.frame = frame;
    this.late = late;
    /** The frame's own track, below which this is listed. */
    this.anchor = trace.frameTracks.get(frames.series[frame]);
    const own = frames.stepCount[frame] ? frame : (trace.late.twins.get(frame) ?? frame);
    const rows = Array.from({ length: frames.stepCount[own] }, (_, i) => frames.firstStep[own] + i);
    /** Work on a frame may begin before the frame before it is shown. */
    this.from = Math.min(frames.start[frame], steps.start[rows[0]] ?? Infinity);
    this.to = frames.end[frame];

    /** @type {Map<Track | string, Stage>} */
    const stages = new Map();
    /** @param {Omit<Stage, 'steps'>} place */
    function stageAt(place) {
      const stage = stages.get(place.origin ?? place.name) ?? { ...place, steps: [] };
      stages.set(place.origin ?? place.name, stage);
      return stage;
    }
    for (const row of rows) stageAt(stageOf(trace, row)).steps.push(row);
    for (const origin of witnesses(trace, frame, rows)) stageAt({ name: origin.name, origin });
    for (const stage of stages.values()) {
      const track = stageTrack(trace, stage, this.from, this.to);
      this.tracks.push(track);
      for (const row of stage.steps) this.steps.push({ row, track });
    }
    this.steps.sort((a, b) => a.row - b.row);
  }
}
