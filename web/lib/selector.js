// Selectors, "key=value,@baseline", in which a backslash makes the next character plain.

/** @param {unknown} text */
const escaped = (text) => String(text).replace(/[\\,=]|^ /g, "\\$&");

/**
 * Whether a term is "@NAME". With a value, it is a key like any other.
 * @param {readonly [string, unknown]} term
 */
export const isBaseline = ([key, value]) => value === null && key.startsWith("@");

/**
 * For reading, so without backslashes.
 * @param {readonly [string, unknown]} term
 */
export const termText = (term) => (isBaseline(term) ? term[0] : term.join("="));

/** @param {Iterable<readonly [string, unknown]>} terms */
export function selectorOf(terms) {
  return [...terms]
    .map((term) => (isBaseline(term) ? escaped(term[0]) : term.map(escaped).join("=")))
    .join(",");
}

/**
 * The texts between the commas, as they are written.
 * @param {string} selector
 * @returns {string[]}
 */
export const splitTerms = (selector) => selector.match(/(?:\\.?|[^\\,])+/gs) ?? [];

/**
 * As the daemon reads them, which skips spaces before a key. A term without "=", such as a run id
 * or a baseline, has null as its value.
 * @param {string} selector
 * @returns {[string, string | null][]}
 */
export function termsOf(selector) {
  const bare = (/** @type {string} */ text) => text.replace(/\\(.)/gs, "$1");
  return splitTerms(selector)
    .map((term) => term.replace(/^ +/, ""))
    .filter(Boolean)
    .map((term) => {
      const [, key = "", value] = term.match(/^((?:\\.?|[^\\=])*)(?:=(.*))?$/s) ?? [];
      return [bare(key), value === undefined ? null : bare(value)];
    });
}
