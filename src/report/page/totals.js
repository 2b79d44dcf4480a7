// What each function has in a scope: by itself, and with all that it calls.

/** @typedef {import("./scope.js").Scope} Scope */

/**
 * For each label, the weight of the stacks that end in it and of those that hold it.
 * @param {Scope} scope
 * @param {keyof import("./scope.js").Weights} kind
 */
export function byLabel({ profile: { tree, labels }, self, total }, kind) {
  const sums = {
    self: new Float64Array(labels.all.length),
    total: new Float64Array(labels.all.length),
  };
  const [selfs, totals] = [self[kind], total[kind]];
  for (let node = 1; node < tree.size; node++) {
    sums.self[tree.labels[node]] += selfs[node];
    if (!tree.repeats[node]) sums.total[tree.labels[node]] += totals[node];
  }
  return sums;
}

/** Where the tree lacks frames, the data makes up for it, but only for the whole recording. */
export class FunctionTotals {
  /** @type {Set<number>} The labels whose totals may be too low. */
  lowerBounds = new Set();
  /** @type {Map<number, number>} How often each was called, if that was counted. */
  calls = new Map();

  /** @param {Scope} scope */
  constructor(scope) {
    const { data, labels } = scope.profile;
    const isMeasured = (/** @type {{ event: number }} */ { event }) =>
      scope.measure.events.includes(event);
    const { self, total } = byLabel(scope, "amount");
    this.self = self;
    this.total = total;
    /** The labels that some stacks of the tree are folded over. */
    this.hidden = new Set();
    for (const { label, amount } of data.tree.hidden.filter(isMeasured)) {
      this.hidden.add(labels.numbers[label]);
      if (scope.isWhole) total[labels.numbers[label]] += amount;
      else this.lowerBounds.add(labels.numbers[label]);
    }
    if (scope.isWhole)
      this.#takeCounted((data.counted_functions ?? []).filter(isMeasured), labels.numbers);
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
