// The timeline: a lane for each thread, in which a range is dragged.
import { Activity, chooseLanes } from "./activity.js";
import { byId, element, hit, pen, roveFocus, themeColour } from "./dom.js";
import { count, duration, instant, percent } from "./format.js";

/** @typedef {import("./scope.js").Scope} Scope */
/** @typedef {import("./scope.js").Slices} Slices */

const LANE_HEIGHT = 18;
const EDGE_REACH = 5; // pixels around an end of the range in which a drag moves that end

export class Timeline {
  #plot = byId("plot");
  #names = byId("thread-names");
  #canvas = /** @type {HTMLCanvasElement} */ (this.#plot.querySelector("canvas"));
  #chosen;
  /** @type {Uint8Array | undefined} */
  #marked;
  #width = -1;
  /** @type {{ x: number, anchor: number, hasMoved: boolean } | null} */
  #drag = null;

  /**
   * @param {Scope} scope
   * @param {{ range: (range: Slices, isFinal: boolean) => void, threads: (ids: string[]) => void }} listener
   */
  constructor(scope, listener) {
    this.scope = scope;
    this.listener = listener;
    /** The part of the recording that the lanes show. */
    this.shown = scope.profile.span;
    this.#chosen = chooseLanes(scope.profile, scope.measure);
    this.#listLanes();
    byId("timeline").classList.toggle("timeless", !scope.profile.sliceNs);
    byId("timeline").hidden = !scope.profile.sliceNs && scope.profile.threads.length < 2;
    roveFocus(this.#names, "button");
    this.#names.addEventListener("click", (event) => this.#chooseThreads(event));
    this.#plot.addEventListener("pointerdown", (event) => this.#startDrag(event));
    this.#plot.addEventListener("pointermove", (event) => this.#moveDrag(event, false));
    this.#plot.addEventListener("pointerup", (event) => this.#moveDrag(event, true));
    this.#plot.addEventListener("pointercancel", () => (this.#drag = null));
    this.#plot.addEventListener("keydown", (event) => this.#press(event));
    new ResizeObserver(() => this.#width !== this.#plot.clientWidth && this.#draw()).observe(
      this.#plot,
    );
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#draw());
  }

  /**
   * @param {Scope} scope
   * @param {Slices} shown
   * @param {Uint8Array | undefined} marked a flag for each node
   */
  show(scope, shown, marked) {
    const isOtherMeasure = scope.measure !== this.scope.measure;
    const isSame =
      shown.from === this.shown.from && shown.to === this.shown.to && marked === this.#marked;
    this.scope = scope;
    this.shown = shown;
    this.#marked = marked;
    if (isOtherMeasure) {
      this.#chosen = chooseLanes(scope.profile, scope.measure);
      this.#listLanes();
    }
    if (isOtherMeasure || !isSame || this.#width < 0) this.#draw();
    this.#showChoice();
  }

  #listLanes() {
    const { threads } = this.scope.profile;
    const buttons = this.#chosen.lanes.map((lane, index) => {
      const { id, name } = threads[lane[0]];
      const text =
        lane.length === 1
          ? `${name} ${id}`
          : index
            ? `${count(lane.length)} others`
            : `All ${count(lane.length)} threads`;
      const button = element("button", "", element("span", "", text), element("span", "share"));
      button.title = `${text}: click to show, with Shift to add`;
      button.tabIndex = index ? -1 : 0;
      return button;
    });
    this.#names.replaceChildren(...buttons);
  }

  /** Marks the chosen range and threads, and gives each lane its share of the range. */
  #showChoice() {
    const { profile, measure, ofTracks, threads, from, to, hasRange } = this.scope;
    const amounts = new Float64Array(profile.threads.length);
    profile.data.tracks.forEach(({ event }, track) => {
      if (measure.events.includes(event))
        amounts[profile.threadOf[track]] += ofTracks[measure.amount][track];
    });
    const sums = this.#chosen.lanes.map((lane) =>
      lane.reduce((sum, thread) => sum + amounts[thread], 0),
    );
    this.#chosen.lanes.forEach((lane, index) => {
      const button = this.#names.children[index];
      const isChosen = index > 0 && lane.every((thread) => threads.has(profile.threads[thread].id));
      button.ariaPressed = String(isChosen);
      button.children[1].textContent =
        index && sums[0] ? percent((100 * sums[index]) / sums[0]).replace(/\.\d+/, "") : "";
    });
    const range = byId("range");
    range.hidden = !hasRange;
    range.style.left = `${100 * this.#partAt(from)}%`;
    range.style.right = `${100 - 100 * this.#partAt(to)}%`;
    this.#plot.ariaLabel = `Timeline: ${duration((to - from) * profile.sliceNs)}${this.scope.describe()}`;
  }

  /** @param {number} slice */
  #partAt(slice) {
    return (slice - this.shown.from) / (this.shown.to - this.shown.from);
  }

  #draw() {
    const { profile, measure } = this.scope;
    const width = (this.#width = this.#plot.clientWidth);
    if (!profile.sliceNs) return;
    const activity = new Activity(profile, measure, this.#chosen, this.shown, width, this.#marked);
    const height = activity.lanes.length * LANE_HEIGHT;
    const context = pen(this.#canvas, width, height);
    this.#canvas.style.height = `${height}px`;
    const edge = (/** @type {number} */ bin) =>
      Math.round(width * this.#partAt(this.shown.from + bin * activity.step));
    activity.lanes.forEach(({ threads, all, waiting, marked }, index) => {
      const isSum = threads.length > 1 || !activity.full;
      const full = isSum ? Math.max(activity.full, ...all) : activity.full;
      const running = all.map((amount, bin) => amount - waiting[bin]);
      for (const [colour, bins] of Object.entries({
        "--waiting": all,
        "--busy": running,
        "--match": marked,
      })) {
        context.fillStyle = themeColour(colour);
        bins.forEach((amount, bin) => {
          const bar =
            amount > full * 1e-9 ? Math.max(1, Math.min(1, amount / full) * (LANE_HEIGHT - 3)) : 0;
          if (bar)
            context.fillRect(
              edge(bin),
              (index + 1) * LANE_HEIGHT - 1 - bar,
              edge(bin + 1) - edge(bin),
              bar,
            );
        });
      }
    });
    this.#drawAxis(width);
  }

  /** @param {number} width */
  #drawAxis(width) {
    const { sliceNs } = this.scope.profile;
    const [from, to] = [this.shown.from * sliceNs, this.shown.to * sliceNs];
    const least = ((to - from) * 80) / Math.max(80, width);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const ticks = [];
    for (let time = Math.ceil(from / step) * step; time < to - least * 0.6; time += step) {
      const tick = element("span", "", instant(time, step, to));
      tick.style.left = `${(100 * (time - from)) / (to - from)}%`;
      ticks.push(tick);
    }
    byId("axis").replaceChildren(...ticks);
  }

  /** @param {MouseEvent} event */
  #chooseThreads(event) {
    const button = hit(event, "button");
    if (!button) return;
    const { profile, threads } = this.scope;
    const index = [...this.#names.children].indexOf(button);
    const own = new Set(this.#chosen.lanes[index].map((thread) => profile.threads[thread].id));
    const others = [...threads].filter((id) => !own.has(id));
    const adds = event.shiftKey || event.ctrlKey || event.metaKey;
    const drops = button.ariaPressed === "true" && (adds || !others.length);
    this.listener.threads(index ? [...(adds ? others : []), ...(drops ? [] : own)] : []);
  }

  /**
   * The border between two slices that is nearest to a point.
   * @param {number} x
   */
  #sliceAt(x) {
    const { left, width } = this.#plot.getBoundingClientRect();
    const part = Math.max(0, Math.min(1, (x - left) / width));
    return Math.round(this.shown.from + part * (this.shown.to - this.shown.from));
  }

  /**
   * If a point is at one end of the range, the other end.
   * @param {number} x
   */
  #farEnd(x) {
    const { from, to, hasRange } = this.scope;
    const { left, width } = this.#plot.getBoundingClientRect();
    const isAt = (/** @type {number} */ slice) =>
      Math.abs(left + width * this.#partAt(slice) - x) <= EDGE_REACH;
    return !hasRange ? null : isAt(to) ? from : isAt(from) ? to : null;
  }

  /** @param {PointerEvent} event */
  #startDrag({ button, clientX: x, pointerId }) {
    if (button) return;
    this.#drag = { x, anchor: this.#farEnd(x) ?? this.#sliceAt(x), hasMoved: false };
    this.#plot.setPointerCapture(pointerId);
  }

  /**
   * A click that is no drag chooses all that is shown.
   * @param {PointerEvent} event
   * @param {boolean} isFinal
   */
  #moveDrag({ clientX: x }, isFinal) {
    const drag = this.#drag;
    if (!drag) {
      this.#plot.style.cursor = this.#farEnd(x) === null ? "" : "ew-resize";
      return;
    }
    if (isFinal) this.#drag = null;
    drag.hasMoved ||= Math.abs(x - drag.x) > 2;
    const from = Math.min(drag.anchor, this.#sliceAt(x), this.shown.to - 1);
    const to = Math.max(drag.anchor, this.#sliceAt(x), from + 1);
    if (drag.hasMoved || isFinal)
      this.listener.range(drag.hasMoved ? { from, to } : this.shown, isFinal);
  }

  /**
   * The arrows move the range, or with Shift its end. Without a range, they start with a tenth.
   * @param {KeyboardEvent} event
   */
  #press(event) {
    const sign = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!sign || event.altKey) return;
    event.preventDefault();
    const { shown } = this;
    const step = Math.ceil((shown.to - shown.from) / 20);
    let { from, to } = this.scope;
    if (from <= shown.from && to >= shown.to) {
      [from, to] = sign > 0 ? [shown.from, shown.from + 2 * step] : [shown.to - 2 * step, shown.to];
    } else if (event.shiftKey) {
      to = Math.max(from + 1, Math.min(shown.to, to + sign * step));
    } else {
      const shift = Math.max(shown.from - from, Math.min(shown.to - to, sign * step));
      [from, to] = [from + shift, to + shift];
    }
    this.listener.range({ from, to }, true);
  }
}
