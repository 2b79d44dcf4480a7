// Which labels a search or a chosen function marks, and where their boxes are.

/** @typedef {import("./boxes.js").Box} Box */

/** A count of boxes stops at either, and goes on when the user has stepped that far. */
const BOXES_AT_ONCE = 100;
const NODES_AT_ONCE = 100000;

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
  }

  /**
   * The amount of the stacks that hold a mark: also of those that are too small to draw.
   * @param {import("./scope.js").Scope} scope
   */
  amountIn(scope) {
    const { total, lowerBounds, hidden } = scope.functions;
    const first = this.labels.indexOf(1);
    if (total[first] && first === this.labels.lastIndexOf(1))
      return { amount: total[first], isLeast: lowerBounds.has(first) };
    let amount = 0;
    for (let node = 1; node < this.above.length; node++)
      amount += this.above[node] * scope.self.amount[node];
    return { amount, isLeast: [...hidden].some((label) => this.labels[label]) };
  }
}

/** The marked boxes of a graph, the heaviest first. A run of them, such as a recursion, counts once. */
export class MarkedBoxes {
  /** @type {Box[]} */
  found = [];
  /** @type {Box[]} Boxes that are marked or have a marked one below them, the heaviest last. */
  #waiting;
  #leads;

  /**
   * @param {import("./boxes.js").BoxTree} boxes
   * @param {Marks} marks
   */
  constructor(boxes, marks) {
    this.boxes = boxes;
    this.marks = marks;
    this.#waiting = boxes.root.amount ? [boxes.root] : [];
    this.#leads = boxes.callers ? marks.above : this.#markedBelow();
    this.findMore();
  }

  #markedBelow() {
    const { tree } = this.boxes.scope.profile;
    const { amount } = this.boxes.scope.total;
    const below = new Uint8Array(tree.size);
    for (let node = tree.size - 1; node > 0; node--) {
      if (amount[node]) below[node] |= this.marks.labels[tree.labels[node]];
      below[tree.parents[node]] |= below[node];
    }
    return below;
  }

  get isComplete() {
    return !this.#waiting.length;
  }

  /** Finds at least one more, if there is one. */
  findMore() {
    const { labels } = this.marks;
    const known = this.found.length;
    for (let work = 0, box; (box = this.#waiting.pop());) {
      if (labels[box.label] && !(box.parent && labels[box.parent.label])) this.found.push(box);
      for (const child of this.boxes.childrenOf(box))
        if (child.nodes.some((node) => this.#leads[node])) this.#enqueue(child);
      work += box.nodes.length + 20;
      if (this.found.length - known >= (work > NODES_AT_ONCE ? 1 : BOXES_AT_ONCE)) return;
    }
  }

  /** @param {Box} box */
  #enqueue(box) {
    let [low, high] = [0, this.#waiting.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#waiting[middle].amount <= box.amount) low = middle + 1;
      else high = middle;
    }
    this.#waiting.splice(low, 0, box);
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
