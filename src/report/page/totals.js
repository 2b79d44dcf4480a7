// What each function has in a scope: by itself, and with all that it calls.

/** @typedef {import("./scope.js").Scope} Scope */

/**
 * @param {Float64Array} sums by label
 * @param {Int32Array} labels
 * @param {Float64Array} weights
 * @param {Int32Array} skipped not 0 for the nodes that do not count
 */
function addByLabel(sums, labels, weights, skipped) {
  for (let node = 1; node < labels.length; node++)
    if (!skipped[node]) sums[labels[node]] += weights[node];
  return sums;
}

/**
 * For each label, the weight of the stacks that end in it.
 * @param {Scope} scope
 * @param {keyof import("./scope.js").Weights} kind
 */
export function selfByLabel({ profile: { tree, labels }, self }, kind) {
  return addByLabel(
    new Float64Array(labels.all.length),
    tree.labels,
    self[kind],
    tree.scratch.fill(0),
  );
}

/**
 * The same for the stacks that hold it.
 * @param {Scope} scope
 * @param {keyof import("./scope.js").Weights} kind
 */
export function totalByLabel({ profile: { tree, labels }, total }, kind) {
  return addByLabel(new Float64Array(labels.all.length), tree.labels, total[kind], tree.repeats);
}

/** Where the tree lacks frames, the data makes up for it, but only for the whole recording. */
export class FunctionTotals {
  /** @type {Map<number, number>} How often each was called, if that was counted. */
  calls = new Map();

  /** @param {Scope} scope */
  constructor(scope) {
    const { data, labels } = scope.profile;
    const isMeasured = (/** @type {{ event: number }} */ { event }) =>
      scope.measure.events.includes(event);
    const total = totalByLabel(scope, "amount");
    this.self = selfByLabel(scope, "amount");
    this.total = total;
    this.isWhole = scope.isWhole;
    /** For each label, the amount of the whole recording's stacks that are folded over it. */
    this.hidden = new Float64Array(total.length);
    for (const entry of data.tree.hidden)
      if (isMeasured(entry)) this.hidden[labels.numbers[entry.label]] += entry.amount;
    if (!scope.isWhole) return;
    this.total = total.map((amount, label) => amount + this.hidden[label]);
    this.#takeCounted((data.counted_functions ?? []).filter(isMeasured), labels.numbers);
  }

  /**
   * Whether a label's total may be too low.
   * @param {number} label
   */
  isLeast(label) {
    return !this.isWhole && this.hidden[label] > 0;
  }

  /**
   * @param {import("./data").CountedFunction[]} counted
   * @param {number[]} numbers
   */
  #takeCounted(counted, numbers) {
    if (!counted.length) return;
    const whole = new Float64Array(this.total.length);
    this.self.fill(0);
    for (const { label, calls, self, total } of counted) {
      const number = numbers[label];
      this.calls.set(number, (this.calls.get(number) ?? 0) + calls);
      this.self[number] += self;
      whole[number] += total;
    }
    this.total = whole.map((total, label) =>
      this.calls.has(label) ? Math.max(total, this.total[label], this.self[label]) : 0,
    );
  }
}
