// Which labels a search or a chosen function marks, and where their boxes are.
import { Heap } from "./heap.js";

/** @typedef {import("./boxes.js").Box} Box */

/** A count of boxes stops at either, and goes on when the user has stepped that far. */
const BOXES_AT_ONCE = 100;
const NODES_AT_ONCE = 40000;

/**
 * A test for names; null without a query. Throws if a /pattern/ is malformed.
 * @param {string} query
 * @returns {((text: string) => boolean) | null}
 */
export function matcher(query) {
  if (!query) return null;
  const pattern = /^\/(.+)\/$/.exec(query)?.[1] ?? query.replace(/[^\w\s]/g, "\\$&");
  const expression = new RegExp(pattern, "i");
  return (text) => expression.test(text);
}

export class Marks {
  /**
   * @param {import("./profile.js").Profile} profile
   * @param {Uint8Array} labels a flag for each
   */
  constructor({ tree }, labels) {
    this.labels = labels;
    /** For each node, whether it or one above it is marked. */
    this.above = new Uint8Array(tree.size);
    for (let node = 1; node < tree.size; node++)
      this.above[node] = labels[tree.labels[node]] | this.above[tree.parents[node]];
    /** The same for it and those below it. */
    this.below = new Uint8Array(tree.size);
    for (let node = tree.size - 1; node > 0; node--)
      this.below[tree.parents[node]] |= this.below[node] |= labels[tree.labels[node]];
  }

  /**
   * The amount of the stacks that hold a mark: also of those that are too small to draw.
   * @param {import("./scope.js").Scope} scope
   */
  amountIn(scope) {
    const { total, hidden } = scope.functions;
    const first = this.labels.indexOf(1);
    if (total[first] && first === this.labels.lastIndexOf(1))
      return { amount: total[first], isLeast: scope.functions.isLeast(first) };
    let amount = 0;
    for (let node = 1; node < this.above.length; node++)
      amount += this.above[node] * scope.self.amount[node];
    return { amount, isLeast: this.labels.some((flag, label) => flag && hidden[label]) };
  }
}

/** The marked boxes of a graph, the heaviest first. A run of them, such as a recursion, counts once. */
export class MarkedBoxes {
  /** @type {Box[]} */
  found = [];
  /** @type {Heap<Box>} Boxes that are marked, or have a marked one below them. */
  #waiting = new Heap();
  #leads;

  /**
   * @param {import("./boxes.js").BoxTree} boxes
   * @param {Marks} marks
   */
  constructor(boxes, marks) {
    this.boxes = boxes;
    this.marks = marks;
    if (boxes.root.amount) this.#waiting.push(boxes.root);
    this.#leads = boxes.callers ? marks.above : marks.below;
    this.findMore();
  }

  get isComplete() {
    return this.#waiting.isEmpty;
  }

  /** Finds at least one more, if there is one. */
  findMore() {
    const { labels } = this.marks;
    const known = this.found.length;
    for (let work = 0, box; (box = this.#waiting.pop());) {
      if (labels[box.label] && !(box.parent && labels[box.parent.label])) this.found.push(box);
      const children = this.boxes.childrenOf(box);
      for (const child of children)
        if (this.boxes.touches(child, this.#leads)) this.#waiting.push(child);
      work += box.end - box.first + 20 * (1 + children.length);
      if (this.found.length - known >= (work > NODES_AT_ONCE ? 1 : BOXES_AT_ONCE)) return;
    }
  }

  /**
   * @param {number} index
   * @returns {Box | undefined}
   */
  at(index) {
    while (index >= this.found.length && !this.isComplete) this.findMore();
    return this.found[index];
  }
}
