// Steering the timeline with the keyboard, the mouse and touch.

import { $ } from "./dom.js";
import { NONE } from "./firings.js";
import { describePoint } from "./inspector.js";
import { clamp } from "./numbers.js";
import { ROW, RULER } from "./paint.js";

/** In pixels: how far a click may miss a firing, or move before it is a drag. */
const SLACK = 4;

export function listen(timeline) {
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
  listenToRows(timeline, $("#rows canvas"));
  listenToOverview(timeline, $("#overview"));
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

function listenToRows(timeline, canvas) {
  const { view } = timeline;
  const tip = $("#tip");
  const xOf = (event) => event.clientX - canvas.getBoundingClientRect().left - timeline.gutter;
  const yOf = (event) => event.clientY - canvas.getBoundingClientRect().top - RULER;
  const pointAt = (event) => {
    const place = Math.floor((yOf(event) + timeline.scrolled) / ROW);
    const row = yOf(event) >= 0 ? timeline.rows[place] : undefined;
    const time = xOf(event) >= 0 ? view.time(xOf(event)) : undefined;
    const isOnRow = row && time !== undefined;
    return { row, time, index: isOnRow ? timeline.nearest(row, time, SLACK * view.resolution) : NONE };
  };

  onDrag(canvas, (down) => {
    const grabbed = view.time(xOf(down));
    const marks = down.shiftKey || yOf(down) < 0;
    tip.hidden = true;
    return {
      move(event) {
        const time = view.time(xOf(event));
        if (marks) timeline.marked = [grabbed, time];
        view.pan(marks ? 0 : grabbed - time);
      },
      drop() {
        if (timeline.marked) view.show(...timeline.marked.toSorted((a, b) => a - b));
        timeline.marked = null;
      },
      click() {
        const { row, index } = pointAt(down);
        timeline.current = row;
        timeline.select(index);
      },
    };
  });
  canvas.addEventListener("dblclick", (event) => {
    if (timeline.selected === NONE) view.zoom(4, view.time(xOf(event)));
    else timeline.frame();
  });
  const onWheel = (event) => {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) {
      view.zoom(2 ** clamp((-event.deltaY * pixels) / 60, -0.7, 0.7), view.time(xOf(event)));
    } else if (Math.abs(sideways) >= Math.abs(event.deltaY)) {
      view.pan(sideways * pixels * view.resolution);
    } else return;
    event.preventDefault();
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });

  canvas.addEventListener("pointerleave", () => (tip.hidden = true));
  canvas.addEventListener("pointermove", (event) => {
    if (event.buttons) return;
    const point = pointAt(event);
    canvas.style.cursor = point.index === NONE ? "" : "pointer";
    tip.textContent = describePoint(timeline, point);
    tip.hidden = !tip.textContent;
    tip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${event.clientY + 18}px`;
  });
}

function listenToOverview(timeline, canvas) {
  const { view } = timeline;
  const timeOf = (event) =>
    ((event.clientX - canvas.getBoundingClientRect().left - timeline.gutter) / view.width) *
    view.extent;
  onDrag(canvas, (down) => {
    const [grabbed, middle] = [timeOf(down), view.middle];
    const slides = view.length < view.extent && view.from <= grabbed && grabbed <= view.to;
    return {
      move(event) {
        const time = timeOf(event);
        if (slides) view.center(middle + time - grabbed);
        else view.show(Math.min(grabbed, time), Math.max(grabbed, time));
      },
      click: () => view.center(grabbed, Math.min(view.length, view.extent / 4)),
    };
  });
}

/** `begin` gives what to do as the pointer moves and is let go, or is let go without moving. */
function onDrag(element, begin) {
  element.addEventListener("pointerdown", (down) => {
    if (down.button !== 0) return;
    const { move, drop, click } = begin(down);
    const gesture = new AbortController();
    const on = (name, act) => element.addEventListener(name, act, { signal: gesture.signal });
    let hasMoved = false;
    element.setPointerCapture(down.pointerId);
    on("pointermove", (event) => {
      hasMoved ||= Math.abs(event.clientX - down.clientX) > SLACK;
      if (hasMoved) move(event);
    });
    on("pointerup", () => hasMoved || click());
    on("lostpointercapture", () => {
      gesture.abort();
      drop?.();
    });
  });
}
