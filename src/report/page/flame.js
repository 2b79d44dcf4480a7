// Draws a flame graph. Only the rows near the window are drawn: boxes that are wide enough to read
// as elements, and the slivers between them on a canvas.
import { byId, element, pen, themeColour } from "./dom.js";
import { shorterNames } from "./names.js";
import { boxColours, describeBox } from "./paint.js";

/** @typedef {import("./boxes.js").Box} Box */
/** @typedef {import("./boxes.js").BoxTree} BoxTree */

export const ROW_HEIGHT = 19;
const NARROWEST_BOX = 2; // pixels; narrower ones are one grey band, until one zooms in
const NARROWEST_NAME = 22;
const NARROWEST_FOUND = 64; // a box that is brought into view is made this wide
const SPARE_ROWS = 8;
const TRUNK = 0.8; // of the width

export class FlameGraph {
  #view = byId("graph-view");
  #graph = byId("graph");
  #canvas = element("canvas");
  #ruler = pen(element("canvas"), 1, 1);
  /** @type {Box[][]} The visible boxes of each row, from left to right. */
  #rows = [];
  #drawn = { first: 0, end: 0 };
  #width = 0;
  /** The amount of the narrowest box. */
  #least = 0;
  /** @type {Uint8Array | undefined} A flag for each label. */
  #marked;
  /** @type {(box: Box) => string} */
  #colourOf;

  /**
   * @param {BoxTree} boxes
   * @param {{ zoom: (box: Box) => void, point: (box: Box) => void }} listener
   */
  constructor(boxes, listener) {
    this.boxes = boxes;
    this.listener = listener;
    this.zoomed = boxes.root;
    /** The box that the keys act on. */
    this.cursor = boxes.root;
    this.#colourOf = boxColours(boxes.scope);
    this.#ruler.font = getComputedStyle(this.#graph).font;
    this.#graph.addEventListener("click", (event) => {
      const box = this.#boxAt(event);
      if (box) listener.zoom(box);
      this.focus();
    });
    this.#graph.addEventListener("pointermove", (event) => this.#hover(event));
    this.#graph.addEventListener("pointerleave", () => (byId("tooltip").hidden = true));
    this.#graph.addEventListener("keydown", (event) => this.#press(event));
    this.#view.addEventListener("scroll", () => this.#drawIfMoved());
    new ResizeObserver(() => this.#drawIfMoved()).observe(this.#view);
  }

  /**
   * Call draw() afterwards.
   * @param {BoxTree} boxes
   * @param {Box} zoomed
   * @param {Box} cursor
   * @param {Uint8Array | undefined} marked
   */
  show(boxes, zoomed, cursor, marked) {
    if (boxes.scope !== this.boxes.scope) this.#colourOf = boxColours(boxes.scope);
    this.boxes = boxes;
    this.zoomed = zoomed;
    this.cursor = cursor;
    this.#marked = marked;
    this.#layOut();
    byId("tooltip").hidden = true;
  }

  #layOut() {
    this.#width = this.#graph.clientWidth;
    this.#least = (this.zoomed.amount * NARROWEST_BOX) / this.#width;
    this.#rows = this.zoomed.lineage().map((box) => [box]);

    for (let row = [this.zoomed]; ; this.#rows.push(row)) {
      row = row.flatMap((box) =>
        this.boxes.childrenOf(box).filter(({ amount }) => amount >= this.#least),
      );
      if (!row.length) break;
    }
    this.#graph.style.height = `${(this.#rows.length + 1) * ROW_HEIGHT}px`;
  }

  /**
   * The zoom in which a box can be seen: the present one if that will do, or else the widest.
   * @param {Box} box
   * @param {Box} zoomed
   */
  zoomFor(box, zoomed) {
    const lineage = box.lineage();
    const width = this.#graph.clientWidth;
    const shows = (/** @type {Box} */ outer) =>
      box.amount * width >= outer.amount * NARROWEST_FOUND;
    return lineage.includes(zoomed) && shows(zoomed) ? zoomed : (lineage.find(shows) ?? box);
  }

  get scroll() {
    return this.#view.scrollTop;
  }

  set scroll(top) {
    this.#view.scrollTop = top;
  }

  /**
   * Scrolls, if it must, so that a box has some rows above it and below it.
   * @param {Box} box
   * @param {number} lowest how far down it may stay, as a part of the window's height
   * @param {number} wanted where it goes otherwise
   */
  scrollTo(box, lowest, wanted) {
    const [top, height] = [box.depth * ROW_HEIGHT, this.#view.clientHeight];
    if (top < this.scroll || top + ROW_HEIGHT > this.scroll + lowest * height)
      this.scroll = top - Math.round((wanted * height) / ROW_HEIGHT) * ROW_HEIGHT;
  }

  /** A runtime's start-up can fill the window with frames that nearly all stacks have. */
  scrollPastTrunk() {
    const isTrunk = (/** @type {Box[]} */ row) =>
      row.some(({ amount }) => amount >= TRUNK * this.zoomed.amount);
    const [last] = this.#rows[this.#rows.findLastIndex(isTrunk)];
    this.scrollTo(last, 0.7, 0.2);
  }

  /** @param {Box} box */
  #place(box) {
    if (box.depth <= this.zoomed.depth) return { left: 0, width: this.#width };
    const scale = this.#width / this.zoomed.amount;
    return { left: (box.start - this.zoomed.start) * scale, width: box.amount * scale };
  }

  /** @param {MouseEvent} event */
  #boxAt({ clientX, clientY }) {
    const { left, top } = this.#graph.getBoundingClientRect();
    return this.#rows[Math.floor((clientY - top) / ROW_HEIGHT)]?.find((box) => {
      const place = this.#place(box);
      return clientX - left >= place.left && clientX - left < place.left + place.width;
    });
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    const [box, tooltip] = [this.#boxAt(event), byId("tooltip")];
    tooltip.hidden = !box || event.pointerType === "touch";
    this.#graph.style.cursor = box ? "pointer" : "";
    if (!box) return;
    tooltip.replaceChildren(...describeBox(this.boxes, box, false));
    const left = Math.min(
      event.clientX + 12,
      document.documentElement.clientWidth - tooltip.offsetWidth - 8,
    );
    tooltip.style.translate = `${Math.max(0, left)}px ${event.clientY + 18}px`;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { cursor } = this;
    const row = this.#rows[cursor.depth] ?? [];
    /** @type {Record<string, Box | null | undefined>} */
    const moves = {
      ArrowUp: cursor.parent,
      ArrowDown: this.#rows[cursor.depth + 1]?.find(({ parent }) => parent === cursor),
      ArrowLeft: row[row.indexOf(cursor) - 1],
      ArrowRight: row[row.indexOf(cursor) + 1],
      Home: this.boxes.root,
    };
    if (event.altKey || !(event.key in moves || event.key === "Enter" || event.key === " ")) return;
    event.preventDefault();
    if (!(event.key in moves)) return this.listener.zoom(cursor);
    this.cursor = moves[event.key] ?? cursor;
    this.scrollTo(this.cursor, 1, event.key === "ArrowDown" ? 0.8 : 0.2);
    this.draw();
    this.listener.point(this.cursor);
  }

  get hasFocus() {
    return this.#graph.contains(document.activeElement);
  }

  focus() {
    /** @type {HTMLElement | null} */ (this.#graph.querySelector(".cursor"))?.focus({
      preventScroll: true,
    });
  }

  /**
   * The longest form of a name that fits.
   * @param {string} name
   * @param {number} width
   */
  #fit(name, width) {
    const forms = shorterNames(name);
    return (
      forms.find((form) => this.#ruler.measureText(form).width + 8 <= width) ?? forms.at(-1) ?? ""
    );
  }

  /** @param {Box} box */
  #element(box) {
    const { profile, measure } = this.boxes.scope;
    const { name, inlined } = profile.labels.all[box.label];
    const { left, width } = this.#place(box);
    const made = element("div", "frame", width >= NARROWEST_NAME ? this.#fit(name, width) : "");
    made.role = "treeitem";
    made.ariaLabel = name;
    made.ariaLevel = String(box.depth + 1);
    if (box === this.cursor) made.tabIndex = 0;
    made.classList.toggle("cursor", box === this.cursor);
    made.classList.toggle("inlined", inlined);
    made.classList.toggle("above", box.depth < this.zoomed.depth);
    made.classList.toggle("match", !!this.#marked?.[box.label]);
    made.style.cssText = `left:${left}px;width:${width}px;top:${box.depth * ROW_HEIGHT}px;--own:${this.#colourOf(box)}`;
    if (box.other && !measure.side)
      made.style.setProperty("--waiting", `${(100 * box.other) / box.amount}%`);
    return made;
  }

  #visibleRows() {
    const first = Math.floor(this.scroll / ROW_HEIGHT);
    return {
      first,
      end: Math.min(this.#rows.length, first + Math.ceil(this.#view.clientHeight / ROW_HEIGHT) + 1),
    };
  }

  #drawIfMoved() {
    const { first, end } = this.#visibleRows();
    const isResized = this.#width !== this.#graph.clientWidth;
    if (isResized) this.#layOut();
    if (isResized || first < this.#drawn.first || end > this.#drawn.end) this.draw();
  }

  /**
   * Paints the boxes that are too narrow for a name, and below any box its callees that are
   * narrower still.
   * @param {Box[]} boxes
   */
  #paintSlivers(boxes) {
    const { first, end } = this.#drawn;
    const height = (end + 1 - first) * ROW_HEIGHT;
    const context = pen(this.#canvas, this.#width, height);
    const [matchColour, restColour] = ["--match", "--rule"].map(themeColour);
    /** @type {(left: number, width: number, depth: number, colour: string) => void} */
    const fill = (left, width, depth, colour) => {
      const pixels = Math.max(1, Math.round(left + width) - Math.round(left) - 1);
      context.fillStyle = colour;
      context.fillRect(Math.round(left), (depth - first) * ROW_HEIGHT, pixels, ROW_HEIGHT - 1);
    };
    for (const box of boxes) {
      const { left, width } = this.#place(box);
      if (width < NARROWEST_NAME)
        fill(left, width, box.depth, this.#marked?.[box.label] ? matchColour : this.#colourOf(box));
      const children = box.depth < this.zoomed.depth ? [] : this.boxes.childrenOf(box);
      const [from, last] = [children.find(({ amount }) => amount < this.#least), children.at(-1)];
      if (!from || !last) continue;
      const [start, stop] = [this.#place(from), this.#place(last)];
      if (stop.left + stop.width - start.left >= 1)
        fill(start.left, stop.left + stop.width - start.left, box.depth + 1, restColour);
    }
    this.#canvas.style.cssText = `top:${first * ROW_HEIGHT}px;height:${height}px`;
  }

  draw() {
    const { first, end } = this.#visibleRows();
    const { hasFocus } = this;
    this.#drawn = {
      first: Math.max(0, first - SPARE_ROWS),
      end: Math.min(this.#rows.length, end + SPARE_ROWS),
    };
    const boxes = this.#rows.slice(this.#drawn.first, this.#drawn.end).flat();
    this.#paintSlivers(boxes);
    const named = boxes.filter(
      (box) => box !== this.cursor && this.#place(box).width >= NARROWEST_NAME,
    );
    this.#graph.replaceChildren(
      this.#canvas,
      ...[...named, this.cursor].map((box) => this.#element(box)),
    );
    if (hasFocus) this.focus();
  }
}
