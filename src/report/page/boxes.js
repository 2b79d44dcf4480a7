// The boxes of a flame graph. A box gets its children when they are first asked for, so the work of
// a click follows what is visible and not the size of the recording.

/** @typedef {import("./scope.js").Scope} Scope */

export class Box {
  amount = 0;
  samples = 0;
  other = 0;
  /** The amount of all that lies to its left. */
  start = 0;
  /** @type {number[]} The nodes of the tree that it stands for. */
  nodes = [];
  /** @type {number[]} In a graph of callers, the node from which each of those was reached. */
  origins = [];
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
  /** @type {(Box | undefined)[]} The children of the box that is being split, by their labels. */
  #byLabel;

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
    this.root = new Box(null, focus < 0 ? labels.root : focus);
    this.#byLabel = new Array(labels.all.length);
    const calls = [];
    for (let node = 1; focus >= 0 && node < tree.size; node++)
      if (tree.labels[node] === focus) calls.push(node);
    this.#weights = !callers ? scope.total : focus < 0 ? scope.self : this.#innermost(calls);

    if (focus >= 0) {
      for (const node of calls)
        if (callers || !tree.repeats[node]) this.#join(this.root, node, node);
      return;
    }
    this.root.nodes.push(0);
    for (const { amount, samples } of this.childrenOf(this.root)) {
      this.root.amount += amount;
      this.root.samples += samples;
    }
    this.root.other = scope.total.other[0] - scope.self.other[0];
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

  /**
   * @param {Box} box
   * @param {number} node
   * @param {number} origin
   */
  #join(box, node, origin) {
    box.nodes.push(node);
    if (this.callers) box.origins.push(origin);
    box.amount += this.#weights.amount[origin];
    box.samples += this.#weights.samples[origin];
    box.other += this.#weights.other[origin];
  }

  /**
   * The heaviest first.
   * @param {Box} box
   */
  childrenOf(box) {
    if (box.children) return box.children;
    const { tree, labels } = this.scope.profile;
    const { amount, other } = this.#weights;
    const byLabel = this.#byLabel;
    /** @type {Box[]} */
    const children = [];
    const add = (/** @type {number} */ node, /** @type {number} */ origin) => {
      if (!node || !(amount[origin] || other[origin])) return;
      const label = tree.labels[node];
      if (!byLabel[label]) children.push((byLabel[label] = new Box(box, label)));
      this.#join(byLabel[label], node, origin);
    };
    if (!this.callers) {
      for (const node of box.nodes)
        for (let child = tree.firstChildren[node]; child; child = tree.nextSiblings[child])
          add(child, child);
    } else if (box.parent || this.focus >= 0) {
      for (let i = 0; i < box.nodes.length; i++) add(tree.parents[box.nodes[i]], box.origins[i]);
    } else {
      for (let node = 1; node < tree.size; node++) add(node, node);
    }
    children.sort(
      (a, b) =>
        b.amount - a.amount || (labels.all[a.label].name < labels.all[b.label].name ? -1 : 1),
    );
    let { start } = box;
    for (const child of children) {
      byLabel[child.label] = undefined;
      child.start = start;
      start += child.amount;
    }
    return (box.children = children.filter((child) => child.amount));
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
