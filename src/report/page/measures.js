// What the page can measure by: an event, time on and off the CPU together, or one side of a diff.
import { count, counted, duration } from "./format.js";

export const WAITING_EVENT = "off-cpu";

export class Measure {
  /**
   * @param {string} id for the address
   * @param {import("./data").EventData} event the first of `events`
   * @param {number[]} events that add up to it
   * @param {number[]} others the events among those that are waits, or those of a diff's other side
   */
  constructor(id, event, events, others) {
    this.id = id;
    this.name = event.name;
    this.events = events;
    this.others = others;
    this.side = event.side;
    this.noise = event.noise;
    this.isTime = event.unit === "ns" && !!event.period;
    this.hasSamples = event.samples !== undefined && !event.counted;
    /** Which of the stacks' amounts shares are of. */
    this.amount = event.period ? 1 : 0;
    const isPlain = !event.source || (event.source !== "soft" && event.quality === "exact");
    this.title = event.side ? `${event.name}, widths of ${event.side}` : event.name;
    if (!isPlain) this.title += ` (${event.source}, ${event.quality})`;
  }

  /**
   * Whether sampling alone could explain the difference between the two sides of a diff.
   * @param {number} a
   * @param {number} b
   */
  isNoise(a, b) {
    return (
      !!this.noise &&
      Math.abs(b - a) <= this.noise.z * Math.sqrt(a * this.noise.b + b * this.noise.a)
    );
  }

  /** @param {number} amount */
  short(amount) {
    return this.isTime ? duration(amount) : count(amount);
  }

  /** @param {number} amount */
  long(amount) {
    return this.amount
      ? `${this.short(amount)} ${this.isTime ? "of " : ""}${this.name}`
      : counted(amount, "sample");
  }
}

/** @param {import("./data").EventData[]} events */
export function listMeasures(events) {
  const sampled = [...events.keys()].filter(
    (index) => events[index].samples || events[index].period,
  );
  const measures = sampled.map((index) => {
    const { name, side, counterpart } = events[index];
    const isFirst = events.findIndex((event) => event.name === name) === index;
    const id = isFirst ? name : `${name}~${side ?? index}`;
    return new Measure(id, events[index], [index], counterpart === undefined ? [] : [counterpart]);
  });
  const clocks = sampled.filter((index) => events[index].unit === "ns" && !events[index].side);
  const waiting = clocks.find((index) => events[index].name === WAITING_EVENT);
  const running = clocks.find((index) => index !== waiting);
  if (waiting === undefined || running === undefined) return measures;
  const both = { ...events[running], name: "time on and off CPU" };
  return [new Measure("wall", both, [running, waiting], [waiting]), ...measures];
}
