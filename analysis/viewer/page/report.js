// The tab of late frames: what hurt most and the list, beside the selected frame's verdict.

import { argsOf } from 'viewer/data.js';
import { button, element, fieldList } from 'viewer/dom.js';
import { culpritsRange, samplesIn } from 'viewer/flame.js';
import { count, milliseconds } from 'viewer/format.js';
import { Table } from 'viewer/table.js';

/** @import {Child} from 'viewer/dom.js' */
/** @import {Finding} from 'viewer/late.js' */
/** @import {View} from 'viewer/view.js' */
/**
 * @typedef {object} Column
 * @property {string} heading
 * @property {(row: number) => Child} cell
 * @property {(row: number) => number | string} key what it sorts by, the first click ascending
 */

/** @param {string} cause */
function causeChip(cause) {
  return element('span', 'chip trouble', cause);
}

/** @param {View} view @returns {Record<string, Column>} */
function columnsOf({ trace }) {
  const { frames, frameSeries, strings } = trace.data;
  /** @param {number} row */
  const length = (row) => frames.end[row] - frames.start[row];
  /** @param {number} row */
  const series = (row) => strings[frameSeries.name[frames.series[row]]];
  /** @param {number} row */
  const cause = (row) => strings[frames.cause[row]];
  /** @param {number} row */
  const evidence = (row) => strings[frames.evidence[row]];
  return {
    at: {
      heading: '>At',
      cell: (row) => trace.clock(frames.start[row], 6),
      key: (row) => frames.start[row],
    },
    took: {
      heading: '>Took',
      cell: (row) => milliseconds(length(row)),
      key: (row) => -length(row),
    },
    lost: {
      heading: '>Lost',
      cell: (row) => milliseconds(frames.delay[row]),
      key: (row) => -frames.delay[row],
    },
    series: { heading: 'Series', cell: series, key: series },
    cause: { heading: 'Cause', cell: (row) => causeChip(cause(row)), key: cause },
    evidence: {
      heading: 'Evidence',
      cell: (row) => Object.assign(element('span', '', evidence(row)), { title: evidence(row) }),
      key: evidence,
    },
  };
}

/** @param {View} view @param {number[]} rows worst first */
function frameTable(view, rows) {
  const columns = columnsOf(view);
  const { sort } = view.listing;
  const sign = sort.startsWith('-') ? -1 : 1;
  const sorted = Object.keys(columns).find((name) => name === sort.replace('-', '')) ?? 'lost';
  const { key } = columns[sorted];
  const table = new Table(
    Object.values(columns).map(({ heading }) => heading),
    rows.slice().sort((a, b) => sign * (Number(key(a) > key(b)) - Number(key(a) < key(b)))),
    (row) => Object.values(columns).map(({ cell }) => cell(row)),
    { choose: (row) => view.showFrame(row) },
  );
  Object.keys(columns).forEach((name, i) => {
    const heading = table.headings[i];
    const next = name === sorted && sign > 0 ? `-${name}` : name;
    const control = button('sort', heading.textContent ?? '', () => view.list({ sort: next }));
    control.dataset.control = `${rows[0]} ${name}`;
    heading.replaceChildren(control);
    if (name !== sorted) return;
    const longestFirst = name === 'took' || name === 'lost';
    heading.setAttribute('aria-sort', longestFirst === sign > 0 ? 'descending' : 'ascending');
  });
  table.node.classList.add('late');
  return table;
}

/** @param {View} view */
function seriesFigures({ trace: { data } }) {
  return Array.from(data.frameSeries.name, (name, series) =>
    element(
      'h2',
      'figures',
      element('span', 'subject', data.strings[name]),
      ...argsOf(data, data.frameSeries, series).map(([key, value]) =>
        element('span', 'note', `${key} `, element('b', '', value)),
      ),
    ),
  );
}

/** What `ringtap frames` says of one frame. @param {View} view @param {number} row */
function verdictOf(view, row) {
  const { data, late, kinds } = view.trace;
  const { frames, frameSeries, strings } = data;
  /** @param {number} frame */
  const seriesOf = (frame) => strings[frameSeries.name[frames.series[frame]]];
  const [from, to, cause] = [frames.start[row], frames.end[row], strings[frames.cause[row]]];
  const headline =
    `At ${view.trace.clock(from, 6)}, ${seriesOf(row)} ` +
    `${frames.freeze[row] ? 'froze for' : 'took'} ${milliseconds(to - from)}` +
    (cause ? ` instead of ${(frames.pace[row] / 1e6).toFixed(1)}` : '') +
    (frames.open[row] ? ", and on past the trace's end" : '');
  const args = argsOf(data, frames, row);
  const budget = late.findings.find(({ frame }) => frame === row)?.budget ?? [];
  const sampled = culpritsRange(view, row);
  const twin = late.twins.get(row) ?? -1;
  const links = [
    twin >= 0 &&
      button('link', `Counted with frame ${frames.number[twin]} of ${seriesOf(twin)}`, () =>
        view.goTo({ kind: kinds.frame, row: twin }),
      ),
    samplesIn(view, sampled).length > 0 &&
      button('link', 'Flame graph of these threads in this frame', () => view.selectRange(sampled)),
  ].filter((link) => !!link);
  return [
    element(
      'h2',
      '',
      element('span', 'subject', headline),
      cause
        ? causeChip(cause)
        : element('span', 'note', budget.length ? 'as usual' : strings[frames.state[row]]),
    ),
    ...args.flatMap(([key, line]) => (key === 'Evidence' ? element('p', 'evidence', line) : [])),
    ...links.map((link) => element('p', '', link)),
    budget.length ? element('p', 'hint', 'Where its usual frame spends the time:') : '',
    fieldList([...args.filter(([key]) => key !== 'Evidence'), ...budget]),
  ];
}

export class Report {
  #view;
  #list = element('div', 'stalls');
  #verdict = element('div', 'verdict');
  /** @type {Set<Finding>} */
  #unfolded = new Set();
  /** @type {Table<number>[]} */
  #tables = [];
  /** @type {Map<Finding, HTMLElement>} */
  #lines = new Map();

  /** @param {View} view */
  constructor(view) {
    this.#view = view;
    view.on('listing', () => this.#fillList());
  }

  render() {
    this.#fillList();
    return [element('div', 'report', this.#list, this.#verdict)];
  }

  /** Follows the selected frame. */
  update() {
    const { frame, trace } = this.#view;
    const listed = trace.late.twins.get(frame) ?? frame;
    this.#verdict.replaceChildren(
      ...(frame < 0
        ? [
            element(
              'p',
              'hint',
              'Choose a frame to see why it was late. N and P step through them.',
            ),
          ]
        : verdictOf(this.#view, frame)),
    );
    for (const [finding, line] of this.#lines) {
      line.classList.toggle('current', finding.frame === listed || finding.frames.includes(listed));
    }
    for (const table of this.#tables) table.mark(listed);
  }

  /** @param {number[]} rows */
  #table(rows) {
    const table = frameTable(this.#view, rows);
    this.#tables.push(table);
    return table.node;
  }

  /** @param {Finding} finding @param {number} index */
  #finding(finding, index) {
    const { delay, cause, text, advice, frames, budget } = finding;
    const unfolded = this.#unfolded.has(finding);
    const share = frames.length ? count(frames.length, 'frame') : 'frames of over 50 ms';
    const cost = delay ? `${(delay / 1e6).toFixed(0)} ms in ${share}` : share;
    const line = button('finding', element('b', 'cost', cost), () => {
      if (!this.#unfolded.delete(finding)) this.#unfolded.add(finding);
      this.#fillList();
      if (!unfolded) this.#view.showFrame(finding.frame);
    });
    line.append(
      element('span', 'cause', causeChip(cause || 'slow')),
      element('span', 'culprit', text),
      element('span', 'advice note', advice && `next: ${advice}`),
    );
    line.dataset.control = `finding ${index}`;
    line.setAttribute('aria-expanded', String(unfolded));
    this.#lines.set(finding, line);
    if (!unfolded) return [line];
    return [
      line,
      element('div', 'members', frames.length ? this.#table(frames) : fieldList(budget)),
    ];
  }

  /** @param {string} label @param {boolean} grouped */
  #mode(label, grouped) {
    const control = button('mode', label, () => this.#view.list({ grouped }));
    control.dataset.control = label;
    control.setAttribute('aria-pressed', String(grouped === this.#view.listing.grouped));
    return control;
  }

  #trigger() {
    const { trace } = this.#view;
    if (!trace.late.trigger) return [];
    const { time, reason, frame } = trace.late.trigger;
    const text = `Saved at ${trace.clock(time, 6)} for this: ${reason}`;
    const show = () => (frame < 0 ? this.#view.showMoment(time) : this.#view.showFrame(frame));
    const rest = frame < 0 ? '. No frame was late at that moment.' : '';
    return [element('p', 'trigger', button('link', text, show), rest)];
  }

  #stalls() {
    const { findings, listed } = this.#view.trace.late;
    if (!findings.length) return [element('p', 'hint', 'No frame was late.')];
    const grouped = this.#view.listing.grouped || !listed.length;
    return [
      element(
        'h2',
        '',
        grouped ? 'What hurt most, by time lost' : count(listed.length, 'late frame'),
        listed.length
          ? element('span', 'modes', this.#mode('By cause', true), this.#mode('Each frame', false))
          : '',
      ),
      ...(grouped
        ? findings.flatMap((finding, i) => this.#finding(finding, i))
        : [this.#table(listed)]),
    ];
  }

  #fillList() {
    /** @type {() => HTMLElement[]} */
    const controls = () => Array.from(this.#list.querySelectorAll('[data-control]'));
    const focused = controls().find((node) => node === document.activeElement)?.dataset.control;
    const { scrollTop } = this.#list;
    this.#tables = [];
    this.#lines.clear();
    this.#list.replaceChildren(...this.#trigger(), ...this.#stalls(), ...seriesFigures(this.#view));
    this.update();
    this.#list.scrollTop = scrollTop;
    controls()
      .find((node) => node.dataset.control === focused)
      ?.focus();
  }
}
