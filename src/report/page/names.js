// Shorter forms of C++ and Rust names.
import { element } from "./dom.js";

const LONGEST_UNFOLDED = 64;

// An operator's own signs, and an arrow, are no brackets.
const NAME_TOKENS = /\boperator\s*(?:<=>|<<=?|>>=?|->\*?|[<>]=?|\(\))|->|::|[<>(){}]/g;

/**
 * Splits a name so that the parts with odd indexes are its template arguments. One whose brackets
 * do not match stays whole, and so does the type in Rust's `<Type as Trait>::method`.
 * @param {string} name
 */
function splitArguments(name) {
  const parts = [];
  /** @type {boolean[]} */
  const open = []; // whether each open bracket has arguments
  let start = 0;
  for (const { 0: token, index } of name.matchAll(NAME_TOKENS)) {
    if (token === "<") {
      const hasArguments = /[^\s(,:<]/.test(name[index - 1] ?? " ") || name.endsWith("< ", index);
      if (hasArguments && !open.includes(true)) parts.push(name.slice(start, (start = index + 1)));
      open.push(hasArguments);
    } else if (token === ">") {
      if (!open.length) return [name];
      if (open.pop() && !open.includes(true)) parts.push(name.slice(start, (start = index)));
    }
  }
  return open.length ? [name] : [...parts, name.slice(start)];
}

/**
 * The name with its template arguments folded, then without its parameters, and then with fewer and
 * fewer of its scopes, down to the method's own name.
 * @param {string} name
 */
export function shorterNames(name) {
  const folded = splitArguments(name)
    .map((part, index) => (index % 2 ? "…" : part))
    .join("");
  const starts = [0];
  let [depth, end] = [0, folded.length];
  for (const { 0: token, index } of folded.matchAll(NAME_TOKENS)) {
    if (token === "(" && !depth && /[^\s:]/.test(folded[index - 1] ?? " ")) end = index;
    if (token === "::" && !depth) [starts[starts.length], end] = [index + 2, folded.length];
    if (token.length === 1) depth += "<({".includes(token) ? 1 : -1;
  }
  // A lambda's operator, or Rust's closure, says nothing without the scope before it.
  if (starts.length > 2 && /^(operator\(\)|\{)/.test(folded.slice(starts.at(-1)))) starts.pop();
  const scoped = starts.map((start) => folded.slice(start, end));
  return [folded, ...scoped, scoped[scoped.length - 1].replace(/<…>|\[abi:\w+\]/g, "")].filter(
    Boolean,
  );
}

/**
 * A name whose template arguments show as an ellipsis, but are copied with it. A short one
 * stays whole, since its arguments may be all that tells it from an overload.
 * @param {string} name
 */
export function foldedName(name) {
  if (name.length <= LONGEST_UNFOLDED) return [name];
  return splitArguments(name).map((part, index) =>
    index % 2 ? element("span", "folded", part) : part,
  );
}
