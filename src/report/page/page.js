// What the user can do. Each action changes the state, and all that is shown then follows from it.
import {
  keepScroll,
  keptScroll,
  orderOf,
  readAddress,
  withOrder,
  writeAddress,
} from "./address.js";
import { showControls, showTabs } from "./controls.js";
import { byId } from "./dom.js";
import { FlameGraph, ROW_HEIGHT } from "./flame.js";
import { Grid } from "./grid.js";
import { Listing } from "./listing.js";
import { describeBox } from "./paint.js";
import { parseRange, rangeText } from "./scope.js";
import { Timeline } from "./timeline.js";
import { SOURCE_TAB, View } from "./view.js";

/** @typedef {Partial<import("./address.js").State>} Change */
/** @typedef {import("./boxes.js").Box} Box */

export class Page {
  /** @param {import("./profile.js").Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.view = new View(profile, readAddress());
    this.graph = new FlameGraph(this.view.boxes, {
      zoom: (box) => this.zoom(box),
      point: (box) => this.#describe(box),
    });
    this.timeline = new Timeline(this.view.scope, {
      range: (range, isFinal) => this.#chooseRange(range, isFinal),
      threads: (ids) => this.go({ threads: ids.join("_"), match: "" }),
    });
    this.grid = new Grid({
      sort: (order) =>
        this.go({ sort: withOrder(this.view.state.sort, this.view.table.title, order) }, false),
      pick: ({ label, line }) => this.pick(label, line),
      openSource: ({ label, line }) =>
        this.go({ tab: SOURCE_TAB, subject: this.#idOf(label), line }),
      hasSource: (label) => this.view.annotations.has(label),
    });
    this.listing = new Listing();
    // A shallow graph leaves its room to the table.
    byId("graph-view").style.setProperty("--needed", `${(profile.tree.depth + 2) * ROW_HEIGHT}px`);
    addEventListener("popstate", () => this.#restore());
    addEventListener("beforeunload", () => keepScroll(this.graph.scroll));
    this.#restore();
  }

  #restore() {
    this.view.state = readAddress();
    this.#show(keptScroll() ?? 0, keptScroll() === undefined);
  }

  /** @param {Change} change */
  #apply(change) {
    this.view.state = { ...this.view.state, ...change };
  }

  /**
   * @param {Change} change
   * @param {boolean} isStep whether Back is to undo it alone
   */
  go(change, isStep = true) {
    this.#apply(change);
    const { scroll } = this.graph;
    const { boxes, zoomed, match } = this.view;
    const isOtherGraph =
      boxes.callers !== this.graph.boxes.callers || boxes.focus !== this.graph.boxes.focus;
    this.#show(
      isOtherGraph ? 0 : scroll,
      "zoom" in change || (!!match && zoomed !== this.graph.zoomed),
    );
    // Last, since a browser may refuse while a key is held down.
    writeAddress(this.view.state, isStep, scroll);
  }

  /**
   * @param {number} scroll
   * @param {boolean} seeks whether the graph then scrolls on to the current box
   */
  #show(scroll, seeks) {
    const { view, graph } = this;
    const { state, boxes, zoomed, match, marks } = view;
    showControls(view);
    this.#showTab();
    this.timeline.show(view.scope, parseRange(this.profile, state.magnified), marks?.above);

    const keepsCursor = !seeks && boxes === graph.boxes && zoomed === graph.zoomed;
    graph.show(boxes, zoomed, keepsCursor ? graph.cursor : (match ?? zoomed), marks?.labels);
    graph.scroll = scroll;
    if (seeks && match) graph.scrollTo(match, 0.9, 0.5);
    else if (seeks && !state.zoom && !state.focus && !boxes.callers) graph.scrollPastTrunk();
    else if (seeks) graph.scrollTo(zoomed, 0.5, 0.1);
    graph.draw();
    this.#describe(graph.cursor);
  }

  #showTab() {
    const { view } = this;
    const { state, showsSource } = view;
    byId("listing").hidden = !showsSource;
    byId("table-view").hidden = showsSource;
    showTabs(view.tabs, showsSource ? SOURCE_TAB : view.table.title);
    if (showsSource) this.listing.show(view.scope, view.source, state.line);
    else this.grid.show(view.table, orderOf(state.sort, view.table.title), view.picked);
  }

  focusTab() {
    (this.view.showsSource ? this.listing : this.grid).focus();
  }

  /** @param {number} [label] the function at hand unless given */
  openSource(label) {
    const line = this.grid.placeAt(document.activeElement)?.line ?? "";
    this.go({
      tab: SOURCE_TAB,
      subject: label === undefined ? this.#subject() : this.#idOf(label),
      line,
    });
    this.focusTab();
  }

  /** @param {Box} box */
  #describe(box) {
    byId("details").replaceChildren(...describeBox(this.view.boxes, box));
    byId("open-source").hidden = !this.view.annotations.has(box.label);
  }

  /** @param {number} label */
  #idOf(label) {
    const { id, kind } = this.profile.labels.all[label];
    return kind === "function" || kind === "nameless" ? id : "";
  }

  /** @param {Box} box */
  zoom(box) {
    this.go({
      zoom: this.view.boxes.pathOf(box),
      subject: this.#idOf(box.label),
      match: "",
      line: "",
    });
  }

  reset() {
    this.go({ focus: "", zoom: "", subject: "", pick: "", match: "", line: "" });
  }

  /** The function that the keyboard is on, or else the one that was clicked last. */
  #subject() {
    const label = this.graph.hasFocus
      ? this.graph.cursor.label
      : this.grid.placeAt(document.activeElement)?.label;
    return label === undefined ? this.view.state.subject : this.#idOf(label);
  }

  /**
   * Shows the callers or the callees of the function at hand, or else of all.
   * @param {"callers" | "callees"} direction
   */
  turn(direction) {
    const subject = this.#subject();
    this.go({ direction, focus: subject, subject, zoom: "", match: "" });
  }

  /**
   * @param {import("./scope.js").Slices} slices
   * @param {boolean} isFinal
   */
  #chooseRange(slices, isFinal) {
    const change = { range: rangeText(this.profile, slices), match: "" };
    if (isFinal) return this.go(change);
    this.#apply(change);
    this.#show(this.graph.scroll, false);
  }

  /**
   * Brings a marked box into view. One that is in the present zoom comes before a heavier one.
   * @param {Change} change which marks them
   * @param {boolean} isStep
   */
  #reveal(change, isStep) {
    const { view } = this;
    this.#apply(change);
    if (!view.markedBoxes?.found.length && view.markedAmount?.amount)
      this.#apply({ focus: "", zoom: "" });
    const { zoomed } = view;
    const found = view.markedBoxes?.found ?? [];
    if (!found.length) return this.go({ match: "" }, isStep);
    this.#goToMatch(
      Math.max(
        0,
        found.findIndex((box) => this.graph.zoomFor(box, zoomed) === zoomed),
      ),
      isStep,
    );
  }

  /**
   * @param {number} index
   * @param {boolean} isStep
   */
  #goToMatch(index, isStep) {
    const { boxes, zoomed, markedBoxes } = this.view;
    const box = markedBoxes?.at(index);
    if (!box) return;
    const zoom = boxes.pathOf(this.graph.zoomFor(box, zoomed));
    this.go({ zoom, match: String(index + 1), subject: this.#idOf(box.label) }, isStep);
  }

  /** @param {1 | -1} sign */
  step(sign) {
    const { markedBoxes, state } = this.view;
    if (!markedBoxes) return;
    const index = (Number(state.match) || (sign > 0 ? 0 : 1)) - 1 + sign;
    this.#goToMatch(
      index < 0 ? markedBoxes.found.length - 1 : markedBoxes.at(index) ? index : 0,
      false,
    );
  }

  /**
   * @param {number} label
   * @param {string} line
   */
  pick(label, line) {
    const id = this.#idOf(label);
    this.#reveal({ pick: id, subject: id, line }, true);
  }

  /**
   * All the letters of one search are one step for Back.
   * @param {string} search
   */
  search(search) {
    this.#reveal({ search, pick: "" }, !search || !this.view.state.search);
  }

  /** Undoes the narrowest kind of choice that has been made. */
  widen() {
    const { zoom, focus, pick, search, range, magnified, threads } = this.view.state;
    if (zoom || focus || pick) this.reset();
    else if (search) this.search("");
    else if (range || magnified || threads) this.go({ range: "", magnified: "", threads: "" });
  }
}
