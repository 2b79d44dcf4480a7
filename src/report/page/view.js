// Works out all that is shown from the state. Each part is kept until what it rests on changes.
import { Annotations } from "./annotations.js";
import { BoxTree } from "./boxes.js";
import { functionTable, FUNCTIONS_TAB } from "./function_table.js";
import { SeriesTable } from "./series_table.js";
import { MarkedBoxes, Marks, matcher } from "./matches.js";
import { Scope } from "./scope.js";

export const SOURCE_TAB = "Source";

export class View {
  /** @type {Map<string, { inputs: unknown[], result: unknown }>} */
  #kept = new Map();

  /**
   * @param {import("./profile.js").Profile} profile
   * @param {import("./address.js").State} state
   */
  constructor(profile, state) {
    this.profile = profile;
    this.state = state;
    this.annotations = new Annotations(profile);
    this.tables = (profile.data.tables ?? []).map((data) => new SeriesTable(profile, data));
  }

  /**
   * @template Result
   * @param {string} name
   * @param {unknown[]} inputs
   * @param {() => Result} make
   * @returns {Result}
   */
  #keep(name, inputs, make) {
    let kept = this.#kept.get(name);
    if (!kept?.inputs.every((input, index) => input === inputs[index]))
      this.#kept.set(name, (kept = { inputs, result: make() }));
    return /** @type {Result} */ (kept.result);
  }

  get scope() {
    const { event, threads, range } = this.state;
    return this.#keep("scope", [event, threads, range], () => new Scope(this.profile, this.state));
  }

  get showsCallers() {
    return this.state.direction
      ? this.state.direction === "callers"
      : !!this.profile.data.shows_callers;
  }

  get boxes() {
    const { scope, showsCallers } = this;
    const focus = this.profile.labels.find(this.state.focus);
    return this.#keep(
      "boxes",
      [scope, showsCallers, focus],
      () => new BoxTree(scope, showsCallers, focus),
    );
  }

  get zoomed() {
    return this.boxes.follow(this.state.zoom);
  }

  /** The search as a test of texts, and as a flag for each label. */
  get search() {
    return this.#keep("search", [this.state.search], () => {
      try {
        const test = matcher(this.state.search.trim());
        const flags = this.profile.labels.all.map(({ name, dso, kind }) =>
          Number(kind !== "folded" && !!test && (test(name) || (!!dso && test(dso)))),
        );
        return { test, labels: test ? Uint8Array.from(flags) : undefined, isMalformed: false };
      } catch {
        return { test: null, labels: undefined, isMalformed: true };
      }
    });
  }

  get picked() {
    return this.profile.labels.find(this.state.pick);
  }

  get subject() {
    return this.profile.labels.find(this.state.subject);
  }

  get marks() {
    const { picked, search, profile } = this;
    return this.#keep("marks", [picked, search], () => {
      const labels =
        picked < 0
          ? search.labels
          : new Uint8Array(profile.labels.all.length).fill(1, picked, picked + 1);
      return labels && new Marks(profile, labels);
    });
  }

  get markedAmount() {
    const { marks, scope } = this;
    return this.#keep("marked amount", [marks, scope], () => marks?.amountIn(scope));
  }

  get markedBoxes() {
    const { boxes, marks } = this;
    return this.#keep("marked boxes", [boxes, marks], () => marks && new MarkedBoxes(boxes, marks));
  }

  /** The marked box that the user has stepped to, unless it is outside the zoom. */
  get match() {
    const box = this.state.match ? this.markedBoxes?.at(Number(this.state.match) - 1) : undefined;
    return box?.lineage().includes(this.zoomed) ? box : undefined;
  }

  /** The titles of the tables that the event has. */
  get tabs() {
    return [
      FUNCTIONS_TAB,
      ...(this.annotations.isEmpty ? [] : [SOURCE_TAB]),
      ...this.tables.filter((table) => table.covers(this.scope.measure)).map(({ title }) => title),
    ];
  }

  get showsSource() {
    return this.state.tab === SOURCE_TAB && !this.annotations.isEmpty;
  }

  get source() {
    const { scope, subject } = this;
    return this.#keep("source", [scope, subject, this.state.line], () =>
      this.annotations.open(scope, subject),
    );
  }

  get table() {
    const { scope, search } = this;
    const chosen = this.tables.find(
      (table) =>
        table.title === (this.state.tab || this.profile.data.first_tab) &&
        table.covers(scope.measure),
    );
    return this.#keep("table", [scope, search, chosen], () =>
      chosen ? chosen.build(scope, search.test) : functionTable(scope, search.labels),
    );
  }
}
