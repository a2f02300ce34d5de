// Beside the list: the keys that tell the matching runs apart, with their commonest values.
import { h } from "../../lib/dom.js";
import { count, plural } from "../../lib/format.js";
import { termText } from "../../lib/selector.js";
import { icon } from "../../ui/icons.js";
import { hrefWithTerm, terms, viewLink } from "./view.js";

export const FACET_VALUES = 30;
const OPEN_VALUES = 5;
const OPEN_FACETS = 7;
const OWN = ["workload", "device", "run.status"];

/**
 * What a run is comes first; then labels and parameters, by how many runs have them.
 * @param {Api.Key} key
 */
function rank({ key, kind }) {
  if (OWN.includes(key)) return OWN.indexOf(key);
  return OWN.length + ["label", "param", "own", "env"].indexOf(kind);
}

/**
 * @param {string} title
 * @param {Child} content
 */
const folded = (title, content) => h("details", null, h("summary", null, title), content);

/** @param {Api.Key} facet */
function facetOf({ key, distinct, values }) {
  const links = values.map(({ value, runs }) =>
    viewLink(
      `term ${key}`,
      hrefWithTerm(key, value),
      {
        class: "runs-facet",
        title: `${key}=${value}`,
        "aria-label": `${key}=${value}, ${plural(runs, "run")}`,
      },
      h("span", null, value || "(empty)"),
      h("span", "hint number", count(runs)),
    ),
  );
  const open = distinct > OPEN_VALUES + 1 ? OPEN_VALUES : distinct;
  const unlisted = distinct - values.length;
  return h(
    "div",
    null,
    h("h2", null, key),
    links.slice(0, open),
    distinct > open &&
      folded(`${count(distinct - open)} more`, [
        links.slice(open),
        unlisted > 0 &&
          h("p", "hint", `Type ${key}= in the filter for the other ${count(unlisted)}.`),
      ]),
  );
}

/** The filter's terms, each of which a click takes away. */
function chosen() {
  const links = terms().map(([key, value]) =>
    viewLink(
      `term ${key}`,
      hrefWithTerm(key, null),
      { class: "runs-facet chosen", "aria-label": `Remove ${termText([key, value])}` },
      h("span", null, termText([key, value])),
      icon("cross"),
    ),
  );
  return links.length > 0 && h("div", null, h("h2", null, "Filtered by"), links);
}

/** @param {readonly Api.Key[]} keys of the matching runs */
export function facets(keys) {
  const total = keys.find(({ key }) => key === "run.status")?.runs ?? 0;
  const named = new Set(terms().map(([key]) => key));
  const useful = keys
    .filter(({ key, distinct, runs }) => !named.has(key) && (distinct > 1 || runs < total))
    .sort((a, b) => rank(a) - rank(b) || b.runs - a.runs);
  const rest = useful.slice(OPEN_FACETS);
  return [
    chosen(),
    useful.slice(0, OPEN_FACETS).map(facetOf),
    rest.length > 0 &&
      folded(plural(rest.length, "more key"), h("div", "stack", rest.map(facetOf))),
    !useful.length && total > 0 && h("p", "hint", "No key narrows this further."),
  ];
}
