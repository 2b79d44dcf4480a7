// Runs in a page of tally's. Does what a user would, and gives the milliseconds from each click to
// the frame that shows its result.
const finish = arguments[0];
const find = (selector) => document.querySelector(selector);
const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));

function pointer(target, type, part) {
  const { left, top, width } = target.getBoundingClientRect();
  const place = { clientX: left + part * width, clientY: top + 5 };
  target.dispatchEvent(new PointerEvent(type, { ...place, pointerId: 1, bubbles: true }));
}

function drag(from, to) {
  pointer(find("#plot"), "pointerdown", from);
  pointer(find("#plot"), "pointerup", to);
}

function zoom() {
  const boxes = [...document.querySelectorAll(".frame:not(.cursor)")];
  pointer(boxes[Math.floor(boxes.length / 2)], "click", 0.5);
}

function search(text) {
  find("#search").value = text;
  find("#search").dispatchEvent(new Event("input"));
}

const STEPS = [
  ["zoom", zoom],
  ["callers of a function", () => find("#callers").click()],
  ["callers of all", () => find("#reset").click()],
  ["row among callers", () => find("tbody tr:nth-child(3)").click()],
  ["reset", () => find("#reset").click()],
  ["callees", () => find("#callees").click()],
  ["row", () => find("tbody tr:nth-child(2)").click()],
  ["next", () => find("#next").click()],
  ["range with a row", () => drag(0.02, 0.97)],
  ["reset", () => find("#reset").click()],
  ["search", () => search("1")],
  ["end of search", () => search("")],
  ["sort", () => find("th:nth-child(3)").click()],
  ["range", () => drag(0.1, 0.9)],
  ...[...document.querySelectorAll("#tabs button")]
    .reverse()
    .map((tab) => [`tab ${tab.textContent}`, () => tab.click()]),
  ["whole", () => find("#clear-range").click()],
];

async function timeSteps() {
  const times = [];
  for (const [name, step] of STEPS) {
    await painted();
    const start = performance.now();
    step();
    await painted();
    times.push([name, performance.now() - start]);
  }
  return times;
}

timeSteps().then(finish, (error) => finish(String(error)));
