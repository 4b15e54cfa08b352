// Arranges the tables as groups of tracks.

import { Color } from 'viewer/colors.js';
import { threadName } from 'viewer/data.js';
import { count, duration, percent, seconds } from 'viewer/format.js';
import { makeKinds, threadColors } from 'viewer/kinds.js';
import { Chart, Lane, NO_ROWS, groupRows, inOrder, stack, union } from 'viewer/lanes.js';
import { LateFrames } from 'viewer/late.js';
import { Group, Track } from 'viewer/track.js';

/** @import {Data} from 'viewer/data.js' */
/** @import {Item, Moment} from 'viewer/kinds.js' */
/** @import {Intervals} from 'viewer/lanes.js' */

const BAR = 17;
const OPEN_PROCESSES = 3;
/** A process may be named by a long command line. */
const KEY_LENGTH = 32;
/** The event that tells what saved a capture. */
const TRIGGER = 'trigger';

/** @template K, V @param {Map<K, V[]>} map @param {K} key @param {V} value */
function append(map, key, value) {
  const values = map.get(key);
  if (values) values.push(value);
  else map.set(key, [value]);
}

/**
 * Gives each a key that no other has.
 * @param {(Group | Track)[]} named @param {string} prefix
 */
function giveKeys(named, prefix) {
  /** @type {Map<string, number>} */
  const taken = new Map();
  for (const each of named) {
    const name = [...each.name].slice(0, KEY_LENGTH).join('').replaceAll('~', '-');
    const nth = (taken.get(name) ?? 0) + 1;
    taken.set(name, nth);
    each.key = prefix + name + (nth > 1 ? `~${nth}` : '');
  }
}

export class Trace {
  /** @type {Map<string, Intervals>} */
  #losses = new Map();
  /** @type {Map<number, Track>} */
  threadTracks = new Map();
  /** @type {Map<number, Track>} */
  threadSampleTracks = new Map();
  /** By process. @type {Map<number, Track>} */
  sampleTracks = new Map();
  /** @type {Track[]} */
  vblankTracks = [];
  /** By series. @type {Map<number, Track>} */
  frameTracks = new Map();
  /** @type {Map<string, Track>} */
  queueTracks = new Map();
  fenceTrack = new Track('Fence signals');

  /** @param {Data} data */
  constructor(data) {
    const { runs, points, threads, trace, strings } = data;
    this.data = data;
    this.title = strings[trace.title[0]];
    this.duration = Math.max(1, trace.end[0]);
    const from = Math.max(0, trace.coveredStart[0]);
    const to = Math.min(this.duration, trace.coveredEnd[0]);
    /** What every CPU's buffer still held. Outside it, some events are missing. */
    this.covered = from < to ? { from, to } : { from: 0, to: this.duration };
    /** The trace clock's reading at time 0. */
    this.origin = BigInt(strings[trace.startNs[0]]);
    this.cpuTime = new Float64Array(threads.length);
    for (let row = 0; row < runs.length; row++) {
      this.cpuTime[runs.thread[row]] += runs.end[row] - runs.start[row];
    }
    this.colors = threadColors(data, this.cpuTime);
    this.kinds = makeKinds(data, this.colors);
    this.points = groupRows(points, (row) => points.series[row]);
    this.late = new LateFrames(data);
    this.cpus = this.#cpuGroup();
    this.groups = [
      this.#captureGroup(),
      this.#displayGroup(),
      this.#gpuGroup(),
      this.cpus,
      new Group('Perf Counters', this.#charts('perf', ['counters'])),
      ...this.#processGroups(),
      new Group('System counters', this.#charts('counter'), { open: false }),
      this.#eventGroup(),
    ].filter((group) => group.tracks.length);
    giveKeys(this.groups, '');
    for (const group of this.groups) {
      group.openAtFirst = group.open ||= this.groups.length <= 3;
      giveKeys(group.tracks, `${group.key}/`);
    }
    this.groupOf = new Map(this.groups.flatMap((group) => group.tracks.map((t) => [t, group])));
    this.tracks = [...this.groupOf.keys()];
  }

  /** A time as the trace's clock has it. @param {number} time @param {number} [decimals] */
  clock(time, decimals) {
    return seconds(time, this.origin, decimals);
  }

  /** @param {Item} item */
  trackOf(item) {
    return this.tracks.find((track) => track.has(item));
  }

  /** The innermost thing that a thread was doing. @param {Moment} moment @returns {Item | null} */
  itemAt({ thread, time }) {
    const { submit, slice, state } = this.kinds;
    const lanes = this.threadTracks.get(thread)?.lanes.slice().reverse() ?? [];
    for (const kind of [submit, slice, state]) {
      for (const lane of lanes.filter((candidate) => candidate.kind === kind)) {
        const index = lane.pick(time, 0);
        if (index >= 0) return { kind, row: lane.rows[index] };
      }
    }
    return null;
  }

  /** When a track, or with none the trace, is incomplete. @param {Track} [track] */
  lossesOf(track) {
    const { losses, strings } = this.data;
    const key = track ? `${track.sources} ${track.cpu}` : '';
    let found = this.#losses.get(key);
    if (!found) {
      const rows = Uint32Array.from(losses.cpu.keys()).filter(
        (row) =>
          !track ||
          (track.sources.includes(strings[losses.source[row]]) &&
            (track.cpu < 0 || losses.cpu[row] < 0 || losses.cpu[row] === track.cpu)),
      );
      this.#losses.set(key, (found = union(losses, rows)));
    }
    return found;
  }

  /** @param {number} index of a series @param {string[]} [sources] */
  #chart(index, sources) {
    const { series, points, strings } = this.data;
    const { point } = this.kinds;
    const unit = strings[series.unit[index]];
    return new Track(strings[series.name[index]], {
      note: unit === 'Hz' ? '' : unit,
      sources,
      cpu: series.cpu[index],
    }).add(point, this.points.get(index), (rows, top) => [
      new Chart(
        point,
        inOrder(point, rows),
        top,
        26,
        (row) => points.value[row],
        unit,
        this.duration,
      ),
    ]);
  }

  /** The series that belong to no process. @param {string} group @param {string[]} [sources] */
  #charts(group, sources) {
    const { series, strings } = this.data;
    const { compare } = new Intl.Collator('en', { numeric: true });
    return [...series.group.keys()]
      .filter((index) => strings[series.group[index]] === group && series.thread[index] < 0)
      .map((index) => this.#chart(index, sources))
      .sort((a, b) => compare(a.name, b.name));
  }

  #captureGroup() {
    const { losses, events, strings } = this.data;
    const track = new Track('Lost intervals', { note: String(losses.length), sources: [] });
    track.addSpans(this.kinds.loss, Uint32Array.from(losses.cpu.keys()), 'span', BAR);
    const triggers = new Track('Triggers', { sources: [] }).addMarks(
      this.kinds.trigger,
      groupRows(events, (row) => Number(strings[events.name[row]] === TRIGGER)).get(1),
      'note',
      14,
    );
    return new Group('Capture', [triggers, track]);
  }

  /** @param {number} series @param {Uint32Array} items */
  #frameTrack(series, items) {
    const { frames, frameSeries, strings } = this.data;
    const { frame } = this.kinds;
    /** @param {number} row */
    const time = (row) =>
      strings[frames.state[row]] === 'idle' ? NaN : frames.end[row] - frames.start[row];
    const rate = frameSeries.rate[series];
    const track = new Track(`Frames of ${strings[frameSeries.name[series]]}`, {
      note: rate ? `${rate.toFixed(1)} fps` : '',
    });
    this.frameTracks.set(series, track);
    return track.add(frame, items, (rows, top) => {
      const chart = new Chart(frame, rows, top, 30, time, 'ns', frames.end[rows[rows.length - 1]]);
      chart.usual = frameSeries.usual[series];
      // One long stall must not flatten all other frames.
      if (chart.usual) chart.most = Math.min(chart.most, 6 * chart.usual);
      const late = rows.filter((row) => strings[frames.state[row]] === 'late');
      // Late frames are drawn again, so that no zoom hides them among their neighbours.
      return [
        new Lane(frame, rows, 'span', top + 31, BAR),
        new Lane(frame, late, 'strip', top + 31, BAR),
        chart,
      ];
    });
  }

  #displayGroup() {
    const { frames, vblanks, flips } = this.data;
    const { vblank, flip } = this.kinds;
    const vblanksOf = groupRows(vblanks, (row) => vblanks.crtc[row]);
    const flipsOf = groupRows(flips, (row) => flips.crtc[row]);
    const tracks = [...groupRows(frames, (row) => frames.series[row])].map(([series, rows]) =>
      this.#frameTrack(series, rows),
    );
    for (const crtc of [...new Set([...vblanksOf.keys(), ...flipsOf.keys()])].sort(
      (a, b) => a - b,
    )) {
      const rows = vblanksOf.get(crtc) ?? NO_ROWS;
      const gaps = Float64Array.from(
        rows.subarray(1),
        (row, i) => vblanks.start[row] - vblanks.start[rows[i]],
      ).sort();
      const period = gaps[gaps.length >> 1];
      const track = new Track(`CRTC ${crtc} ${rows.length ? 'vblanks' : 'flips'}`, {
        note: period ? `${(1e9 / period).toFixed(1)} Hz` : '',
      });
      track.addMarks(vblank, rows, 'note', 14).addMarks(flip, flipsOf.get(crtc), 'mark', 6);
      if (rows.length) this.vblankTracks.push(track);
      tracks.push(track);
    }
    return new Group('Display', tracks);
  }

  /** @param {Intervals} busy */
  #shareOf(busy) {
    const share = new Float64Array(1);
    busy.addShares(share, this.covered.from, this.covered.to - this.covered.from);
    return percent(share[0], 1);
  }

  #gpuGroup() {
    const { jobs, fenceSignals, strings } = this.data;
    const { job, jobWait, fenceSignal } = this.kinds;
    const queues = [...groupRows(jobs, (row) => jobs.queue[row])].sort(
      (a, b) => b[1].length - a[1].length,
    );
    const busy = queues.map(([, rows]) => union(jobs, rows));
    /** @param {Uint32Array} rows */
    const isBound = (rows) =>
      rows.some((row) => jobs.ran[row] < 0 && jobs.start[row] >= this.covered.from);
    const tracks = queues.map(([queue, rows], i) =>
      new Track(strings[queue], {
        note:
          `${count(rows.length, 'job')}, ${isBound(rows) ? 'at most ' : ''}` +
          `${this.#shareOf(busy[i])} busy`,
      })
        .addSpans(job, rows, 'span', 22)
        .addSpans(
          jobWait,
          rows.filter((row) => jobs.submit[row] < jobs.start[row]),
          'strip',
          5,
        ),
    );
    for (const track of tracks) this.queueTracks.set(track.name, track);
    const signals = this.fenceTrack.addMarks(
      fenceSignal,
      Uint32Array.from(fenceSignals.fence.keys()),
      'mark',
      12,
    );
    return new Group('GPU', [...tracks, ...this.#charts('gpuFrequency'), signals], {
      activity: () => busy.slice(0, 1),
      color: Color.violet,
    });
  }

  #cpuGroup() {
    const { runs, filtered, idles } = this.data;
    const { run, unknown, idle } = this.kinds;
    const runsOf = groupRows(runs, (row) => runs.cpu[row]);
    const idlesOf = groupRows(idles, (row) => idles.cpu[row]);
    const filteredOf = groupRows(filtered, (row) => filtered.cpu[row]);
    const cpus = [...new Set([...runsOf.keys(), ...filteredOf.keys(), ...idlesOf.keys()])].sort(
      (a, b) => a - b,
    );
    const tracks = cpus.map((cpu) =>
      new Track(`CPU ${cpu}`, { cpu })
        .addSpans(run, runsOf.get(cpu), 'span', 20)
        .addSpans(unknown, filteredOf.get(cpu), 'span', 14)
        .addSpans(idle, idlesOf.get(cpu), 'strip', 4),
    );
    return new Group('CPUs', [...tracks, ...this.#charts('cpuFrequency')], {
      activity: () =>
        tracks.flatMap((track) => track.lanes.find((lane) => lane.kind === run) ?? []),
      color: Color.blue,
    });
  }

  #eventGroup() {
    const { events, strings } = this.data;
    const tracks = [...groupRows(events, (row) => events.name[row])]
      .filter(([name]) => strings[name] !== TRIGGER)
      .map(([name, rows]) =>
        new Track(strings[name], { note: String(rows.length) }).addMarks(
          this.kinds.event,
          rows,
          'mark',
          14,
        ),
      );
    return new Group(
      'Other events',
      tracks.sort((a, b) => a.name.localeCompare(b.name)),
      { open: false },
    );
  }

  /** Each thread's own track, and its samples below that. */
  #tracksOfThreads() {
    const { threads, states, slices, jobs, fenceWaits, samples, strings } = this.data;
    const { state, slice, marker, submit, fenceWait, sample } = this.kinds;
    /** @param {string} kind */
    const slicesOf = (kind) =>
      groupRows(slices, (row) => (strings[slices.kind[row]] === kind ? slices.thread[row] : -1));
    /** @param {{length: number, thread: Int32Array}} table */
    const byThread = (table) => groupRows(table, (row) => table.thread[row]);
    const [nested, instants] = ['thread', 'instant'].map(slicesOf);
    const [statesOf, jobsOf, waitsOf, samplesOf] = [states, jobs, fenceWaits, samples].map(
      byThread,
    );
    return Array.from(threads.tid, (tid, thread) => {
      const name = tid ? strings[threads.name[thread]] || 'thread' : threadName(this.data, thread);
      const marked = nested.has(thread) || instants.has(thread);
      const track = new Track(name, {
        note: String(tid),
        sources: marked ? ['events', 'markers'] : ['events'],
      });
      track.add(state, statesOf.get(thread), (rows, top) =>
        [false, true].flatMap((asleep) =>
          stack(
            states,
            rows.filter((row) => state.blank?.(row) === asleep),
            1,
          ).map((level) => new Lane(state, level, asleep ? 'gap' : 'span', top, marked ? 9 : 15)),
        ),
      );
      track
        .addSpans(slice, nested.get(thread), 'span', BAR)
        .addSpans(fenceWait, waitsOf.get(thread), 'span', BAR)
        .addMarks(marker, instants.get(thread), 'note', 14)
        .addMarks(submit, jobsOf.get(thread), 'mark', 7);
      if (track.parts.length) this.threadTracks.set(thread, track);
      const sampled = new Track(`${name} samples`, {
        note: String(tid),
        sources: ['samples'],
      }).addMarks(sample, samplesOf.get(thread), 'mark', 14);
      if (sampled.parts.length) this.threadSampleTracks.set(thread, sampled);
      const weight = [nested, instants, jobsOf, waitsOf].reduce(
        (sum, rows) => sum + (rows.get(thread)?.length ?? 0),
        0,
      );
      return { thread, tracks: [track, sampled].filter(({ parts }) => parts.length), weight };
    });
  }

  /**
   * The tracks that belong to a whole process: samples, counters and asynchronous slices.
   */
  #tracksOfProcesses() {
    const { threads, slices, samples, series, strings } = this.data;
    const { slice, marker, sample } = this.kinds;
    const sources = ['events', 'markers'];
    /** @type {Map<number, Track[]>} */
    const tracks = new Map();
    for (const [process, rows] of groupRows(
      samples,
      (row) => threads.process[samples.thread[row]],
    )) {
      const track = new Track('Process samples', {
        note: String(rows.length),
        sources: ['samples'],
      });
      this.sampleTracks.set(process, track.addMarks(sample, rows, 'mark', 16));
      append(tracks, process, track);
    }
    const asynchronous = groupRows(slices, (row) =>
      strings[slices.kind[row]] === 'async' || strings[slices.kind[row]] === 'asyncInstant'
        ? slices.track[row]
        : -1,
    );
    for (const [name, all] of asynchronous) {
      /** @param {number} i */
      const processOf = (i) => threads.process[slices.thread[all[i]]];
      for (const [process, indices] of groupRows(all, processOf)) {
        const rows = indices.map((i) => all[i]);
        append(
          tracks,
          process,
          new Track(strings[name], { note: 'async', sources })
            .addSpans(
              slice,
              rows.filter((row) => strings[slices.kind[row]] === 'async'),
              'span',
              BAR,
            )
            .addMarks(
              marker,
              rows.filter((row) => strings[slices.kind[row]] !== 'async'),
              'note',
              14,
            ),
        );
      }
    }
    series.thread.forEach((thread, index) => {
      if (thread >= 0) append(tracks, threads.process[thread], this.#chart(index, sources));
    });
    return tracks;
  }

  #processGroups() {
    const { data, cpuTime } = this;
    const { threads, runs, strings } = data;
    const shared = this.#tracksOfProcesses();
    const ofThreads = this.#tracksOfThreads().sort(
      (a, b) => Math.sign(b.weight) - Math.sign(a.weight) || cpuTime[b.thread] - cpuTime[a.thread],
    );
    /** @type {Map<number, typeof ofThreads>} */
    const members = new Map();
    for (const entry of ofThreads) append(members, threads.process[entry.thread], entry);
    const runsOf = groupRows(runs, (row) => threads.process[runs.thread[row]]);
    /** @type {Track[]} */
    const lone = [];
    /** @type {{group: Group, weight: number, time: number}[]} */
    const processes = [];
    for (const [process, entries] of members) {
      const own = shared.get(process) ?? [];
      const tracks = [...own, ...entries.flatMap((entry) => entry.tracks)];
      const sampled = Number(this.sampleTracks.has(process));
      const marked = own.length > sampled || entries.some((entry) => entry.weight);
      // Any busy process gets samples, so they say less about it than its own events do.
      const weight = marked ? 2 : sampled;
      if (tracks.length <= 1 && !weight) {
        lone.push(...tracks);
        continue;
      }
      const time = entries.reduce((sum, entry) => sum + cpuTime[entry.thread], 0);
      const pid = threads.pid[process];
      const rows = runsOf.get(process) ?? NO_ROWS;
      // A command line is told apart by its end, not by the program's folder.
      const name =
        strings[threads.processName[process]].replace(/^\/\S*\//, '') ||
        strings[threads.name[entries[0].thread]];
      const group = new Group(pid ? name || 'process' : threadName(data, process), tracks, {
        note: time ? `${pid} · ${duration(time, 1)}` : String(pid),
        open: false,
        activity: () => [union(runs, rows)],
        color: this.colors[entries[0].thread],
      });
      processes.push({ group, weight, time });
    }
    processes.sort((a, b) => b.weight - a.weight || b.time - a.time);
    for (const { group, weight } of processes.slice(0, OPEN_PROCESSES)) group.open = weight > 0;
    return [
      ...processes.map(({ group }) => group),
      new Group('Other threads', lone, { note: String(lone.length), open: false }),
    ];
  }
}
