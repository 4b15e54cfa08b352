// The flame graph of the samples in a range.

import { Color, colorOfName, css } from 'viewer/colors.js';
import { rangeHeading } from 'viewer/details.js';
import { element, table } from 'viewer/dom.js';
import { count, number, percent } from 'viewer/format.js';

/** @import {Data} from 'viewer/data.js' */
/** @import {Range, View} from 'viewer/view.js' */
/**
 * @typedef {object} Call
 * @property {number} stack a row of `stacks`, or -1 for the root
 * @property {Call | null} caller
 * @property {Call[]} callees
 * @property {number} self
 * @property {number} total
 */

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

/** @param {Data} data @param {Call} call */
function nameOf({ stacks, strings }, { stack }) {
  return stack < 0 ? 'all' : strings[stacks.name[stack]];
}

/** @param {Data} data @param {Call[]} calls */
function functionsTable(data, calls) {
  const { stacks, strings } = data;
  /** @type {Map<string, {name: string, binary: string, self: number, total: number}>} */
  const functions = new Map();
  for (const call of calls.slice(1)) {
    const [name, binary] = [stacks.name[call.stack], stacks.binary[call.stack]];
    const key = `${name} ${binary}`;
    const entry = functions.get(key) ?? {
      name: strings[name],
      binary: strings[binary],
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
  return table(
    ['Function', '>Self', '>Self %', '>Total', '>Total %'],
    [...functions.values()].sort((a, b) => b.self - a.self || b.total - a.total),
    ({ name, binary, self, total }) => [
      Object.assign(element('span', '', name), { title: `${name}\n${binary}` }),
      number(self),
      percent(self, all),
      number(total),
      percent(total, all),
    ],
  );
}

/**
 * Draws `focus` at full width, below its callers.
 * @param {Data} data
 * @param {HTMLElement} graph
 * @param {Call} root
 * @param {Call} focus
 */
function drawGraph(data, graph, root, focus) {
  const { stacks, strings } = data;
  let levels = 0;
  /** @param {Call} call @param {number} level @param {number} left @param {number} width */
  function addBox(call, level, left, width) {
    const name = nameOf(data, call);
    const box = element('div', width < LEAST_NAMED ? 'call narrow' : 'call', name);
    const color = stacks.kernel[call.stack] ? Color.quiet : colorOfName(name);
    Object.assign(box.style, {
      top: `${level * LEVEL}px`,
      left: `${100 * left}%`,
      width: `${100 * width}%`,
      background: css(color),
    });
    box.title =
      `${name}\n${count(call.total, 'sample')}, ${percent(call.total, root.total)}\n` +
      (strings[stacks.binary[call.stack]] ?? '');
    box.addEventListener('click', () => drawGraph(data, graph, root, call));
    graph.append(box);
    levels = Math.max(levels, level + 1);
  }
  graph.replaceChildren();
  const callers = [];
  for (let call = focus.caller; call; call = call.caller) callers.push(call);
  callers.reverse().forEach((call, level) => addBox(call, level, 0, 1));
  const pending = [{ call: focus, level: callers.length, left: 0 }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    let { left } = next;
    addBox(next.call, next.level, left, next.call.total / focus.total);
    for (const call of next.call.callees.sort((a, b) => b.total - a.total)) {
      if (call.total < NARROWEST * focus.total) break;
      pending.push({ call, level: next.level + 1, left });
      left += call.total / focus.total;
    }
  }
  graph.style.height = `${levels * LEVEL}px`;
}

/** @param {View} view */
export function flameGraph(view) {
  const {
    range,
    trace: { data },
  } = view;
  if (!range) return [element('p', 'hint', 'Drag over sample tracks to see their flame graph.')];
  const rows = samplesIn(view, range);
  const heading = rangeHeading(view, range);
  heading.prepend(element('span', 'subject samples', count(rows.length, 'sample')));
  if (!rows.length) return [heading];
  const calls = callTree(data, rows);
  const graph = element('div', 'graph');
  drawGraph(data, graph, calls[0], calls[0]);
  return [heading, element('div', 'flame', graph, functionsTable(data, calls))];
}
