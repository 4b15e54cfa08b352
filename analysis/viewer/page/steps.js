// The steps of frames' paths: what a frame was waiting on at each moment.

import { Color, STATES } from 'viewer/colors.js';
import { threadName } from 'viewer/data.js';
import { firstAbove, groupRows, union } from 'viewer/lanes.js';

/** @import {Data} from 'viewer/data.js' */
/** @import {Field, Kind} from 'viewer/kinds.js' */

/** A long sleep may leave a sliver on the path, while it waits for what is to blame. */
const LEAST_BLOCKING_NS = 1e6;

/** Whether each step is of a late frame. @param {Data} data */
function lateSteps({ frames, steps, strings }) {
  const late = new Uint8Array(steps.length);
  frames.firstStep.forEach((first, row) => {
    if (strings[frames.state[row]] === 'late') late.fill(1, first, first + frames.stepCount[row]);
  });
  return late;
}

/**
 * A sleep on the path of a late frame has the cause `blocked`, and its track must say the same.
 * @param {Data} data
 * @returns {(state: number) => boolean} whether a row of `states` is such a sleep
 */
export function findBlockingSleeps(data) {
  const { steps, states, strings } = data;
  const late = lateSteps(data);
  /** @param {number} row */
  const blocks = (row) =>
    late[row] &&
    !steps.paced[row] &&
    strings[steps.cause[row]] === 'blocked' &&
    (steps.blamed[row] || steps.end[row] - steps.start[row] >= LEAST_BLOCKING_NS);
  const byThread = groupRows(steps, (row) => (blocks(row) ? steps.thread[row] : -1));
  const blocked = new Map([...byThread].map(([thread, rows]) => [thread, union(steps, rows)]));
  return (row) => {
    const times = blocked.get(states.thread[row]);
    return (
      !!times &&
      strings[states.state[row]] === 'sleeping' &&
      times.start[firstAbove(times.end, states.start[row])] < states.end[row]
    );
  };
}

/** By the names in export/html/frame_paths.c. @type {Record<string, number>} */
const COLORS = {
  running: STATES.running.color,
  runnable: STATES.runnable.color,
  slowWake: STATES.runnable.color,
  throttled: STATES.preempted.color,
  interrupted: Color.teal,
  memory: Color.teal,
  stopped: STATES.stopped.color,
  sleep: STATES.blocked.color,
  timer: STATES.blocked.color,
  disk: STATES.io.color,
  fence: Color.amber,
  gpuQueued: Color.violet,
  gpuRunning: Color.violet,
};

/** @param {Data} data @param {{job: Kind, fenceSignal: Kind}} gpu @returns {Kind} */
export function stepKind(data, { job, fenceSignal }) {
  const { steps, jobs, fenceSignals, strings } = data;
  const late = lateSteps(data);
  /** @param {number} row */
  const sleep = (row) =>
    (steps.paced[row] ? 'Waiting for its turn' : late[row] ? 'Blocked' : 'Waiting') +
    (steps.waker[row] < 0 ? '' : ` until ${threadName(data, steps.waker[row])} woke it`);
  /** @type {Record<string, (row: number) => string>} */
  const names = {
    running: (row) => `Running on CPU ${steps.cpu[row]}`,
    runnable: (row) => `Waiting for CPU ${steps.cpu[row]}`,
    slowWake: () => 'Waiting for an idle CPU',
    throttled: () => 'Throttled by a CPU quota',
    interrupted: () => 'Interrupted',
    memory: () => 'Waiting for memory',
    stopped: () => 'Stopped',
    sleep,
    timer: sleep,
    disk: () => 'Waiting for I/O',
    fence: (row) => `Waiting for fence ${strings[steps.fence[row]]}`,
    gpuQueued: (row) => `Job ${strings[steps.fence[row]]} queued`,
    gpuRunning: (row) => `Job ${strings[steps.fence[row]]} running`,
    display: () => 'Waiting for the flip',
    unseen: () => 'The trace does not tell',
  };
  /** @param {number} row @returns {Field[]} */
  function fields(row) {
    const [thread, waker, fence] = [steps.thread[row], steps.waker[row], steps.fence[row]];
    const ran = strings[steps.queue[row]] ? jobs.fence.indexOf(fence) : -1;
    const signal = strings[fence] ? fenceSignals.fence.indexOf(fence) : -1;
    const counts = steps.paced[row]
      ? 'a wait for the next turn, which is never a cause'
      : strings[steps.cause[row]] + (steps.blamed[row] ? ', and it made the frame late' : '');
    /** @type {Field[]} */
    const all = [['Counts as', counts]];
    if (thread >= 0)
      all.push(['Thread', { thread, time: (steps.start[row] + steps.end[row]) / 2 }]);
    if (waker >= 0) all.push(['Woken by', { thread: waker, time: steps.end[row] }]);
    if (ran >= 0) all.push(['Job', { kind: job, row: ran }]);
    if (signal >= 0) all.push(['Signal', { kind: fenceSignal, row: signal }]);
    return all;
  }
  /** @param {number} row */
  const name = (row) => names[strings[steps.kind[row]]](row);
  return {
    title: "Step of a frame's path",
    start: steps.start,
    end: steps.end,
    name,
    color: (row) => {
      if (steps.blamed[row]) return Color.trouble;
      return (!steps.paced[row] && COLORS[strings[steps.kind[row]]]) || Color.faint;
    },
    fields,
    cause: (row) =>
      steps.waker[row] < 0 ? null : { thread: steps.waker[row], time: steps.end[row] },
    totals: ['Path', (row) => `${threadName(data, steps.thread[row])}: ${name(row)}`],
  };
}
