// Where a series' points, levels and changes lie, for the small chart and the large one.
import { isRegression, isShort } from "./words.js";

/** The axis reaches this far beyond every level at least, so that noise looks like noise. */
const LEAST_ROOM = { share: 0.1, deviations: 6, most: 0.5 };
/** Rare points this many times off the levels stand at the edge, so that they flatten no step. */
const SPIKES = { factor: 1.5, share: 0.05 };

/**
 * @param {Api.Series} series
 * @param {string | null} axis "all" keeps spikes to scale, and "zero" also starts at 0
 */
function valueRange(series, axis) {
  const values = series.points.map(({ value }) => value).sort((a, b) => a - b);
  const levels = series.changes.flatMap(({ before, after }) => [before.value, after.value]);
  levels.push(values[values.length >> 1]);
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  const near = values.filter((each) => each >= low / SPIKES.factor && each <= high * SPIKES.factor);
  const rare = values.length - near.length <= Math.ceil(SPIKES.share * values.length);
  const kept = !axis && rare && !isShort(series) ? near : values;
  const noise = (LEAST_ROOM.deviations * (series.noise_percent ?? 0)) / 100;
  const room = Math.min(Math.max(LEAST_ROOM.share, noise), LEAST_ROOM.most);
  const from = Math.min(low * (1 - room), kept[0]);
  const to = Math.max(high * (1 + room), kept[kept.length - 1]);
  const pad = 0.05 * (to - from) || 1;
  return { min: axis === "zero" ? 0 : Math.max(0, from - pad), max: to + pad };
}

/**
 * @param {Api.Series} series with points
 * @param {string | null} [axis]
 */
export function plotOf(series, axis = null) {
  const { points, changes } = series;
  const [first, last] = [points[0], points[points.length - 1]];
  const timed = series.by === null && Date.parse(last.at) > Date.parse(first.at);
  const xOf = (/** @type {{at: string, index: number}} */ point) =>
    timed ? Date.parse(point.at) : point.index;
  const { min, max } = valueRange(series, axis);
  const pad = 0.02 * (xOf(last) - xOf(first)) || 1;
  /** @type {(value: number, from: number, to: number, gradual: boolean) => {value: number, ends: number[], gradual: boolean}} */
  const level = (value, from, to, gradual) => {
    const own = points.filter(({ index }) => index >= from && index <= to);
    return { value, gradual, ends: own.length ? [xOf(own[0]), xOf(own[own.length - 1])] : [] };
  };
  const levels = changes.flatMap(({ before, after, gradual }) => [
    level(before.value, before.index - before.points + 1, before.index, gradual),
    level(after.value, after.index, after.index + after.points - 1, gradual),
  ]);
  return {
    timed,
    x: { min: xOf(first) - pad, max: xOf(last) + pad },
    y: { min, max },
    dots: points.map((point) => {
      const y = Math.min(Math.max(point.value, min), max);
      return { x: xOf(point), y, beyond: Math.sign(point.value - y), point };
    }),
    levels: levels.filter(({ ends }) => ends.length),
    marks: changes.map((change, i) => ({
      number: series.change_count - changes.length + i + 1,
      from: xOf(change.range.from),
      to: xOf(change.range.to),
      at: change.gradual ? null : (xOf(change.before) + xOf(change.after)) / 2,
      tone: isRegression(change) ? "slower" : "faster",
    })),
  };
}

/** @typedef {ReturnType<typeof plotOf>} Plot */
