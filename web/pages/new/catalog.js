// What a job may say, as the daemon describes it.
import { get, getAll } from "../../lib/api.js";

/**
 * A parameter or a job's field: its name and its JSON Schema. One that is not declared has no type.
 * @typedef {object} Param
 * @property {string} name
 * @property {string | string[]} [type]
 * @property {string} [description]
 * @property {unknown} [default]
 * @property {unknown[]} [enum]
 * @property {{enum?: string[]}[]} [anyOf]
 * @property {number} [minimum]
 * @property {number} [maximum]
 */

export class Catalog {
  #request;

  /**
   * @param {Api.Workload[]} workloads
   * @param {Api.Device[]} devices
   * @param {any} request the schema JobRequest
   * @param {Api.Node[]} nodes
   */
  constructor(workloads, devices, request, nodes) {
    this.nodes = nodes;
    this.isFleet = nodes.length > 1 || !devices.length;
    this.workloads = workloads;
    this.devices = devices;
    this.#request = request;
    /** @type {Param[]} */
    this.fields = Object.entries(request.properties).map(([name, schema]) => ({ name, ...schema }));
  }

  /** @param {AbortSignal} signal */
  static async load(signal) {
    const [workloads, devices, description, nodes] = await Promise.all([
      getAll("/workloads", {}, signal),
      getAll("/devices", { distinct: true }, signal),
      get("/openapi.json", {}, signal),
      getAll("/nodes", {}, signal),
    ]);
    return new Catalog(workloads, devices, description.components.schemas.JobRequest, nodes);
  }

  /** @param {unknown} name */
  workload(name) {
    return this.workloads.find((each) => each.name === String(name).toLowerCase());
  }

  /** @param {unknown} name or a UUID */
  device(name) {
    const text = String(name).toLowerCase();
    return this.devices.find((each) => each.name === text || each.uuid?.toLowerCase() === text);
  }

  /**
   * A workload's parameters, and those of the recipes that are named.
   * @param {unknown} name
   * @param {unknown[]} recipeNames
   * @returns {Param[]}
   */
  params(name, recipeNames) {
    const { params = [], recipes = [] } = this.workload(name) ?? {};
    const chosen = recipes.filter((recipe) => recipeNames.includes(recipe.name));
    const choice = {
      enum: recipes.map((recipe) => recipe.name),
      description: chosen.map((recipe) => recipe.summary).join("; "),
    };
    const all = [
      ...params.map((param) =>
        param.name === "recipe" && recipes.length ? { ...param, ...choice } : param,
      ),
      ...chosen.flatMap((recipe) => recipe.params),
    ];
    return all.filter((param, i) => all.findIndex(({ name }) => name === param.name) === i);
  }

  /**
   * Whether the workload takes parameters that nothing declares.
   * @param {unknown} name
   */
  isOpen(name) {
    const workload = this.workload(name);
    /** @type {any[]} */
    const rules = this.#request.allOf;
    const closed = rules.some((rule) => rule.if?.properties.workload.const === workload?.name);
    return !!workload && !closed && !workload.recipes.length;
  }

  /**
   * Why none of these devices runs the workload, or null if one does.
   * @param {unknown} name
   * @param {readonly unknown[]} [devices] by default all
   */
  obstacle(name, devices) {
    const offers = this.#offers(name, devices);
    if (!offers.length || offers.some((offer) => offer.available)) return null;
    const reasons = [...new Set(offers.map((offer) => offer.reason))];
    if (reasons.length === 1) return String(reasons[0]);
    const where = (/** @type {string} */ reason) =>
      offers.flatMap((offer) => (offer.reason === reason ? [offer.name] : [])).join(", ");
    return reasons.map((reason) => `on ${where(reason)}, ${reason}`).join("; ");
  }

  /**
   * Why one of these devices cannot take a parameter's value, or null.
   * @param {unknown} name of the workload
   * @param {readonly unknown[]} devices
   * @param {string} key
   * @param {unknown} value
   */
  unsupported(name, devices, key, value) {
    const term = `${key}=${value}`;
    const offers = this.#offers(name, devices);
    const lacks = (/** @type {Record<string, any>} */ each) =>
      Object.hasOwn(each.unsupported, term);
    // In a fleet one name stands for devices of several models, and the target chooses among them.
    const offer = offers.find((each) =>
      offers.every((twin) => twin.name !== each.name || lacks(twin)),
    );
    return offer ? `${value} is unsupported on ${offer.name}: ${offer.unsupported[term]}` : null;
  }

  /**
   * @param {unknown} name
   * @param {readonly unknown[]} [devices]
   */
  #offers(name, devices) {
    const names = devices?.map((device) => this.device(device)?.name);
    return (this.workload(name)?.devices ?? []).filter(
      (each) => names?.includes(each.name) ?? true,
    );
  }
}
