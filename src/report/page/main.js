const state = { event: null, direction: data.direction, tab: null };
const graph = new FlameGraph(byId("graph"), showZoom, showDetails);
const grid = new Grid(byId("table"), byId("row-count"), byId("more"), (name) => {
  byId("search").value = name;
  search();
});

function amount(event, period) {
  return event.unit === "ns" ? duration(period) : counted(period, "event");
}

function showDetails(node) {
  const { name, dso, inlined } = node.label;
  const facts = [`${percent(graph.share(node))}, ${counted(node.samples, "sample")}`];
  if (node.period) facts.push(amount(graph.event, node.period));
  if (node.self && state.direction === "callees") facts.push(`${count(node.self)} in itself`);
  const place = `${inlined ? " (inlined)" : ""}${dso && dso !== name ? ` in ${dso}` : ""}`;
  byId("details").replaceChildren(element("strong", name), `${place}: ${facts.join(", ")}`);
}

function showZoom(node) {
  byId("reset").disabled = !node.parent;
  showDetails(node);
}

function search() {
  let test = null;
  let verdict = "";
  try {
    test = matcher(byId("search").value.trim());
  } catch {
    verdict = "The pattern is malformed";
  }
  const share = graph.search(test);
  byId("matched").textContent = test ? `Matched: ${percent(share)}` : verdict;
  grid.search(test);
}

function showTables() {
  const sheets = data.tables.filter(({ event }) => event === null || event === state.event);
  const current = sheets.find(({ title }) => title === state.tab) ?? sheets[0];
  const tabs = sheets.map((sheet) => {
    const tab = element("button", sheet.title);
    tab.addEventListener("click", () => {
      state.tab = sheet.title;
      for (const other of tabs) other.setAttribute("aria-pressed", other === tab);
      grid.show(sheet);
    });
    tab.setAttribute("aria-pressed", sheet === current);
    return tab;
  });
  byId("tabs").replaceChildren(...tabs);
  byId("tabs").hidden = tabs.length < 2;
  grid.show(current);
}

function showGraph() {
  for (const direction of ["callees", "callers"])
    byId(direction).setAttribute("aria-pressed", direction === state.direction);
  graph.show(state.direction, state.event);
  search();
}

function showEvent() {
  state.event = Number(byId("event").value);
  showTables();
  showGraph();
}

function showHeader() {
  const { path, command, host, cpu, kernel, duration_ns: span } = data.recording;
  byId("title").textContent = byId("title").title = command ?? path;
  document.title = `${path} – tally`;
  byId("facts").textContent = [
    counted(data.samples, "sample") + (span ? ` in ${duration(span)}` : ""),
    data.lost && `${count(data.lost)} lost`,
    data.truncated && `${counted(data.truncated, "stack")} truncated`,
    data.throttled && `throttled ${counted(data.throttled, "time")}`,
    host,
    cpu,
    kernel && `Linux ${kernel}`,
  ].filter(Boolean).join(" · ");
  byId("partial").hidden = !data.partial;
  byId("partial").textContent = data.partial ? `Partial report: ${data.damage.reason}` : "";
  const notes = byId("notes");
  notes.hidden = !data.notes.length;
  notes.querySelector("summary").textContent = counted(data.notes.length, "note");
  notes.querySelector("ul").append(...data.notes.map((note) => element("li", note)));
}

function listEvents() {
  data.events.forEach((event, index) => {
    if (!event.samples) return;
    const marks = event.source === "soft" || event.quality !== "exact" ? ` (${event.source}, ${event.quality})` : "";
    const text = `${event.name}${marks}: ${counted(event.samples, "sample")}`;
    byId("event").add(new Option(text, index));
  });
}

function listen() {
  byId("event").addEventListener("change", showEvent);
  byId("search").addEventListener("input", search);
  byId("reset").addEventListener("click", () => graph.zoom(graph.root));
  for (const direction of ["callees", "callers"]) {
    byId(direction).disabled = !data[direction];
    byId(direction).addEventListener("click", () => {
      state.direction = direction;
      showGraph();
    });
  }
  addEventListener("keydown", (event) => {
    if (event.target === byId("search")) return;
    if (event.key === "Escape") graph.zoom(graph.root);
    if (event.key === "/") {
      event.preventDefault();
      byId("search").focus();
    }
  });
}

showHeader();
listEvents();
if (byId("event").length) {
  listen();
  showEvent();
} else {
  byId("controls").hidden = true;
  byId("notes").open = true;
  document.querySelector("main").replaceChildren(element("p", "There are no samples to show."));
}
