// A table of the report, added up again from its series for the samples that are chosen.
import { count, percent } from "./format.js";
import { namelessIn } from "./labels.js";
import { Series } from "./series.js";

/** @typedef {import("./data").Rule} Rule */
/** @typedef {import("./scope.js").Scope} Scope */
/** @typedef {import("./grid.js").Column} Column */
/** @typedef {ReturnType<Series["select"]>} Selection */

/** Keys that say least about a row, and so come after its numbers. */
const MINOR_KEYS = ["dso", "to_dso", "pid", "code", "address", "meaning"];

/** What the selected entries of a series add up to, in each row. */
class RowSums {
  /** @type {Map<number, Float64Array>} */
  #sums = new Map();

  /**
   * @param {Series} series
   * @param {Selection} selection
   * @param {number} rowCount
   */
  constructor(series, selection, rowCount) {
    this.series = series;
    this.selection = selection;
    this.rowCount = rowCount;
  }

  /**
   * @param {number} bits one for each amount to add
   * @returns {Float64Array}
   */
  sum(bits) {
    let sums = this.#sums.get(bits);
    if (sums) return sums;
    const amount = 31 - Math.clz32(bits);
    sums = this.series.sum(this.selection, amount, this.rowCount);
    if (bits !== 1 << amount)
      this.sum(bits ^ (1 << amount)).forEach((more, row) => (sums[row] += more));
    this.#sums.set(bits, sums);
    return sums;
  }

  /** @param {number} bit */
  #most(bit) {
    const { rows, amounts } = this.series;
    const [values, most] = [amounts[31 - Math.clz32(bit)], new Float64Array(this.rowCount)];
    for (const entry of this.selection.entries)
      most[rows[entry]] = Math.max(most[rows[entry]], values[entry]);
    return most;
  }

  /**
   * NaN for a row without latencies, and for all if the page does not hold them.
   * @param {Rule} rule
   */
  #percentiles({ of, per }) {
    const { rows, amounts, latencies } = this.series;
    const times = amounts[31 - Math.clz32(of)];
    const found = new Float64Array(this.rowCount).fill(NaN);
    const ranks = this.sum(of).map((timed) => Math.ceil((timed * per) / 100));
    const isSelected = new Uint8Array(this.series.count);
    for (const entry of this.selection.entries) isSelected[entry] = 1;
    for (const entry of this.series.byLatency()) {
      const row = rows[entry];
      if (isSelected[entry] && ranks[row] > 0 && (ranks[row] -= times[entry]) <= 0)
        found[row] = latencies[entry];
    }
    return found;
  }

  /**
   * @param {Rule} rule
   * @param {number} whole what a share is of
   */
  apply(rule, whole) {
    if (rule.kind === "most") return this.#most(rule.of);
    if (rule.kind === "percentile") return this.#percentiles(rule);
    const sums = this.sum(rule.of);
    if (rule.kind === "sum") return sums;
    if (rule.kind === "share") return sums.map((sum) => (100 * sum) / whole);
    const [per, factor] = [this.sum(rule.per), rule.kind === "rate" ? 100 : 1];
    return sums.map((sum, row) => (per[row] ? (factor * sum) / per[row] : NaN));
  }
}

export class SeriesTable {
  #series;
  /** The events that each row has samples of, and how many samples that is in all. */
  #whole;

  /**
   * @param {import("./profile.js").Profile} profile
   * @param {import("./data").TableData} data
   */
  constructor(profile, data) {
    this.profile = profile;
    this.data = data;
    this.title = data.title;
    const series = (this.#series = data.series ? new Series(data.series) : null);
    const samples = new Float64Array(data.rows.length + 1);
    const ofEvents = profile.data.events.map(() => new Uint8Array(data.rows.length + 1));
    const ofTracks = profile.data.tracks.map(({ event }) => ofEvents[event]);
    for (let entry = 0; series && entry < series.count; entry++) {
      samples[series.rows[entry]] += series.amounts[0][entry];
      ofTracks[series.tracks[entry]][series.rows[entry]] = 1;
    }
    for (let row = 0; !series && row < data.rows.length; row++)
      ofEvents.forEach(
        (rows, event) => (rows[row] = Number((this.#cell(row, "event") ?? event) === event)),
      );
    this.#whole = { samples, ofEvents };
  }

  /**
   * @param {number} row
   * @param {string} name
   * @returns {import("./data").Cell | undefined}
   */
  #cell(row, name) {
    return this.data.rows[row][this.data.columns.findIndex((column) => column.name === name)];
  }

  /** @param {import("./measures.js").Measure} measure */
  covers({ events }) {
    return events.some((event) => this.#whole.ofEvents[event].includes(1));
  }

  /**
   * Of a row that does not match by its own text, the samples of matching functions are left.
   * @param {Series} series
   * @param {Selection} selection
   * @param {boolean[]} matchedRows
   * @param {(text: string) => boolean} test
   * @returns {Selection}
   */
  #narrow({ rows, functions }, { entries, parts }, matchedRows, test) {
    const listed = this.profile.data.functions ?? [];
    const matched = [
      false,
      ...listed.map(({ dso, symbol }) => test(symbol ?? "") || test(dso ?? "")),
    ];
    const keeps = (/** @type {number} */ entry) =>
      matchedRows[rows[entry]] || matched[functions[entry]];
    return {
      entries: entries.filter(keeps),
      parts: parts.filter((_, i) => i < entries.length && keeps(entries[i])),
    };
  }

  /**
   * @param {Scope} scope
   * @param {((text: string) => boolean) | null} test
   * @returns {import("./grid.js").Table}
   */
  build(scope, test) {
    const { data } = this;
    const series = this.#series;
    const matched = data.rows.map(
      (cells) => !test || cells.some((cell) => typeof cell === "string" && test(cell)),
    );
    const ofEvent = [...data.rows.keys()].filter((row) =>
      scope.measure.events.some((event) => this.#whole.ofEvents[event][row]),
    );
    const columns = data.columns.map((column, index) => this.#plainColumn(scope, column, index));
    if (!series) {
      const caption = scope.isWhole ? "" : "This table is of the whole recording.";
      return this.#arrange(
        scope,
        columns,
        ofEvent.filter((row) => matched[row]),
        ofEvent.length,
        caption,
      );
    }

    const all = new RowSums(series, series.select(scope, scope.tracks), data.rows.length + 1);
    const found = test
      ? new RowSums(series, this.#narrow(series, all.selection, matched, test), all.rowCount)
      : all;
    const sentences = this.#applyRules(scope, columns, all, found);
    const isListed = (/** @type {number} */ row) => data.series?.keeps_empty_rows && matched[row];
    const rows = ofEvent.filter((row) => found.sum(1)[row] || isListed(row));
    const unfiltered = ofEvent.filter(
      (row) => all.sum(1)[row] || data.series?.keeps_empty_rows,
    ).length;
    return this.#arrange(scope, columns, rows, unfiltered, sentences.join(" "));
  }

  /**
   * Makes the measures follow the scope, and returns sentences that say what the shares are of.
   * @param {Scope} scope
   * @param {Column[]} columns
   * @param {RowSums} all
   * @param {RowSums} found those of `all` that the search leaves
   */
  #applyRules(scope, columns, all, found) {
    const sentences = [];
    const isComplete = (/** @type {number} */ row) =>
      found.sum(1)[row] === this.#whole.samples[row];
    for (const [index, { rule, key, type }] of this.data.columns.entries()) {
      const column = columns[index];
      const stored = column.value;
      if (key || type === "text" || type === "flag" || rule?.kind === "fixed") continue;
      if (!rule) {
        column.value = (row) => (isComplete(row) ? stored(row) : null);
        continue;
      }
      // An event that has no periods, or no latencies, has shares of its samples.
      const used =
        rule.kind === "share" && !rule.whole && !scope.measure.amount ? { ...rule, of: 1 } : rule;
      const whole =
        rule.kind === "share" ? all.sum(used.of).reduce((sum, more) => sum + more, 0) : 0;
      const values = found.apply(used, whole);
      column.value = (row) => {
        if (stored(row) === null || (rule.kind === "percentile" && isComplete(row)))
          return stored(row);
        return Number.isNaN(values[row]) ? null : values[row];
      };
      if (rule.kind !== "share") continue;
      const size = rule.whole ? `${count(whole)} ${rule.whole}` : scope.measure.long(whole);
      sentences.push(
        `${column.name[0].toUpperCase()}${column.name.slice(1)} is of ${size}${scope.describe()}.`,
      );
      const rest = all.sum(used.of)[all.rowCount - 1];
      if (rest > whole / 20000 && sentences.length === 1)
        sentences.push(`${percent((100 * rest) / whole)} is in rows that are not listed.`);
    }
    return sentences;
  }

  /**
   * @param {Scope} scope
   * @param {import("./data").ColumnData} column
   * @param {number} index
   * @returns {Column}
   */
  #plainColumn({ measure }, { name, type, key }, index) {
    const value = (/** @type {number} */ row) => this.data.rows[row][index];
    const { events } = this.profile.data;
    if (name === "event")
      return { name, type: "text", key, value: (row) => events[Number(value(row))].name };
    if (name === "symbol")
      return {
        name: "function",
        type,
        key,
        value: (row) => value(row) ?? namelessIn(this.#cell(row, "dso")),
      };
    if (name === "sharing")
      return { name, type, value: (row) => value(row) && `${value(row)} sharing` };
    if (name === "period")
      return { name: measure.name, type, value, text: (amount) => measure.short(amount) };
    return { name: name.replaceAll("_", " "), type, key, value };
  }

  /**
   * Puts the first measure and the keys that name a row side by side, at the left.
   * @param {Scope} scope
   * @param {Column[]} all
   * @param {number[]} rows
   * @param {number} unfiltered
   * @param {string} caption
   * @returns {import("./grid.js").Table}
   */
  #arrange({ measure }, all, rows, unfiltered, caption) {
    const isMinor = (/** @type {Column} */ { name }) =>
      name === "event" || MINOR_KEYS.includes(name.replace(" ", "_"));
    const columns = all.filter(({ name, type, value }) => {
      if (name === "line") return rows.some((row) => value(row) !== null);
      if (name === "samples") return measure.hasSamples;
      return type !== "flag" && (name !== "event" || measure.events.length > 1);
    });
    const measures = columns.filter(({ key }) => !key);
    const leads = measures.splice(0, 1);
    const keys = columns.filter(({ key }) => key);
    const major = keys.some((key) => !isMinor(key)) ? keys.filter((key) => !isMinor(key)) : keys;
    // A scale as the last key makes a histogram, which keeps its order.
    const isHistogram = keys.at(-1)?.type === "count";
    const isRanked = !isHistogram && leads[0]?.name.endsWith("share");
    return {
      title: this.title,
      columns: [
        ...leads.map((lead) => ({ ...lead, leads: true })),
        ...major,
        ...measures,
        ...keys.filter((key) => !major.includes(key)),
      ],
      rows,
      unfiltered,
      order: isRanked ? `-${leads[0].name}` : "",
      isHistogram,
      caption,
      placeOf: (row) => {
        const [dso, symbol] = [this.#cell(row, "dso"), this.#cell(row, "symbol")];
        const label = symbol === undefined ? -1 : this.profile.labels.findFunction(symbol, dso);
        return { label, line: String(this.#cell(row, "line") ?? "") };
      },
    };
  }
}
