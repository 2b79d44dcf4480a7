// The annotated functions of the page, with their counts added up for the samples that are chosen.
import { Series } from "./series.js";

/** @typedef {import("./data").FunctionData} FunctionData */
/** @typedef {{ self: number, calls: number }} Cost */
/**
 * @typedef {object} InstructionFacts
 * @property {string} address
 * @property {string} text
 * @property {string | null} target of a jump within the function
 * @property {number[]} loops those around it, the outermost first
 * @property {string[]} lines the ids of its line, and of the calls through which it was inlined
 * @property {boolean} followsOn
 */
/** @typedef {Cost & InstructionFacts} Instruction */
/** @typedef {Cost & { id: string, number: number, text: string | null }} Line */

export class Annotation {
  /**
   * @param {FunctionData} data
   * @param {Float64Array} amounts for each row of the series
   * @param {number[]} events whose calls count
   */
  constructor(data, amounts, events) {
    this.data = data;
    const add = (/** @type {number[]} */ numbers) => numbers.reduce((sum, more) => sum + more, 0);
    /** @type {Instruction[]} */
    this.instructions = data.instructions.flatMap((fields, index) => {
      if (!fields) return [];
      const [address, text, label, target, loop, places, rows, calls] = fields;
      const lines = places.flatMap((source, at) => (at % 2 ? [] : `${source}:${places[at + 1]}`));
      return {
        address,
        text: (text ?? "") + (label ? `  <${label}>` : ""),
        target,
        loops: this.#loopsAround(loop),
        lines: [...new Set(lines)],
        followsOn: data.instructions[index - 1] !== null,
        self: add(rows.map((row) => amounts[row])),
        calls: add(events.map((event) => calls[event] ?? 0)),
      };
    });

    this.sources = data.sources.map((source, index) => ({
      ...source,
      lines: source.lines.map(([number, text]) => ({
        id: `${index}:${number}`,
        number,
        text,
        self: 0,
        calls: 0,
      })),
    }));
    /** @type {Map<string, Line>} */
    this.lines = new Map(this.sources.flatMap(({ lines }) => lines.map((line) => [line.id, line])));
    /** @type {Cost[]} */
    this.loops = data.loop_parents.map(() => ({ self: 0, calls: 0 }));
    this.cost = { self: 0, calls: 0 };
    for (const { lines, loops, self, calls } of this.instructions) {
      const holders = [
        this.cost,
        ...lines.map((id) => this.lines.get(id)),
        ...loops.map((loop) => this.loops[loop]),
      ];
      for (const cost of holders)
        if (cost) [cost.self, cost.calls] = [cost.self + self, cost.calls + calls];
    }
  }

  /** @param {number | null} innermost */
  #loopsAround(innermost) {
    const loops = [];
    for (let loop = innermost; loop !== null; loop = this.data.loop_parents[loop])
      loops.unshift(loop);
    return loops;
  }
}

export class Annotations {
  /** @type {Map<number, { data: FunctionData, source: number }>} By label. */
  #places = new Map();
  #series;
  #rowCount;

  /** @param {import("./profile.js").Profile} profile */
  constructor({ data: { code }, labels }) {
    this.#series = code && new Series(code.series);
    this.#rowCount = (this.#series?.rows.reduce((most, row) => Math.max(most, row), 0) ?? 0) + 1;
    // An inlined function opens in the hottest of those that hold it.
    for (const data of [...(code?.functions ?? [])].reverse()) {
      this.#places.set(labels.findFrame({ dso: data.dso, symbol: data.symbol }), {
        data,
        source: 0,
      });
      data.sources.forEach(({ symbol, inlined, lines }, source) => {
        if (inlined && lines.length)
          this.#places.set(labels.findFrame({ dso: data.dso, symbol, inlined }), { data, source });
      });
    }
    this.#places.delete(-1);
  }

  get isEmpty() {
    return !this.#places.size;
  }

  /** @param {number} label */
  has(label) {
    return this.#places.has(label);
  }

  /**
   * What calls cost is known only for the whole recording.
   * @param {import("./scope.js").Scope} scope
   * @param {number} label or -1 for the hottest function
   * @returns {{ annotation: Annotation, source: number } | undefined} with the label's own source
   */
  open(scope, label) {
    const hottest = scope.profile.data.code?.functions[0];
    const place = label < 0 && hottest ? { data: hottest, source: 0 } : this.#places.get(label);
    if (!place || !this.#series) return undefined;
    const amounts = this.#series.sum(
      this.#series.select(scope, scope.tracks),
      scope.measure.amount,
      this.#rowCount,
    );
    const events = scope.isWhole ? scope.measure.events : [];
    return { annotation: new Annotation(place.data, amounts, events), source: place.source };
  }
}
