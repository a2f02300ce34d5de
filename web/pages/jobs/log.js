// A job's log as it arrives. All of it is kept, but only its end is on the page until more is asked for.
import { get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { count, plural } from "../../lib/format.js";
import { isInUse } from "../../lib/patch.js";
import { button, copyButton } from "../../ui/controls.js";
import { panel } from "../../ui/layout.js";

const SHOWN_LINES = 1000;
const NEAR_END_PX = 8;

export class Log {
  #path;
  #lines;
  #placed;
  /** The lines on the page are those from #first to before #end. */
  #first = 0;
  #end = 0;
  #following = true;
  #box = h("div", {
    class: "jobs-log mono",
    role: "group",
    tabindex: 0,
    "aria-label": "Log lines",
  });
  #about = h("span");
  #earlier = button("Show earlier lines", () => this.#showEarlier(), { class: "small" });
  #follow = button("Go to the end", () => this.#goToEnd(), { class: "small" });

  /**
   * @param {string} id the job's
   * @param {Api.LogLine[]} lines those that are known already; new ones are added to it
   * @param {boolean} placed whether a line names its host and device
   */
  constructor(id, lines, placed) {
    this.#placed = placed;
    this.#lines = lines;
    this.#path = `/jobs/${id}/log`;
    const text = () =>
      this.#lines.map((line) => `${line.at}${this.#placeOf(line)} ${line.text}\n`).join("");
    const tools = [
      this.#earlier,
      this.#follow,
      copyButton("Copy the log", text, { class: "small" }),
    ];
    this.element = panel("Log", { about: this.#about, tools }, this.#box);
    this.#box.addEventListener("scroll", () => this.#noteScroll(), { passive: true });
    // It has no size to scroll in before it is on the page, and lines wrap anew as it is resized.
    new ResizeObserver(() => this.#keepEnd()).observe(this.#box);
  }

  /** @param {AbortSignal} signal */
  async update(signal) {
    for (let more = true; more; ) {
      const page = await get(this.#path, { limit: 1000, cursor: this.#lines.at(-1)?.id }, signal);
      signal.throwIfAborted(); // the next view may be adding to them
      this.#lines.push(...page.items);
      more = page.next !== null;
    }
    this.#append();
  }

  /** @param {Api.LogLine} line */
  #placeOf({ host, device }) {
    return this.#placed && host ? ` ${host} ${device}` : "";
  }

  /** @param {Api.LogLine} line */
  #lineOf = (line) => {
    const clock = new Date(line.at).toTimeString().slice(0, 8);
    return h("div", null, h("span", "muted", clock, this.#placeOf(line)), " ", line.text);
  };

  #append() {
    const [box, all] = [this.#box, this.#lines.length];
    const reading = !this.#following || (isInUse(box) && getSelection()?.isCollapsed === false);
    const first = reading ? this.#first : Math.max(this.#first, all - SHOWN_LINES);
    for (let index = this.#first; index < first; index++) box.firstChild?.remove();
    for (const line of this.#lines.slice(Math.max(this.#end, first)))
      box.append(this.#lineOf(line));
    const grew = all > this.#end;
    [this.#first, this.#end] = [first, all];
    if (grew && !reading) this.#keepEnd();
    this.#label();
  }

  #label() {
    const all = plural(this.#end, "line");
    const text = !this.#end
      ? "Nothing yet"
      : this.#first
        ? `The last ${plural(this.#end - this.#first, "line")} of ${count(this.#end)}`
        : all;
    if (this.#about.textContent !== text) fill(this.#about, text);
    this.#box.hidden = !this.#end;
    this.#earlier.hidden = !this.#first;
    this.#follow.hidden = this.#following;
  }

  #keepEnd() {
    if (this.#following) this.#box.scrollTop = this.#box.scrollHeight;
  }

  #noteScroll() {
    const box = this.#box;
    this.#following = box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END_PX;
    this.#label();
  }

  #goToEnd() {
    this.#following = true;
    this.#box.focus();
    this.#keepEnd();
  }

  #showEarlier() {
    const [box, before] = [this.#box, this.#box.scrollHeight];
    const first = Math.max(0, this.#first - 5 * SHOWN_LINES);
    box.prepend(...this.#lines.slice(first, this.#first).map(this.#lineOf));
    box.scrollTop = box.scrollHeight - before - box.clientHeight / 2;
    [this.#first, this.#following] = [first, false];
    if (!first) box.focus();
    this.#label();
  }
}
