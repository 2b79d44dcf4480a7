const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const columns = Math.ceil(data.job_size / data.ranks_per_column);
const HINT = "Point at a cell, or use the arrow keys on a row. Hatched ranks have no value.";

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  element.className = className;
  return element;
}

function amount(value, unit) {
  if (value === null) return "";
  const steps = ["ns", "µs", "ms", "s"];
  for (let step = 0; unit === steps[step] && step < 3 && Math.abs(value) >= 999.5; step++) {
    value /= 1000;
    unit = steps[step + 1];
  }
  const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString("en-US", digits) + (unit ? ` ${unit}` : "");
}

// Rows of different sources never share a view.
function labelOf(row) {
  if (row.quality === "none") return `${row.name} (not counted)`;
  const marks = [row.source, row.rings === "both" ? null : row.rings && `${row.rings}-only`,
    row.quality === "modelled" && "modelled", row.translated && "translated"].filter(Boolean);
  return marks.length ? `${row.name} (${marks.join(", ")})` : row.name;
}

function collectViews() {
  const views = new Map();
  const scopes = [{ ...data, name: "(whole program)" }, ...data.regions];
  const take = (scope, row) => {
    if (!views.has(labelOf(row))) views.set(labelOf(row), []);
    views.get(labelOf(row)).push({ ...row, region: scope.name });
  };
  for (const counted of [true, false])
    for (const scope of scopes)
      for (const row of [...scope.events, ...scope.metrics])
        if ((row.quality !== "none") === counted) take(scope, row);
  for (const region of data.regions) take(region, region.calls_by_rank);
  return views;
}

const excess = (row, value) => (row.mean ? (value - row.mean) / Math.abs(row.mean) : 0);

function describe(row, rank, value) {
  const host = data.hosts[rank] ? ` on ${data.hosts[rank]}` : "";
  const percent = 100 * excess(row, value);
  return `${row.region}, rank ${rank}${host}: ${amount(value, row.unit)}, ` +
    `${Math.abs(percent).toFixed(1)}% ${percent < 0 ? "below" : "above"} the mean`;
}

function choose(cell) {
  document.querySelector(".chosen")?.classList.remove("chosen");
  cell.classList.add("chosen");
  byId("details").textContent = cell.title;
}

function drawStrip(parent, row, scale) {
  const strip = add(parent, "div", "", columns <= 64 ? "strip sparse" : "strip");
  for (let i = 0; i < row.strip.length; i += 2) {
    const [rank, value] = [row.strip[i], row.strip[i + 1]];
    const share = excess(row, value) / scale;
    const cell = add(strip, "div", "", "cell");
    cell.dataset.rank = rank;
    cell.title = describe(row, rank, value);
    cell.style.left = `${(100 * Math.floor(rank / data.ranks_per_column)) / columns}%`;
    // Half a pixel more closes the seams that rounding leaves.
    cell.style.width = `calc(${100 / columns}% + 0.5px)`;
    cell.style.background = `color-mix(in oklab, var(--${share < 0 ? "low" : "high"}) ` +
      `${Math.min(100, 100 * Math.abs(share)).toFixed(0)}%, var(--even))`;
  }
  strip.tabIndex = 0;
  strip.onpointerover = (event) => event.target !== strip && choose(event.target);
  strip.onkeydown = (event) => {
    const step = { ArrowLeft: "previousSibling", ArrowRight: "nextSibling" }[event.key];
    const chosen = strip.querySelector(".chosen");
    const next = step && (chosen ? chosen[step] : strip.firstChild);
    if (next) choose(next);
  };
}

function outliersOf(row) {
  const listed = row.outliers.slice(0, 2).map((o) => o.rank + (o.value < row.median ? " (low)" : ""));
  const rest = row.outlier_count - listed.length;
  return listed.join(", ") + (rest ? ` +${rest}` : "");
}

function draw(views) {
  const rows = [...(views.get(byId("event").value) ?? [])];
  const order = byId("order").value;
  if (order !== "first") rows.sort((a, b) => b[order] - a[order]);
  // A balanced job should look calm, so the scale never narrows below a tenth of the mean.
  const widest = rows.reduce((most, row) => Math.max(most, excess(row, row.max), -excess(row, row.min)), 0.1);
  const scale = Math.min(1, widest);
  byId("legend-low").textContent = `${(100 * scale).toFixed(0)}% below the mean`;
  byId("legend-high").textContent = `${(100 * scale).toFixed(0)}% ${widest > 1 ? "or more " : ""}above`;
  byId("details").textContent = HINT;
  byId("reason").textContent = [...new Set(rows.map((row) => row.reason).filter(Boolean))].join(" · ");

  byId("rows").replaceChildren();
  for (const row of rows) {
    const line = add(byId("rows"), "tr");
    add(line, "td", row.region + (row.quality === "scaled" ? " (scaled)" : "")).title = row.region;
    drawStrip(add(line, "td"), row, scale);
    for (const key of ["total", "min", "mean", "max"]) add(line, "td", amount(row[key], row.unit));
    const style = row.outlier_count ? "outlying" : "";
    add(line, "td", row.imbalance === null ? "" : `${(100 * row.imbalance).toFixed(1)}%`, style);
    add(line, "td", outliersOf(row), style).title = row.outliers.map((o) => o.rank).join(", ");
  }
}

function drawAxis() {
  const axis = add(byId("axis"), "div");
  const step = Math.ceil(columns / (columns <= 6 ? 6 : 4));
  for (let column = 0; column < columns && (step === 1 || column + step / 2 < columns); column += step) {
    const rank = column * data.ranks_per_column;
    add(axis, "span", rank ? String(rank) : "Rank 0").style.left = `${(100 * column) / columns}%`;
  }
}

function start() {
  const title = `${amount(data.ranks)} rank${data.ranks === 1 ? "" : "s"}` +
    (data.exclusive ? ", each region without those inside it" : "");
  byId("title").textContent = title;
  document.title = `${title} · tally`;
  if (data.missing_count) add(byId("problems"), "li", `Missing ranks: ${data.missing_text}`);
  for (const { file, reason } of data.left_out) add(byId("problems"), "li", `Left out ${file}: ${reason}`);
  for (const note of data.notes) add(byId("notes"), "li", note);
  if (data.ranks_per_column > 1)
    add(byId("notes"), "li", `A column holds ${data.ranks_per_column} ranks, and shows the one farthest from the median.`);

  const views = collectViews();
  for (const label of views.keys()) add(byId("event"), "option", label).value = label;
  byId("event").onchange = byId("order").onchange = () => draw(views);
  drawAxis();
  draw(views);
}

start();
