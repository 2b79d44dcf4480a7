// What each row of a table gained, by thread and slice of time; see ../model/ledger.h.

/** @typedef {import("./scope.js").Scope} Scope */

/**
 * @param {number[]} steps
 * @param {number} length
 */
function addUpSteps(steps, length) {
  const values = new Int32Array(length);
  for (let i = 0, value = 0; i < steps.length; i++) values[i] = value += steps[i];
  return values;
}

export class Ledger {
  /** @type {Int32Array | undefined} */
  #byLatency;

  /** @param {import("./data").LedgerData} data */
  constructor(data) {
    const zeros = new Float64Array(data.count);
    const filled = (/** @type {number[]} */ list) =>
      list.length ? Float64Array.from(list) : zeros;
    const indexes = (/** @type {number[]} */ list) =>
      list.length ? Int32Array.from(list) : new Int32Array(data.count);
    this.count = data.count;
    this.slices = addUpSteps(data.slice_steps, data.count);
    this.rows = addUpSteps(data.row_steps, data.count);
    this.tracks = indexes(data.tracks);
    this.functions = indexes(data.functions);
    this.latencies = data.latencies;
    this.amounts = data.amounts.map(filled);
  }

  /** The entries that have a latency, the shortest first. */
  byLatency() {
    if (this.#byLatency) return this.#byLatency;
    // Numbers sort much faster by themselves than through a function.
    const keys = Float64Array.from(
      this.latencies.flatMap((latency, entry) => (latency ? [latency * this.count + entry] : [])),
    );
    return (this.#byLatency = Int32Array.from(keys.sort(), (key) => key % this.count));
  }

  /**
   * How many slices an entry of waits covers. They end in its own, and may have begun long before.
   * @param {number} entry
   * @param {number} sliceNs
   */
  waitLength(entry, sliceNs) {
    return Math.max(1, this.amounts[1][entry] / sliceNs);
  }

  /**
   * The entries in a scope, and how much of each lies in it: only a wait can be cut.
   * @param {Scope} scope
   * @param {Uint8Array} tracks a flag for each
   */
  select({ from, to, profile: { waits, sliceNs } }, tracks) {
    const entries = new Int32Array(this.count);
    const parts = new Float64Array(waits.includes(1) ? this.count : 0);
    let found = 0;
    for (let entry = 0; entry < this.count; entry++) {
      const slice = this.slices[entry];
      const track = this.tracks[entry];
      if (slice < from || !tracks[track]) continue;
      let part = slice < to ? 1 : 0;
      if (waits[track] && sliceNs) {
        const length = this.waitLength(entry, sliceNs);
        const outside = Math.max(0, slice + 1 - to) + Math.max(0, from - (slice + 1 - length));
        part = 1 - outside / length;
      }
      if (part <= 0) continue;
      if (parts.length) parts[found] = part;
      entries[found++] = entry;
    }
    return { entries: entries.subarray(0, found), parts };
  }

  /**
   * One amount of the selected entries, for each row. Samples, the first amount, are never cut.
   * @param {ReturnType<Ledger["select"]>} selection
   * @param {number} amount
   * @param {number} rowCount
   * @param {Int32Array} rows another field of the entries to add them up by
   */
  sum({ entries, parts }, amount, rowCount, rows = this.rows) {
    const sums = new Float64Array(rowCount);
    const values = this.amounts[amount];
    const isCut = amount > 0 && parts.length > 0;
    for (let i = 0; i < entries.length; i++) {
      const entry = entries[i];
      sums[rows[entry]] += isCut ? Math.round(values[entry] * parts[i]) : values[entry];
    }
    return sums;
  }
}
