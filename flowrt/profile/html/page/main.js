// The verdict and the network are in the page already. This fills in the rest.

import { actorTables, linkDrawing } from "./actors.js";
import { channels } from "./channels.js";
import { parallelism, whatIf } from "./curves.js";
import { $ } from "./dom.js";
import { latency } from "./latency.js";
import { log } from "./log.js";
import { HUES, switchThemesWith } from "./theme.js";
import { Timeline } from "./timeline.js";
import { unpack } from "./unpack.js";

switchThemesWith($("#theme"));

const report = await unpack($("#data").textContent);
for (const list of [report.actors, report.channels]) list.forEach((item, id) => (item.id = id));
giveHues(report);

export const timeline = new Timeline(report);
linkDrawing(report, timeline);
const sections = { "what-if": whatIf, actors: actorTables, parallelism, channels, latency, log };
for (const [id, make] of Object.entries(sections)) {
  $(`#${id}`).append(...make(report, timeline).filter(Boolean));
}
$("#loading").remove();
document.body.classList.add("ready");

/** The actors that work the most get a colour each. */
function giveHues(report) {
  const ranked = report.actors.toSorted((a, b) => b.work - a.work);
  const rest = HUES.length - 1;
  ranked.forEach((actor, rank) => (actor.hue = HUES[Math.min(rank, rest)]));
  report.hues = ranked
    .slice(0, HUES.length)
    .map(({ hue, name }, rank) => ({ color: hue, name: rank < rest ? name : "others" }));
}
