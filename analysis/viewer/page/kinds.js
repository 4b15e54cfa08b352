// What each kind of item is called, how it is coloured, and what its details say.

import {
  BLOCKING_SLEEP,
  Color,
  colorOfName,
  colorOfNumber,
  darken,
  fade,
  styleOfState,
} from 'viewer/colors.js';
import { argsOf, threadName } from 'viewer/data.js';
import { duration, milliseconds, number, quantity } from 'viewer/format.js';
import { firstAbove, groupRows } from 'viewer/lanes.js';
import { findBlockingSleeps, stepKind } from 'viewer/steps.js';

/** @import {Data} from 'viewer/data.js' */
/** @typedef {{thread: number, time: number}} Moment what a thread was doing at a time */
/** @typedef {{kind: Kind, row: number}} Item */
/** @typedef {[string, string | Moment | Item]} Field */
/**
 * @typedef {object} Kind
 * @property {string} title
 * @property {Float64Array} start
 * @property {Float64Array} end the same array as `start` if its items are instants
 * @property {(row: number) => string} name
 * @property {(row: number) => number} color
 * @property {(row: number) => Field[]} fields
 * @property {Int32Array} [unfinished] for each item, whether its end is not in the trace
 * @property {(row: number) => boolean} [blank] whether its track draws nothing for it
 * @property {(row: number) => string} [label] on its bar, if not its name
 * @property {(row: number, found: Found) => boolean} [matches] absent if it is not searched
 * @property {(row: number) => Moment | null} [cause] where an arrow to it starts
 * @property {[string, (row: number) => string]} [totals] its heading in a range, and what it is
 *   totalled by
 */
/**
 * @typedef {{strings: Uint8Array, threads: Uint8Array, stacks: Uint8Array, only?: Kind}} Found
 *   which of each a search matches; with `only`, it leaves the other kinds as they are
 */

/** @param {{start: Float64Array, end?: Float64Array}} table */
function times({ start, end = start }) {
  return { start, end };
}

/**
 * A field that leads to a thread, if there is one.
 * @param {string} key @param {number} thread @param {number} time @returns {Field[]}
 */
function threadField(key, thread, time) {
  return thread < 0 ? [] : [[key, { thread, time }]];
}

/** @param {unknown} condition @param {Field} field @returns {Field[]} */
function when(condition, field) {
  return condition ? [field] : [];
}

/** @param {number} unfinished */
function endField(unfinished) {
  return when(unfinished, ['End', 'not in the trace, so the duration is a lower bound']);
}

/** @param {Data} data @returns {(string: number) => number} */
function stringColors({ strings }) {
  const known = new Int32Array(strings.length);
  return (string) => (known[string] ||= colorOfName(strings[string]));
}

/**
 * A hue for each process, the busiest first so that they differ, and a shade for each thread.
 * @param {Data} data
 * @param {Float64Array} cpuTime
 */
export function threadColors({ threads }, cpuTime) {
  /** @type {Map<number, {hue: number, threads: number}>} */
  const processes = new Map();
  const colors = new Int32Array(threads.length);
  for (const thread of [...colors.keys()].sort((a, b) => cpuTime[b] - cpuTime[a])) {
    const process = processes.get(threads.process[thread]) ?? { hue: processes.size, threads: 0 };
    processes.set(threads.process[thread], process);
    colors[thread] = darken(colorOfNumber(process.hue), 1 - 0.11 * (process.threads++ % 3));
  }
  return colors;
}

/** @param {Data} data @param {Int32Array} colors of threads */
function schedulerKinds(data, colors) {
  const { runs, filtered, idles, states, strings } = data;
  /** @type {Kind} */
  const run = {
    title: 'On a CPU',
    ...times(runs),
    name: (row) => threadName(data, runs.thread[row]),
    color: (row) => colors[runs.thread[row]],
    matches: (row, found) => found.threads[runs.thread[row]] > 0,
    fields: (row) => [
      ...threadField('Thread', runs.thread[row], runs.start[row]),
      ['CPU', String(runs.cpu[row])],
      ['Priority', String(runs.priority[row])],
      ...when(strings[runs.endState[row]] !== 'running', [
        'Then',
        styleOfState(strings[runs.endState[row]]).label,
      ]),
    ],
    totals: ['CPU time by thread', (row) => run.name(row)],
  };
  /** @type {Kind} */
  const unknown = {
    title: 'Filtered out',
    ...times(filtered),
    name: () => 'Unknown',
    color: () => fade(Color.quiet, 0.35),
    fields: (row) => [
      ['CPU', String(filtered.cpu[row])],
      ['Reason', 'a pid filter hid whether it was idle or ran other threads'],
    ],
    totals: ['Filtered out', (row) => `CPU ${filtered.cpu[row]}`],
  };
  /** @type {Kind} */
  const idle = {
    title: 'CPU idle',
    ...times(idles),
    name: (row) => `Idle state ${idles.state[row]}`,
    color: (row) => darken(Color.quiet, Math.max(0.5, 1 - 0.12 * idles.state[row])),
    fields: (row) => [['CPU', String(idles.cpu[row])]],
    totals: ['Idle states', (row) => `CPU ${idles.cpu[row]}, state ${idles.state[row]}`],
  };
  /** @param {number} row @returns {Field[]} */
  function otherThread(row) {
    const { state, other, start, end, byInterrupt } = states;
    if (strings[state[row]] === 'preempted')
      return threadField('Preempted by', other[row], start[row]);
    const key = byInterrupt[row] ? 'Woken by an interrupt in' : 'Woken by';
    return threadField(key, other[row], strings[state[row]] === 'runnable' ? start[row] : end[row]);
  }
  const isBlocking = findBlockingSleeps(data);
  /** @param {number} row */
  const ownStyle = (row) => styleOfState(strings[states.state[row]]);
  /** @param {number} row */
  const style = (row) => (isBlocking(row) ? BLOCKING_SLEEP : ownStyle(row));
  /** @type {Kind} */
  const state = {
    title: 'Thread state',
    ...times(states),
    name: (row) => style(row).label,
    color: (row) => style(row).color,
    blank: (row) => strings[states.state[row]] === 'sleeping' && !isBlocking(row),
    fields: (row) => [
      ['Thread', threadName(data, states.thread[row])],
      ['CPU', String(states.cpu[row])],
      ...otherThread(row),
    ],
    cause: (row) => /** @type {Moment | undefined} */ (otherThread(row)[0]?.[1]) ?? null,
    totals: [
      'Thread states',
      (row) => `${threadName(data, states.thread[row])}: ${ownStyle(row).label}`,
    ],
  };
  return { run, unknown, idle, state };
}

/** @param {Data} data @param {Int32Array} colors of threads */
function gpuKinds(data, colors) {
  const { jobs, fenceWaits, fenceSignals, strings } = data;
  /** @type {Kind} */
  const job = {
    title: 'GPU job',
    ...times(jobs),
    name: (row) =>
      (jobs.thread[row] < 0 ? '' : `${threadName(data, jobs.thread[row])} · `) +
      `job ${strings[jobs.fence[row]]}`,
    color: (row) => (jobs.thread[row] < 0 ? Color.quiet : colors[jobs.thread[row]]),
    matches: (row, found) =>
      found.strings[jobs.fence[row]] > 0 || found.threads[jobs.thread[row]] > 0,
    fields: (row) => [
      ...threadField('Submitted by', jobs.thread[row], jobs.submit[row]),
      ['Queue', `${strings[jobs.queue[row]]} (${strings[jobs.driver[row]]})`],
      ['Context:seqno', strings[jobs.fence[row]]],
      ['Waited in the driver', duration(jobs.handover[row] - jobs.submit[row])],
      ['Waited on the ring', duration(jobs.start[row] - jobs.handover[row])],
      [
        'Ran',
        jobs.ran[row] < 0
          ? `unknown; at most ${duration(jobs.end[row] - jobs.start[row])}`
          : duration(jobs.ran[row]),
      ],
      ['Submit to finish', duration(jobs.end[row] - jobs.submit[row])],
      [
        'Start of its run',
        jobs.measured[row]
          ? 'reported by the driver'
          : 'inferred: its hand-over, or the end of the job before',
      ],
    ],
    cause: (row) =>
      jobs.thread[row] < 0 ? null : { thread: jobs.thread[row], time: jobs.submit[row] },
    totals: [
      'GPU time by submitter',
      (row) => `${strings[jobs.queue[row]]}: ${threadName(data, jobs.thread[row])}`,
    ],
  };
  /** @type {Kind} */
  const jobWait = {
    ...job,
    title: 'GPU job, waiting',
    start: jobs.submit,
    end: jobs.start,
    color: (row) => fade(job.color(row), 0.6),
    matches: undefined,
    totals: ['GPU waits by submitter', job.totals?.[1] ?? job.name],
  };
  /** @type {Kind} */
  const submit = {
    title: 'GPU submission',
    ...times({ start: jobs.submit }),
    name: (row) => `Submit to ${strings[jobs.queue[row]]}`,
    color: () => Color.violet,
    fields: (row) => [['Job', { kind: job, row }], ...job.fields(row).slice(1)],
  };
  /** @type {Kind} */
  const fenceSignal = {
    title: 'Fence signal',
    ...times(fenceSignals),
    name: (row) => `Fence ${strings[fenceSignals.fence[row]]} signalled`,
    color: () => Color.amber,
    matches: (row, found) => found.strings[fenceSignals.fence[row]] > 0,
    fields: (row) => [
      ['Timeline', strings[fenceSignals.timeline[row]]],
      ...threadField('While running', fenceSignals.thread[row], fenceSignals.start[row]),
    ],
  };
  /** @param {number} row a wait @returns {Moment | null} */
  function signaller(row) {
    const signal = fenceSignals.fence.indexOf(fenceWaits.fence[row]);
    if (signal < 0 || fenceSignals.thread[signal] < 0) return null;
    return { thread: fenceSignals.thread[signal], time: fenceSignals.start[signal] };
  }
  /** @type {Kind} */
  const fenceWait = {
    title: 'Fence wait',
    ...times(fenceWaits),
    unfinished: fenceWaits.unfinished,
    name: (row) => `Wait for fence ${strings[fenceWaits.fence[row]]}`,
    color: () => Color.amber,
    matches: (row, found) => found.strings[fenceWaits.fence[row]] > 0,
    fields: (row) => {
      const signal = signaller(row);
      const ran = jobs.fence.indexOf(fenceWaits.fence[row]);
      return [
        ['Thread', threadName(data, fenceWaits.thread[row])],
        ['Timeline', strings[fenceWaits.timeline[row]]],
        ...(signal ? threadField('Signalled in', signal.thread, signal.time) : []),
        ...when(ran >= 0, ['Job', { kind: job, row: ran }]),
        ...endField(fenceWaits.unfinished[row]),
      ];
    },
    cause: signaller,
    totals: ['Fence waits by thread', (row) => threadName(data, fenceWaits.thread[row])],
  };
  return { job, jobWait, submit, fenceSignal, fenceWait };
}

/** @param {Data} data */
function displayKinds(data) {
  const { vblanks, flips, frames, frameSeries, strings } = data;
  const crtcs = groupRows(vblanks, (row) => vblanks.crtc[row]);
  const crtcColors = new Map(
    [...crtcs.keys()].map((crtc, i) => [
      crtc,
      [Color.blue, Color.violet, Color.teal, Color.amber][i % 4],
    ]),
  );
  /** @type {Kind} */
  const vblank = {
    title: 'Vblank',
    ...times(vblanks),
    name: (row) => `Vblank ${vblanks.sequence[row]}`,
    label: (row) => String(vblanks.sequence[row]),
    color: (row) => crtcColors.get(vblanks.crtc[row]) ?? Color.blue,
    fields: (row) => {
      const rows = crtcs.get(vblanks.crtc[row]) ?? [];
      const previous = rows[firstAbove(rows, row) - 2];
      return [
        ['CRTC', String(vblanks.crtc[row])],
        ...when(previous !== undefined, [
          'Since the last',
          duration(vblanks.start[row] - vblanks.start[previous]),
        ]),
        ['Timed by', vblanks.precise[row] ? 'the driver' : 'its event'],
      ];
    },
    totals: ['Vblanks', (row) => `CRTC ${vblanks.crtc[row]}`],
  };
  /** @type {Kind} */
  const flip = {
    title: 'Page flip',
    ...times(flips),
    name: () => 'Page flip',
    color: () => Color.good,
    fields: (row) => [
      ['CRTC', String(flips.crtc[row])],
      ...when(flips.sequence[row], ['Vblank', String(flips.sequence[row])]),
      ['Reported by', strings[flips.event[row]]],
    ],
  };
  /** @param {number} row */
  const verdict = (row) => strings[frames.cause[row]] || strings[frames.state[row]];
  /** @type {Record<string, number>} */
  const frameColors = { 'on time': Color.good, late: Color.trouble };
  /** @param {number} row */
  const outcome = (row) => (strings[frames.cause[row]] ? 'late: ' : '') + verdict(row);
  /** @param {number} row */
  const middle = (row) => (frames.start[row] + frames.end[row]) / 2;
  /** @type {Kind} */
  const frame = {
    title: 'Frame',
    ...times(frames),
    name: (row) => `Frame ${frames.number[row]}`,
    label: (row) =>
      duration(frames.end[row] - frames.start[row], 1) +
      (strings[frames.state[row]] === 'on time' ? '' : ` · ${verdict(row)}`),
    color: (row) => frameColors[strings[frames.state[row]]] ?? Color.quiet,
    matches: (row, found) =>
      strings[frames.state[row]] === 'late' && found.strings[frames.cause[row]] > 0,
    fields: (row) => [
      ['Outcome', outcome(row)],
      ...when(strings[frames.cause[row]], ['Usual interval', milliseconds(frames.pace[row])]),
      ...threadField('Thread', frames.thread[row], middle(row)),
      ...threadField('Held up by', frames.by[row], middle(row)),
      ...when(frames.missed[row] > 0, ['Missed vblanks', String(frames.missed[row])]),
      ...argsOf(data, frames, row),
      ['Series', strings[frameSeries.name[frames.series[row]]]],
    ],
    totals: [
      'Frames',
      (row) => `${strings[frameSeries.name[frames.series[row]]]}: ${outcome(row)}`,
    ],
  };
  return { vblank, flip, frame };
}

/** @param {Data} data */
function programKinds(data) {
  const { slices, points, series, samples, stacks, events, losses, strings } = data;
  const colorOf = stringColors(data);
  /** @type {Record<string, number>} */
  const groupColors = { cpuFrequency: Color.teal, gpuFrequency: Color.teal, perf: Color.violet };
  /** As `ringtap query` tells slices apart. Every marker has the same category. @param {number} row */
  function fullName(row) {
    const [category, name] = [strings[slices.category[row]], strings[slices.name[row]]];
    return category === 'android' ? name : `${category}:${name}`;
  }
  /** @type {Kind} */
  const slice = {
    title: 'Slice',
    ...times(slices),
    unfinished: slices.unfinished,
    name: (row) => strings[slices.name[row]],
    color: (row) => colorOf(slices.name[row]),
    matches: (row, found) => found.strings[slices.name[row]] > 0,
    fields: (row) => [
      strings[slices.kind[row]] === 'async'
        ? ['Begun by', { thread: slices.thread[row], time: slices.start[row] }]
        : ['Thread', threadName(data, slices.thread[row])],
      ['Category', strings[slices.category[row]]],
      ...endField(slices.unfinished[row]),
      ...argsOf(data, slices, row),
    ],
    totals: ['Slices', fullName],
  };
  /** @type {Kind} */
  const marker = {
    ...slice,
    title: 'Marker',
    end: slices.start,
    totals: ['Markers', fullName],
  };
  /** @type {Kind} */
  const point = {
    title: 'Counter',
    ...times(points),
    name: (row) => strings[series.name[points.series[row]]],
    color: (row) =>
      groupColors[strings[series.group[points.series[row]]]] ??
      colorOf(series.name[points.series[row]]),
    fields: (row) => [
      ['Value', quantity(points.value[row], strings[series.unit[points.series[row]]])],
    ],
  };
  /** @param {number} row */
  function callStack(row) {
    const lines = [];
    for (let at = samples.stack[row]; at >= 0; at = stacks.caller[at]) {
      lines.push(`${strings[stacks.name[at]]}  (${strings[stacks.binary[at]]})`);
    }
    return lines.join('\n');
  }
  /** @type {Kind} */
  const sample = {
    title: 'Sample',
    ...times(samples),
    name: (row) => strings[stacks.name[samples.stack[row]]],
    color: (row) => colorOf(stacks.name[samples.stack[row]]),
    matches: (row, found) => found.stacks[samples.stack[row]] > 0,
    fields: (row) => [
      ...threadField('Thread', samples.thread[row], samples.start[row]),
      ['CPU', String(samples.cpu[row])],
      ['Stack', callStack(row)],
    ],
  };
  /** @type {Kind} */
  const event = {
    title: 'Event',
    ...times(events),
    name: (row) => strings[events.name[row]],
    color: (row) => colorOf(events.name[row]),
    matches: (row, found) => found.strings[events.name[row]] + found.strings[events.text[row]] > 0,
    fields: (row) => [
      ...threadField('Thread', events.thread[row], events.start[row]),
      ['CPU', String(events.cpu[row])],
      ['Fields', strings[events.text[row]]],
    ],
    totals: ['Events', (row) => event.name(row)],
  };
  /** @type {Kind} */
  const trigger = {
    ...event,
    title: 'Trigger',
    name: (row) => strings[events.text[row]],
    color: () => Color.trouble,
  };
  /** @type {Kind} */
  const loss = {
    title: 'Loss',
    ...times(losses),
    name: (row) =>
      `${losses.events[row] ? `${number(losses.events[row])} ` : ''}` +
      `${strings[losses.source[row]]} lost`,
    color: () => Color.trouble,
    fields: (row) => [
      ['CPU', losses.cpu[row] < 0 ? 'all' : String(losses.cpu[row])],
      ['Reason', strings[losses.reason[row]]],
    ],
    totals: [
      'Loss',
      (row) =>
        `${strings[losses.source[row]]}, ` +
        (losses.cpu[row] < 0 ? 'all CPUs' : `CPU ${losses.cpu[row]}`),
    ],
  };
  return { slice, marker, point, sample, event, trigger, loss };
}

/** @param {Data} data @param {Int32Array} colors of threads */
export function makeKinds(data, colors) {
  const gpu = gpuKinds(data, colors);
  return {
    ...schedulerKinds(data, colors),
    ...gpu,
    step: stepKind(data, gpu),
    ...displayKinds(data),
    ...programKinds(data),
  };
}

/** @typedef {ReturnType<typeof makeKinds>} Kinds */
