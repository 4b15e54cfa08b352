// The tabs below the timeline.

import { STATES, css } from 'viewer/colors.js';
import { argsOf } from 'viewer/data.js';
import { itemDetails } from 'viewer/details.js';
import { button, byId, element, fieldList, followDrag, swatch } from 'viewer/dom.js';
import { Flame, samplesIn, selectSamples } from 'viewer/flame.js';
import { count, duration, number } from 'viewer/format.js';
import { showNextLoss } from 'viewer/header.js';
import { Report } from 'viewer/report.js';
import { rangeDetails } from 'viewer/totals.js';

/** @import {Child} from 'viewer/dom.js' */
/** @import {View} from 'viewer/view.js' */
/** @typedef {{id: string, label: string, render: () => Child[]}} Tab */

/** @param {View} view */
function selection(view) {
  if (view.item) return itemDetails(view, view.item);
  if (view.range) return rangeDetails(view, view.range);
  const legend = Object.entries(STATES)
    .filter(([name]) => name !== 'dead')
    .map(([name, { label, color }]) =>
      element('span', '', swatch(name === 'sleeping' ? 'none' : css(color)), label),
    );
  return [
    element(
      'p',
      'hint',
      'Click anything for its details, or drag over tracks to total a range. ' +
        'W and S or the wheel zoom, A and D pan, and ? lists the rest.',
    ),
    element('p', 'hint legend', ...(view.trace.data.states.length ? legend : [])),
  ];
}

/** @param {View} view */
function lostEvents(view) {
  const { lost, gaps } = view.trace.data.trace;
  if (!gaps[0]) return 'none';
  const text = `${lost[0] ? number(lost[0]) : 'an unknown number'}, in ${count(gaps[0], 'gap')}`;
  return button('link', text, () => showNextLoss(view));
}

/** @param {View} view */
function about(view) {
  const { trace } = view;
  const { data, covered } = trace;
  return [
    fieldList([
      ['Duration', duration(trace.duration)],
      ['Starts at', trace.clock(0)],
      ['Every CPU covers', `${trace.clock(covered.from)} to ${trace.clock(covered.to)}`],
      ['Events', number(data.trace.events[0])],
      ['Lost events', lostEvents(view)],
      ...argsOf(data, data.trace, 0),
    ]),
  ];
}

/** @param {HTMLElement} panel */
function allowResizing(panel) {
  byId('tabs').addEventListener('pointerdown', (press) => {
    if (press.target instanceof HTMLButtonElement) return;
    const height = panel.offsetHeight;
    followDrag((event) => {
      panel.style.height = `${height + press.clientY - event.clientY}px`;
    });
  });
}

/** The tab that says most about the selection. @param {View} view */
function tabFor(view) {
  const { item, range, tab, trace } = view;
  const { frame, sample } = trace.kinds;
  if (range) {
    const { tracks } = range;
    const sampled = tracks.length && tracks.every(({ parts }) => parts[0].kind === sample);
    return sampled || samplesIn(view, range).length ? 'flame' : 'selection';
  }
  if (item?.kind !== frame) return !item && tab === 'late' ? tab : 'selection';
  const { all, findings } = trace.late;
  const isReported = all.includes(item.row) || findings.some((each) => each.frame === item.row);
  return isReported ? 'late' : 'selection';
}

/** @param {View} view */
export function showPanel(view) {
  const { data, late } = view.trace;
  const content = byId('content');
  const [flame, report] = [new Flame(view), new Report(view)];
  /** @type {Tab[]} */
  const all = [
    { id: 'selection', label: 'Selection', render: () => selection(view) },
    { id: 'flame', label: data.samples.length ? 'Flame graph' : '', render: () => flame.render() },
    {
      id: 'late',
      label: data.frames.length ? `Late frames (${number(late.listed.length)})` : '',
      render: () => report.render(),
    },
    { id: 'trace', label: 'Trace', render: () => about(view) },
  ];
  const tabs = all.filter(({ label }) => label);
  const buttons = tabs.map(({ id, label }) =>
    button('tab', label, () => {
      if (id === 'flame' && !view.range) selectSamples(view);
      view.openTab(id);
    }),
  );
  /** @type {Tab | null} */
  let current = null;

  /** @param {boolean} stale whether the current tab must be made again */
  function open(stale) {
    const tab = tabs.find(({ id }) => id === view.tab) ?? tabs[0];
    if (tab === current && tab.id === 'late') report.update();
    if (tab === current && (tab.id === 'late' || !stale)) return;
    current = tab;
    view.tab = tab.id;
    buttons.forEach((node, i) => node.setAttribute('aria-pressed', String(tabs[i] === tab)));
    const hadFocus = content.contains(document.activeElement);
    content.replaceChildren(...tab.render());
    content.scrollTop = 0;
    if (hadFocus) content.focus();
    if (tab.id === 'late') report.update();
  }

  view.on('tab', () => open(false));
  view.on('selection', () => {
    view.tab = tabFor(view);
    open(true);
  });
  byId('tabs').replaceChildren(...buttons);
  allowResizing(byId('panel'));
}
