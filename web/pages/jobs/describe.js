// A job in words: what it asks, how far it is, and what went wrong in it.
import { href } from "../../lib/address.js";
import { get, getAll } from "../../lib/api.js";
import { h, link } from "../../lib/dom.js";
import {
  count,
  duration,
  plural,
  scalar,
  sentence,
  termsText,
  valueText,
  words,
} from "../../lib/format.js";
import { badge, stateBadge } from "../../ui/badges.js";

/** @typedef {Record<string, unknown>} Values */

/**
 * @param {Api.Job} job
 * @returns {{workload: string, device: string, devices?: string[], params: Values,
 *   sweep: Record<string, unknown[]>, compare: Values[], labels: Values, priority: number,
 *   target?: string, each?: boolean}}
 */
export function specOf(job) {
  const empty = { params: {}, sweep: {}, compare: [], labels: {}, priority: 0 };
  return { workload: "", device: "auto", ...empty, ...job.spec };
}

/** @param {Api.Job} job */
export const isActive = (job) => job.state === "queued" || job.state === "running";

/** @param {Api.Job} job */
export const hasArms = (job) => specOf(job).compare.length > 1;

/** @param {Api.Job} job */
export const isOnEach = (job) => specOf(job).each === true;

/**
 * The list of a job's runs may be cut short, but their counts are not.
 * @param {Api.Job} job
 */
export const runCount = (job) => Object.values(job.run_statuses).reduce((sum, n) => sum + n, 0);

/** @param {Api.Job} job */
export const jobHref = (job) => href(`/jobs/${job.id}`);

/**
 * @param {Values} values
 * @param {string} key
 */
const own = (values, key) => (Object.hasOwn(values, key) ? values[key] : undefined);

/**
 * For each arm, its values of the keys that any arm sets.
 * @param {Api.Job} job
 * @returns {[string, unknown][][]}
 */
export function armsOf(job) {
  const { compare, params, workload, device, devices } = specOf(job);
  const keys = [...new Set(compare.flatMap(Object.keys))];
  return compare.map((arm) => {
    const values = { workload, device, devices, ...params, ...arm };
    return keys
      .map((key) => /** @type {[string, unknown]} */ ([key, own(values, key)]))
      .filter(([, value]) => value !== undefined);
  });
}

/**
 * "gemm: precision=fp16 against fp32". The base comes last, so that a verdict is about the first.
 * @param {Api.Job} job
 */
export function jobTitle(job) {
  const { workload, params, sweep } = specOf(job);
  const subject = [workload, params.model ?? params.recipe].filter(Boolean).map(scalar).join(" ");
  const swept = Object.keys(sweep);
  if (!hasArms(job)) return swept.length ? `${subject} over ${swept.join(", ")}` : subject;
  const arms = armsOf(job);
  const key = arms.every((arm) => arm.length === 1 && arm[0][0] === arms[0][0][0]) && arms[0][0][0];
  const [base, ...tests] = arms.map((arm) => (key ? valueText(arm[0][1]) : termsText(arm)));
  if (tests.every((test) => test === base)) return `${subject} against itself`;
  return `${subject}: ${key ? `${key}=` : ""}${tests.join(", ")} against ${base || "the defaults"}`;
}

/** @type {readonly Api.Workload[]} */
let workloads = [];
/** Every node has a gpu:0, so in a fleet a device is named with its host. */
let severalHosts = false;

/**
 * Call it before jobName(), which leaves out what is at its default.
 * @param {AbortSignal} signal
 */
export async function readDefaults(signal) {
  [workloads] = await Promise.all([getAll("/workloads", {}, signal), readHosts(signal)]);
}

/**
 * Call it, or readDefaults(), before deviceText().
 * @param {AbortSignal} signal
 */
export async function readHosts(signal) {
  severalHosts = (await get("/nodes", { limit: 1 }, signal)).next !== null;
}

/**
 * Whether the job's title has it, or it is at its default.
 * @param {Api.Job} job
 * @param {string} key
 * @param {unknown} value
 */
function goesWithoutSaying(job, key, value) {
  const { workload, params } = specOf(job);
  const declared = workloads.find(({ name }) => name === workload)?.params ?? [];
  const titled = params.model ? "model" : "recipe";
  return key === titled || declared.some((param) => param.name === key && param.default === value);
}

/**
 * The sweep, the parameters that stay the same, and the labels.
 * @param {Api.Job} job
 * @param {{brief?: boolean}} [options]
 */
export function jobDetail(job, { brief = false } = {}) {
  const { params, sweep, compare, labels } = specOf(job);
  const varied = new Set([sweep, ...compare].flatMap(Object.keys));
  const axes = Object.entries(sweep).map(([key, values]) => {
    const shown = values.length > 4 ? [values[0], "…", values.at(-1)] : values;
    return `${key}=${shown.map(scalar).join(",")}`;
  });
  const fixed = Object.entries(params).filter(
    ([key, value]) => !varied.has(key) && !(brief && goesWithoutSaying(job, key, value)),
  );
  return [axes.join(" "), termsText(fixed), termsText(Object.entries(labels))]
    .filter(Boolean)
    .join(" · ");
}

/**
 * A job's name in a list, over its details.
 * @param {Api.Job} job
 */
export function jobName(job) {
  const [title, detail] = [jobTitle(job), jobDetail(job, { brief: true })];
  const name = link(jobHref(job), h("span", "jobs-id", `Job ${job.id}`), " ", title);
  name.title = title;
  return h(
    "div",
    "jobs-name",
    name,
    h("div", { class: "hint", title: jobDetail(job) }, detail || "default parameters"),
  );
}

/**
 * "1 of 4 runs unsupported", or null if all were measured.
 * @param {Api.Job} job
 */
export function unmeasuredText(job) {
  const [statuses, runs] = [job.run_statuses, runCount(job)];
  const bad = Object.entries(statuses).filter(([status, amount]) => status !== "ok" && amount);
  if (!bad.length) return null;
  const all = plural(runs, "run");
  if (bad[0][1] === runs) return `${runs > 1 ? "All " : ""}${all} ${words(bad[0][0])}`;
  if (bad.length === 1) return `${count(bad[0][1])} of ${all} ${words(bad[0][0])}`;
  return `${bad.map(([status, amount]) => `${count(amount)} ${words(status)}`).join(", ")} of ${all}`;
}

/**
 * Only a job that measured all that it was asked for looks like a success.
 * @param {Api.Job} job
 * @param {string | null} [wait] why it cannot go on
 */
export function jobBadge(job, wait) {
  if (isActive(job) && wait) return badge("warn", "clock", "waiting");
  if (job.state !== "succeeded" || !(job.error || unmeasuredText(job)))
    return stateBadge(job.state ?? "");
  return badge("warn", "warning", job.run_statuses.ok ? "partly measured" : "not measured");
}

/**
 * Why a job that has not ended is not measuring, or null.
 * @param {Api.Job} job
 * @param {readonly Api.DeviceState[]} states
 */
export function waitOf(job, states) {
  if (job.state === "queued") return job.waiting;
  if (job.state !== "running" || isOnEach(job)) return null;
  const held = states.find((each) => each.job === job.id);
  if (held) return held.state === "waiting" ? held.reason : null;
  const other = states.find((each) => each.name === job.device && each.host === job.host)?.job;
  return other ? `job ${other} is using ${job.device}` : null;
}

/**
 * @param {string} wait from waitOf(), which may be a whole sentence
 * @param {string} opening for one that is not
 */
export const waitText = (wait, opening) =>
  sentence(wait.startsWith("waiting ") ? wait : `${opening}: ${wait}`);

/**
 * The device that took it, or those that it asks for.
 * @param {Api.Job} job
 */
export function deviceText(job) {
  const { device, devices, compare, target } = specOf(job);
  const among = target ? ` with ${target}` : "";
  if (isOnEach(job))
    return `${job.task_count ? `each of ${plural(job.task_count, "device")}` : "each device"}${among}`;
  const usual = devices ?? job.device ?? (device === "auto" ? "any device" : device);
  const named = (compare.length ? compare : [{}]).map((arm) => arm.devices ?? arm.device ?? usual);
  const place = job.device && job.host && (target || severalHosts) ? ` of ${job.host}` : among;
  return [...new Set(named.flat())].join(", ") + place;
}

/**
 * Since it first started, or null.
 * @param {Api.Job} job
 */
export function elapsedText({ started_at: from, finished_at: to, state }) {
  if (!from || state === "queued") return null;
  const ms = (to ? Date.parse(to) : Date.now()) - Date.parse(from);
  return to && ms < 1000 ? "<1\u00a0s" : duration(ms);
}

/**
 * "2 of 4 points, round 3".
 * @param {Api.Job} job
 */
export function progressText({ points, points_done: done, round, state }) {
  return [
    (points ?? 0) > 1 && `${count(done)} of ${count(points)} points`,
    state === "running" && !!round && `${plural(round, "round")} done`,
  ]
    .filter(Boolean)
    .join(", ");
}
