// What the user has chosen, kept in the address, so that Back, reloading and a link all restore it.

/** Each value is a text, and empty by default. A label is given by its id. */
export const DEFAULT_STATE = {
  event: "",
  /** Thread ids with "_" between them. */
  threads: "",
  range: "",
  /** The range to which the timeline is magnified. */
  magnified: "",
  /** "callers" or "callees". */
  direction: "",
  /** The label at the graph's root. */
  focus: "",
  /** The labels from there to the box that fills the width, with "." between them. */
  zoom: "",
  /** The label that was clicked last, for Callers and Source. */
  subject: "",
  /** The label that is marked, in place of those that the search finds. */
  pick: "",
  search: "",
  /** Which of the marked boxes is current, from 1. */
  match: "",
  tab: "",
  /** Each table's order, as in "Functions:-total share|Data:symbol". */
  sort: "",
  /** The line of the source that is shown, as "file:line". */
  line: "",
};

/** @typedef {typeof DEFAULT_STATE} State */

/** @returns {State} */
export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const state = { ...DEFAULT_STATE };
  for (const key of /** @type {(keyof State)[]} */ (Object.keys(state)))
    state[key] = given.get(key) ?? "";
  return state;
}

/**
 * @param {State} state
 * @param {boolean} isStep whether Back is to undo it alone
 * @param {number} scroll the graph's position before, to which Back returns
 */
export function writeAddress(state, isStep, scroll) {
  const hash = new URLSearchParams(Object.entries(state).filter(([, value]) => value)).toString();
  if (hash === location.hash.slice(1)) return;
  if (isStep) keepScroll(scroll);
  history[isStep ? "pushState" : "replaceState"](null, "", `#${hash}`);
}

/** @param {number} scroll */
export function keepScroll(scroll) {
  history.replaceState({ scroll }, "");
}

/** @returns {number | undefined} */
export function keptScroll() {
  return history.state?.scroll;
}

/**
 * @param {string} sort
 * @param {string} title
 */
export function orderOf(sort, title) {
  return (
    sort
      .split("|")
      .find((part) => part.startsWith(`${title}:`))
      ?.slice(title.length + 1) ?? ""
  );
}

/**
 * @param {string} sort
 * @param {string} title
 * @param {string} order
 */
export function withOrder(sort, title, order) {
  return [
    ...sort.split("|").filter((part) => part && !part.startsWith(`${title}:`)),
    `${title}:${order}`,
  ].join("|");
}
