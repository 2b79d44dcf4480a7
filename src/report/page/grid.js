// Draws a table, some rows at a time as it is scrolled.
import { byId, element, hit, isSelectingText, roveFocus } from "./dom.js";
import { count, counted, percent, real } from "./format.js";
import { UNKNOWN } from "./labels.js";
import { foldedName } from "./names.js";
import { firstRows } from "./order.js";

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {import("./data").ColumnData["type"] | "change"} type
 * @property {(row: number) => import("./data").Cell} value
 * @property {(value: number, row: number) => string} [text] in place of the type's own
 * @property {(row: number) => string} [mark] a remark after the value
 * @property {boolean} [key] it names the row, and is no measure
 * @property {boolean} [leads] it stays beside the name in a narrow window
 */
/** @typedef {{ label: number, line: string }} Place A row's function or -1, and "file:line" or "" */
/**
 * @typedef {object} Table
 * @property {string} title
 * @property {Column[]} columns
 * @property {number[]} rows
 * @property {number} unfiltered how many rows there are without the search
 * @property {string} order the column to sort by unless the user chose one; "-" in front for falling
 * @property {string} caption
 * @property {(row: number) => Place} placeOf
 * @property {boolean} [isHistogram]
 */

const ROWS_AT_ONCE = 40;

/**
 * @param {Table} table
 * @param {string} order
 */
function sortColumn({ columns }, order) {
  return columns.find(({ name }) => name === order.replace(/^-/, ""));
}

export class Grid {
  #view = byId("table-view");
  #head = /** @type {HTMLTableRowElement} */ (this.#view.querySelector("thead tr"));
  #body = /** @type {HTMLTableSectionElement} */ (this.#view.querySelector("tbody"));
  /** @type {Table | undefined} */
  #table;
  #order = "";
  /** @type {number[]} In order, as far as that was needed. */
  #rows = [];
  #picked = -1;
  #longestBar = 100;

  /**
   * @param {object} listener
   * @param {(order: string) => void} listener.sort
   * @param {(place: Place) => void} listener.pick
   * @param {(place: Place) => void} listener.openSource
   * @param {(label: number) => boolean} listener.hasSource
   */
  constructor(listener) {
    this.listener = listener;
    roveFocus(this.#head, "button");
    roveFocus(this.#body, "tr");
    this.#view.addEventListener("scroll", () => {
      if (this.#view.scrollTop + 2 * this.#view.clientHeight > this.#view.scrollHeight)
        this.#addRows();
    });
    this.#body.addEventListener("click", (event) => {
      const place = this.placeAt(hit(event, "tr"));
      if (place && !isSelectingText())
        (hit(event, "button") ? listener.openSource : listener.pick)(place);
    });
    this.#body.addEventListener("keydown", (event) => {
      const place = this.placeAt(hit(event, "tr"));
      if (!place || (event.key !== "Enter" && event.key !== " ")) return;
      event.preventDefault();
      listener.pick(place);
    });
  }

  /**
   * @param {Element | null} row
   * @returns {Place | undefined} if it is a row of this table that has a function
   */
  placeAt(row) {
    if (!(row instanceof HTMLTableRowElement) || row.parentNode !== this.#body) return undefined;
    const place = this.#table?.placeOf(this.#rows[row.sectionRowIndex]);
    return place && place.label >= 0 ? place : undefined;
  }

  focus() {
    /** @type {HTMLElement | null} */ (this.#body.querySelector("[tabindex='0']"))?.focus();
  }

  /**
   * The rows stay as they are while only the choice changes, so that text can be selected in them.
   * @param {Table} table
   * @param {string} wanted the order that the user chose, if any
   * @param {number} picked a label
   */
  show(table, wanted, picked) {
    const order = sortColumn(table, wanted) ? wanted : table.order;
    this.#picked = picked;
    if (table !== this.#table || order !== this.#order) {
      this.#table = table;
      this.#order = order;
      this.#rows = [];
      this.#draw(table);
    }
    for (const row of this.#body.rows) this.#markIfPicked(table, row);
    const { rows, unfiltered } = table;
    byId("row-count").textContent =
      `${rows.length < unfiltered ? `${count(rows.length)} of ` : ""}${counted(unfiltered, "row")}.`;
    byId("caption").textContent = table.caption;
  }

  /** @param {Table} table */
  #draw(table) {
    const hadFocus = [this.#head, this.#body].find((part) => part.contains(document.activeElement));
    const bars = table.isHistogram
      ? table.rows.map((row) => Number(table.columns[0].value(row)))
      : [100];
    this.#longestBar = bars.reduce((most, bar) => Math.max(most, bar), 0);
    this.#view.classList.toggle("histogram", !!table.isHistogram);
    this.#head.replaceChildren(...table.columns.map((column) => this.#heading(column)));
    const stop = /** @type {HTMLElement} */ (
      this.#head.querySelector("[aria-sort] button") ?? this.#head.querySelector("button")
    );
    stop.tabIndex = 0;
    this.#body.replaceChildren();
    this.#view.scrollTop = 0;
    this.#addRows(Math.max(ROWS_AT_ONCE, Math.ceil(innerHeight / 24)));
    if (hadFocus === this.#head) stop.focus();
    else if (hadFocus) this.focus();
  }

  /** @param {Column} column */
  #heading(column) {
    const button = element("button", "", column.name);
    const heading = element("th", column.type, button);
    const isRising = this.#order === column.name;
    const isSorted = isRising || this.#order === `-${column.name}`;
    button.tabIndex = -1;
    if (isSorted) heading.ariaSort = isRising ? "ascending" : "descending";
    const rises = isSorted ? !isRising : column.key;
    heading.addEventListener("click", () =>
      this.listener.sort(`${rises ? "" : "-"}${column.name}`),
    );
    return heading;
  }

  /**
   * @param {Column} column
   * @param {number} row
   */
  #cell(column, row) {
    const value = column.value(row);
    const cell = element("td", `${column.type}${column.leads ? " leads" : ""}`);
    cell.dataset.name = column.name;
    if (value === null) {
      cell.classList.add("absent");
      cell.append(column.key ? UNKNOWN : "–");
    } else if (typeof value !== "number") {
      cell.append(...foldedName(String(value)));
      cell.title = String(value);
    } else {
      cell.append(
        (column.text ?? { count, percent, real }[String(column.type)] ?? String)(value, row),
      );
      if (column.type === "percent")
        cell.style.setProperty(
          "--share",
          `${(100 * value) / (column.leads ? this.#longestBar : 100)}%`,
        );
      if (column.type === "change" && value) cell.classList.add(value > 0 ? "grew" : "shrank");
    }
    const mark = column.mark?.(row);
    if (mark) cell.dataset.mark = mark;
    return cell;
  }

  /**
   * @param {Table} table
   * @param {HTMLTableRowElement} row
   */
  #markIfPicked(table, row) {
    row.ariaSelected = String(
      this.#picked >= 0 && table.placeOf(this.#rows[row.sectionRowIndex]).label === this.#picked,
    );
  }

  #addRows(more = ROWS_AT_ONCE) {
    const table = this.#table;
    const first = this.#body.rows.length;
    if (!table) return;
    const column = sortColumn(table, this.#order);
    if (this.#rows.length < Math.min(first + more, table.rows.length))
      this.#rows = column
        ? firstRows(table.rows, column, this.#order.startsWith("-") ? -1 : 1, 4 * (first + more))
        : table.rows;
    for (const row of this.#rows.slice(first, first + more)) {
      const line = this.#body.appendChild(
        element("tr", "", ...table.columns.map((column) => this.#cell(column, row))),
      );
      const { label } = table.placeOf(row);
      line.tabIndex = line.sectionRowIndex ? -1 : 0;
      line.classList.toggle("picks", label >= 0);
      const name = line.cells[table.columns.findIndex(({ leads }) => !leads)];
      name?.classList.add("name");
      if (this.listener.hasSource(label)) {
        const button = element("button", "opens-source");
        button.ariaLabel = "Source";
        button.tabIndex = -1;
        name.prepend(button);
      }
      this.#markIfPicked(table, line);
    }
  }
}
