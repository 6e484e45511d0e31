// Steering the timeline with the mouse and by touch.

import { $ } from "./dom.js";
import { NONE } from "./firings.js";
import { describePoint } from "./inspector.js";
import { clamp } from "./numbers.js";
import { ROW, RULER } from "./paint.js";

/** In pixels: how far a click may miss a firing, or move before it is a drag. */
const SLACK = 4;

export function listenToPointer(timeline) {
  listenToRows(timeline, $("#rows canvas"));
  listenToOverview(timeline, $("#overview"));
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
    return {
      row,
      time,
      index: isOnRow ? timeline.nearest(row, time, SLACK * view.resolution) : NONE,
    };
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
