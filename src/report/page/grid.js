const ROWS_AT_ONCE = 100;

const cellText = {
  text: String,
  hex: String,
  id: String,
  count,
  percent,
  real: (value) =>
    value >= 100 ? count(Math.round(value)) : value.toLocaleString("en-US", { maximumSignificantDigits: 3 }),
};

function compareCells(type, a, b) {
  if (type === "text") return a.localeCompare(b, "en", { numeric: true });
  return type === "hex" ? a.length - b.length || (a > b) - (a < b) : a - b;
}

// A sortable table: measures on the left, keys on the right, and flags behind the last key.
class Grid {
  constructor(table, counter, more, onName) {
    Object.assign(this, { table, counter, more, onName, test: null });
    more.addEventListener("click", () => {
      this.limit *= 2;
      this.draw();
    });
  }

  show(sheet) {
    const columns = (sheet?.columns ?? []).map((column, index) => ({ ...column, index }));
    const plain = columns.filter((column) => column.type !== "flag");
    const keys = plain.filter((column) => column.key);
    const measures = plain.filter((column) => !column.key);
    // A scale as the last key makes a histogram: the scale leads, and a long bar ends the row.
    this.bar = keys.at(-1)?.type === "count" && measures.find((column) => column.type === "percent");
    this.columns = this.bar ? [...keys, ...measures] : [...measures, ...keys];
    this.flags = columns.filter((column) => column.type === "flag");
    this.rows = [...(sheet?.rows ?? [])];
    this.count = sheet?.count ?? 0;
    this.longest = this.bar && this.rows.reduce((most, values) => Math.max(most, values[this.bar.index]), 0);
    this.sorted = null;
    // By their totals, the functions at the top would always be main and its callers.
    const self = plain.find((column) => column.name === "self_share");
    if (self) this.sort(self);
    this.search(this.test);
  }

  search(test) {
    this.test = test;
    this.limit = ROWS_AT_ONCE;
    this.draw();
  }

  sort(column) {
    this.ascending = this.sorted === column ? !this.ascending : column.key;
    this.sorted = column;
    this.rows.sort((left, right) => {
      const [a, b] = [left[column.index], right[column.index]];
      if (a === null || b === null) return (a === null) - (b === null);
      return compareCells(column.type, a, b) * (this.ascending ? 1 : -1);
    });
  }

  heading(column) {
    const heading = element("th", "", column.type);
    heading.append(element("button", column.name.replaceAll("_", " ")));
    if (column === this.sorted)
      heading.setAttribute("aria-sort", this.ascending ? "ascending" : "descending");
    heading.addEventListener("click", () => {
      this.sort(column);
      this.draw();
      this.table.querySelector("[aria-sort] button").focus({ preventScroll: true });
    });
    return heading;
  }

  cell(column, value) {
    if (value === null) return element("td", column.key ? UNKNOWN : "–", `${column.type} absent`);
    const cell = element("td", cellText[column.type](value), column.type);
    if (column.type === "percent") cell.style.setProperty("--share", `${value}%`);
    if (column.type === "text") cell.title = value;
    if (column.name === "symbol" || column.name === "dso") {
      cell.classList.add("searches");
      cell.addEventListener("click", () => this.onName(value));
    }
    return cell;
  }

  row(values) {
    const row = element("tr");
    row.append(...this.columns.map((column) => this.cell(column, values[column.index])));
    for (const flag of this.flags)
      if (values[flag.index]) row.lastChild.append(element("span", ` (${flag.name})`, "mark"));
    if (this.longest) {
      const bar = row.appendChild(element("td", "", "percent"));
      bar.style.setProperty("--share", `${(100 * values[this.bar.index]) / this.longest}%`);
    }
    return row;
  }

  draw() {
    const passes = (value) => typeof value === "string" && this.test(value);
    const rows = this.test ? this.rows.filter((values) => values.some(passes)) : this.rows;
    const shown = rows.slice(0, this.limit);
    this.table.replaceChildren();
    this.table.createTHead().insertRow().append(...this.columns.map((column) => this.heading(column)));
    const body = this.table.createTBody();
    for (const values of shown) body.append(this.row(values));
    const held = this.rows.length < this.count ? `; the page holds the first ${count(this.rows.length)}` : "";
    this.counter.textContent = `${count(shown.length)} of ${counted(this.count, "row")}${held}`;
    this.more.hidden = shown.length === rows.length;
  }
}
