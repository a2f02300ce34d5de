// The number of open alerts, beside their section's name.
import { ApiError, get, isAbort } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { poll } from "../lib/poll.js";

const POLL_MS = 15_000; // the default of alert_check_s

export const openAlerts = h("span", "top-count");
let watch = new AbortController();

/** @param {Api.Alerting} alerting */
export const openCount = ({ open }) => Object.values(open).reduce((sum, each) => sum + each, 0);

/** @param {number} open */
export function showOpenAlerts(open) {
  fill(openAlerts, open > 0 && [" ", count(open), h("span", "visually-hidden", " open")]);
}

/** @param {boolean} wanted whether the user may read them */
export function watchAlerts(wanted) {
  watch.abort();
  showOpenAlerts(0);
  if (!wanted) return;
  const { signal } = (watch = new AbortController());
  const step = async () => {
    try {
      showOpenAlerts(openCount(await get("/alerting", {}, signal)));
    } catch (error) {
      // The page, or the shell, reports what the daemon refuses.
      if (!(error instanceof ApiError || isAbort(error))) throw error;
    }
  };
  void step();
  void poll(signal, POLL_MS, step, console.error);
}
