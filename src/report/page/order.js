// The order of a table's rows.

const MOST_IN_NATURAL_ORDER = 10000; // rows; it is slow
const NATURAL_ORDER = new Intl.Collator("en", { numeric: true });

/**
 * The first rows in a column's order: at least `wanted` of them, or all. Absent values come last
 * either way. Changes go by their size, whatever their sign.
 * @param {number[]} rows
 * @param {import("./grid.js").Column} column
 * @param {1 | -1} sign
 * @param {number} wanted
 */
export function firstRows(rows, { type, value }, sign, wanted) {
  if (type === "text" || type === "hex") {
    const keyed = rows.map((row) => ({
      row,
      text: String(value(row))
        .toLowerCase()
        .padStart(type === "hex" ? 18 : 0),
    }));
    const known = keyed.filter(({ row }) => value(row) !== null);
    if (type === "text" && rows.length <= MOST_IN_NATURAL_ORDER)
      known.sort((a, b) => sign * NATURAL_ORDER.compare(a.text, b.text));
    else known.sort((a, b) => (a.text < b.text ? -sign : sign));
    return known.map(({ row }) => row).concat(rows.filter((row) => value(row) === null));
  }
  const sizes = new Float64Array(rows.length).map((_, at) => {
    const cell = value(rows[at]);
    return cell === null ? Infinity : sign * Math.abs(Number(cell));
  });
  const last = sizes.slice().sort()[Math.min(wanted, rows.length) - 1];
  const first = [...rows.keys()].filter((at) => sizes[at] <= last);
  return first.sort((a, b) => sizes[a] - sizes[b] || a - b).map((at) => rows[at]);
}
