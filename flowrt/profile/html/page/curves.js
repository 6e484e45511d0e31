// The charts of what a change would gain, and of how much could run at once.

import { chart } from "./chart.js";
import { html, note } from "./dom.js";
import { count, duration, plural, rounded, short } from "./format.js";
import { HUES } from "./theme.js";

const times = (factor) => `×${rounded(factor)}`;

const WHAT_IFS = {
  speedup: { title: "If one actor were faster", x: { title: "speed-up", format: times } },
  replicas: { title: "If an actor had replicas", x: { title: "replicas", format: times } },
  lanes: {
    title: "With more lanes, and a core for each",
    x: { title: "lanes", format: count, describe: (lanes) => plural(lanes, "lane") },
  },
};

export function whatIf({ curves }) {
  if (!curves.length) return [note("There is too little in this trace to predict from.")];
  const actors = [...new Set(curves.map((curve) => curve.actor))].filter(Boolean);
  const charts = [...Map.groupBy(curves, (curve) => curve.kind)].map(([kind, own]) => {
    const { title, x } = WHAT_IFS[kind];
    const series = own.map(({ actor, xs, walls }) => ({
      name: actor ?? "the run takes",
      color: HUES[actors.indexOf(actor)] ?? "busy",
      isNamed: actor !== null,
      xs,
      ys: walls,
    }));
    return chart({ title, series, x: { ...x, doubling: true }, y: { format: duration } });
  });
  return [html("div", { class: "charts" }, charts)];
}

export function parallelism({ parallelism: found }) {
  if (!found) return [note("Nothing fired.")];
  const profile = (title, ys, length, x) => {
    const xs = ys.map((_, i) => (length * i) / ys.length);
    // Each value holds for a bucket, so the last is drawn to the end.
    const points = { xs: [...xs, length], ys: [...ys, ys.at(-1)] };
    const series = [
      { name: "firings at once", color: "busy", area: true, stepped: true, ...points },
    ];
    return chart({ title, series, x, y: { format: short } });
  };
  const { work, span, firings, steps, processors, speedups } = found;
  const ceiling = processors.map((n) => Math.min(n, span ? work / span : 1));
  const charts = [
    profile("Firings at once, by time", found.byTime, span, {
      title: "along the span",
      format: duration,
    }),
    profile("Firings at once, by step", found.byStep, steps, {
      title: "steps, if every firing took one",
      format: short,
      describe: (step) => `step ${count(step)}`,
      leastStep: 1,
    }),
    chart({
      title: "Speed-up",
      series: [
        { name: "scheduled", color: "busy", xs: processors, ys: speedups },
        { name: "limit", color: "faint", dashed: true, xs: processors, ys: ceiling },
      ],
      x: {
        title: "processors",
        format: count,
        describe: (n) => plural(n, "processor"),
        doubling: true,
      },
      y: { format: times },
    }),
  ];
  return [
    note(
      `With a processor for every firing, ${duration(work)} of work would take ${duration(span)}, ` +
        `and ${plural(firings, "firing")} would take ${plural(steps, "step")}. Only tokens and ` +
        "each actor's own order hold a firing back here; capacities, lanes and the GIL do not.",
    ),
    html("div", { class: "charts" }, charts),
  ];
}
