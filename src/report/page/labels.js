// What a box stands for: a function, a group of stacks such as a command, or frames that are folded.

/** @typedef {import("./data").Keys} Keys */
/**
 * @typedef {object} Label
 * @property {string} id for the address; it outlasts a new recording of the same program
 * @property {string} name
 * @property {string} dso
 * @property {boolean} inlined
 * @property {"function" | "nameless" | "group" | "folded"} kind
 */

export const UNKNOWN = "[unknown]";

/** @param {string} text */
function hashOf(text) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash >>> 0;
}

/**
 * What code without a name goes by.
 * @param {import("./data").Cell | undefined} dso
 */
export function namelessIn(dso) {
  const file = String(dso ?? UNKNOWN);
  return file.startsWith("[") ? file : `[${file}]`;
}

/**
 * @param {Keys} keys
 * @returns {Omit<Label, "id">}
 */
function frameLabel({ inlined, dso, ...keys }) {
  const parts = Object.values(keys).filter((value) => value !== null);
  const named = parts.length > 0 || Object.keys(keys).length === 0;
  const name = parts.join(" ") || (named ? String(dso ?? UNKNOWN) : namelessIn(dso));
  const kind = named && name !== "[truncated]" ? "function" : "nameless";
  return { name, dso: String(dso ?? ""), inlined: !!inlined, kind };
}

/** @param {Keys} keys */
function groupName(keys) {
  return Object.entries(keys)
    .filter(([key]) => key !== "event")
    .map(([key, value]) => (key === "comm" ? "" : `${key} `) + (value ?? UNKNOWN))
    .join(", ");
}

/** Numbers the distinct labels of a page. */
export class Labels {
  /** @type {Label[]} */
  all = [];
  /** @type {Map<string, number>} */
  #byId = new Map();

  /** @param {import("./data").PageData} data */
  constructor({ frames, groups = [] }) {
    const other = { dso: "", inlined: false };
    this.root = this.#add({ ...other, name: "all", kind: "folded" });
    /** The number of each label of the data. */
    this.numbers = [
      ...frames.map((keys) => (keys ? this.#add(frameLabel(keys)) : -1)),
      this.#add({ ...other, name: "[rare calls]", kind: "folded" }),
      ...groups.map((keys) => this.#add({ ...other, name: groupName(keys), kind: "group" })),
    ];
  }

  /**
   * The id that the label has, or else the one that it would get.
   * @param {Omit<Label, "id">} label
   */
  #idOf({ name, dso, inlined, kind }) {
    for (let hash = hashOf(`${name} ${dso} ${inlined} ${kind}`); ; hash++) {
      const id = hash.toString(36);
      const known = this.all[this.find(id)];
      if (!known || (known.name === name && known.dso === dso && known.inlined === inlined))
        return id;
    }
  }

  /** @param {Omit<Label, "id">} label */
  #add(label) {
    const id = this.#idOf(label);
    if (!this.#byId.has(id)) this.#byId.set(id, this.all.push({ ...label, id }) - 1);
    return this.find(id);
  }

  /**
   * @param {string} id
   * @returns {number} -1 if no label has it
   */
  find(id) {
    return this.#byId.get(id) ?? -1;
  }

  /**
   * @param {import("./data").Cell} symbol
   * @param {import("./data").Cell | undefined} dso if it is known
   */
  findFunction(symbol, dso) {
    if (dso !== undefined) return this.findFrame({ dso, symbol });
    return this.all.findIndex(({ name, inlined }) => name === symbol && !inlined);
  }

  /** @param {Keys} keys such as `dso` and `symbol` */
  findFrame(keys) {
    return this.find(this.#idOf(frameLabel(keys)));
  }
}

/**
 * Warm for programs, blue for the kernel, green for generated code, grey for what has no name.
 * Libraries are yellower than the program.
 * @param {Label} label
 */
export function labelColour({ id, dso, kind }) {
  const shade = (parseInt(id, 36) % 101) / 100;
  if (kind !== "function") return kind === "nameless" ? "hsl(210 6% 78%)" : "hsl(215 22% 84%)";
  if (dso.startsWith("[JIT]")) return `hsl(${95 + 40 * shade} 48% 72%)`;
  if (dso.startsWith("[") && dso !== "[vdso]") return `hsl(${192 + 24 * shade} 65% 77%)`;
  const [least, range] = /\.so\b|^\[/.test(dso) ? [30, 24] : [8, 22];
  return `hsl(${least + range * shade} 90% ${75 - 3 * shade}%)`;
}
