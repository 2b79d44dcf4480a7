// Starts the page, and connects its buttons and keys.
import { control } from "./controls.js";
import { byId, element, hit, roveFocus } from "./dom.js";
import { showHeader } from "./header.js";
import { loadData } from "./load.js";
import { Page } from "./page.js";
import { Profile } from "./profile.js";
import { connectSplitter } from "./splitter.js";

/** @param {Page} page */
function connectButtons(page) {
  const clicks = {
    callees: () => page.turn("callees"),
    callers: () => page.turn("callers"),
    focus: () => page.reset(),
    reset: () => page.reset(),
    previous: () => page.step(-1),
    next: () => page.step(1),
    magnify: () => page.go({ magnified: page.view.state.range }),
    "clear-range": () => page.go({ range: "", magnified: "", match: "" }),
    "open-source": () => page.openSource(page.graph.cursor.label),
    skip: () => page.focusTab(),
    "show-help": showHelp,
  };
  for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
  byId("event").addEventListener("change", () =>
    page.go({ event: control("event").value, match: "" }),
  );
  byId("search").addEventListener("input", () => page.search(control("search").value));
  byId("search").addEventListener(
    "keydown",
    ({ key, shiftKey }) => key === "Enter" && page.step(shiftKey ? -1 : 1),
  );
  roveFocus(byId("tabs"), "button");
  byId("tabs").addEventListener("click", (event) => {
    const tab = hit(event, "button")?.textContent;
    if (tab) page.go({ tab });
  });
}

function showHelp() {
  /** @type {HTMLDialogElement} */ (byId("help")).showModal();
}

/** @param {Page} page */
function connectKeys(page) {
  /** @type {Record<string, () => void>} */
  const keys = {
    Escape: () => page.widen(),
    "/": () => control("search").select(),
    "?": showHelp,
    n: () => page.step(1),
    N: () => page.step(-1),
    c: () => page.turn(page.view.showsCallers ? "callees" : "callers"),
    s: () => page.openSource(),
    g: () => page.graph.focus(),
    t: () => page.focusTab(),
  };
  addEventListener("keydown", (event) => {
    if (
      hit(event, "input, select, dialog") ||
      event.ctrlKey ||
      event.metaKey ||
      event.altKey ||
      !keys[event.key]
    )
      return;
    event.preventDefault();
    keys[event.key]();
  });
}

/** @param {import("./data").PageData} data */
function start(data) {
  const profile = new Profile(data);
  showHeader(profile);
  byId("status").textContent = profile.measures.length ? "" : "There are no samples to show.";
  if (!profile.measures.length) return;
  byId("main").hidden = false;
  const page = new Page(profile);
  connectButtons(page);
  connectKeys(page);
  connectSplitter();
}

loadData()
  .then(start)
  .catch((error) => {
    byId("status").replaceChildren(element("strong", "", `The page cannot be shown: ${error}`));
    throw error;
  });
