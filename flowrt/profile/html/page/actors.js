// The drawing of the network, and the tables of where the time went.

import { $, bar, html, legend, link, note } from "./dom.js";
import { count, duration, percent } from "./format.js";
import { table } from "./table.js";

const TIMES = ["busy", "awaiting", "queued", "blocked", "starved"];
const DOING = { timer: "on its timer", waking: "being woken" };

/** Let each actor in the drawing lead to its row of the timeline. */
export function linkDrawing({ actors }, timeline) {
  const drawing = $(".diagram");
  // A wide one shrinks only as far as its names can be read, and then scrolls.
  if (drawing) drawing.style.minWidth = `${0.75 * drawing.getAttribute("width")}px`;
  for (const node of document.querySelectorAll(".diagram [data-actor]")) {
    const reveal = () => timeline.revealActor(actors[node.dataset.actor]);
    node.addEventListener("click", reveal);
    node.addEventListener("keydown", (event) => event.key === "Enter" && reveal());
  }
}

export function actorTables({ actors, lanes, causes, wall }, timeline) {
  const share = (time) => (wall ? time / wall : 0);
  const used = TIMES.filter((state) => actors.some((actor) => actor.times[state] > 0));
  const states = {
    title: "its time",
    kind: "picture",
    value: ({ times }) => times.busy + times.awaiting,
    show: (_, { times }) =>
      bar(
        used.map((s) => ({
          color: s,
          share: share(times[s]),
          title: `${s} ${duration(times[s])}`,
        })),
      ),
  };
  const figure = (title, value, format) => ({ title, value, show: (v) => (v ? format(v) : "–") });
  const columns = [
    { title: "actor", wordy: true, value: (a) => a.name, show: (_, a) => actorLink(a, timeline) },
    states,
    ...used.map((state) => figure(state, (actor) => share(actor.times[state]), percent)),
    figure("firings", (actor) => actor.firings, count),
    figure("each", (actor) => actor.firings && actor.work / actor.firings, duration),
    figure("on this run's path", (actor) => actor.onRealPath, duration),
    figure("on the span", (actor) => actor.onSpan, duration),
    { title: "lane", value: (actor) => actor.lane },
  ];
  const tools = [legend(used.map((state) => ({ color: state, name: state })))];
  return [
    table("actors", actors, columns, { sortedBy: 1, tools }),
    html("div", { class: "pair" }, rootCauses(causes), laneTable(lanes)),
  ];
}

const actorLink = (actor, timeline) => link(actor.name, () => timeline.revealActor(actor));

function rootCauses(causes) {
  const doing = (cause) => DOING[cause.doing] ?? cause.doing;
  const columns = [
    { title: "actor", wordy: true, value: (cause) => cause.actor },
    { title: "while", wordy: true, kind: "prose", value: doing },
    { title: "others waited", value: (cause) => cause.time, show: duration },
    { title: "most of all", wordy: true, value: (cause) => cause.heldUp },
  ];
  const body = causes.length
    ? table("causes", causes, columns)
    : note("No actor waited for another.");
  return html("div", {}, html("h3", {}, "Waits, followed back to their root"), body);
}

function laneTable(lanes) {
  const meter = (share) => bar([{ color: "busy", share }]);
  const columns = [
    { title: "lane", kind: "name", value: (lane) => lane.rank, show: (_, l) => l.name },
    { title: "its time", kind: "picture", value: (lane) => lane.utilization, show: meter },
    { title: "busy", value: (lane) => lane.utilization, show: percent },
    { title: "firings", value: (lane) => lane.firings, show: count },
  ];
  return html("div", {}, html("h3", {}, "Lanes"), table("lanes", lanes, columns));
}
