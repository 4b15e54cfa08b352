// A table whose rows are made as they are asked for.

import { button, element, rove } from 'viewer/dom.js';

/** @import {Child} from 'viewer/dom.js' */

const MORE_ROWS = 200;
/** A row further down is not worth making all those before it. */
const MOST_ROWS_UNASKED = 5000;

/** @template T */
export class Table {
  #records;
  #cells;
  #choose;
  #classes;
  #body;
  #more = button('link more', '', () => this.#addRows(MORE_ROWS));

  /**
   * A heading that starts with ">" marks a column of numbers.
   * @param {string[]} headings @param {T[]} records @param {(record: T) => Child[]} cells
   * @param {object} [options]
   * @param {(record: T) => void} [options.choose] what a click or Enter on a row does
   * @param {number} [options.first] how many rows it starts with
   */
  constructor(headings, records, cells, { choose, first = MORE_ROWS } = {}) {
    this.#records = records;
    this.#cells = cells;
    this.#choose = choose;
    this.#classes = headings.map((heading) => (heading.startsWith('>') ? 'number' : ''));
    this.#body = element('tbody', choose ? 'choosable' : '');
    this.headings = headings.map((text, i) =>
      element('th', this.#classes[i], text.replace(/^>/, '')),
    );
    const head = element('thead', '', element('tr', '', ...this.headings));
    this.node = element('div', 'table', element('table', '', head, this.#body), this.#more);
    this.#addRows(first);
    if (!choose) return;
    rove(this.#body, (row, key) => {
      if (key === 'ArrowUp') return row.previousElementSibling;
      return key === 'ArrowDown' ? row.nextElementSibling : undefined;
    });
  }

  /** @param {number} count */
  #addRows(count) {
    const { rows } = this.#body;
    const [records, choose] = [this.#records, this.#choose];
    const made = records.slice(rows.length, rows.length + count).map((record, index) => {
      const cells = this.#cells(record).map((cell, i) => element('td', this.#classes[i], cell));
      const row = element('tr', '', ...cells);
      if (choose) {
        row.tabIndex = index || rows.length ? -1 : 0;
        row.addEventListener('click', () => choose(record));
      }
      return row;
    });
    this.#body.append(...made);
    this.#more.textContent = `Show more (${records.length - rows.length} left)`;
    this.#more.hidden = rows.length === records.length;
  }

  /** Highlights a record's row, if it has one, and no other. @param {T} record */
  mark(record) {
    const index = this.#records.indexOf(record);
    const { rows } = this.#body;
    this.#body.querySelector('.current')?.classList.remove('current');
    if (index < 0 || index >= Math.max(rows.length, MOST_ROWS_UNASKED)) return;
    if (index >= rows.length) this.#addRows(index + MORE_ROWS - rows.length);
    rows[index].classList.add('current');
    rows[index].scrollIntoView({ block: 'nearest' });
  }
}
