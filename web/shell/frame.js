// What surrounds every page: the bar at the top, and the notice that the daemon is away.
import { access } from "../lib/access.js";
import { here } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { isDark, switchTheme, theme } from "../lib/theme.js";
import { button } from "../ui/controls.js";
import { icon } from "../ui/icons.js";
import { openAlerts } from "./open-alerts.js";

const SECTIONS = [
  ["/", "Overview"],
  ["/runs", "Runs"],
  ["/compare", "Compare"],
  ["/trends", "Trends"],
  ["/tables", "Tables"],
  ["/boards", "Boards"],
  ["/fleet", "Fleet"],
  ["/alerts", "Alerts"],
  ["/jobs", "Jobs"],
  ["/new", "New job"],
  ["/import", "Import"],
  ["/api", "API"],
];
/** @type {Record<string, string>} pages that are reached from another section */
const PARENTS = { "/nodes": "/fleet", "/schedules": "/fleet" };

export const main = h("main", { tabindex: -1 });
export const notice = h("div", { class: "away", role: "status" });
const nav = h("nav", { "aria-label": "Sections" });
const tools = h("div", "top-tools");
const themes = h("button", { type: "button", class: "quiet", onclick: switchTheme });

theme.addEventListener("change", () => {
  themes.title = themes.ariaLabel = `Switch to the ${isDark() ? "light" : "dark"} theme`;
  fill(themes, icon(isDark() ? "sun" : "moon"));
});

export function drawFrame() {
  const skip = button("Skip to the content", () => main.focus(), { class: "skip" });
  const brand = h("a", { class: "brand", href: "#/" }, "kernscope");
  document.body.append(h("header", "top", skip, brand, nav, tools), notice, main);
}

/**
 * Marks the present section.
 * @param {() => void} signOut
 */
export function updateFrame(signOut) {
  const first = `/${here().path.split("/")[1] ?? ""}`;
  const section = PARENTS[first] ?? first;
  if (!nav.hasChildNodes())
    fill(
      nav,
      SECTIONS.map(([path, title]) =>
        h("a", { href: `#${path}` }, title, path === "/alerts" && openAlerts),
      ),
    );
  for (const each of nav.querySelectorAll("a")) {
    each.ariaCurrent = each.hash === `#${section}` ? "page" : null;
    if (each.ariaCurrent) nav.scrollLeft = each.offsetLeft - nav.offsetLeft - nav.clientWidth / 3;
  }
  fill(tools, access.token !== null && button("Sign out", signOut, { class: "quiet" }), themes);
}
