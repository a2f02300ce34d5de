// What to call a comparison's two sides.
import { count } from "../../lib/format.js";
import { isBaseline, selectorOf, termsOf } from "../../lib/selector.js";
import { filesOf, filesTitle } from "../../ui/run-title.js";
import { armsText, ownSettings, settingsText, SIDES } from "./words.js";

/** @import { Subject } from "./compare.js" */
/** @import { Side } from "./words.js" */
/** @typedef {(side: Side) => string | undefined} Naming */

const MAX_KEYS = 2;

/**
 * Whether a term only says where runs are stored: an arm's number, or the bounds to the millisecond
 * that single out an import.
 * @param {[string, string | null]} term
 */
const isAddress = ([key, value]) =>
  value === null
    ? !isBaseline([key, value])
    : key === "run.arm" || (/^(since|until)$/.test(key) && /\.\d{3}Z$/.test(value));

/** @param {string} selector */
function selectorName(selector) {
  const terms = termsOf(selector).filter((term) => !isAddress(term));
  return terms.length === 1 && terms[0][0] === "file" ? (terms[0][1] ?? "") : selectorOf(terms);
}

/**
 * @param {readonly Api.Pair[]} pairs
 * @param {Side} side
 */
function filesName(pairs, side) {
  const names = [...new Set(pairs.map(({ sides }) => filesTitle(filesOf(sides[side]))))];
  if (!names.every(Boolean)) return "";
  return names.length > 1 ? `${names[0]} and ${count(names.length - 1)} more` : names[0];
}

/**
 * What sets a side apart in every pair, if that is little.
 * @param {readonly Api.Pair[]} pairs
 * @param {Side} side
 */
function settingsName(pairs, side) {
  const all = pairs.map((pair) => ownSettings(pair, side));
  const common = Object.entries(all[0] ?? {}).filter(
    ([key, value]) => !isAddress([key, value]) && all.every((own) => own[key] === value),
  );
  return common.length <= MAX_KEYS ? settingsText(Object.fromEntries(common)) : "";
}

/**
 * Names each side by the first thing that tells the two apart.
 * @param {Subject} subject
 * @param {Api.Pair} [pair] the one that the page shows
 */
export function titleOf({ page, comparison, job }, pair) {
  if (job) {
    const arms = job.spec.compare;
    const [base, test] = [arms[0], arms[pair?.arm ?? 1]].map(settingsText);
    if (!pair) return armsText(arms);
    if (base && test && base !== test) return `${base} → ${test}`;
  }
  const pairs = pair ? [pair] : comparison.pairs;
  /** @type {Naming} */
  const byRun = (side) => {
    if (pair) return `run ${pair[side]}`;
    const first = pairs[0]?.[side] ?? comparison.unpaired.find((each) => each.side === side)?.run;
    return `runs from ${first}`;
  };
  /** @type {Naming[]} */
  const namings = [
    (side) => (job ? "" : selectorName(page.query.get(side) ?? "")),
    (side) => filesName(pairs, side),
    (side) => settingsName(pairs, side),
    (side) => {
      const selector = job ? "" : (page.query.get(side) ?? "");
      const name = selectorName(selector) || filesName(pairs, side);
      return name ? `${name} (${byRun(side)})` : /^\d+$/.test(selector) ? `run ${selector}` : "";
    },
  ];
  const names = namings.map((name) => SIDES.map(name)).find(([a, b]) => a && b && a !== b);
  return (names ?? SIDES.map(byRun)).join(" → ").replace(/^run(?=s? )/, "Run");
}
