// Loads the trace that the page holds, and wires its parts together.

import { followAddress } from 'viewer/address.js';
import { loadData } from 'viewer/data.js';
import { byId } from 'viewer/dom.js';
import { selectSamples } from 'viewer/flame.js';
import { followGoTo } from 'viewer/go_to.js';
import { showHeader } from 'viewer/header.js';
import { followKeys } from 'viewer/keys.js';
import { showPanel } from 'viewer/panel.js';
import { followPointer } from 'viewer/pointer.js';
import { followSearch } from 'viewer/search.js';
import { Timeline } from 'viewer/timeline.js';
import { Trace } from 'viewer/trace.js';
import { View } from 'viewer/view.js';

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

/** What `ringtap frames` starts with; else a flame graph; else the whole trace. @param {View} view */
function openOnTheAnswer(view) {
  const { late, data } = view.trace;
  if (late.first >= 0) return view.showFrame(late.first);
  selectSamples(view);
  // Frames, which are at the top, say more at first sight.
  if (!data.frames.length) view.changed('reveal');
  else if (!view.range || late.trigger) view.openTab('late');
}

async function main() {
  /** @type {View | null} */
  let view = null;
  followTheme(() => view?.changed('paint'));
  const trace = new Trace(await loadData());
  view = new View(trace);
  const timeline = new Timeline(view);
  showHeader(view);
  showPanel(view);
  followKeys(timeline, followPointer(timeline));
  followSearch(view);
  followGoTo(view);
  offerHelp();
  followAddress(timeline, () => openOnTheAnswer(timeline.view));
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
