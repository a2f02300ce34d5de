// A node and its devices in a few words, for the list of nodes and the overview.
import { badge } from "../../ui/badges.js";

/** @type {Record<string, [import("../../ui/badges.js").Tone, import("../../ui/icons.js").IconName]>} */
const LOOKS = {
  silent: ["bad", "cross"],
  draining: ["warn", "clock"],
  drained: ["warn", "minus"],
  up: ["good", "check"],
  left: ["plain", "barred"],
};

/** Those that want attention come first. */
export const NODE_STATES = Object.keys(LOOKS);

export const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @param {string | null} state */
export const nodeBadge = (state) => badge(...(LOOKS[state ?? ""] ?? LOOKS.left), state);

/**
 * @template {{node: number}} T
 * @param {readonly T[]} devices
 */
export function byNode(devices) {
  /** @type {Map<number, T[]>} */
  const nodes = new Map();
  for (const device of devices) nodes.set(device.node, [...(nodes.get(device.node) ?? []), device]);
  return nodes;
}

/**
 * "8 × NVIDIA H100, CPU".
 * @param {readonly Api.Device[]} devices of one node
 */
export function modelsText(devices) {
  const models = devices
    .filter(({ kind }) => kind !== "cpu")
    .map(({ model, kind }) => model ?? kind);
  const parts = [...new Set(models)].map(
    (model) => `${models.filter((each) => each === model).length} × ${model}`,
  );
  return [...parts, ...(models.length < devices.length ? ["CPU"] : [])].join(", ") || "No devices";
}
