// Steering the timeline with the keyboard, and with the buttons that stand for keys.

import { $ } from "./dom.js";
import { NONE } from "./firings.js";
import { clamp } from "./numbers.js";

export function listenToKeys(timeline) {
  const commands = commandsFor(timeline);
  const onKey = (event) => {
    const command = commands[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!command || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    command();
  };
  timeline.scroller.addEventListener("keydown", onKey);
  $("#inspector").addEventListener("keydown", onKey);
  for (const button of document.querySelectorAll("[data-command]")) {
    button.addEventListener("click", commands[button.dataset.command]);
  }
}

function commandsFor(timeline) {
  const { view, firings } = timeline;
  const anchor = () => {
    const time = (firings.start[timeline.selected] + firings.end[timeline.selected]) / 2;
    return time >= view.from && time <= view.to ? time : view.middle;
  };
  const selectIn = (row, time) => {
    if (!row) return;
    timeline.goToRow(row);
    const index = timeline.nearest(row, time);
    if (index === NONE) timeline.select(NONE);
    else timeline.goTo(index);
  };
  const changeRow = (rows) => () => {
    const place = timeline.current ? timeline.rows.indexOf(timeline.current) + rows : 0;
    selectIn(timeline.rows[clamp(place, 0, timeline.rows.length - 1)], anchor());
  };
  /** A command that needs a selection makes one first. */
  const follow = (next) => () => {
    if (timeline.selected === NONE) selectIn(timeline.current ?? timeline.rows[0], view.middle);
    else timeline.goTo(next(timeline.selected) ?? NONE);
  };
  const zoom = (factor) => () => view.zoom(factor, anchor());
  return {
    w: zoom(2),
    "+": zoom(2),
    "=": zoom(2),
    s: zoom(1 / 2),
    "-": zoom(1 / 2),
    a: () => view.pan(-view.length / 5),
    d: () => view.pan(view.length / 5),
    0: () => view.show(0, view.extent),
    f: () => timeline.frame(),
    n: () => timeline.goToWindow(1),
    p: () => timeline.goToWindow(-1),
    ArrowUp: changeRow(-1),
    ArrowDown: changeRow(1),
    PageUp: changeRow(-15),
    PageDown: changeRow(15),
    ArrowLeft: follow((index) => beside(timeline, index, -1)),
    ArrowRight: follow((index) => beside(timeline, index, 1)),
    "[": follow((index) => firings.indexOf(firings.cause[index])),
    "]": follow((index) => effectOf(firings, index)),
    Escape: () => timeline.select(NONE),
  };
}

/** The next firing in the same row, forwards or backwards. */
function beside({ firings, current }, index, direction) {
  if (current?.key !== "lane") {
    const [first, stop] = firings.rangeOf(firings.actorOf(firings.node[index]));
    return clamp(index + direction, first, stop - 1);
  }
  const { lane, start } = firings;
  const order = (a, b) => direction * (start[a] - start[b] || a - b);
  let best = NONE;
  for (let other = 0; other < lane.length; other++) {
    if (lane[other] !== lane[index] || order(other, index) <= 0) continue;
    if (best === NONE || order(other, best) < 0) best = other;
  }
  return best;
}

/** Along the critical path where that goes on, or else to another actor where there is one. */
function effectOf(firings, index) {
  const released = firings.released(index);
  const consumers = firings.consumers(index).map(({ node }) => firings.indexOf(node));
  const critical = released.find((other) => firings.isCritical[other]);
  return critical ?? consumers.find((other) => other !== NONE) ?? released[0];
}
