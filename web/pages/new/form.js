// What the parts of the job form share: the draft, the daemon's opinion of it, and their redrawing.
import { record } from "../../lib/address.js";
import { isAbort, send, trouble } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";

/** @import { Catalog } from "./catalog.js" */
/** @import { Draft, Values } from "./draft.js" */

/**
 * A place that shows problems, and whatever else hangs on the last check.
 * @typedef {object} Slot
 * @property {HTMLElement} element
 * @property {readonly string[]} fields as the daemon names them; "compare[]" stands for any arm
 * @property {(problem: Api.JobProblem | null) => void} show
 */

const TYPING_MS = 200;

export class Form {
  /** @type {Api.JobCheck | null} the newest answer */
  check = null;
  /** @type {unknown} why there is none for the draft as it stands */
  failure = null;
  /** @type {Api.JobProblem[]} those that no slot shows */
  unplaced = [];
  /** Whether a long list of parameters is shown whole. */
  unfolded = false;
  /** @type {readonly string[]} where "auto" last led */
  #automatic = [];
  /** @type {Slot[]} */
  #slots = [];
  /** @type {Map<string, {element: HTMLElement, draw: () => Child}>} */
  #parts = new Map();
  #timer = 0;
  #asked = 0;
  #recorded;

  /** Fires "edit" when the draft has changed, and "check" when what is known of it has. */
  events = new EventTarget();
  element = h("div", { class: "new-layout", onfocusout: () => this.#record() });

  /**
   * @param {Catalog} catalog
   * @param {Draft} draft
   * @param {import("../../shell/router.js").Page} page
   */
  constructor(catalog, draft, page) {
    this.catalog = catalog;
    this.draft = draft;
    this.page = page;
    /** Whether the target has a place of its own, and not one among the further settings. */
    this.targeted =
      catalog.isFleet || draft.fields.has("target") || draft.fields.get("each") === true;
    this.#recorded = JSON.stringify(draft);
    trouble.addEventListener("back", () => this.verify(), { signal: page.signal });
  }

  /**
   * @param {string} name
   * @param {(form: Form) => Child} draw
   */
  part(name, draw) {
    const element = h("div", "new-part", draw(this));
    this.#parts.set(name, { element, draw: () => draw(this) });
    return element;
  }

  /** @param {Slot} slot */
  slot(slot) {
    this.#slots.push(slot);
    return slot.element;
  }

  /**
   * The names of the devices that an arm, or the job, would run on, as far as that is known.
   * @param {Values} [arm]
   * @returns {readonly unknown[]}
   */
  devicesOf(arm) {
    for (const values of [arm, this.draft.fields]) {
      const named = values?.get("devices") ?? values?.get("device") ?? "auto";
      if (named !== "auto") return [named].flat();
    }
    return this.#automatic;
  }

  /**
   * The parameters of an arm's workload, or of the job's.
   * @param {Values} [arm]
   */
  paramsOf(arm) {
    const recipes = arm?.has("recipe") ? [arm.get("recipe")] : this.draft.valuesOf("recipe");
    return this.catalog.params(arm?.get("workload") ?? this.draft.workload, recipes);
  }

  /**
   * Makes a change that decides which parameters there are.
   * @param {() => void} change
   */
  choose(change) {
    this.draft.choose(change, (own) =>
      own && this.catalog.isOpen(this.draft.workload)
        ? null
        : this.paramsOf().map(({ name }) => name),
    );
  }

  /**
   * After a value has changed.
   * @param {...string} stale the other parts that show it
   */
  edited(...stale) {
    for (const { element, draw } of stale.flatMap((name) => this.#parts.get(name) ?? []))
      fill(element, draw());
    this.#place();
    this.events.dispatchEvent(new Event("edit"));
    this.#asked++;
    this.element.ariaBusy = "true";
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.verify(), TYPING_MS);
  }

  /**
   * After a change to the form's outline.
   * @param {string | null} [key] the `data-key` that takes the focus; by default the one that has it
   * @param {{push?: boolean}} [options] whether Back undoes the change
   */
  rebuilt(key = document.activeElement?.getAttribute("data-key"), { push = false } = {}) {
    this.#record(push);
    this.edited(...this.#parts.keys());
    const all = [...this.element.querySelectorAll("[data-key]")];
    const found = all.find((each) => each.getAttribute("data-key") === key);
    const control = found?.querySelector("input") ?? found;
    if (control instanceof HTMLElement) control.focus();
    if (control instanceof HTMLInputElement && control.type === "text") control.select();
  }

  /** Asks the daemon, and says whether it would take the draft as it stands. */
  async verify() {
    const asked = ++this.#asked;
    const { signal } = this.page;
    clearTimeout(this.#timer);
    this.#record();
    this.element.ariaBusy = "true";
    /** @type {Api.JobCheck | null} */
    let check = null;
    let failure = null;
    try {
      check = await send("POST", "/jobs/check", this.draft, { signal });
    } catch (error) {
      failure = error;
    }
    if (isAbort(failure) || asked !== this.#asked) return false;
    check?.problems.push(...this.#repeatedLabels());
    if (check?.devices.length && (this.draft.fields.get("device") ?? "auto") === "auto")
      this.#automatic = check.devices;
    this.#conclude(check, failure);
    return check?.problems.length === 0;
  }

  /**
   * Shows what submitting was refused with.
   * @param {Api.JobProblem} problem
   */
  refused(problem) {
    if (this.check) this.#conclude({ ...this.check, problems: [problem] }, null);
  }

  /** Whether a field warns that what it holds cannot run. */
  get warned() {
    return !!this.element.querySelector(".new-warning:not(:empty)");
  }

  focusProblem() {
    const wrong = this.element.querySelector("[aria-invalid=true]");
    wrong?.closest("details")?.setAttribute("open", "");
    const control = wrong?.querySelector("input") ?? wrong;
    if (control instanceof HTMLElement) control.focus();
  }

  /**
   * @param {Api.JobCheck | null} check
   * @param {unknown} failure
   */
  #conclude(check, failure) {
    this.check = check;
    this.failure = failure;
    this.element.ariaBusy = "false";
    this.#place();
    this.events.dispatchEvent(new Event("check"));
  }

  /** JSON cannot hold a key twice, so the daemon never sees this fault. */
  #repeatedLabels() {
    const keys = this.draft.labels.map(([key]) => key);
    const twice = new Set(keys.filter((key, i) => key !== "" && keys.indexOf(key) < i));
    const detail = "this key is given twice; keep one";
    return [...twice].map((key) => ({ field: `labels.${key}`, code: "invalid", detail }));
  }

  /** A value that stands in two places has its problem where the user is working. */
  #place() {
    this.#slots = this.#slots.filter(({ element }) => this.element.contains(element));
    /** @type {Map<Slot, Api.JobProblem>} */
    const shown = new Map();
    this.unplaced = [];
    for (const problem of this.check?.problems ?? []) {
      const names = [problem.field, problem.field?.replace(/^compare\[\d+\]/, "compare[]")];
      const fitting = this.#slots.filter(({ fields }) => fields.some((f) => names.includes(f)));
      const slot =
        fitting.find(({ element }) => element.contains(document.activeElement)) ?? fitting[0];
      if (!slot) this.unplaced.push(problem);
      else if (!shown.has(slot)) shown.set(slot, problem);
    }
    for (const slot of this.#slots) slot.show(shown.get(slot) ?? null);
  }

  #record(push = false) {
    const job = JSON.stringify(this.draft);
    if (job === this.#recorded || this.page.signal.aborted) return;
    this.#recorded = job;
    record({ job }, { push });
  }
}
