// Colours as the raster stores them: 0xAABBGGRR. Fills are light enough for dark text, so they
// serve both themes. Red is kept for trouble: late frames and loss.

/** @param {number} hex 0xRRGGBB */
function rgb(hex) {
  return 0xff000000 | ((hex & 0xff) << 16) | (hex & 0xff00) | (hex >> 16);
}

const PALETTE = [
  0x6fb1f2, 0xf2b35e, 0x6fcf9f, 0xb79cf0, 0x5fcfdc, 0xe3cf5f, 0xe89ccf, 0xa3cf62, 0x8fa2f5,
  0xd9a988, 0x7fc4b8, 0xcf9fe3, 0x9cc3de, 0xc4c486,
].map(rgb);

export const Color = {
  good: rgb(0x6fcf9f),
  trouble: rgb(0xf4776e),
  quiet: rgb(0xaab2bf),
  faint: rgb(0xc9cfd9),
  blue: rgb(0x5b9fe8),
  violet: rgb(0xb08ff0),
  amber: rgb(0xe6c84f),
  teal: rgb(0x3fbccb),
};

/** How each state of a thread is shown. @type {Record<string, {label: string, color: number}>} */
export const STATES = {
  running: { label: 'Running', color: rgb(0x5cc489) },
  runnable: { label: 'Runnable', color: rgb(0x8fc1f7) },
  preempted: { label: 'Preempted', color: rgb(0x6f9bf0) },
  sleeping: { label: 'Sleeping', color: rgb(0xaab2bf) },
  blocked: { label: 'Blocked (uninterruptible)', color: rgb(0xf5a35c) },
  io: { label: 'Waiting for I/O', color: rgb(0xe58ad0) },
  stopped: { label: 'Stopped', color: rgb(0xc9b98a) },
  dead: { label: 'Dead', color: rgb(0x8b93a1) },
};

/** A sleep that held up a late frame. */
export const BLOCKING_SLEEP = { label: 'Blocked (sleeping)', color: STATES.blocked.color };

/** @param {string} name the model's, which STATES need not know */
export function styleOfState(name) {
  return STATES[name] ?? { label: name, color: Color.quiet };
}

/** @param {number} n */
export function colorOfNumber(n) {
  return PALETTE[Math.abs(n) % PALETTE.length];
}

/** Names that differ only in their digits share a colour. @param {string} name */
export function colorOfName(name) {
  let hash = 7;
  for (let i = 0; i < Math.min(name.length, 64); i++) {
    const code = name.charCodeAt(i);
    if (code < 48 || code > 57) hash = (Math.imul(hash, 31) + code) | 0;
  }
  return colorOfNumber(hash);
}

/** @param {number} color @param {number} opacity from 0 to 1 */
export function fade(color, opacity) {
  return (color & 0xffffff) | (((color >>> 24) * opacity) << 24);
}

/** @param {number} color @param {number} factor at most 1 */
export function darken(color, factor) {
  return (
    (color & 0xff000000) |
    ((((color >> 16) & 0xff) * factor) << 16) |
    ((((color >> 8) & 0xff) * factor) << 8) |
    ((color & 0xff) * factor)
  );
}

/** @param {number} color */
export function css(color) {
  const [red, green, blue, alpha] = [0, 8, 16, 24].map((shift) => (color >> shift) & 0xff);
  return `rgb(${red} ${green} ${blue} / ${alpha / 255})`;
}

/** The style sheet's colours for what is drawn on canvases. */
export function readTheme() {
  const style = getComputedStyle(document.documentElement);
  const [text, dim, line, accent, trouble, surface] = [
    'text',
    'dim',
    'line',
    'accent',
    'trouble',
    'surface',
  ].map((name) => style.getPropertyValue(`--${name}`));
  return { text, dim, line, accent, trouble, surface };
}

/** @typedef {ReturnType<typeof readTheme>} Theme */
