// Which sampled stacks hold a call. A stack is a row of `stacks`, and its caller is an earlier row.

/** @import {Data} from 'viewer/data.js' */
/**
 * @typedef {{stack: number, anywhere: boolean}} Lit the samples below one call; with `anywhere`,
 *   all that are in its function
 */

/** @param {Data} data @param {(stack: number) => unknown} isWanted judges its innermost call */
export function stacksThrough({ stacks }, isWanted) {
  const through = new Uint8Array(stacks.length);
  stacks.caller.forEach((caller, stack) => {
    through[stack] = Number(Boolean(through[caller] || isWanted(stack)));
  });
  return through;
}

/** @param {Data} data @param {Lit} lit */
export function litStacks(data, { stack, anywhere }) {
  const { name, binary } = data.stacks;
  return stacksThrough(data, (other) =>
    anywhere ? name[other] === name[stack] && binary[other] === binary[stack] : other === stack,
  );
}
