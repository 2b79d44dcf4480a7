// Makes the buttons, the search field and the tabs show the state.
import { byId, element } from "./dom.js";
import { count, counted, duration, percent } from "./format.js";
import { shorterNames } from "./names.js";

/** @typedef {import("./view.js").View} View */

/** @param {string} id */
export function control(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/** @param {View} view */
function showEvents({ scope, profile }) {
  const list = /** @type {HTMLSelectElement} */ (byId("event"));
  profile.measures.forEach((measure, index) => {
    const { samples, amount } = scope.sizeOf(measure);
    const size =
      measure.hasSamples && !measure.isTime ? counted(samples, "sample") : measure.short(amount);
    list.options[index] ??= new Option("", measure.id);
    list.options[index].text = `${measure.title}: ${size}`;
  });
  list.value = scope.measure.id;
}

/**
 * @param {View} view
 * @param {number} label
 */
function briefName({ profile }, label) {
  const forms = shorterNames(profile.labels.all[label].name);
  return forms.find(({ length }) => length <= 32) ?? forms.at(-1);
}

/** @param {View} view */
function showMatches(view) {
  const { state, scope, search, picked, markedAmount, markedBoxes } = view;
  if (control("search").value !== state.search) control("search").value = state.search;
  const [what, share] = byId("matched").children;
  const name = picked < 0 ? "Matched" : briefName(view, picked);
  byId("matched").hidden = !markedAmount && !search.isMalformed;
  what.textContent = markedAmount ? `${name}` : "The pattern is malformed";
  share.textContent = markedAmount
    ? `: ${markedAmount.isLeast ? "≥ " : ""}${percent(scope.share(markedAmount.amount))}`
    : "";
  const found = markedBoxes?.found.length ?? 0;
  const all = `${count(found)}${markedBoxes?.isComplete ? "" : "+"}`;
  byId("steps").hidden = !found;
  byId("position").textContent = view.match
    ? `${state.match} of ${all}`
    : `${all} ${found === 1 ? "box" : "boxes"}`;
}

/**
 * @param {string[]} titles
 * @param {string} current
 */
export function showTabs(titles, current) {
  const tabs = byId("tabs");
  if ([...tabs.children].map((tab) => tab.textContent).join() !== titles.join())
    tabs.replaceChildren(
      ...titles.map((title) => Object.assign(element("button", "", title), { role: "tab" })),
    );
  for (const tab of tabs.querySelectorAll("button")) {
    const [was, is] = [tab.ariaSelected === "true", tab.textContent === current];
    tab.ariaSelected = String(is);
    tab.tabIndex = is ? 0 : -1;
    if (is && !was)
      tabs.scrollLeft = tab.offsetLeft - tabs.offsetLeft - (tabs.clientWidth - tab.offsetWidth) / 2;
  }
}

/** @param {View} view */
export function showControls(view) {
  const { state, scope, boxes, showsCallers } = view;
  showEvents(view);
  showMatches(view);
  byId("callers").ariaPressed = String(showsCallers);
  byId("callees").ariaPressed = String(!showsCallers);
  byId("focus").hidden = boxes.focus < 0;
  byId("focus").textContent = boxes.focus < 0 ? "" : `of ${briefName(view, boxes.focus)}`;
  control("reset").disabled = !state.zoom && !state.focus && !state.pick;
  byId("range-tools").hidden = !scope.hasRange && !state.magnified;
  byId("clear-range").textContent = duration((scope.to - scope.from) * scope.profile.sliceNs);
  control("magnify").disabled = state.range === state.magnified;
}
