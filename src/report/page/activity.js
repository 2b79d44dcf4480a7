// How busy each thread was over time, in bins that suit the screen.

const MOST_LANES = 64;
const LANES_IN_VIEW = 6; // so many are in the order in which they began, and more by their weight
const NARROWEST_BIN = 2; // pixels
const FEWEST_SAMPLES = 4; // in a bin of the busiest thread; with fewer, steady work would look ragged

/**
 * @typedef {object} Lane
 * @property {number[]} threads
 * @property {Float64Array} all this one and the next two have an amount for each bin
 * @property {Float64Array} waiting
 * @property {Float64Array} marked
 */

/**
 * The threads of each lane: first all of them, then the busiest one by one, and then the rest.
 * @param {import("./profile.js").Profile} profile
 * @param {import("./measures.js").Measure} measure
 */
export function chooseLanes({ stacks, data, threads, threadOf }, measure) {
  const [samples, amounts] = [new Float64Array(threads.length), new Float64Array(threads.length)];
  const isMeasured = data.tracks.map(({ event }) => measure.events.includes(event));
  for (let entry = 0; entry < stacks.count; entry++) {
    const track = stacks.tracks[entry];
    if (!isMeasured[track]) continue;
    samples[threadOf[track]] += stacks.amounts[0][entry];
    amounts[threadOf[track]] += stacks.amounts[measure.amount][entry];
  }
  const busy = [...threads.keys()]
    .filter((thread) => amounts[thread])
    .sort((a, b) => amounts[b] - amounts[a]);
  const single = busy.length > 1 ? busy.slice(0, MOST_LANES) : [];
  if (single.length <= LANES_IN_VIEW) single.sort((a, b) => a - b);
  const rest = busy.slice(MOST_LANES);
  return {
    lanes: [busy, ...single.map((thread) => [thread]), ...(rest.length ? [rest] : [])],
    mostSamples: samples.reduce((most, own) => Math.max(most, own), 1),
  };
}

export class Activity {
  /**
   * @param {import("./profile.js").Profile} profile
   * @param {import("./measures.js").Measure} measure
   * @param {ReturnType<typeof chooseLanes>} chosen
   * @param {import("./scope.js").Slices} shown
   * @param {number} pixels
   * @param {Uint8Array | undefined} marked a flag for each node
   */
  constructor(profile, measure, chosen, shown, pixels, marked) {
    const { stacks, data, threadOf, waits, span, sliceNs } = profile;
    const isWaiting = data.tracks.every(
      ({ event }, track) => waits[track] || !measure.events.includes(event),
    );
    const slices = shown.to - shown.from;
    const steady = isWaiting
      ? 0
      : Math.min(slices / 50, (FEWEST_SAMPLES * (span.to - span.from)) / chosen.mostSamples);
    /** How many slices make a bin. */
    this.step = Math.ceil(Math.max(steady, (NARROWEST_BIN * slices) / Math.max(1, pixels)));
    this.shown = shown;
    const bins = () => new Float64Array(Math.ceil(slices / this.step));
    /** @type {Lane[]} */
    this.lanes = chosen.lanes.map((threads) => ({
      threads,
      all: bins(),
      waiting: bins(),
      marked: bins(),
    }));

    const ofThread = new Map(
      this.lanes.flatMap((lane) => lane.threads.map((thread) => [thread, lane])),
    );
    const ofTrack = data.tracks.map(
      ({ event }, track) => measure.events.includes(event) && ofThread.get(threadOf[track]),
    );
    this.#fill(profile, ofTrack, stacks.amounts[measure.amount], marked);
    const [sum, ...single] = this.lanes;
    for (const lane of single)
      for (const kind of /** @type {const} */ (["all", "waiting", "marked"]))
        lane[kind].forEach((amount, bin) => (sum[kind][bin] += amount));
    const peak = Math.max(0, ...single.slice(0, MOST_LANES).map(({ all }) => Math.max(...all)));
    /** The amount that fills a bin of one thread; 0 if there is only one. */
    this.full = measure.isTime ? Math.min(peak, this.step * sliceNs) : peak;
  }

  /**
   * @param {import("./profile.js").Profile} profile
   * @param {(Lane | false | undefined)[]} ofTrack
   * @param {Float64Array} amounts
   * @param {Uint8Array | undefined} marked
   */
  #fill({ stacks, waits, sliceNs }, ofTrack, amounts, marked) {
    const { tracks, slices, rows } = stacks;
    const {
      step,
      shown: { from, to },
    } = this;
    for (let entry = 0; entry < tracks.length; entry++) {
      const lane = ofTrack[tracks[entry]];
      if (!lane || slices[entry] < from) continue;
      const isMarked = marked !== undefined && marked[rows[entry]] > 0;
      if (waits[tracks[entry]]) {
        for (const bins of [lane.all, lane.waiting, ...(isMarked ? [lane.marked] : [])])
          this.#spread(bins, slices[entry] + 1, stacks.waitLength(entry, sliceNs), amounts[entry]);
      } else if (slices[entry] < to) {
        const bin = ((slices[entry] - from) / step) | 0;
        lane.all[bin] += amounts[entry];
        if (isMarked) lane.marked[bin] += amounts[entry];
      }
    }
  }

  /**
   * @param {Float64Array} bins
   * @param {number} end
   * @param {number} length
   * @param {number} amount
   */
  #spread(bins, end, length, amount) {
    const { step, shown } = this;
    const start = Math.max(end - length, shown.from) - shown.from;
    const stop = Math.min(end, shown.to) - shown.from;
    for (let bin = Math.floor(start / step); start < stop && bin * step < stop; bin++)
      bins[bin] +=
        (amount * (Math.min(stop, (bin + 1) * step) - Math.max(start, bin * step))) / length;
  }
}
