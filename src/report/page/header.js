// What the page says of the recording as a whole.
import { byId, element } from "./dom.js";
import { count, counted, duration, real } from "./format.js";

/** @param {import("./profile.js").Profile} profile */
function recordingFacts({ data, measures }) {
  const { recording, samples = 0, lost, truncated, throttled } = data;
  if (data.compared)
    return [`A: ${data.compared[0]}`, `B: ${data.compared[1]}`, "red grew, blue shrank"];
  const span = recording?.duration_ns ? ` in ${duration(recording.duration_ns)}` : "";
  return [
    measures.every(({ hasSamples }) => hasSamples)
      ? counted(samples, "sample") + span
      : "Exact counts",
    lost && `${count(lost)} lost`,
    truncated && `${counted(truncated, "stack")} truncated`,
    throttled && `throttled ${counted(throttled, "time")}`,
    recording?.host,
    recording?.cpu,
    recording?.kernel && `Linux ${recording.kernel}`,
  ];
}

/** @param {import("./profile.js").Profile} profile */
export function showHeader(profile) {
  const { recording, compared, damage, tree } = profile.data;
  const name = recording?.path ?? compared?.join(" → ");
  byId("title").textContent = byId("title").title = recording?.command ?? name ?? "";
  document.title = `${name} – tally`;
  byId("facts").textContent = recordingFacts(profile).filter(Boolean).join(" · ");
  byId("partial").hidden = !damage;
  byId("partial").textContent = damage ? `Partial report: ${damage.reason}` : "";

  const notes = [...profile.data.notes];
  if (tree.folded_below)
    notes.push(
      `call paths below ${real(tree.folded_below)}% keep their outer frames and their innermost, ` +
        "with [rare calls] in place of the others; --min-percent 0 keeps all",
    );
  const list = /** @type {HTMLDetailsElement} */ (byId("notes"));
  list.hidden = !notes.length;
  list.open = !profile.measures.length;
  list.replaceChildren(
    element("summary", "", counted(notes.length, "note")),
    element("ul", "", ...notes.map((note) => element("li", "", note))),
  );
}
