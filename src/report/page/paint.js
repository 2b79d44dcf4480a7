// The colours of boxes, and the facts that are told of one.
import { element } from "./dom.js";
import { counted, percent, signed } from "./format.js";
import { labelColour } from "./labels.js";
import { foldedName } from "./names.js";

/** @typedef {import("./boxes.js").Box} Box */
/** @typedef {import("./boxes.js").BoxTree} BoxTree */

/**
 * In a diff, red is what grew and blue what shrank, and the largest change is the strongest.
 * @param {import("./scope.js").Scope} scope
 * @returns {(box: Box) => string}
 */
export function boxColours({ profile, measure, total, whole }) {
  if (!measure.side) return (box) => labelColour(profile.labels.all[box.label]);
  const largest = total.amount.reduce(
    (most, amount, node) => Math.max(most, Math.abs(amount - total.other[node])),
    whole / 200,
  );
  return ({ amount, other }) => {
    const [a, b] = measure.side === "A" ? [amount, other] : [other, amount];
    const strength = measure.isNoise(a, b) ? 0 : Math.sqrt(Math.min(1, Math.abs(b - a) / largest));
    return `hsl(${b > a ? 4 : 214} ${Math.min(90, 300 * strength)}% ${88 - 22 * strength}%)`;
  };
}

/**
 * @param {BoxTree} boxes
 * @param {Box} box
 */
function boxFacts(boxes, box) {
  const { scope } = boxes;
  const { measure } = scope;
  const facts = [percent(scope.share(box.amount))];
  if (measure.side) {
    const [a, b] = measure.side === "A" ? [box.amount, box.other] : [box.other, box.amount];
    const change = a ? signed((100 * (b - a)) / a, percent) : "new";
    return [
      ...facts,
      `${measure.short(a)} → ${measure.long(b)}`,
      `${signed(b - a, (size) => measure.short(size))} (${change})${a !== b && measure.isNoise(a, b) ? ", within noise" : ""}`,
    ];
  }
  if (measure.amount) facts.push(measure.long(box.amount));
  if (measure.others.length) facts.push(`${measure.short(box.other)} of it waiting`);
  if (measure.hasSamples) facts.push(counted(boxes.samplesOf(box), "sample"));
  const self = boxes.childrenOf(box).reduce((rest, child) => rest - child.amount, box.amount);
  if (self && !boxes.callers) facts.push(`${percent(scope.share(self))} in itself`);
  return facts;
}

/**
 * The name, and the numbers.
 * @param {BoxTree} boxes
 * @param {Box} box
 */
export function describeBox(boxes, box, isFolded = true) {
  const { name, dso, inlined } = boxes.scope.profile.labels.all[box.label];
  const place = `${inlined ? " (inlined)" : ""}${dso && dso !== name ? ` in ${dso}` : ""}`;
  return [
    element("div", "name", element("strong", "", ...(isFolded ? foldedName(name) : [name])), place),
    element("div", "facts", boxFacts(boxes, box).join(" · ")),
  ];
}
