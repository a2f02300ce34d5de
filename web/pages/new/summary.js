// What the draft amounts to, the button that queues it, and the same as a command.
import { may } from "../../lib/access.js";
import { go, href } from "../../lib/address.js";
import { ApiError, isUnreachable } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { count, NONE, plural, scalar, sentence } from "../../lib/format.js";
import { button, copyButton } from "../../ui/controls.js";
import { icon } from "../../ui/icons.js";
import { chips, code, facts, panel } from "../../ui/layout.js";
import { messageOf, note } from "../../ui/states.js";
import { armName } from "./arms.js";
import { curlOf, NO_SCOPE, submitter } from "./submit.js";
import { reachOf } from "./target.js";

/** @import { Form } from "./form.js" */

const MAX_LISTED = 8;

/** @param {readonly unknown[]} values */
export function listed(values) {
  const more = values.length - MAX_LISTED;
  const shown = values.slice(0, MAX_LISTED).map(scalar).join(", ");
  return more > 0 ? `${shown} and ${count(more)} more` : shown;
}

/** @param {readonly string[]} hosts which the daemon may have cut short, so they are not counted */
const hostsText = (hosts) =>
  hosts.slice(0, MAX_LISTED).join(", ") + (hosts.length > MAX_LISTED ? " and more" : "");

/** @param {Api.JobCheck | null} check */
function size(check) {
  const { points, arms, runs, tasks } = check ?? {};
  if (!points || !arms || !runs) return h("p", "new-size", h("strong", null, `${NONE} runs`));
  const detail = `${plural(points, "point")} × ${plural(arms, "arm")}${(tasks ?? 1) > 1 ? ` × ${count(tasks)} devices` : ""}`;
  return h(
    "p",
    "new-size",
    h("strong", null, plural(runs, "run")),
    " ",
    h("span", "muted", detail),
  );
}

/** @param {Form} form */
function outline(form) {
  const { draft, check } = form;
  const several = draft.fields.has("devices");
  const placed =
    draft.arms.length > 0 && draft.arms.every((a) => a.has("device") || a.has("devices"));
  const where = form
    .devicesOf()
    .map(scalar)
    .join(several ? " and " : " or ");
  const arms = draft.arms.map((arm) => (arm.size ? chips(Object.fromEntries(arm)) : "as it is"));
  const set = [...draft.params].filter(
    ([key, value]) =>
      draft.modeOf(key) === "one" &&
      value !== form.paramsOf().find(({ name }) => name === key)?.default,
  );
  return [
    size(check),
    facts([
      ["Workload", scalar(draft.workload)],
      ["Device", form.targeted ? reachOf(form) : (!placed && where) || null],
      ["Hosts", form.targeted && !!check?.hosts.length && hostsText(check.hosts)],
      ["With", set.length > 0 && chips(Object.fromEntries(set))],
      ...[...draft.sweep].map(([key, all]) => /** @type {const} */ ([`Over ${key}`, listed(all)])),
      ...arms.map((arm, index) => /** @type {const} */ ([armName(index), arm])),
    ]),
    arms.length < 2 && h("p", "hint", "Nothing is compared yet, so there will be no verdict."),
    check?.note &&
      (check.waits ? note("warning", sentence(check.note)) : h("p", "hint", sentence(check.note))),
  ];
}

/** @param {Form} form */
function problems(form) {
  const { check, failure, unplaced } = form;
  if (failure) return note("warning", "The job could not be checked. ", messageOf(failure));
  const beside = (check?.problems.length ?? 0) - unplaced.length;
  const label = [icon("warning"), `${plural(beside, "problem")} in the form`];
  return [
    unplaced.map(({ detail }) => note("error", sentence(detail))),
    !check?.problems.length &&
      form.warned &&
      note("warning", "What is marked cannot run here. Its runs will say so, and have no figures."),
    beside > 0 && button(label, () => form.focusProblem(), { class: "danger small new-extra" }),
  ];
}

/**
 * @param {Form} form
 * @param {HTMLElement} outcome shows a failure that is not the job's
 */
function submitButton(form, outcome) {
  const submit = submitter();
  const action = async () => {
    fill(outcome);
    if (!(await form.verify())) return form.focusProblem();
    try {
      const { id } = await submit(form.draft);
      if (!form.page.signal.aborted) go(href(`/jobs/${id}`));
    } catch (error) {
      const { field, code = "", detail = "" } = error instanceof ApiError ? error.problem : {};
      if (field) return form.refused({ field, code, detail });
      const safe = isUnreachable(error) && " Try again: the job will not be queued twice.";
      fill(outcome, note("error", messageOf(error), safe));
    }
  };
  const element = button([icon("play"), "Queue the job"], action, {
    class: "primary",
    disabled: !may("submit"),
    title: "Ctrl+Enter",
  });
  form.element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) element.click();
  });
  return element;
}

/** @param {Form} form */
export function summaryPart(form) {
  const [about, faults, outcome] = [0, 1, 2].map(() => h("div", "new-notes"));
  const curl = () => curlOf(form.draft.toJSON());
  const command = code("The same with curl", curl());
  const describe = () => fill(about, outline(form));
  form.events.addEventListener("edit", () => {
    fill(command, curl());
    fill(outcome);
    describe();
  });
  form.events.addEventListener("check", () => {
    fill(faults, problems(form));
    describe();
  });
  describe();
  return h(
    "div",
    "stack new-side",
    panel(
      "Summary",
      {},
      about,
      faults,
      outcome,
      submitButton(form, outcome),
      !may("submit") && h("p", "hint", NO_SCOPE),
    ),
    panel("From a shell", { tools: copyButton("Copy", curl, { class: "small" }) }, command),
  );
}
