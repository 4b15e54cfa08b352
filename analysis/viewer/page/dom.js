// Building elements. Text only ever enters the page as text nodes, so it cannot become markup.

/** @typedef {Node | string} Child */

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {string} className @param {Child[]} children
 */
export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

/** @param {string} className @param {Child} label @param {() => void} action */
export function button(className, label, action) {
  const node = element('button', className, label);
  node.addEventListener('click', action);
  return node;
}

/** @param {string} color a CSS colour */
export function swatch(color) {
  const node = element('span', 'swatch');
  node.style.background = color;
  return node;
}

/** @param {[string, Child][]} fields */
export function fieldList(fields) {
  const list = element('dl', 'fields');
  for (const [key, value] of fields) {
    list.append(element('div', '', element('dt', '', key), element('dd', '', value)));
  }
  return list;
}

/** Says what went wrong, until the next call. @param {string} text */
export function notify(text) {
  Object.assign(byId('notice'), { textContent: text, hidden: !text });
}

/** Changes a text box as typing would. @param {string} id @param {string} text */
export function setInput(id, text) {
  const input = /** @type {HTMLInputElement} */ (byId(id));
  if (input.value === text) return;
  input.value = text;
  input.dispatchEvent(new Event('input'));
}

/**
 * Makes a list one stop for Tab, in which the arrow keys move the focus and Enter or Space clicks.
 * One of its children starts with a `tabIndex` of 0, and the others with -1.
 * @param {HTMLElement} list
 * @param {(child: HTMLElement, key: string) => Element | null | undefined} neighbour null where
 *   there is none, and undefined for a key that the list does not use
 */
export function rove(list, neighbour) {
  list.addEventListener('focusin', ({ target }) => {
    list.querySelector('[tabindex="0"]')?.setAttribute('tabindex', '-1');
    if (target instanceof HTMLElement) target.tabIndex = 0;
  });
  list.addEventListener('keydown', (event) => {
    const { target, key, shiftKey, altKey } = event;
    if (!(target instanceof HTMLElement) || shiftKey || altKey) return;
    const next = key === 'Enter' || key === ' ' ? target : neighbour(target, key);
    if (next === undefined) return;
    event.preventDefault();
    if (next === target) target.click();
    else if (next instanceof HTMLElement) next.focus();
  });
}

/**
 * Reports the pointer's moves, wherever it goes, until it is released.
 * @param {(event: PointerEvent) => void} move @param {(event: PointerEvent) => void} [release]
 */
export function followDrag(move, release) {
  const dragging = new AbortController();
  const { signal } = dragging;
  addEventListener('pointermove', move, { signal });
  addEventListener('pointercancel', () => dragging.abort(), { signal });
  addEventListener(
    'pointerup',
    (event) => {
      dragging.abort();
      release?.(event);
    },
    { signal },
  );
}

/**
 * Gives a canvas one pixel for each of the screen's, and a clean context that draws in CSS pixels.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
export function prepareCanvas(canvas, width, height) {
  const [wide, high] = [width, height].map((n) => Math.max(1, Math.round(n * devicePixelRatio)));
  if (canvas.width !== wide || canvas.height !== high) {
    canvas.width = wide;
    canvas.height = high;
  }
  canvas.style.width = `${wide / devicePixelRatio}px`;
  canvas.style.height = `${high / devicePixelRatio}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width + 1, height + 1);
  context.font = '11px system-ui, sans-serif';
  context.textBaseline = 'middle';
  return context;
}
