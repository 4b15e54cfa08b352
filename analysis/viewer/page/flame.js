// The flame graph of the samples in a range.

import { Color, colorOfName, css } from 'viewer/colors.js';
import { element, rove } from 'viewer/dom.js';
import { count, number, percent } from 'viewer/format.js';
import { culpritsOf } from 'viewer/path.js';
import { Table } from 'viewer/table.js';
import { rangeHeading } from 'viewer/totals.js';

/** @import {Data} from 'viewer/data.js' */
/** @import {Lit} from 'viewer/stacks.js' */
/** @import {Range, View} from 'viewer/view.js' */
/**
 * @typedef {object} Call
 * @property {number} stack a row of `stacks`, or -1 for the root
 * @property {Call | null} caller
 * @property {Call[]} callees
 * @property {number} self
 * @property {number} total
 */
/** @typedef {{call: Call, level: number, left: number, width: number, node: HTMLElement}} Box */

const LEVEL = 18;
/** Boxes narrower than this share of the graph are left out until it is zoomed. */
const NARROWEST = 0.001;
/** In a narrower box, the scrap of a name that fits is only noise. */
const LEAST_NAMED = 0.03;

/**
 * The rows of the samples in a range, each once though two tracks show it.
 * @param {View} view
 * @param {Range} range
 */
export function samplesIn({ trace }, { from, to, tracks }) {
  const { sample } = trace.kinds;
  const chosen = new Uint8Array(sample.start.length);
  const rows = [];
  for (const part of tracks.flatMap(({ parts }) => parts).filter(({ kind }) => kind === sample)) {
    for (const row of part.rows) {
      if (chosen[row] || sample.start[row] < from || sample.start[row] > to) continue;
      chosen[row] = 1;
      rows.push(row);
    }
  }
  return rows;
}

/** @param {Data} data @param {number[]} rows @returns {Call[]} callers before callees */
function callTree({ samples, stacks }, rows) {
  /** @type {Call} */
  const root = { stack: -1, caller: null, callees: [], self: 0, total: 0 };
  const calls = new Map([[-1, root]]);
  for (const row of rows) {
    const missing = [];
    let stack = samples.stack[row];
    for (; !calls.has(stack); stack = stacks.caller[stack]) missing.push(stack);
    let call = calls.get(stack) ?? root;
    for (const inner of missing.reverse()) {
      const caller = call;
      call = { stack: inner, caller, callees: [], self: 0, total: 0 };
      caller.callees.push(call);
      calls.set(inner, call);
    }
    call.self++;
  }
  const all = [...calls.values()];
  for (const call of [...all].reverse()) {
    call.total += call.self;
    if (call.caller) call.caller.total += call.total;
  }
  return all;
}

/** @param {Data} data @param {{stack: number}} call */
function nameOf({ stacks, strings }, { stack }) {
  return stack < 0 ? 'all' : strings[stacks.name[stack]];
}

/** @param {View} view @param {Lit | null} lit */
function light(view, lit) {
  view.light(lit);
  const { range, highlighted, trace } = view;
  if (!lit || !range) return;
  const { start, stack } = trace.data.samples;
  const isInView = samplesIn(view, range).some(
    (row) => highlighted?.stacks[stack[row]] && start[row] >= view.from && start[row] <= view.to,
  );
  if (!isInView) view.zoomToSelection();
  view.changed('reveal');
}

/** @param {View} view @param {Call[]} calls */
function functionsTable(view, calls) {
  const { stacks, strings } = view.trace.data;
  /** @type {Map<string, {name: string, binary: string, stack: number, self: number, total: number}>} */
  const functions = new Map();
  for (const call of calls.slice(1)) {
    const [name, binary] = [stacks.name[call.stack], stacks.binary[call.stack]];
    const key = `${name} ${binary}`;
    const entry = functions.get(key) ?? {
      name: strings[name],
      binary: strings[binary],
      stack: call.stack,
      self: 0,
      total: 0,
    };
    functions.set(key, entry);
    entry.self += call.self;
    // A recursive function counts once in a stack.
    let outer = stacks.caller[call.stack];
    while (outer >= 0 && (stacks.name[outer] !== name || stacks.binary[outer] !== binary)) {
      outer = stacks.caller[outer];
    }
    if (outer < 0) entry.total += call.total;
  }
  const all = calls[0].total;
  return new Table(
    ['Function', '>Self', '>Self %', '>Total', '>Total %'],
    [...functions.values()].sort((a, b) => b.self - a.self || b.total - a.total),
    ({ name, binary, self, total }) => [
      Object.assign(element('span', '', name), { title: `${name}\n${binary}` }),
      number(self),
      percent(self, all),
      number(total),
      percent(total, all),
    ],
    { choose: ({ stack }) => light(view, { stack, anywhere: true }) },
  ).node;
}

/**
 * The box next to another: beside it on its level, its caller, or its largest callee.
 * @param {Box[]} boxes @param {Box} box @param {string} key
 */
function neighbour(boxes, box, key) {
  const level = boxes.filter((each) => each.level === box.level).sort((a, b) => a.left - b.left);
  /** @type {Record<string, Box | undefined>} */
  const moves = {
    ArrowLeft: level[level.indexOf(box) - 1],
    ArrowRight: level[level.indexOf(box) + 1],
    ArrowUp: boxes.find(({ call }) => call === box.call.caller),
    ArrowDown: boxes.find(({ call, left }) => call.caller === box.call && left === box.left),
  };
  return key in moves ? (moves[key]?.node ?? null) : undefined;
}

/** `focus` at full width, below its callers. @param {Call} focus */
function layOut(focus) {
  const places = [];
  for (let call = focus.caller; call; call = call.caller) places.push(call);
  const all = places.reverse().map((call, level) => ({ call, level, left: 0, width: 1 }));
  const pending = [{ call: focus, level: all.length, left: 0, width: 1 }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    let { left } = next;
    all.push(next);
    for (const call of next.call.callees.sort((a, b) => b.total - a.total)) {
      const width = call.total / focus.total;
      if (width < NARROWEST) break;
      pending.push({ call, level: next.level + 1, left, width });
      left += width;
    }
  }
  return all;
}

export class Flame {
  #view;
  #graph = element('div', 'graph');
  #status = element('span', 'note lit');
  /** Callers before callees. @type {Call[]} */
  #calls = [];
  /** @type {Box[]} */
  #boxes = [];

  /** @param {View} view */
  constructor(view) {
    this.#view = view;
    view.on('lit', () => this.#draw());
    view.on('search', () => this.#draw());
    rove(this.#graph, (node, key) => {
      const box = this.#boxes.find((each) => each.node === node);
      return box && neighbour(this.#boxes, box, key);
    });
  }

  render() {
    const view = this.#view;
    const { range } = view;
    this.#calls = [];
    if (!range) return [element('p', 'hint', 'Drag over sample tracks to see their flame graph.')];
    const rows = samplesIn(view, range);
    const heading = rangeHeading(view, range);
    heading.prepend(element('span', 'subject samples', count(rows.length, 'sample')));
    if (!rows.length) return [heading];
    heading.append(this.#status);
    this.#calls = callTree(view.trace.data, rows);
    this.#draw();
    return [heading, element('div', 'flame', this.#graph, functionsTable(view, this.#calls))];
  }

  /** @param {Omit<Box, 'node'>} place @returns {Box} */
  #box(place) {
    const { call, level, left, width } = place;
    const { highlighted, trace } = this.#view;
    const { stacks, strings } = trace.data;
    const name = nameOf(trace.data, call);
    const node = element('div', width < LEAST_NAMED ? 'call narrow' : 'call', name);
    node.classList.toggle('faded', !!highlighted && !highlighted.stacks[call.stack]);
    Object.assign(node.style, {
      top: `${level * LEVEL}px`,
      left: `${100 * left}%`,
      width: `${100 * width}%`,
      background: css(stacks.kernel[call.stack] ? Color.quiet : colorOfName(name)),
    });
    node.title =
      `${name}\n${count(call.total, 'sample')}, ${percent(call.total, this.#calls[0].total)}\n` +
      (strings[stacks.binary[call.stack]] ?? '');
    node.setAttribute('role', 'button');
    node.addEventListener('click', () =>
      light(this.#view, call.caller && { stack: call.stack, anywhere: false }),
    );
    return { ...place, node };
  }

  #draw() {
    const { lit, trace } = this.#view;
    const [graph, calls] = [this.#graph, this.#calls];
    if (!calls.length) return;
    const focus = calls.find(({ stack }) => stack === lit?.stack && !lit.anywhere) ?? calls[0];
    const hadFocus = graph.contains(document.activeElement);
    this.#boxes = layOut(focus).map((place) => this.#box(place));
    graph.replaceChildren();
    for (const { call, node } of this.#boxes) {
      node.tabIndex = call === focus ? 0 : -1;
      graph.append(node);
      if (hadFocus && call === focus) node.focus();
    }
    const levels = this.#boxes.reduce((most, { level }) => Math.max(most, level + 1), 0);
    graph.style.height = `${levels * LEVEL}px`;
    this.#status.textContent = lit ? `Lit on the tracks: ${nameOf(trace.data, lit)}` : '';
  }
}

/** A frame's time, on the sample tracks of its culprits. @param {View} view @param {number} frame */
export function culpritsRange({ trace }, frame) {
  const { start, end } = trace.data.frames;
  const tracks = culpritsOf(trace, frame).flatMap(
    (each) => trace.threadSampleTracks.get(each) ?? [],
  );
  return { from: start[frame], to: end[frame], tracks };
}

/** Selects the samples that say most about the selected item, if it has any. @param {View} view */
export function selectSamples(view) {
  const { item, selected, trace } = view;
  const ranges = [
    ...(item?.kind === trace.kinds.frame ? [culpritsRange(view, item.row)] : []),
    ...(selected ? [{ from: selected[0], to: selected[1], tracks: trace.tracks }] : []),
  ];
  const range = ranges.find((each) => each.from < each.to && samplesIn(view, each).length);
  if (range) view.selectRange(range);
  else selectLastSampledProcess(view);
}

/** @param {View} view */
function selectLastSampledProcess(view) {
  const {
    data: { samples, threads },
    sampleTracks,
  } = view.trace;
  // An idle CPU is sampled too, and is no process.
  let last = -1;
  samples.start.forEach((time, row) => {
    if (threads.tid[samples.thread[row]] && !(time < samples.start[last])) last = row;
  });
  const track = sampleTracks.get(threads.process[samples.thread[Math.max(last, 0)]]);
  if (track) view.selectRange({ from: 0, to: view.trace.duration, tracks: [track] });
}
