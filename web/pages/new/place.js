// What runs, and where: for the job, and for an arm that differs in that.
import { h } from "../../lib/dom.js";
import { plural, scalar } from "../../lib/format.js";
import { icon } from "../../ui/icons.js";
import { facts } from "../../ui/layout.js";
import { put } from "./draft.js";
import { entry, listEditor, oneEditor } from "./editors.js";
import { targetEntries } from "./target.js";

/** @import { Catalog } from "./catalog.js" */
/** @import { Form } from "./form.js" */

const SEVERAL = Symbol("several");

/**
 * @param {Catalog} catalog
 * @param {string} key workload, device or devices
 */
export function placeParam(catalog, key) {
  const all = key === "workload" ? catalog.workloads : catalog.devices;
  return { name: key, enum: [...new Set(all.map(({ name }) => name))] };
}

/**
 * @param {Api.Device | undefined} device
 * @param {unknown} name
 */
export const deviceLabel = (device, name) =>
  device?.model ? `${name} · ${device.model}` : scalar(name);

/**
 * @param {Catalog} catalog
 * @param {unknown} workload
 * @param {readonly unknown[]} devices
 */
export function cannotRun(catalog, workload, devices) {
  const reason = catalog.obstacle(workload, devices.length ? devices : undefined);
  return (
    reason &&
    `${workload} cannot run on ${devices.join(", ") || (catalog.isFleet ? "any node" : "this machine")}: ${reason}`
  );
}

/**
 * @param {Form} form
 * @param {Api.Workload} workload
 */
function workloadChoice(form, { name, summary, available }) {
  const { catalog, draft } = form;
  const onchange = () => {
    const [only, other] = catalog.workload(name)?.recipes ?? [];
    form.choose(() => {
      draft.fields.set("workload", name);
      if (only && !other && !draft.valuesOf("recipe").length) draft.params.set("recipe", only.name);
    });
    form.rebuilt(`workload ${name}`, { push: true });
  };
  const checked = catalog.workload(draft.workload)?.name === name;
  const title = available ? summary : `Cannot run here: ${catalog.obstacle(name)}`;
  return h(
    "label",
    { class: ["new-pill", !available && "muted"], title },
    h("input", {
      type: "radio",
      name: "workload",
      "data-key": `workload ${name}`,
      checked,
      onchange,
    }),
    !available && icon("barred"),
    name,
  );
}

/** @param {Catalog} catalog */
function absentees(catalog) {
  const absent = catalog.workloads.filter(({ available }) => !available);
  return (
    absent.length > 0 &&
    h(
      "details",
      "new-absent",
      h("summary", null, `Why ${plural(absent.length, "workload")} cannot run here`),
      facts(absent.map(({ name }) => [name, catalog.obstacle(name)])),
    )
  );
}

/** @param {Form} form */
function workloadEntry(form) {
  const { catalog, draft } = form;
  const pills = catalog.workloads.map((workload) => workloadChoice(form, workload));
  return entry(
    form,
    { control: h("div", { class: "new-pills", role: "group" }, pills) },
    {
      label: "Workload",
      key: "workload",
      fields: ["workload"],
      hint: catalog.workload(draft.workload)?.summary,
      obstacle: (name) => cannotRun(catalog, name, form.devicesOf()),
      values: () => [draft.workload],
    },
  );
}

/** @param {Form} form */
function deviceEntry(form) {
  const { catalog, draft } = form;
  const { fields } = draft;
  const usual = catalog.fields.find(({ name }) => name === "device")?.default;
  const names = placeParam(catalog, "device").enum;
  const onChange = (/** @type {unknown} */ value) => {
    const first = form.devicesOf().slice(0, 1);
    put(fields, "devices", value === SEVERAL ? first : undefined);
    put(fields, "device", value === SEVERAL || value === usual ? undefined : value);
    form.rebuilt();
  };
  const labelOf = (/** @type {unknown} */ name) =>
    name === SEVERAL
      ? "several at once"
      : deviceLabel(catalog.isFleet ? undefined : catalog.device(name), name);
  const editor = oneEditor(
    { name: "device", enum: [usual, ...names, ...(names.length > 1 ? [SEVERAL] : [])] },
    fields.has("devices") ? SEVERAL : (fields.get("device") ?? usual),
    onChange,
    { optional: false, labelOf },
  );
  const obstacle = (/** @type {unknown} */ name) =>
    typeof name === "string" ? cannotRun(catalog, draft.workload, [name]) : null;
  return entry(form, editor, { label: "Device", key: "device", fields: ["device"], obstacle });
}

/** @param {Form} form */
function devicesEntry(form) {
  const { catalog, draft } = form;
  const onChange = (/** @type {unknown[]} */ names) => {
    draft.fields.set("devices", names);
    form.edited();
  };
  return entry(form, listEditor(placeParam(catalog, "devices"), form.devicesOf(), onChange), {
    label: "Devices",
    key: "devices",
    fields: ["devices"],
    hint: catalog.fields.find(({ name }) => name === "devices")?.description,
    obstacle: (name) => cannotRun(catalog, draft.workload, [name]),
  });
}

/** @param {Form} form */
export function placePart(form) {
  return h(
    "div",
    "card new-place",
    workloadEntry(form),
    absentees(form.catalog),
    deviceEntry(form),
    form.draft.fields.has("devices") && devicesEntry(form),
    form.targeted && targetEntries(form),
  );
}
