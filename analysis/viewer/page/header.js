// The page's first line: what the trace is, and what is wrong with it.

import { argsOf } from 'viewer/data.js';
import { button, byId, element } from 'viewer/dom.js';
import { count, duration } from 'viewer/format.js';

/** @import {View} from 'viewer/view.js' */

/** Zooms to the loss after the selected one. @param {View} view */
export function showNextLoss(view) {
  const { loss } = view.trace.kinds;
  const rows = [...loss.start.keys()].sort((a, b) => loss.start[a] - loss.start[b]);
  const current = view.item?.kind === loss ? rows.indexOf(view.item.row) : -1;
  if (rows.length) view.zoomTo({ kind: loss, row: rows[(current + 1) % rows.length] });
  else view.openTab('trace');
}

/** @param {string} text @param {string} title @param {() => void} action */
function troubleChip(text, title, action) {
  return Object.assign(button('chip trouble', text, action), { title });
}

/** @param {View} view */
export function showHeader(view) {
  const { trace } = view;
  const [events, lost] = [trace.data.trace.events[0], trace.data.trace.lost[0]];
  const gaps = trace.data.losses.length;
  const loss = lost ? `${count(lost, 'event')} lost` : count(gaps, 'gap');
  document.title = `${trace.title} – ringtap`;
  byId('title').textContent = trace.title;
  const lossChip = troubleChip(loss, 'Go to the next loss', () => showNextLoss(view));
  lossChip.classList.add('loss');
  byId('facts').replaceChildren(
    element('span', 'note', `${duration(trace.duration)} · ${count(events, 'event')}`),
    lost || gaps ? lossChip : '',
    ...argsOf(trace.data, trace.data.trace, 0)
      .filter(([key]) => key === 'Warning')
      .slice(0, 1)
      .map(([, text]) => troubleChip(text, text, () => view.openTab('trace'))),
  );
}
