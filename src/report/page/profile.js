// All that the page knows of a recording, in the form that is quickest to add up.
import { Labels, UNKNOWN } from "./labels.js";
import { Series } from "./series.js";
import { listMeasures, WAITING_EVENT } from "./measures.js";

/** The tree of all stacks. A node comes after its parent, and node 0 is the root. */
export class StackTree {
  /**
   * @param {import("./data").PageData["tree"]} data
   * @param {Labels} labels
   */
  constructor(data, labels) {
    const size = data.labels.length;
    this.size = size;
    this.parents = new Int32Array(size);
    this.labels = new Int32Array(size).fill(labels.root);
    /** This one and the next are 0 where there is none. */
    this.firstChildren = new Int32Array(size);
    this.nextSiblings = new Int32Array(size);
    for (let node = size - 1; node > 0; node--) {
      const parent = (this.parents[node] = node - data.parent_distances[node]);
      this.labels[node] = labels.numbers[data.labels[node]];
      this.nextSiblings[node] = this.firstChildren[parent];
      this.firstChildren[parent] = node;
    }
    /** The nearest node above with the same label, or 0. Totals count a recursion once by it. */
    this.repeats = new Int32Array(size);
    /** Room for a list of nodes, for whoever needs it briefly. */
    this.scratch = new Int32Array(size);
    this.depth = this.#findRepeats(labels.all.length);
  }

  /**
   * Returns the tree's depth.
   * @param {number} labelCount
   */
  #findRepeats(labelCount) {
    const nearest = new Int32Array(labelCount);
    let deepest = 0;
    for (let node = this.firstChildren[0], depth = 1; node;) {
      this.repeats[node] = nearest[this.labels[node]];
      nearest[this.labels[node]] = node;
      deepest = Math.max(deepest, depth);
      let next = this.firstChildren[node];
      for (depth++; !next && node; node = this.parents[node], depth--) {
        nearest[this.labels[node]] = this.repeats[node];
        next = this.nextSiblings[node];
      }
      node = next;
    }
    return deepest;
  }
}

/** @typedef {{ id: string, name: string }} Thread */

export class Profile {
  /** @param {import("./data").PageData} data */
  constructor(data) {
    this.data = data;
    this.labels = new Labels(data);
    this.tree = new StackTree(data.tree, this.labels);
    this.stacks = new Series(data.stacks);
    this.measures = listMeasures(data.events);
    const samples = this.measures.map(({ events, hasSamples }) =>
      hasSamples && events.length === 1 ? Number(data.events[events[0]].samples) : Infinity,
    );
    /** The first that is not negligible beside the others. */
    this.usualMeasure = this.measures[samples.findIndex((own) => 20 * own >= Math.max(...samples))];
    /** 0 if the samples have no times. */
    this.sliceNs = data.slice_ns ?? 0;
    /** A flag for each track. */
    this.waits = Uint8Array.from(data.tracks, ({ event }) =>
      Number(data.events[event].name === WAITING_EVENT),
    );

    /** @type {Thread[]} */
    this.threads = [];
    /** @type {Map<string, number>} */
    const numbers = new Map();
    /** The thread of each track. A thread goes by its last name. */
    this.threadOf = Int32Array.from(data.tracks, ({ comm, tid }) => {
      const id = String(tid ?? "?");
      const number = numbers.get(id) ?? numbers.size;
      numbers.set(id, number);
      this.threads[number] = { id, name: comm ?? UNKNOWN };
      return number;
    });
    this.span = this.#findSpan();
  }

  /** The first slice in which something happened, and the one after the last. */
  #findSpan() {
    const { stacks, sliceNs } = this;
    let from = stacks.slices[0] ?? 0;
    for (let entry = 0; sliceNs && entry < stacks.count; entry++)
      if (this.waits[stacks.tracks[entry]])
        from = Math.min(
          from,
          Math.floor(stacks.slices[entry] + 1 - stacks.waitLength(entry, sliceNs)),
        );
    return { from, to: (stacks.slices.at(-1) ?? 0) + 1 };
  }
}
