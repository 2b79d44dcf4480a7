// What each row of a table gained, by thread and slice of time; see ../model/series.h.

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

export class Series {
  /** @type {Int32Array | undefined} */
  #byLatency;
  /** The numbers of all entries. */
  #all;

  /** @param {import("./data").SeriesData} data */
  constructor(data) {
    const zeros = new Float64Array(data.count);
    const filled = (/** @type {number[]} */ list) =>
      list.length ? Float64Array.from(list) : zeros;
    const indexes = (/** @type {number[]} */ list) =>
      list.length ? Int32Array.from(list) : new Int32Array(data.count);
    this.count = data.count;
    this.#all = new Int32Array(data.count).map((_, entry) => entry);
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
    const { latencies, count } = this;
    const timed = this.#all.filter((entry) => latencies[entry]);
    const keys = new Float64Array(timed).map((entry) => latencies[entry] * count + entry);
    return (this.#byLatency = new Int32Array(keys.sort().map((key) => key % count)));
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
   * The first entry that is not before a slice.
   * @param {number} slice
   */
  #firstAt(slice) {
    let [low, high] = [0, this.count];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.slices[middle] < slice) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /**
   * The entries in a scope, and how much of each lies in it: only a wait can be cut.
   * @param {Scope} scope
   * @param {Uint8Array} tracks a flag for each
   */
  select({ from, to, hasRange, profile: { waits, sliceNs } }, tracks) {
    const cuts = hasRange && waits.some((flag, track) => flag && tracks[track]);
    const candidates = this.#all.subarray(
      this.#firstAt(from),
      cuts ? this.count : this.#firstAt(to),
    );
    const parts = new Float64Array(cuts ? candidates.length : 0);
    if (!cuts && !tracks.includes(0)) return { entries: candidates, parts };
    const entries = new Int32Array(candidates.length);
    let found = 0;
    for (let i = 0; i < candidates.length; i++) {
      const entry = candidates[i];
      if (!tracks[this.tracks[entry]]) continue;
      if (cuts) {
        const end = this.slices[entry] + 1;
        const length = waits[this.tracks[entry]] ? this.waitLength(entry, sliceNs) : 1;
        parts[found] = (Math.min(end, to) - Math.max(end - length, from)) / length;
        if (parts[found] <= 0) continue;
      }
      entries[found++] = entry;
    }
    return { entries: entries.subarray(0, found), parts };
  }

  /**
   * One amount of the selected entries, for each row. Samples, the first amount, are never cut.
   * @param {ReturnType<Series["select"]>} selection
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
