// For the type checker alone. What comes from the server is described in full at /openapi.json.

/** The elements that are more than an HTMLElement, by their ids. */
type Controls = Record<"expert" | "show" | "order" | "kind" | "mode", HTMLSelectElement> &
  Record<"token" | "always" | "light" | "name" | "steps" | "label" | "group" | "reply", HTMLInputElement> &
  Record<"files" | "ask-folder" | "folder", HTMLInputElement> &
  Record<"choose" | "choose-many" | "stop" | "earlier" | "later" | "agree", HTMLButtonElement> &
  Record<"progress" | "asked", HTMLProgressElement> & { add: HTMLOptionElement; confirm: HTMLDialogElement };

type Made<Selector> = Selector extends `${infer Tag}.${string}`
  ? Made<Tag>
  : HTMLElementTagNameMap[Selector & keyof HTMLElementTagNameMap];
type Child = Node | string | false | 0 | null | undefined | Child[];
type Query = Record<string, string | boolean | null | undefined>;

/** A file, and its path within what was chosen. An empty folder is a path that ends in a slash. */
type Entry = { file: File; path: string };
type Name = { task: string; label: string | null };

/** One question, and what has become of it. */
interface Item {
  id: string;
  name: string;
  files: Entry[];
  query: Query;
  waiting: boolean;
  answer?: Answer;
  outputs?: Blob[];
  error?: string;
  /** The bank that answered. */
  version?: string;
  /** The right answer, until the bank gives it. After that it is `taught`, until the next lesson. */
  fix?: Name;
  taught?: Name;
  group?: number;
  near?: string | null;
}

interface Answer {
  input: string;
  task: string | null;
  label?: string | null;
  action?: number | null;
  output?: string | string[] | null;
  confidence: number;
  novelty: number;
  tasks: Record<string, number>;
  error?: string;
}

interface Task {
  name: string;
  classes: string[];
  examples: number;
  groups: number | null;
  accuracy: number | null;
  accuracy_interval: [number, number] | null;
  untried: string[];
  gain: number | null;
  score: number | null;
  expert: string | null;
  parents: string[];
}

interface Kind {
  name: string;
  purpose: string;
  folder: string | null;
  field: string | null;
  example: string;
  input: string;
  frames: number;
  hint: string;
  captions: string[];
  trains: boolean;
  usual: boolean;
  labelled: boolean;
  verdicts: string[];
  corrects: boolean;
  baseline: string;
  no_gain: string;
}

type Drift = { task: string; inputs: number; outside: number };
type About = { name: string; kind: string | null; learning: boolean; drift: Drift[] };
type Reading = { accept: number; pictures: string[]; notes: string[] };
type Change = { task: string; change: string; detail: string; time: string };
type Step = { task: string; change: string; time: string | null };
type Skipped = { input: string; reason: string };
type Advice = { option: string; value: string | boolean };
type Found = { input: string; group: number | null; near: string | null };
type Taught = Name & { pictures: number; new: "task" | "class" | null; nearly: string | null };
type Forgotten = { task: string; dependants: string[]; descendants: string[] };
type Preview = { summary: Summary | null; notes: string[]; wanted: string[] };

interface Summary {
  examples: number;
  unit: string;
  classes: Record<string, number>;
  labels: string | null;
  split: string | null;
  validation: Summary | null;
  groups: number;
  subfolders: number;
  left_out: { reason: string; count: number; first: string }[];
}

interface Learned {
  task: Task;
  new_classes: string[];
  overlaps: { task: string; takes: number; gives: number }[];
  suspects: { input: string; label: string; looks_like: string }[];
  skipped: Skipped[];
}

interface Learning {
  id: string;
  task: string;
  state: "running" | "learned" | "failed" | "stopped";
  stage: string | null;
  done: number;
  total: number | null;
  stopping: boolean;
  error: string | null;
  on_page: string | null;
  learned: Learned | null;
  corrected: { corrections: Name[]; unchanged: number; skipped: Skipped[] } | null;
  steps: Step[];
}

/** What each route answers with. */
interface Routes {
  "GET bank": About;
  "GET tasks": Task[];
  "GET classes": Record<string, Record<string, number | null>>;
  "GET kinds": Kind[];
  "GET reading": Reading;
  "GET history": Change[];
  "GET learning": Learning | null;
  "GET openapi.json": Api;
  "POST predict": Answer[];
  "POST discover": Found[];
  "POST tasks/preview": Preview;
  "POST tasks": Learning;
  "POST correct/preview": Taught[];
  "POST correct": Learning;
  "POST rename": Task;
  "POST undo": Change;
  "DELETE tasks": Forgotten;
  "DELETE learning": Learning | null;
}

interface Schema {
  $ref?: string;
  type?: string;
  const?: string;
  enum?: string[];
  description?: string;
  anyOf?: Schema[];
  items?: Schema;
  prefixItems?: Schema[];
  properties?: Record<string, Schema>;
}
type Content = { description: string; content?: Record<string, { schema: Schema }> };

interface Operation {
  description: string;
  parameters?: { name: string; required: boolean; description: string; schema: Schema }[];
  requestBody?: Content;
  responses: Record<string, Content>;
  security?: unknown;
  "x-order": number;
  "x-codeSamples": { source: string }[];
}

interface Api {
  info: { "x-examples": string };
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
}
