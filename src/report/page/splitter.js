// The bar between the graph and the tables, which is dragged to share the height between them.
import { byId } from "./dom.js";

export function connectSplitter() {
  const [bar, graph] = [byId("splitter"), byId("graph-view")];
  const moveTo = (/** @type {number} */ y) => {
    const { top } = graph.getBoundingClientRect();
    graph.style.height = `${Math.max(0, y - top)}px`;
    byId("main").style.setProperty("--least-table", "0px");
  };
  bar.addEventListener("pointerdown", ({ pointerId }) => bar.setPointerCapture(pointerId));
  bar.addEventListener("pointermove", ({ pointerId, clientY }) => {
    if (bar.hasPointerCapture(pointerId)) moveTo(clientY - bar.offsetHeight / 2);
  });
  bar.addEventListener("dblclick", () => {
    graph.style.height = "";
    byId("main").style.removeProperty("--least-table");
  });
  bar.addEventListener("keydown", (event) => {
    const step = { ArrowUp: -40, ArrowDown: 40 }[event.key];
    if (!step) return;
    event.preventDefault();
    moveTo(graph.getBoundingClientRect().bottom + step);
  });
}
