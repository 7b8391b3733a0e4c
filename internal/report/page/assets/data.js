// What the Go side hands over. Times are readings of the report's local clock, as if that were UTC.

/**
 * @typedef {object} Located
 * @property {number[]} place The numbers of an agent, a model and a project.
 * @property {number} slot Counts the shortest slot length from the origin.
 *
 * @typedef {Located & {requests: number, failures: number, sighted: number, retried: number,
 *   retries?: Record<string, number>, finals?: Record<string, number>,
 *   prompts: number, time: number[], samples: number[][]}} Cell
 *
 * @typedef {{depth: number, kind: string, label: string, note: string, start: number, length: number | null,
 *   segments?: number[][]}} Step
 * @typedef {{brief: string, headline: string, findings?: string[], length: number, time: number[], steps?: Step[]}} Story
 * @typedef {{id: string, session: string, requests: number, tools: number, story: Story}} ListedPrompt
 * @typedef {Located & {id: string, names: string[], end: number, values: (number | null)[],
 *   input: number | null, cached: number | null, output: number | null, attempt: number | null, retries: number,
 *   failure: string, derived?: string[], unknown?: string[], story: Story, prompt: number, row: number}} ListedRequest
 * @typedef {{number: number, name: string, label: string}} Phase
 *
 * @typedef {object} Data
 * @property {string[]} scope
 * @property {string} zone
 * @property {string} by
 * @property {string[][]} names By dimension.
 * @property {string[]} statuses
 * @property {Phase[]} phases
 * @property {number} origin
 * @property {number[]} slotLengths The first is that of the cells.
 * @property {number[]} levels The values that the bins of samples stand for.
 * @property {number} error The largest relative error of a level.
 * @property {Cell[]} cells Ordered by time.
 * @property {Record<string, number[][]>} exact
 * @property {ListedRequest[]} requests
 * @property {ListedPrompt[]} prompts
 */

const DIMENSIONS = ["agent", "model", "project"];

/** No two figures are ever pooled. */
const FIGURES = [
  { field: "duration_ms", title: "Duration", meaning: "From the first attempt's start to the end" },
  { field: "ttft_ms", title: "First token", meaning: "From the final attempt's start to its first visible chunk" },
  { field: "first_output_ms", title: "First output", meaning: "From the first attempt's start to the first visible chunk, retries included" },
  { field: "first_byte_ms", title: "First byte", meaning: "From the final attempt's start to its first event of any kind" },
  { field: "output_tokens_per_second", title: "Tokens/s", meaning: "Output tokens over the time spent generating" },
];
const [DURATION, TTFT, FIRST_OUTPUT, , SPEED] = FIGURES.keys();

/** @returns {Promise<Data>} */
function loadData() {
  const packed = Uint8Array.from(atob(byId("data").textContent ?? ""), (character) => character.charCodeAt(0));
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}
