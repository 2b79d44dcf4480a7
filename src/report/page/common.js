const data = JSON.parse(document.getElementById("data").textContent);
const UNKNOWN = "[unknown]";

function byId(id) {
  return document.getElementById(id);
}

// All text from the recording enters the page as textContent, never as markup.
function element(tag, text = "", className = "") {
  const made = document.createElement(tag);
  made.textContent = text;
  made.className = className;
  return made;
}

function count(number) {
  return number.toLocaleString("en-US");
}

function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

function percent(number) {
  return `${number.toFixed(2)}%`;
}

function duration(ns) {
  const [size, unit] = ns >= 1e9 ? [1e9, "s"] : ns >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
  return `${(ns / size).toLocaleString("en-US", { maximumSignificantDigits: 3 })} ${unit}`;
}

// A test for names; null without a query. Throws if a /pattern/ is malformed.
function matcher(query) {
  if (!query) return null;
  const pattern = /^\/(.+)\/$/.exec(query);
  if (pattern) {
    const expression = new RegExp(pattern[1], "i");
    return (text) => expression.test(text);
  }
  const lower = query.toLowerCase();
  return (text) => text.toLowerCase().includes(lower);
}
