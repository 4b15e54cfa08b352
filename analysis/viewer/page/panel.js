// The tabs below the timeline.

import { STATES, css } from 'viewer/colors.js';
import { argsOf } from 'viewer/data.js';
import { itemDetails, rangeDetails } from 'viewer/details.js';
import { button, byId, element, fieldList, followDrag, swatch } from 'viewer/dom.js';
import { flameGraph, samplesIn } from 'viewer/flame.js';
import { count, duration, number, seconds } from 'viewer/format.js';
import { lateFrameList, markSelectedFrame } from 'viewer/frames.js';

/** @import {View} from 'viewer/view.js' */
/** @typedef {{label: string, render: (view: View) => Node[]}} Tab */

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

/** @param {View['trace']['data']} data */
function lostEvents({ trace: { lost, gaps } }) {
  if (!gaps[0]) return 'none';
  return `${lost[0] ? number(lost[0]) : 'an unknown number'}, in ${count(gaps[0], 'gap')}`;
}

/** @param {View} view */
function about({ trace: { data, origin, covered, duration: length } }) {
  return [
    fieldList([
      ['Duration', duration(length)],
      ['Starts at', seconds(0, origin)],
      ['Every CPU covers', `${seconds(covered.from)} to ${seconds(covered.to)}`],
      ['Events', number(data.trace.events[0])],
      ['Lost events', lostEvents(data)],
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

/** @param {View} view */
export function showPanel(view) {
  const { data, lateFrames, kinds } = view.trace;
  const content = byId('content');
  const details = { label: 'Selection', render: selection };
  const flame = { label: 'Flame graph', render: flameGraph };
  const late = { label: `Late frames (${number(lateFrames.length)})`, render: lateFrameList };
  /** @type {Tab[]} */
  const tabs = [
    details,
    ...(data.samples.length ? [flame] : []),
    ...(data.frames.length ? [late] : []),
    { label: 'Trace', render: about },
  ];
  const buttons = tabs.map((tab) => button('tab', tab.label, () => open(tab)));
  let current = tabs[0];

  /** @param {Tab} tab */
  function open(tab) {
    current = tab;
    buttons.forEach((node, i) => node.setAttribute('aria-pressed', String(tabs[i] === tab)));
    content.replaceChildren(...tab.render(view));
    content.scrollTop = 0;
    markSelectedFrame(view, content);
  }

  view.on('selection', () => {
    const { item, range } = view;
    if (current === late && item?.kind === kinds.frame && lateFrames.includes(item.row)) {
      markSelectedFrame(view, content);
    } else {
      const sampled =
        range &&
        (samplesIn(view, range).length ||
          (range.tracks.length &&
            range.tracks.every(({ parts }) => parts[0].kind === kinds.sample)));
      open(sampled ? flame : details);
    }
  });
  byId('tabs').replaceChildren(...buttons);
  allowResizing(byId('panel'));
  open(lateFrames.length ? late : details);
}
