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

const MORE_ROWS = 200;

/**
 * A table whose rows are made as they are asked for. A heading that starts with ">" marks a column
 * of numbers.
 * @template T
 * @param {string[]} headings @param {T[]} records @param {(record: T) => Child[]} cells
 * @param {object} [options]
 * @param {(record: T) => void} [options.choose] what a click on a row does
 * @param {number} [options.first] how many rows it starts with
 */
export function table(headings, records, cells, { choose, first = MORE_ROWS } = {}) {
  const classes = headings.map((heading) => (heading.startsWith('>') ? 'number' : ''));
  const head = headings.map((text, i) => element('th', classes[i], text.replace(/^>/, '')));
  const body = element('tbody', choose ? 'choosable' : '');
  const more = button('link more', '', () => addRows(MORE_ROWS));
  /** @param {number} count */
  function addRows(count) {
    for (const record of records.slice(body.rows.length, body.rows.length + count)) {
      const row = element('tr', '', ...cells(record).map((c, i) => element('td', classes[i], c)));
      if (choose) row.addEventListener('click', () => choose(record));
      body.append(row);
    }
    more.textContent = `Show more (${records.length - body.rows.length} left)`;
    more.hidden = body.rows.length === records.length;
  }
  addRows(first);
  const whole = element('table', '', element('thead', '', element('tr', '', ...head)), body);
  return element('div', 'table', whole, more);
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
