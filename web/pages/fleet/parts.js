// What the views of the fleet, and the alerts, share.
import { href, hrefWith } from "../../lib/address.js";
import { fill, h } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { button, field, tabs } from "../../ui/controls.js";
import { dialog } from "../../ui/dialog.js";
import { heading } from "../../ui/layout.js";

const VIEWS = [
  ["/fleet", "GPUs"],
  ["/nodes", "Nodes"],
  ["/schedules", "Schedules"],
];

/**
 * @param {string} path of the view
 * @param {string} detail
 * @param {...Child} actions
 */
export function fleetHeading(path, detail, ...actions) {
  const items = VIEWS.map(([to, title]) => ({ title, href: href(to), current: to === path }));
  return [heading("Fleet", detail, actions), tabs("Views of the fleet", items)];
}

/**
 * The page for one of the API's comparisons.
 * @param {string} path such as "/api/v1/compare?base=1&test=2"
 */
export const comparisonHref = (path) => href("/compare", new URLSearchParams(path.split("?")[1]));

/**
 * The part of a list that the address asks for, and links to the others.
 * @template T
 * @param {readonly T[]} all
 * @param {URLSearchParams} query
 * @param {number} size
 * @param {string} [key] the parameter that holds the page's number
 */
export function pageOf(all, query, size, key = "page") {
  const last = Math.max(1, Math.ceil(all.length / size));
  const page = Math.min(Math.max(Math.trunc(Number(query.get(key))) || 1, 1), last);
  const first = (page - 1) * size;
  const rows = all.slice(first, first + size);
  /** @type {(label: string, to: number) => Child} */
  const step = (label, to) => {
    const address = hrefWith({ [key]: to > 1 ? to : null });
    return h("a", { class: "button small", href: address, "data-key": `${key} ${label}` }, label);
  };
  const links =
    last > 1 &&
    h(
      "div",
      "row end jobs-pager",
      h(
        "span",
        "hint",
        `${count(first + 1)} to ${count(first + rows.length)} of ${count(all.length)}`,
      ),
      page > 1 && step("Previous", page - 1),
      page < last && step("Next", page + 1),
    );
  return { rows, links };
}

/**
 * Asks for a line of text, which may stay empty. The dialog stays open if the action fails.
 * @param {{title: string, about: Child, label: string, action: string, most: number}} words
 * @param {(text: string) => Promise<unknown>} act
 */
export function askText({ title, about, label, action, most }, act) {
  const input = h("input", { type: "text", maxlength: most, autocomplete: "off" });
  const done = button(action, () => act(input.value.trim()).then(() => shown.close()), {
    class: "primary",
  });
  const form = h("form", { class: "stack", onsubmit: submitting(() => done.click()) });
  const back = button("Go back", () => shown.close());
  fill(form, h("p", null, about), field(label, input).element, h("div", "row end", back, done));
  const shown = dialog(title, form);
  input.focus();
}

/** @param {() => unknown} action in place of a form's own submitting */
export const submitting = (action) => (/** @type {Event} */ event) => {
  event.preventDefault();
  action();
};
