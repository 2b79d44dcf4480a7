// The data of a page, as ../html writes it. A page of two profiles has only what is not optional,
// and `compared`.

export type Cell = string | number | boolean | null;
export type Keys = Record<string, Cell>;

export interface EventData {
  name: string;
  unit: "ns" | "events";
  period: number | null;
  samples?: number;
  source?: string;
  quality?: string;
  /** Every event was counted, so there are no samples to speak of. */
  counted?: boolean;
  side?: "A" | "B";
  counterpart?: number;
  /** The mean periods of A and B, 0 where all was counted, and how many deviations are noise. */
  noise?: { a: number; b: number; z: number };
}

/** Parallel lists with an item for each entry. An empty list stands for zeros. */
export interface SeriesData {
  count: number;
  keeps_empty_rows: boolean;
  slice_steps: number[];
  row_steps: number[];
  tracks: number[];
  /** An index of `functions`, plus one. */
  functions: number[];
  latencies: number[];
  amounts: number[][];
}

/** `of` and `per` have a bit for each amount that they add; a percentile's `per` is its percentage. */
export interface Rule {
  kind: "fixed" | "sum" | "most" | "share" | "rate" | "mean" | "percentile";
  of: number;
  per: number;
  whole: string | null;
}

export interface ColumnData {
  name: string;
  type: "text" | "count" | "id" | "hex" | "flag" | "real" | "percent";
  key: boolean;
  rule?: Rule;
}

export interface TableData {
  title: string;
  columns: ColumnData[];
  /** Of the whole recording. The series has one more row, for all that is left out here. */
  rows: Cell[][];
  series?: SeriesData;
}

export type InstructionData = [
  address: string,
  text: string | null,
  /** Of the function or variable that it names. */
  label: string | null,
  jumpTarget: string | null,
  loop: number | null,
  /** Pairs of an index of `sources` and a line, the innermost first. */
  places: number[],
  seriesRows: number[],
  /** What its calls cost in each event; empty if nothing. */
  calls: number[],
];

export interface FunctionData {
  dso: string;
  symbol: string | null;
  title: string;
  notes: string[];
  /** Its own lines, and then those of the functions that are inlined into it. */
  sources: {
    symbol: string | null;
    inlined: boolean;
    file: string;
    lines: [number, string | null][];
  }[];
  loop_parents: (number | null)[];
  /** Null stands for some that are left out. */
  instructions: (InstructionData | null)[];
}

/** Of an exact call graph, whose smallest stacks are missing from the tree. */
export interface CountedFunction {
  event: number;
  label: number;
  calls: number;
  self: number;
  /** 0 if it is not known. */
  total: number;
}

export interface PageData {
  events: EventData[];
  notes: string[];
  /** A label is an index of `frames`, or their number for folded frames, or one of `groups` after that. */
  tree: {
    parent_distances: number[];
    labels: number[];
    folded_below: number;
    hidden: { event: number; label: number; amount: number }[];
  };
  frames: (Keys | null)[];
  tracks: { event: number; comm?: string | null; pid?: number | null; tid?: number | null }[];
  /** Its rows are nodes of the tree, and its amounts samples and period. */
  stacks: SeriesData;

  compared?: [string, string];
  recording?: {
    path: string;
    command: string | null;
    host: string | null;
    cpu: string | null;
    kernel: string | null;
    duration_ns: number | null;
  };
  damage?: { reason: string } | null;
  samples?: number;
  lost?: number;
  truncated?: number;
  throttled?: number;
  shows_callers?: boolean;
  first_tab?: string | null;
  least_share?: number;
  /** Null if the samples have no times. */
  slice_ns?: number | null;
  groups?: Keys[];
  functions?: { dso: string | null; symbol: string | null }[];
  counted_functions?: CountedFunction[];
  tables?: TableData[];
  /** The hottest function comes first. The series' amounts are samples and period. */
  code?: { series: SeriesData; functions: FunctionData[] };
}
