// The table of functions, from the tree of stacks.
import { count, percent, signed } from "./format.js";
import { selfByLabel, totalByLabel } from "./totals.js";

/** @typedef {import("./scope.js").Scope} Scope */
/** @typedef {import("./grid.js").Column} Column */

export const FUNCTIONS_TAB = "Functions";

/**
 * @param {Scope} scope
 * @param {import("./totals.js").FunctionTotals} totals
 * @returns {Column[]}
 */
function shareColumns(scope, totals) {
  const { self, total, calls } = totals;
  const { measure } = scope;
  const least = (/** @type {number} */ row) => (totals.isLeast(row) ? "≥ " : "");
  /** @type {Column[]} */
  const columns = [
    { name: "self share", type: "percent", leads: true, value: (row) => scope.share(self[row]) },
    {
      name: "total share",
      type: "percent",
      leads: true,
      value: (row) => scope.share(total[row]),
      text: (value, row) => least(row) + percent(value),
    },
    {
      name: "self",
      type: "count",
      value: (row) => self[row],
      text: (value) => measure.short(value),
    },
    {
      name: "total",
      type: "count",
      value: (row) => total[row],
      text: (value, row) => least(row) + measure.short(value),
    },
  ];
  if (calls.size)
    columns.push({ name: "calls", type: "count", value: (row) => calls.get(row) ?? null });
  if (measure.others.length) {
    const waits = totalByLabel(scope, "other");
    const text = (/** @type {number} */ value) => measure.short(value);
    columns.push({ name: "total waiting", type: "count", value: (row) => waits[row], text });
  }
  if (measure.hasSamples && measure.amount) {
    const samples = selfByLabel(scope, "samples");
    columns.push({
      name: "self samples",
      type: "count",
      value: (row) => samples[row],
      text: count,
    });
  }
  return columns;
}

/**
 * @param {Scope} scope
 * @param {{ self: Float64Array, total: Float64Array }[]} sides
 * @returns {Column[]}
 */
function differenceColumns({ measure }, sides) {
  const [a, b] = measure.side === "A" ? sides : [...sides].reverse();
  const size = (/** @type {number} */ value) => measure.short(value);
  const change = (/** @type {"self" | "total"} */ kind) => ({
    name: `${kind} difference`,
    type: /** @type {const} */ ("change"),
    leads: true,
    value: (/** @type {number} */ row) => b[kind][row] - a[kind][row],
    text: (/** @type {number} */ value, /** @type {number} */ row) =>
      (value && measure.isNoise(a[kind][row], b[kind][row]) ? "~ " : "") + signed(value, size),
  });
  return [
    change("self"),
    change("total"),
    { name: "self A", type: "count", value: (row) => a.self[row], text: size },
    { name: "self B", type: "count", value: (row) => b.self[row], text: size },
    { name: "total A", type: "count", value: (row) => a.total[row], text: size },
    { name: "total B", type: "count", value: (row) => b.total[row], text: size },
  ];
}

/**
 * A row's number is its label's.
 * @param {Scope} scope
 * @param {Uint8Array | undefined} matched a flag for each label, if there is a search
 * @returns {import("./grid.js").Table}
 */
export function functionTable(scope, matched) {
  const { measure, profile } = scope;
  const labels = profile.labels.all;
  const amounts = scope.functions;
  const others = measure.side
    ? { self: selfByLabel(scope, "other"), total: totalByLabel(scope, "other") }
    : amounts;
  const measures = measure.side
    ? differenceColumns(scope, [amounts, others])
    : shareColumns(scope, amounts);
  const least = ((profile.data.least_share ?? 0) * scope.whole) / 100;
  const rows = [...labels.keys()].filter((row) => {
    const isFrame = labels[row].kind === "function" || labels[row].kind === "nameless";
    return isFrame && (amounts.total[row] || others.total[row]) && amounts.total[row] >= least;
  });
  const whole = measure.side
    ? `Differences are B less A, in ${measure.name}${measure.noise ? "; ~ is within the noise of sampling" : ""}`
    : `Shares are of ${measure.long(scope.whole)}${scope.describe()}`;
  return {
    title: FUNCTIONS_TAB,
    columns: [
      ...measures.filter(({ leads }) => leads),
      {
        name: "function",
        type: "text",
        key: true,
        value: (row) => labels[row].name,
        mark: (row) => (labels[row].inlined ? "inlined" : ""),
      },
      ...measures.filter(({ leads }) => !leads),
      { name: "file", type: "text", key: true, value: (row) => labels[row].dso || null },
    ],
    rows: matched ? rows.filter((row) => matched[row]) : rows,
    unfiltered: rows.length,
    // By their totals, the functions at the top would always be main and its callers.
    order: `-${measures[0].name}`,
    caption: `${whole}.`,
    placeOf: (row) => ({ label: row, line: "" }),
  };
}
