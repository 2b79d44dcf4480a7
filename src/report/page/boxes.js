// The boxes of a flame graph. A box gets its children when they are first asked for, so the work of
// a click follows what is visible and not the size of the recording.

/** @typedef {import("./scope.js").Scope} Scope */

export class Box {
  amount = 0;
  other = 0;
  /** The amount of all that lies to its left. */
  start = 0;
  /** Where its members lie in the lists of its tree. */
  first = 0;
  end = 0;
  /** @type {Box[] | null} */
  children = null;

  /**
   * @param {Box | null} parent
   * @param {number} label
   */
  constructor(parent, label) {
    this.parent = parent;
    this.label = label;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** From the root down to it. */
  lineage() {
    const boxes = [];
    for (let box = /** @type {Box | null} */ (this); box; box = box.parent) boxes.push(box);
    return boxes.reverse();
  }
}

export class BoxTree {
  /** @type {import("./scope.js").Weights} What each origin adds to a box. */
  #weights;
  /** Three numbers for each label, which are 0 except while a box is being split. */
  #byLabel;
  /**
   * The members of all boxes. Each is a node of the tree, and the origin from which it was reached:
   * for callees the node itself, and for callers the one at which the walk outwards began.
   */
  #nodes = new Int32Array(1024);
  #origins = new Int32Array(1024);
  #used = 0;

  /**
   * @param {Scope} scope
   * @param {boolean} callers whether a box's children are its callers
   * @param {number} focus the label of the root, or -1 for all stacks
   */
  constructor(scope, callers, focus) {
    const { tree, labels } = scope.profile;
    this.scope = scope;
    this.callers = callers;
    this.focus = focus;
    const { length } = labels.all;
    this.#byLabel = {
      amounts: new Float64Array(length),
      others: new Float64Array(length),
      places: new Int32Array(length),
    };
    const calls = [];
    for (let node = 0; focus >= 0 && (node = tree.labels.indexOf(focus, node + 1)) > 0;)
      calls.push(node);
    this.#weights = !callers ? scope.total : focus < 0 ? scope.self : this.#innermost(calls);
    this.root = new Box(null, focus < 0 ? labels.root : focus);
    if (focus >= 0) {
      const members = Int32Array.from(calls.filter((node) => callers || !tree.repeats[node]));
      this.root = this.#group(null, members, members)[0] ?? this.root;
      return;
    }
    // The root's own weight is that of the stacks that `--focus` left out.
    this.root.amount = scope.total.amount[0] - scope.self.amount[0];
    this.root.other = scope.total.other[0] - scope.self.other[0];
    this.root.end = this.#used = 1;
  }

  /**
   * A stack that holds a function several times counts for its innermost call, as in `--callers`.
   * @param {number[]} calls
   */
  #innermost(calls) {
    const { total, profile } = this.scope;
    const [amount, samples, other] = [total.amount, total.samples, total.other].map((totals) => {
      const own = new Float64Array(totals.length);
      for (const node of calls) {
        own[node] += totals[node];
        own[profile.tree.repeats[node]] -= totals[node];
      }
      return own;
    });
    return { amount, samples, other };
  }

  /** @param {number} more members */
  #reserve(more) {
    if (this.#used + more <= this.#nodes.length) return;
    [this.#nodes, this.#origins] = [this.#nodes, this.#origins].map((old) => {
      const longer = new Int32Array(2 * (this.#used + more));
      longer.set(old);
      return longer;
    });
  }

  /**
   * Makes a box for each label among some members, by a counting sort. Node 0 stands for none.
   * @param {Box | null} parent
   * @param {Int32Array} nodes which this overwrites
   * @param {Int32Array} origins
   */
  #group(parent, nodes, origins) {
    const { labels } = this.scope.profile.tree;
    const { amount, other } = this.#weights;
    const { amounts, others, places } = this.#byLabel;
    const hasOthers = this.scope.measure.others.length > 0;
    const boxes = [];
    for (let i = 0; i < nodes.length; i++) {
      const own = amount[origins[i]];
      const besides = hasOthers ? other[origins[i]] : 0;
      if (!own && !besides) nodes[i] = 0;
      if (!nodes[i]) continue;
      const label = labels[nodes[i]];
      if (!places[label]++) boxes.push(new Box(parent, label));
      amounts[label] += own;
      others[label] += besides;
    }
    this.#reserve(nodes.length);
    for (const box of boxes) {
      box.amount = amounts[box.label];
      box.other = others[box.label];
      box.first = this.#used;
      box.end = this.#used += places[box.label];
      places[box.label] = box.first;
    }
    const [allNodes, allOrigins] = [this.#nodes, this.#origins];
    for (let i = 0; i < nodes.length; i++) {
      if (!nodes[i]) continue;
      const place = places[labels[nodes[i]]]++;
      allNodes[place] = nodes[i];
      allOrigins[place] = origins[i];
    }
    for (const { label } of boxes) amounts[label] = others[label] = places[label] = 0;
    return boxes;
  }

  /** @param {Box} box */
  #split(box) {
    const { size, parents, firstChildren, nextSiblings, scratch } = this.scope.profile.tree;
    const [nodes, { first, end }] = [this.#nodes, box];
    let count = 0;
    if (!this.callers) {
      for (let i = first; i < end; i++)
        for (let child = firstChildren[nodes[i]]; child; child = nextSiblings[child])
          scratch[count++] = child;
    } else if (box.parent || this.focus >= 0) {
      for (let i = first; i < end; i++) scratch[count++] = parents[nodes[i]];
      return this.#group(box, scratch.subarray(0, count), this.#origins.subarray(first, end));
    } else {
      for (let node = 1; node < size; node++) scratch[count++] = node;
    }
    const members = scratch.subarray(0, count);
    return this.#group(box, members, members);
  }

  /** @param {Box} box */
  samplesOf({ parent, first, end }) {
    const { total, self } = this.scope;
    if (!parent && this.focus < 0) return total.samples[0] - self.samples[0];
    return this.#origins
      .subarray(first, end)
      .reduce((sum, origin) => sum + this.#weights.samples[origin], 0);
  }

  /**
   * The heaviest first.
   * @param {Box} box
   */
  childrenOf(box) {
    if (box.children) return box.children;
    const children = this.#split(box);
    box.children = children.filter(({ amount }) => amount).sort((a, b) => b.amount - a.amount);
    let { start } = box;
    for (const child of box.children) {
      child.start = start;
      start += child.amount;
    }
    return box.children;
  }

  /**
   * Whether any of a box's nodes has its flag set.
   * @param {Box} box
   * @param {Uint8Array} flags
   */
  touches({ first, end }, flags) {
    for (let i = first; i < end; i++) if (flags[this.#nodes[i]]) return true;
    return false;
  }

  /**
   * The path to a box, for the address.
   * @param {Box} box
   */
  pathOf(box) {
    const { all } = this.scope.profile.labels;
    return box
      .lineage()
      .slice(1)
      .map(({ label }) => all[label].id)
      .join(".");
  }

  /**
   * The last box on a path that has any samples.
   * @param {string} path
   */
  follow(path) {
    let box = this.root;
    for (const id of path.split(".")) {
      const label = this.scope.profile.labels.find(id);
      const child = this.childrenOf(box).find((candidate) => candidate.label === label);
      if (!child) break;
      box = child;
    }
    return box;
  }
}
