const ROW_HEIGHT = 20;
const NARROWEST_FRAME = 1; // pixels; narrower ones appear on zooming in
const NARROWEST_NAME = 24;
const NUMBERS_OF_NODE = 6;

// Warm for programs, blue for the kernel, green for generated code, grey for what has no name.
function frameColour(name, dso, named) {
  let hash = 0;
  for (const character of name) hash = (hash * 31 + character.codePointAt(0)) % 9973;
  const shade = hash / 9973;
  if (!named || name === "[truncated]") return "hsl(210 8% 78%)";
  if (dso.startsWith("[JIT]")) return `hsl(${95 + 40 * shade} 50% 70%)`;
  if (dso.startsWith("[") && dso !== "[vdso]") return `hsl(${190 + 30 * shade} 65% 76%)`;
  return `hsl(${12 + 36 * shade} 92% ${68 + 6 * shade}%)`;
}

function frameLabel({ inlined, dso, ...keys }) {
  const parts = Object.values(keys).filter((value) => value !== null);
  const named = parts.length > 0 || Object.keys(keys).length === 0;
  const file = dso ?? UNKNOWN;
  const name = parts.join(" ") || (named || file.startsWith("[") ? file : `[${file}]`);
  return { name, dso, inlined, colour: frameColour(name, dso ?? "", named) };
}

function groupLabel(name) {
  return { name, colour: "hsl(215 22% 84%)" };
}

function groupName({ event, ...keys }) {
  const named = ([key, value]) => (key === "comm" ? "" : `${key} `) + (value ?? UNKNOWN);
  return Object.entries(keys).map(named).join(", ");
}

const frameLabels = data.labels.map(frameLabel);

function addNode(parent, label, samples, period, self) {
  const node = { parent, label, samples, period, self, children: [] };
  node.depth = parent ? parent.depth + 1 : 0;
  parent?.children.push(node);
  return node;
}

// The root, below it a node for each group that has a name, and below those the frames.
function buildTree(numbers, event) {
  const root = addNode(null, groupLabel("all"), 0, 0);
  const groups = data.groups.map(({ keys, samples, period }) => {
    if (keys.event !== event) return null;
    root.samples += samples;
    root.period += period;
    const name = groupName(keys);
    return name ? addNode(root, groupLabel(name), samples, period) : root;
  });
  root.children.sort((a, b) => b.period - a.period || b.samples - a.samples);
  const path = [];
  for (let at = 0; at < numbers.length; at += NUMBERS_OF_NODE) {
    const [group, label, depth, samples, period, self] = numbers.slice(at, at + NUMBERS_OF_NODE);
    if (!groups[group]) continue;
    const parent = depth ? path[depth - 1] : groups[group];
    path[depth] = addNode(parent, frameLabels[label], samples, period, self);
  }
  return root;
}

function matches(test, { name, dso }) {
  return test(name) || (!!dso && test(dso));
}

// Adds up all of an event's stacks that hold a match, also those that are too small for the tree.
// formats/html.c describes the numbers.
function matchedAmount(test, event) {
  const inLabel = frameLabels.map((label) => matches(test, label));
  const inGroup = data.groups.map(({ keys }) => groupName(keys) !== "" && test(groupName(keys)));
  const numbers = data.label_sets;
  let total = 0;
  let firstMatch = Infinity; // its position in the current set
  for (let at = 0; at < numbers.length; ) {
    const [group, amount, shared, more] = numbers.slice(at, (at += 4));
    if (firstMatch >= shared) firstMatch = Infinity;
    for (let i = 0; i < more; i++, at++) if (inLabel[numbers[at]]) firstMatch = Math.min(firstMatch, shared + i);
    if (data.groups[group].keys.event === event && (inGroup[group] || firstMatch < Infinity)) total += amount;
  }
  return total;
}

class FlameGraph {
  constructor(container, onZoom, onPoint) {
    this.container = container;
    this.onZoom = onZoom;
    this.nodes = new WeakMap();
    this.test = null;
    const point = (event) => onPoint(this.nodes.get(event.target) ?? this.zoomed);
    container.addEventListener("mouseover", point);
    container.addEventListener("focusin", point);
    container.addEventListener("mouseleave", point);
    container.addEventListener("click", (event) => {
      if (!this.nodes.has(event.target)) return;
      this.zoom(this.nodes.get(event.target));
      this.zoomedFrame.focus({ preventScroll: true });
    });
    addEventListener("resize", () => this.root && this.draw());
  }

  show(direction, event) {
    this.event = data.events[event];
    this.root = buildTree(data[direction], event);
    this.zoom(this.root);
  }

  zoom(node) {
    this.zoomed = node;
    this.draw();
    this.onZoom(node);
  }

  size(node) {
    return this.event.period ? node.period : node.samples;
  }

  share(node) {
    return (100 * this.size(node)) / this.size(this.event);
  }

  // Marks the frames that pass the test, and returns the share of the stacks that hold one.
  search(test) {
    this.test = test;
    this.draw();
    return test ? (100 * matchedAmount(test, data.events.indexOf(this.event))) / this.size(this.event) : 0;
  }

  frame(node, left, width, pixels) {
    const named = width * pixels >= NARROWEST_NAME;
    const frame = element("button", named ? node.label.name : "", "frame");
    frame.title = node.label.name;
    frame.tabIndex = named ? 0 : -1;
    frame.classList.toggle("inlined", !!node.label.inlined);
    frame.classList.toggle("above", node.depth < this.zoomed.depth);
    frame.classList.toggle("match", node !== this.root && !!this.test && matches(this.test, node.label));
    Object.assign(frame.style, {
      left: `${100 * left}%`,
      width: `${100 * width}%`,
      top: `${node.depth * ROW_HEIGHT}px`,
      background: node.label.colour,
    });
    this.nodes.set(frame, node);
    if (node === this.zoomed) this.zoomedFrame = frame;
    return frame;
  }

  draw() {
    const pixels = this.container.clientWidth;
    const whole = this.size(this.zoomed) || 1;
    const frames = document.createDocumentFragment();
    for (let node = this.zoomed.parent; node; node = node.parent)
      frames.prepend(this.frame(node, 0, 1, pixels));
    let deepest = 0;
    for (const waiting = [[this.zoomed, 0, 1]]; waiting.length; ) {
      const [node, start, width] = waiting.pop();
      frames.append(this.frame(node, start, width, pixels));
      deepest = Math.max(deepest, node.depth);
      const shown = [];
      let left = start;
      for (const child of node.children) {
        const part = this.size(child) / whole;
        if (part * pixels >= NARROWEST_FRAME) shown.push([child, left, part]);
        left += part;
      }
      waiting.push(...shown.reverse());
    }
    this.container.style.height = `${(deepest + 1) * ROW_HEIGHT}px`;
    this.container.replaceChildren(frames);
  }
}
