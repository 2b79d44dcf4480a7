// Numbers as text.

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const THREE_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** @param {number} number */
export function count(number) {
  return WHOLE.format(number);
}

/** @param {number} number */
export function real(number) {
  return (Math.abs(number) >= 100 ? WHOLE : THREE_DIGITS).format(number);
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} number */
export function percent(number) {
  return number > 0 && number < 0.005 ? "<0.01%" : `${number.toFixed(2)}%`;
}

/** @param {number} ns */
function timeUnit(ns) {
  const step = Math.min(3, Math.max(0, Math.floor(Math.log10(Math.abs(ns) / 0.9995) / 3)));
  return { size: 1000 ** step, name: ["ns", "µs", "ms", "s"][step] };
}

/** @param {number} ns */
export function duration(ns) {
  const { size, name } = timeUnit(ns);
  return ns ? `${real(ns / size)} ${name}` : "0";
}

/**
 * A point in time, with as many digits as tell it from one that is `step` later.
 * @param {number} ns
 * @param {number} step
 * @param {number} latest of the points that it is shown with, which gives all the same unit
 */
export function instant(ns, step, latest) {
  const { size, name } = timeUnit(latest);
  return `${(ns / size).toFixed(Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9)))} ${name}`;
}

/**
 * @param {number} number
 * @param {(size: number) => string} format
 */
export function signed(number, format) {
  return `${number > 0 ? "+" : number < 0 ? "−" : ""}${format(Math.abs(number))}`;
}
