// Loads the trace that the page holds, and wires its parts together.

import { argsOf, loadData } from 'viewer/data.js';
import { byId, element } from 'viewer/dom.js';
import { count, duration } from 'viewer/format.js';
import { followKeys } from 'viewer/keys.js';
import { showPanel } from 'viewer/panel.js';
import { followPointer } from 'viewer/pointer.js';
import { followSearch } from 'viewer/search.js';
import { Timeline } from 'viewer/timeline.js';
import { Trace } from 'viewer/trace.js';
import { View } from 'viewer/view.js';

/** @param {Trace} trace */
function showHeader(trace) {
  const {
    events: [events],
    lost: [lost],
  } = trace.data.trace;
  const gaps = trace.data.losses.length;
  document.title = `${trace.title} – ringtap`;
  byId('title').textContent = trace.title;
  byId('facts').replaceChildren(
    element('span', 'note', `${duration(trace.duration)} · ${count(events, 'event')}`),
    lost || gaps
      ? element('span', 'chip trouble', lost ? `${count(lost, 'event')} lost` : count(gaps, 'gap'))
      : '',
    ...argsOf(trace.data, trace.data.trace, 0)
      .filter(([key]) => key === 'Warning')
      .slice(0, 1)
      .map(([, text]) => element('span', 'chip trouble', text)),
  );
}

/** The system's theme, until the user picks the other. @param {() => void} changed */
function followTheme(changed) {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const { dataset } = document.documentElement;
  /** @param {boolean} dark */
  function choose(dark) {
    dataset.theme = dark ? 'dark' : 'light';
    changed();
  }
  system.onchange = () => choose(system.matches);
  byId('theme').addEventListener('click', () => {
    system.onchange = null;
    choose(dataset.theme !== 'dark');
  });
  choose(system.matches);
}

function offerHelp() {
  const help = /** @type {HTMLDialogElement} */ (byId('help'));
  byId('show-help').addEventListener('click', () => (help.open ? help.close() : help.showModal()));
  help.addEventListener('click', () => help.close());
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
  if (!track) return;
  view.selectRange({ from: 0, to: view.trace.duration, tracks: [track] });
  // Frames, which are at the top, say more at first sight.
  if (!view.trace.data.frames.length) view.changed('reveal');
}

async function main() {
  /** @type {View | null} */
  let view = null;
  followTheme(() => view?.changed('paint'));
  const trace = new Trace(await loadData());
  view = new View(trace);
  const timeline = new Timeline(view);
  showHeader(trace);
  showPanel(view);
  followKeys(timeline, followPointer(timeline));
  followSearch(view);
  offerHelp();
  selectLastSampledProcess(view);
  byId('status').textContent = trace.groups.length ? '' : 'This trace has nothing to draw.';
  view.changed('paint');
  requestAnimationFrame(() => {
    performance.mark('ready');
    document.body.dataset.state = 'ready';
  });
}

main().catch((error) => {
  byId('status').textContent = `This trace cannot be shown: ${error.message}`;
  document.body.dataset.state = 'failed';
  throw error;
});
