// Why the list is empty, and the way on.
import { href, hrefWith } from "../../lib/address.js";
import { get } from "../../lib/api.js";
import { h, joined, link } from "../../lib/dom.js";
import { count, plural } from "../../lib/format.js";
import { selectorOf, termText } from "../../lib/selector.js";
import { empty } from "../../ui/states.js";
import { hrefWithTerm, terms, view } from "./view.js";

const MAX_OFFERED = 5;

/**
 * @param {string} address
 * @param {string} label
 * @param {string} [kind]
 */
const action = (address, label, kind) => h("a", { href: address, class: ["button", kind] }, label);

export function noRunsYet() {
  return empty(
    "No runs yet",
    "A run is one measurement. Submit a job to measure something here, or import a trace, log or table from another tool.",
    action(href("/new"), "New job", "primary"),
    action(href("/import"), "Import"),
  );
}

/**
 * How many letters must be added, dropped or changed.
 * @param {string} a
 * @param {string} b
 */
function distance(a, b) {
  let row = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++)
      next.push(Math.min(next[j] + 1, row[j + 1] + 1, row[j] + Number(a[i] !== b[j])));
    row = next;
  }
  return row[b.length];
}

/**
 * The names that hold the typed one or are spelt nearly like it, the nearest first.
 * @param {string} typed
 * @param {readonly string[]} names
 */
function near(typed, names) {
  const wanted = typed.toLowerCase();
  return names
    .map((name) => ({
      name,
      far: distance(wanted, name.toLowerCase().replace(/^(env|run)\./, "")),
    }))
    .filter(
      ({ name, far }) => far <= Math.ceil(wanted.length / 4) || name.toLowerCase().includes(wanted),
    )
    .sort((a, b) => a.far - b.far)
    .map(({ name }) => name)
    .slice(0, MAX_OFFERED);
}

/**
 * Of a term that no run at all matches.
 * @param {string} key
 * @param {string} value
 * @param {AbortSignal} signal
 */
async function hintFor(key, value, signal) {
  if (key === "since" || key === "until")
    return `No run was measured ${key === "since" ? "since" : "before"} ${value}.`;
  /** @type {{items: Api.Key[]}} */
  const {
    items: [known],
  } = await get("/keys", { key, values: 1000 }, signal);
  if (!known) {
    /** @type {{items: Api.Key[]}} */
    const { items } = await get("/keys", { values: 0, limit: 1000 }, signal);
    const keys = near(
      key,
      items.map((each) => each.key),
    );
    const links = keys.map((each) => link(hrefWithTerm(each, value, key), each));
    return [
      `No run has the key “${key}”.`,
      links.length > 0 && [" Did you mean ", joined(links, ", "), "?"],
    ];
  }
  const values = known.values.map((each) => each.value);
  const offered = [...new Set([...near(value, values), ...values])].slice(0, MAX_OFFERED);
  return [
    `No run has “${value}” as its ${key}. There is `,
    joined(
      offered.map((each) => link(hrefWithTerm(key, each), each || "(empty)")),
      ", ",
    ),
    known.distinct > offered.length ? ` and ${count(known.distinct - offered.length)} more.` : ".",
  ];
}

/** @param {AbortSignal} signal */
export async function noMatch(signal) {
  const { where, search } = view();
  const everything = action(hrefWith({ where: null, search: null, cursor: null }), "Show all runs");
  const total = async (/** @type {string} */ selector) =>
    (await get("/runs", { where: selector, count: true, limit: 1 }, signal)).total;
  if (!(await total(""))) return noRunsYet();
  const unsearched = search ? await total(where) : 0;
  if (unsearched)
    return empty(
      "No run matches",
      `“${search}” is not in the files, workload, device, parameters or labels of ${where ? `the ${plural(unsearched, "run")} that the filter leaves` : "any run"}.`,
      action(hrefWith({ search: null, cursor: null }), "Clear the search"),
    );
  if (!terms().length) return empty("No run matches", `There is no run ${where}.`, everything);
  for (const [key, value] of terms())
    if (!(await total(selectorOf([[key, value]]))))
      return empty("No run matches", await hintFor(key, value ?? "", signal), everything);
  return empty(
    "No run matches",
    "Each term matches some runs, but none has them all.",
    terms().map(([key, value]) =>
      action(hrefWithTerm(key, null), `Without ${termText([key, value])}`),
    ),
  );
}
