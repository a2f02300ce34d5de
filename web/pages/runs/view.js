// The state of the list of runs, all of which is in the address.
import { here, hrefWith } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import { isBaseline, selectorOf, termsOf } from "../../lib/selector.js";

/** An import keeps its file's date, so by date a trace that was just added could be anywhere. */
export const USUAL_SORT = "-id";

export function view() {
  const { query } = here();
  const [where, search, sort, cursor] = ["where", "search", "sort", "cursor"].map(
    (name) => query.get(name) ?? "",
  );
  return { where, search, sort: sort || USUAL_SORT, cursor };
}

/** The filter's terms. A run's id is none. */
export const terms = () =>
  termsOf(view().where).filter((term) => term[1] !== null || isBaseline(term));

/**
 * The first page, with a term added or replaced.
 * @param {string} key
 * @param {unknown} value null takes the term away
 * @param {string} [replaced] the key of the term whose place it takes
 */
export function hrefWithTerm(key, value, replaced = key) {
  /** @type {Map<string, unknown>} */
  const all = new Map(terms().filter(([each]) => each !== replaced));
  if (value !== null) all.set(key, value);
  return hrefWith({ where: selectorOf(all), cursor: null });
}

/**
 * A link to another view of the list, which keeps the focus if that view has it too.
 * @param {string} key
 * @param {string} href
 * @param {Record<string, any>} props
 * @param {...Child} children
 */
export const viewLink = (key, href, props, ...children) =>
  h("a", { href, "data-key": key, ...props }, children);

/**
 * What the daemon would refuse in a selector, of the slips that are easily made; or null.
 * @param {string} selector
 */
export function faultOf(selector) {
  if (/^\d+$/.test(selector)) return null;
  const all = termsOf(selector);
  const bare = all.find(([key, value]) => !key || (value === null && !isBaseline([key, value])));
  if (bare) return `Write “${bare[0] || bare[1]}” as key=value, or look for it with Search.`;
  const twice = all.find(([key], at) => all.slice(0, at).some(([other]) => other === key));
  return twice ? `“${twice[0]}” is given twice, and a run has one value for it.` : null;
}
