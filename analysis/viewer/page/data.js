// Decodes the tables that export/html/tables.c writes; tables.h there describes their encoding.
// Times are nanoseconds since the start of the trace.

const Int = Int32Array;
const Real = Float64Array;
const SPAN = { start: Real, end: Real };
const ARGS = { firstArg: Int, argCount: Int };

// Names and other text are indices into the strings, threads are rows of `threads`, and -1 is none.
// A state, a kind or a group is a name. A process is the row of the thread that leads it.
const SCHEMA = {
  trace: {
    ...SPAN,
    coveredStart: Real,
    coveredEnd: Real,
    title: Int,
    startNs: Int,
    events: Real,
    lost: Real,
    gaps: Real,
    ...ARGS,
  },
  args: { key: Int, value: Int },
  threads: { tid: Int, pid: Int, name: Int, process: Int, processName: Int },
  runs: { ...SPAN, cpu: Int, thread: Int, priority: Int, endState: Int },
  filtered: { ...SPAN, cpu: Int },
  idles: { ...SPAN, cpu: Int, state: Int },
  states: { ...SPAN, thread: Int, state: Int, cpu: Int, other: Int, byInterrupt: Int },
  slices: {
    ...SPAN,
    kind: Int,
    thread: Int,
    category: Int,
    name: Int,
    track: Int,
    unfinished: Int,
    ...ARGS,
  },
  series: { group: Int, thread: Int, cpu: Int, name: Int, unit: Int },
  points: { start: Real, series: Int, value: Real },
  vblanks: { start: Real, crtc: Int, sequence: Real, precise: Int },
  flips: { start: Real, crtc: Int, sequence: Real, event: Int },
  fenceWaits: { ...SPAN, thread: Int, fence: Int, timeline: Int, unfinished: Int },
  fenceSignals: { start: Real, thread: Int, fence: Int, timeline: Int },
  jobs: {
    ...SPAN,
    submit: Real,
    handover: Real,
    measured: Int,
    ran: Real,
    driver: Int,
    queue: Int,
    fence: Int,
    thread: Int,
  },
  losses: { ...SPAN, cpu: Int, events: Real, source: Int, reason: Int },
  events: { start: Real, cpu: Int, thread: Int, name: Int, text: Int },
  samples: { start: Real, cpu: Int, thread: Int, stack: Int },
  stacks: { caller: Int, name: Int, binary: Int, kernel: Int },
  frameSeries: { name: Int, usual: Real, rate: Real, displayed: Int, selected: Int, ...ARGS },
  frames: {
    ...SPAN,
    series: Int,
    number: Int,
    state: Int,
    missed: Int,
    cause: Int,
    evidence: Int,
    thread: Int,
    by: Int,
    deadline: Real,
    pace: Real,
    delay: Real,
    freeze: Int,
    open: Int,
    rank: Int,
    finding: Int,
    firstStep: Int,
    stepCount: Int,
    ...ARGS,
  },
  steps: {
    ...SPAN,
    kind: Int,
    cause: Int,
    paced: Int,
    blamed: Int,
    thread: Int,
    waker: Int,
    cpu: Int,
    queue: Int,
    fence: Int,
  },
  findings: { start: Real, kind: Int, delay: Real, frame: Int, text: Int, advice: Int, ...ARGS },
};

/**
 * @template S
 * @typedef {{length: number} & {[C in keyof S]: S[C] extends typeof Int ? Int32Array :
 *   Float64Array}} Table
 */
/** @typedef {{[T in keyof typeof SCHEMA]: Table<(typeof SCHEMA)[T]>} & {strings: string[]}} Data */
/** @typedef {{table: string, rows: number, columns: string[][], bytes: Uint8Array}} Block */

// Characters that would hide or reorder the text around them.
// eslint-disable-next-line no-control-regex
const INVISIBLE = /[\x01-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

/** @param {HTMLElement} element @returns {Promise<Block>} */
async function inflate(element) {
  const text = atob(element.textContent ?? '');
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body?.pipeThrough(new DecompressionStream('deflate'));
  const buffer = await new Response(stream).arrayBuffer();
  const { table = '', rows, columns = '' } = element.dataset;
  element.remove();
  return {
    table,
    rows: Number(rows),
    columns: columns.split(' ').map((column) => column.split(':')),
    bytes: new Uint8Array(buffer),
  };
}

/**
 * Fills `out` with zigzag varints, and returns the offset after them.
 * @param {Uint8Array} bytes @param {number} at @param {Int32Array | Float64Array} out
 */
function readIntegers(bytes, at, out) {
  for (let i = 0; i < out.length; i++) {
    let byte = bytes[at++];
    const negative = byte & 1;
    let value = (byte & 0x7f) >> 1;
    for (let weight = 64; byte & 0x80; weight *= 128) {
      byte = bytes[at++];
      value += (byte & 0x7f) * weight;
    }
    out[i] = negative ? -value - 1 : value;
  }
  return at;
}

/**
 * @param {Block} block
 * @param {Record<string, Int32Array | Float64Array>} table
 * @param {number} first the block's first row
 */
function readBlock({ rows, columns, bytes }, table, first) {
  let at = 0;
  for (const [name, encoding] of columns) {
    const out = table[name].subarray(first, first + rows);
    if (encoding === 'real') {
      const view = new DataView(bytes.buffer);
      for (let i = 0; i < rows; i++, at += 8) out[i] = view.getFloat64(at, true);
      continue;
    }
    at = readIntegers(bytes, at, out);
    if (encoding === 'time') {
      for (let i = 0, time = 0; i < rows; i++) out[i] = time += out[i];
    } else if (encoding === 'offset') {
      const start = table.start;
      for (let i = 0; i < rows; i++) out[i] += start[first + i];
    }
  }
}

/** @param {Block[]} all @param {keyof typeof SCHEMA} name */
function readTable(all, name) {
  const blocks = all.filter((block) => block.table === name);
  const length = blocks.reduce((sum, block) => sum + block.rows, 0);
  const table = Object.fromEntries(
    Object.entries(SCHEMA[name]).map(([column, Type]) => [column, new Type(length)]),
  );
  let first = 0;
  for (const block of blocks) {
    readBlock(block, table, first);
    first += block.rows;
  }
  return table;
}

/** @param {Block} block */
function readStrings({ bytes, rows }) {
  return new TextDecoder('utf-8', { ignoreBOM: true })
    .decode(bytes)
    .replace(INVISIBLE, (c) => `\\u{${c.charCodeAt(0).toString(16)}}`)
    .split('\0', rows);
}

/** @returns {Promise<Data>} */
export async function loadData() {
  /** @type {HTMLElement[]} */
  const elements = Array.from(document.querySelectorAll('script[data-table]'));
  // The table `trace` is written last.
  if (elements.at(-1)?.dataset.table !== 'trace') throw new Error('the file is cut short');
  const blocks = await Promise.all(elements.map(inflate)).catch((cause) => {
    throw new Error('the file is damaged or cut short', { cause });
  });
  const names = /** @type {(keyof typeof SCHEMA)[]} */ (Object.keys(SCHEMA));
  const tables = names.map((name) => {
    const table = readTable(blocks, name);
    return [name, { ...table, length: Object.values(table)[0].length }];
  });
  const strings = blocks.filter((block) => block.table === 'strings').flatMap(readStrings);
  return { ...Object.fromEntries(tables), strings };
}

/**
 * The key and value pairs of a row.
 * @param {Data} data
 * @param {{firstArg: Int32Array, argCount: Int32Array}} table
 * @param {number} row
 * @returns {[string, string][]}
 */
export function argsOf({ args, strings }, table, row) {
  return Array.from({ length: table.argCount[row] }, (_, i) => {
    const arg = table.firstArg[row] + i;
    return [strings[args.key[arg]], strings[args.value[arg]]];
  });
}

/** @param {Data} data @param {number} thread */
export function threadName({ threads, strings }, thread) {
  if (thread < 0) return 'unknown';
  const name = strings[threads.name[thread]] || 'thread';
  // Idle threads and interrupts have no tid, and their names are in angle brackets.
  return threads.tid[thread] ? `${name} ${threads.tid[thread]}` : name.replace(/^<(.*)>$/, '$1');
}
