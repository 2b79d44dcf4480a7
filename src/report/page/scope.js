// The samples that the graph and the tables show: those of one measure, some threads and a range.
import { counted, instant } from "./format.js";
import { FunctionTotals } from "./totals.js";

/** @typedef {import("./profile.js").Profile} Profile */
/** @typedef {{ from: number, to: number }} Slices `to` is the first that does not belong to them */
/** @typedef {{ amount: Float64Array, samples: Float64Array, other: Float64Array }} Weights by node */

/**
 * @param {Profile} profile
 * @param {string} text two times in seconds after the first sample, as in "0.5_1.25"
 * @returns {Slices} the whole recording if the text gives no part of it
 */
export function parseRange({ sliceNs, span }, text) {
  const [start, end] = text
    .split("_")
    .map((seconds) => Math.round((parseFloat(seconds) * 1e9) / sliceNs));
  const [from, to] = [Math.max(span.from, start), Math.min(span.to, end)];
  return sliceNs && from < to ? { from, to } : span;
}

/**
 * @param {Profile} profile
 * @param {Slices} slices
 */
export function rangeText({ sliceNs, span }, { from, to }) {
  return from <= span.from && to >= span.to
    ? ""
    : `${(from * sliceNs) / 1e9}_${(to * sliceNs) / 1e9}`;
}

export class Scope {
  /** @type {FunctionTotals | undefined} */
  #functions;

  /**
   * @param {Profile} profile
   * @param {{ event: string, threads: string, range: string }} state
   */
  constructor(profile, { event, threads, range }) {
    this.profile = profile;
    this.measure = profile.measures.find(({ id }) => id === event) ?? profile.usualMeasure;
    const wanted = new Set(threads.split("_"));
    /** The ids of the chosen threads; none stands for all. */
    this.threads = new Set(profile.threads.map(({ id }) => id).filter((id) => wanted.has(id)));
    const { from, to } = parseRange(profile, range);
    this.from = from;
    this.to = to;
    this.hasRange = from > profile.span.from || to < profile.span.to;
    this.isWhole = !this.hasRange && !this.threads.size;
    this.tracks = this.#tracksOf(this.measure.events);

    const { stacks, tree, data } = profile;
    const { amount, others } = this.measure;
    const inRange = stacks.select(this, new Uint8Array(data.tracks.length).fill(1));
    /** For each track, also of other events and threads: its samples and its period in the range. */
    this.ofTracks = [0, 1].map((index) =>
      stacks.sum(inRange, index, data.tracks.length, stacks.tracks),
    );
    const chosen = this.tracks.includes(0) ? stacks.select(this, this.tracks) : inRange;
    /** @type {Weights} Of the stacks that end at each node. */
    this.self = {
      amount: stacks.sum(chosen, amount, tree.size),
      samples: stacks.sum(chosen, 0, tree.size),
      other: others.length
        ? stacks.sum(stacks.select(this, this.#tracksOf(others)), 1, tree.size)
        : new Float64Array(tree.size),
    };
    /** @type {Weights} Of those that pass through it. */
    this.total = {
      amount: this.#addUp(this.self.amount),
      samples: this.#addUp(this.self.samples),
      other: others.length ? this.#addUp(this.self.other) : this.self.other,
    };
    /** What shares are of. */
    this.whole = this.total.amount[0];
  }

  /** @param {number[]} events */
  #tracksOf(events) {
    const { data, threads, threadOf } = this.profile;
    const isChosen = (/** @type {number} */ track) =>
      !this.threads.size || this.threads.has(threads[threadOf[track]].id);
    return Uint8Array.from(data.tracks, ({ event }, track) =>
      Number(events.includes(event) && isChosen(track)),
    );
  }

  /** @param {Float64Array} self */
  #addUp(self) {
    const { parents } = this.profile.tree;
    const total = self.slice();
    for (let node = total.length - 1; node > 0; node--) total[parents[node]] += total[node];
    return total;
  }

  /** @param {number} amount */
  share(amount) {
    return this.whole ? (100 * amount) / this.whole : 0;
  }

  /**
   * The samples and the amount that another measure has in the same range and threads.
   * @param {import("./measures.js").Measure} measure
   */
  sizeOf({ events, amount }) {
    const tracks = this.#tracksOf(events);
    const add = (/** @type {Float64Array} */ sums) =>
      sums.reduce((sum, value, track) => sum + value * tracks[track], 0);
    return { samples: add(this.ofTracks[0]), amount: add(this.ofTracks[amount]) };
  }

  get functions() {
    return (this.#functions ??= new FunctionTotals(this));
  }

  /** Such as " from 0.20 s to 0.45 s in 2 threads"; empty for the whole recording. */
  describe() {
    const { size } = this.threads;
    const threads = size
      ? ` in ${size === 1 ? `thread ${[...this.threads][0]}` : counted(size, "thread")}`
      : "";
    if (!this.hasRange) return threads;
    const { sliceNs } = this.profile;
    const step = Math.max(sliceNs, ((this.to - this.from) * sliceNs) / 100);
    const [from, to] = [this.from, this.to].map((slice) =>
      instant(slice * sliceNs, step, this.to * sliceNs),
    );
    return ` from ${from} to ${to}${threads}`;
  }
}
