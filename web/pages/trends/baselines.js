// The named baselines, and ways to compare against them.
import { href } from "../../lib/address.js";
import { getAll } from "../../lib/api.js";
import { h, link } from "../../lib/dom.js";
import { count, date, plural } from "../../lib/format.js";
import { pick } from "../../lib/query.js";
import { splitTerms } from "../../lib/selector.js";
import { badge } from "../../ui/badges.js";
import { code, panel, when } from "../../ui/layout.js";
import { empty } from "../../ui/states.js";
import { Table } from "../../ui/table.js";
import { gather, JUDGING } from "./load.js";
import * as say from "./words.js";

/** @import { Page } from "../../shell/router.js" */
/** @import { Column } from "../../ui/table.js" */

/** Each costs a request on the page of a series. */
const BESIDE_A_SERIES = 6;
/** A series' selector may match others too, and must leave room for one more term. */
const LOOKALIKES = 100;
const MOST_TERMS = 15;

/**
 * @param {Page} page
 * @returns {Promise<Api.Baseline[]>} the last that was set first
 */
const load = ({ keep }) =>
  keep("baselines", async (signal) =>
    (await getAll("/baselines", {}, signal)).sort((a, b) => b.id - a.id),
  );

/** @type {Column<Api.Baseline>[]} */
const COLUMNS = [
  {
    key: "name",
    title: "Name",
    kind: "wrap",
    cell: ({ name, unfinished_jobs: going }) => [
      h("strong", null, `@${name} `),
      going > 0 && badge("warn", "warning", `set during ${plural(going, "job")}`),
    ],
  },
  {
    key: "compare",
    title: "Compare it with",
    cell: ({ name, selector }) =>
      h(
        "div",
        "trends-ways",
        link(href("/compare", { base: `@${name}` }), "runs to choose…"),
        selector.includes("=") &&
          link(href("/compare", { base: `@${name}`, test: selector }), "what matches now"),
      ),
  },
  { key: "by", title: "Chosen by", kind: "wrap", cell: (one) => h("code", null, one.selector) },
  {
    key: "runs",
    title: "Runs",
    kind: "number",
    cell: ({ name, run_count: all, ok_count: ok }) => [
      link(href("/runs", { where: `@${name}` }), count(all)),
      ok < all && h("span", "muted", ` (${count(all - ok)} not ok)`),
    ],
  },
  {
    key: "measured",
    title: "Measured",
    minor: true,
    cell: (one) => [...new Set([one.oldest_at, one.newest_at].map(say.day))].join(" to "),
  },
  { key: "set", title: "Set", minor: true, cell: (one) => when(one.set_at) },
];

/** @param {Page} page */
export async function baselines(page) {
  const rows = await load(page);
  if (!rows.length)
    return h(
      "div",
      "card",
      empty(
        "No baselines yet",
        "A baseline is a name for a fixed set of runs, such as a release's. Setting one needs the admin scope.",
        code("Setting a baseline", "kernscope baseline set release commit=abc123"),
      ),
    );
  const table = new Table({ label: "Baselines", columns: COLUMNS, rows, openRows: Infinity });
  const about = "Each is a fixed set of runs, and @NAME stands for it in any selector.";
  return panel("Named baselines", { about, flush: true }, table.element);
}

/**
 * Those of the newest baselines that hold runs of this series; nothing if none does.
 * @param {Page} page
 * @param {Api.Series} series
 * @param {Api.SeriesPoint} latest
 */
export async function seriesBaselines(page, series, latest) {
  const all = await load(page);
  // A baseline's few runs would not part by themselves as the series' did.
  const split = Object.keys(series.split).join(",") || "none";
  const asked = { ...pick(page.query, JUDGING), metric: series.metric, split, points: 0 };
  const within = async (/** @type {Api.Baseline} */ { name }) => {
    const where = [`@${name}`, ...splitTerms(series.where).slice(0, MOST_TERMS)].join(",");
    /** @type {{items: Api.Series[]}} */
    const { items } = await gather("/series", { ...asked, where }, LOOKALIKES, page.signal);
    const point = items.find(({ id }) => id === series.id)?.latest;
    return point ? [{ name, point }] : [];
  };
  const rows = (await Promise.all(all.slice(0, BESIDE_A_SERIES).map(within))).flat();
  if (!rows.length) return null;
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    { key: "name", title: "Name", cell: ({ name }) => h("strong", null, `@${name}`) },
    {
      key: "at",
      title: "Its newest point here",
      minor: true,
      cell: ({ point }) => link(href(`/runs/${point.run}`), date(point.at)),
    },
    {
      key: "value",
      title: "Value",
      kind: "number",
      cell: ({ point }) => say.formatOf(series)(point.value),
    },
    {
      key: "compare",
      title: "Against it",
      kind: "wide",
      cell: ({ point }) =>
        point.run === latest.run
          ? h("span", "muted", "it is the latest point")
          : link(
              href("/compare", { base: point.run, test: latest.run, metric: series.metric }),
              "Compare the latest run",
            ),
    },
  ];
  const about = all.length > BESIDE_A_SERIES && `of the ${BESIDE_A_SERIES} that were set last`;
  const tools = link(href("/trends", { tab: "baselines" }), "All baselines");
  const table = new Table({ label: "Baselines of this series", columns, rows });
  return panel("Baselines", { about, tools, flush: true }, table.element);
}
