// The strip above the timeline.

import { clamp, greatest } from "./numbers.js";
import { paintWindows } from "./paint.js";
import { Pen } from "./pen.js";
import { HUES } from "./theme.js";
import { coverage } from "./tracks.js";
import { View } from "./view.js";

/** The whole run in small: what the lanes did, which part is shown, and which is held in full. */
export function paintOverview(canvas, timeline) {
  const pen = new Pen(canvas);
  const { view, gutter } = timeline;
  const whole = Object.assign(new View(view.extent), { width: view.width });
  const lanes = timeline.rowsBy.lane;
  if (timeline.overview?.width !== view.width) timeline.overview = allLanes(lanes, whole);
  const height = pen.height - 8;

  pen.text("faint", gutter > 140 ? "busy lanes, whole run" : "whole run", 18, height / 2 + 2);
  pen.within(gutter, 2, view.width, pen.height, () => {
    pen.box("wash", 0, 0, view.width, height);
    pen.stack(timeline.overview.layers, HUES, 0, height, timeline.overview.most);
    paintWindows(pen, timeline, whole, height + 2);
    if (view.length === view.extent) return;
    const [left, right] = [whole.x(view.from), whole.x(view.to)];
    pen.box("card", 0, 0, left, height, 0.65);
    pen.box("card", right, 0, view.width - right, height, 0.65);
    pen.outline("ink", left, 1, right - left, height - 2);
  });
}

function allLanes(lanes, whole) {
  const sums = HUES.map(() => new Float32Array(whole.width));
  for (const lane of lanes) {
    coverage(lane.spans, whole, HUES.length, lane.layerOf).forEach((layer, hue) => {
      layer.forEach((share, x) => (sums[hue][x] += share));
    });
  }
  const totals = sums[0].map((_, x) => sums.reduce((total, layer) => total + layer[x], 0));
  const most = clamp(Math.ceil(greatest(totals) - 0.01), 1, lanes.length);
  return { width: whole.width, layers: sums, most };
}
