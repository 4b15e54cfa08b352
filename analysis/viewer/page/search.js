// Finds items by name, and steps through them in order of time.

import { threadName } from 'viewer/data.js';
import { byId } from 'viewer/dom.js';
import { number } from 'viewer/format.js';
import { stacksThrough } from 'viewer/stacks.js';

/** @import {Found} from 'viewer/kinds.js' */
/** @import {Part, Track} from 'viewer/track.js' */
/** @import {View} from 'viewer/view.js' */
/** @typedef {Part & {track: Track}} Matches */

/** @param {View} view @param {string} text in lower case @returns {Found} */
function findNames({ trace: { data } }, text) {
  /** @param {string} name */
  const has = (name) => Number(name.toLowerCase().includes(text));
  const strings = Uint8Array.from(data.strings, has);
  return {
    strings,
    stacks: stacksThrough(data, (stack) => strings[data.stacks.name[stack]]),
    threads: Uint8Array.from(data.threads.tid, (_, thread) => has(threadName(data, thread))),
  };
}

/** @param {View} view @param {Found} found @returns {Matches[]} */
function findItems({ trace }, found) {
  // A process's samples are those of its threads again.
  const repeated = new Set(trace.sampleTracks.values());
  return trace.tracks
    .filter((track) => !repeated.has(track))
    .flatMap((track) =>
      track.parts.flatMap(({ kind, rows }) => {
        const { matches } = kind;
        return matches ? { track, kind, rows: rows.filter((row) => matches(row, found)) } : [];
      }),
    );
}

/**
 * The match of a given rank by time. Sorting the times alone is quick even for millions.
 * @param {Matches[]} matches @param {Float64Array} times theirs, sorted @param {number} rank
 */
function ranked(matches, times, rank) {
  let equalsToSkip = rank - times.indexOf(times[rank]);
  for (const { track, kind, rows } of matches) {
    for (const row of rows) {
      if (kind.start[row] === times[rank] && equalsToSkip-- === 0) return { track, kind, row };
    }
  }
  return null;
}

/** @param {Matches[]} matches */
function sortedTimes(matches) {
  const times = new Float64Array(matches.reduce((sum, { rows }) => sum + rows.length, 0));
  let size = 0;
  for (const { kind, rows } of matches) for (const row of rows) times[size++] = kind.start[row];
  return times.sort();
}

/** @param {View} view */
export function followSearch(view) {
  const input = /** @type {HTMLInputElement} */ (byId('search'));
  const status = byId('matches');
  /** @type {Matches[]} */
  let matches = [];
  /** @type {Float64Array | null} */
  let times = null;
  let rank = -1;

  input.addEventListener('input', () => {
    const text = input.value.trim().toLowerCase();
    view.found = text ? findNames(view, text) : null;
    matches = view.found ? findItems(view, view.found) : [];
    times = null;
    rank = -1;
    const total = matches.reduce((sum, { rows }) => sum + rows.length, 0);
    status.textContent = text ? `${number(total)} found` : '';
    view.light(null);
    view.changed('search');
  });

  /** @param {number} direction */
  function step(direction) {
    times ??= sortedTimes(matches);
    if (!times.length) return;
    const firstInView = Math.max(
      0,
      times.findIndex((time) => time >= view.from),
    );
    rank = rank < 0 ? firstInView + Math.min(direction, 0) : rank + direction;
    rank = (rank + times.length) % times.length;
    status.textContent = `${number(rank + 1)} of ${number(times.length)}`;
    const item = ranked(matches, times, rank);
    if (item) view.goTo(item);
  }
  input.addEventListener('focus', () => input.select());
  input.addEventListener('keydown', (event) => {
    if (event.key === 'Enter') step(event.shiftKey ? -1 : 1);
  });
  byId('previous').addEventListener('click', () => step(-1));
  byId('next').addEventListener('click', () => step(1));
}
