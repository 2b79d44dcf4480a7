// Draws a function's source lines beside its instructions. Choosing one of either marks its
// counterparts in the other.
import { byId, element, hit, isSelectingText, roveFocus } from "./dom.js";
import { count, percent } from "./format.js";
import { foldedName } from "./names.js";

/** @typedef {import("./annotations.js").Annotation} Annotation */
/** @typedef {import("./annotations.js").Cost} Cost */
/** @typedef {import("./scope.js").Scope} Scope */

const SHORT_LISTING = 120; // rows; of a longer one, those far from any count are left out
const ROWS_AROUND = 3;

/**
 * @template {Cost} Row
 * @param {Row[]} rows
 */
function rowsNearCounts(rows) {
  const isNear = (/** @type {Row} */ _, /** @type {number} */ at) =>
    rows
      .slice(Math.max(0, at - ROWS_AROUND), at + ROWS_AROUND + 1)
      .some(({ self, calls }) => self || calls);
  return new Set(rows.length > SHORT_LISTING ? rows.filter(isNear) : rows);
}

/** @param {string} path */
function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

export class Listing {
  #lines = byId("source-lines");
  #instructions = byId("instructions");
  /** @type {WeakMap<Element, string[]>} The ids of the lines that a row is or belongs to. */
  #idsOf = new WeakMap();
  /** @type {Annotation | undefined} */
  #shown;

  constructor() {
    for (const pane of [this.#lines, this.#instructions]) {
      roveFocus(pane, ".row");
      pane.addEventListener("focusin", (event) => this.#choose(hit(event, ".row"), false));
      pane.addEventListener(
        "click",
        (event) => !isSelectingText() && this.#followJump(hit(event, ".jump")),
      );
    }
  }

  /**
   * @param {Scope} scope
   * @param {{ annotation: Annotation, source: number } | undefined} opened
   * @param {string} place "file:line" to start at; without it, the hottest line
   */
  show(scope, opened, place) {
    byId("row-count").textContent = "";
    byId("caption").replaceChildren(...this.#caption(scope, opened?.annotation));
    if (opened?.annotation === this.#shown) return;
    this.#shown = opened?.annotation;
    this.#lines.replaceChildren();
    this.#instructions.replaceChildren();
    if (!opened) return;
    const { annotation, source } = opened;
    // Exact counts are shown as they are, and samples as shares.
    const widest = scope.measure.hasSamples
      ? "100.00%"
      : count(Math.max(annotation.cost.self, annotation.cost.calls));
    byId("listing").style.setProperty("--digits", String(Math.max(5, widest.length)));
    byId("listing").classList.toggle("with-calls", annotation.cost.calls > 0);
    this.#drawLines(scope, annotation);
    this.#drawInstructions(scope, annotation);

    const named = annotation.sources.flatMap(({ file, lines }) =>
      lines.filter(({ number }) => `${baseName(file)}:${number}` === place),
    );
    const lines = named.length ? named : (annotation.sources[source]?.lines ?? []);
    const [hottest] = [...lines].sort((a, b) => b.self + b.calls - a.self - a.calls);
    const row = hottest
      ? this.#rowsOf(this.#lines, hottest.id)[0]
      : this.#hottest([...this.#instructions.querySelectorAll(".row")]);
    for (const pane of [this.#lines, this.#instructions])
      pane.querySelector(".row")?.setAttribute("tabindex", "0");
    this.#choose(row, true);
  }

  /**
   * @param {Scope} scope
   * @param {Annotation | undefined} annotation
   */
  #caption(scope, annotation) {
    if (!annotation)
      return [
        "The page holds the code of the costliest functions, and not of this one. Try tally annotate.",
      ];
    const { data, cost } = annotation;
    const calls = cost.calls ? ` and ${percent(scope.share(cost.calls))} in calls` : "";
    const notes = data.notes.map((note) => ` Note: ${note}.`).join("");
    return [
      element("strong", "", ...foldedName(data.title)),
      ` in ${data.dso}: ${percent(scope.share(cost.self))} in itself${calls}, of ${scope.measure.long(scope.whole)}${scope.describe()}.${notes}`,
    ];
  }

  /**
   * @param {Scope} scope
   * @param {Cost} cost
   * @param {Cost} whole what the bars are parts of
   * @param {...Node} content
   */
  #row(scope, cost, whole, ...content) {
    const cells = /** @type {const} */ (["self", "calls"]).map((kind) => {
      if (!cost[kind]) return element("span", kind);
      const [share, amount] = [percent(scope.share(cost[kind])), scope.measure.long(cost[kind])];
      const cell = element("span", kind, scope.measure.hasSamples ? share : count(cost[kind]));
      cell.title = `${amount}, ${share}`;
      cell.style.setProperty("--share", `${(100 * cost[kind]) / whole[kind]}%`);
      return cell;
    });
    const row = element("div", "row", ...cells, ...content);
    row.tabIndex = -1;
    row.dataset.cost = String(cost.self + cost.calls);
    return row;
  }

  /** @param {...(string | Node)} title */
  #heading(...title) {
    return element(
      "div",
      "heading",
      element("span", "self", "self"),
      element("span", "calls", "calls"),
      element("span", "title", ...title),
    );
  }

  /**
   * @param {Scope} scope
   * @param {Annotation} annotation
   */
  #drawLines(scope, { sources, cost }) {
    sources.forEach(({ symbol, inlined, file, lines }, index) => {
      const hasCost = (/** @type {Cost} */ { self, calls }) => self + calls > 0;
      if (index && !lines.some(hasCost)) return;
      const heading = this.#heading(
        baseName(file),
        ...(inlined ? [": inlined ", ...foldedName(symbol ?? "")] : []),
      );
      const part = this.#lines.appendChild(element("section", "", heading));
      heading.title = file;
      let before = -1;
      for (const line of rowsNearCounts(lines)) {
        if (line.text === null && !hasCost(line)) continue;
        const row = this.#row(
          scope,
          line,
          cost,
          element("span", "number", String(line.number || "?")),
          element("code", "", line.text ?? ""),
        );
        row.classList.toggle("after-gap", before >= 0 && line.number > before + 1);
        this.#idsOf.set(part.appendChild(row), [line.id]);
        before = line.number;
      }
    });
  }

  /**
   * @param {Scope} scope
   * @param {Annotation} annotation
   */
  #drawInstructions(scope, { instructions, loops, cost }) {
    const part = this.#instructions.appendChild(
      element("section", "", this.#heading("instructions")),
    );
    const shown = rowsNearCounts(instructions);
    const named = new Set();
    instructions.forEach((instruction, index) => {
      if (!shown.has(instruction)) return;
      const { address, text, target, followsOn } = instruction;
      const code = element("code", "", text);
      code.style.setProperty("--loops", String(instruction.loops.length));
      if (target) {
        const jump = code.appendChild(
          element("span", "jump", BigInt(target) > BigInt(address) ? "↓" : "↑"),
        );
        jump.dataset.target = target;
        jump.title = `Go to ${target}`;
      }
      for (const loop of instruction.loops.filter(
        (loop) => !named.has(loop) && loops[loop].self + loops[loop].calls,
      )) {
        named.add(loop);
        code.append(
          element(
            "span",
            "loop",
            `loop: ${percent(scope.share(loops[loop].self + loops[loop].calls))}`,
          ),
        );
      }
      const row = this.#row(
        scope,
        instruction,
        cost,
        element("span", "number", address.slice(2)),
        code,
      );
      row.dataset.address = address;
      row.classList.toggle(
        "after-gap",
        index > 0 && !(followsOn && shown.has(instructions[index - 1])),
      );
      this.#idsOf.set(part.appendChild(row), instruction.lines);
    });
  }

  /**
   * @param {HTMLElement} pane
   * @param {string} id
   */
  #rowsOf(pane, id) {
    return [...pane.querySelectorAll(".row")].filter((row) => this.#idsOf.get(row)?.includes(id));
  }

  /** @param {Element[]} rows */
  #hottest(rows) {
    const costOf = (/** @type {Element} */ row) => Number(row.getAttribute("data-cost"));
    return rows.reduce((best, row) => (costOf(row) > costOf(best) ? row : best), rows[0]);
  }

  /**
   * @param {Element | null | undefined} row
   * @param {boolean} always whether to scroll even if it can be seen
   */
  #scrollTo(row, always) {
    const pane = row?.closest(".pane");
    if (!row || !pane) return;
    const above = row.getBoundingClientRect().top - pane.getBoundingClientRect().top;
    if (always || above < 24 || above > pane.clientHeight - 24)
      pane.scrollTop += above - pane.clientHeight / 2;
  }

  /**
   * @param {Element | null | undefined} row
   * @param {boolean} centres
   */
  #choose(row, centres) {
    if (!row) return;
    const other = this.#lines.contains(row) ? this.#instructions : this.#lines;
    const counterparts = (this.#idsOf.get(row) ?? []).flatMap((id) => this.#rowsOf(other, id));
    for (const chosen of byId("listing").querySelectorAll(".chosen"))
      chosen.classList.remove("chosen");
    for (const chosen of [row, ...counterparts]) chosen.classList.add("chosen");
    this.#scrollTo(other === this.#lines ? counterparts[0] : this.#hottest(counterparts), centres);
    if (centres) this.#scrollTo(row, true);
  }

  /** @param {HTMLElement | null} jump */
  #followJump(jump) {
    const row = jump && this.#instructions.querySelector(`[data-address="${jump.dataset.target}"]`);
    if (row instanceof HTMLElement) row.focus();
  }

  focus() {
    const pane = this.#lines.firstChild ? this.#lines : this.#instructions;
    /** @type {HTMLElement | null} */ (
      pane.querySelector(".chosen") ?? pane.querySelector(".row")
    )?.focus();
  }
}
