// The late frames as `ringtap frames` reports them: each stall once, and what hurt most.

import { argsOf } from 'viewer/data.js';
import { NO_ROWS, firstAbove, gather, groupRows, inOrder } from 'viewer/lanes.js';

/** @import {Data} from 'viewer/data.js' */
/**
 * @typedef {object} Finding late frames that share a cause and a culprit, or a slow series
 * @property {number} delay the time that it lost
 * @property {string} cause '' for a slow series
 * @property {string} text
 * @property {string} advice
 * @property {number} frame the one that shows it best
 * @property {number[]} frames the late ones, worst first
 * @property {[string, string][]} budget of a slow series
 */

export class LateFrames {
  /** For a frame that repeats a listed stall, the listed frame. @type {Map<number, number>} */
  twins = new Map();
  /** What saved the trace. @type {{time: number, reason: string, frame: number} | null} */
  trigger = null;
  /** Most time first. @type {Finding[]} */
  findings = [];

  /** @param {Data} data */
  constructor(data) {
    const { frames, frameSeries, strings } = data;
    const late = groupRows(frames, (row) => Number(strings[frames.state[row]] === 'late')).get(1);
    /** Those of every series, in order of time. */
    this.all = inOrder(frames, late ?? NO_ROWS);
    const ranked = this.all.filter((row) => frames.rank[row] >= 0);
    this.#findTwins(data, ranked);
    // Beside `--slice`, a display may stall where the program does not.
    const unranked = [...this.all].filter(
      (row) => !frameSeries.selected[frames.series[row]] && !this.twins.has(row),
    );
    /** Each stall once, worst first. */
    this.listed = [
      ...ranked.sort((a, b) => frames.rank[a] - frames.rank[b]),
      ...unranked.sort((a, b) => frames.delay[b] - frames.delay[a]),
    ];
    this.#readFindings(data);
  }

  /** The frame that the report starts with, or -1. */
  get first() {
    const fired = this.trigger?.frame ?? -1;
    const [finding] = this.findings;
    if (fired >= 0) return fired;
    return finding && !finding.frames.length ? finding.frame : (this.listed[0] ?? -1);
  }

  /** @param {Data} data @param {Uint32Array} ranked in order of time */
  #findTwins({ frames, frameSeries }, ranked) {
    const { start, end, series, pace, delay, rank } = frames;
    /** @param {number} row */
    const isDisplayed = (row) => frameSeries.displayed[series[row]];
    /** A program's frame is shown up to a turn after it ends. @param {number} row */
    const reach = (row) => end[row] + (isDisplayed(row) ? 0 : pace[row]);
    const candidates = [...groupRows(ranked, (i) => series[ranked[i]]).values()].map((indices) => {
      const rows = indices.map((i) => ranked[i]);
      return { rows, starts: gather(start, rows) };
    });
    for (const row of this.all.filter((each) => rank[each] < 0)) {
      let most = delay[row] / 2;
      for (const { rows, starts } of candidates) {
        if (isDisplayed(rows[0]) === isDisplayed(row)) continue;
        for (let i = firstAbove(starts, reach(row)) - 1; i >= 0; i--) {
          if (reach(rows[i]) <= start[row]) break;
          const shared = Math.min(reach(row), reach(rows[i])) - Math.max(start[row], starts[i]);
          if (shared <= most) continue;
          most = shared;
          this.twins.set(row, rows[i]);
        }
      }
    }
  }

  /** @param {Data} data */
  #readFindings(data) {
    const { findings, frames, frameSeries, strings } = data;
    /** @type {Map<number | string, Finding>} */
    const found = new Map();
    findings.frame.forEach((frame, row) => {
      const [kind, text] = [strings[findings.kind[row]], strings[findings.text[row]]];
      if (kind === 'trigger') {
        this.trigger = { time: findings.start[row], reason: text, frame };
        return;
      }
      found.set(row, {
        delay: findings.delay[row],
        cause: kind === 'cause' ? strings[frames.cause[frame]] : '',
        text,
        advice: strings[findings.advice[row]],
        frame,
        frames: [],
        budget: argsOf(data, findings, row),
      });
    });
    this.findings = [...found.values()].sort((a, b) => b.delay - a.delay);
    // What the report's summary leaves out comes after it.
    for (const frame of this.listed) {
      const [series, cause] = [frames.series[frame], strings[frames.cause[frame]]];
      const key = frames.finding[frame] >= 0 ? frames.finding[frame] : `${series} ${cause}`;
      let finding = found.get(key);
      if (!finding) {
        const name = strings[frameSeries.name[series]];
        const text = frameSeries.selected[series]
          ? `events were lost, so these may be several frames of ${name}`
          : `${name} was late where the slice was not`;
        finding = { delay: 0, cause, text, advice: '', frame, frames: [], budget: [] };
        found.set(key, finding);
        this.findings.push(finding);
      }
      finding.frames.push(frame);
      if (frames.finding[frame] < 0) finding.delay += frames.delay[frame];
    }
  }
}
