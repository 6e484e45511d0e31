import { clamp } from "./numbers.js";

const NARROWEST = 200;

/** The stretch of time that is shown, across `width` pixels. It never leaves the run. */
export class View {
  constructor(extent, onChange = () => {}) {
    Object.assign(this, { extent, onChange, from: 0, to: extent, width: 1 });
  }

  get length() {
    return this.to - this.from;
  }

  get middle() {
    return (this.from + this.to) / 2;
  }

  /** How long a pixel is. */
  get resolution() {
    return this.length / this.width;
  }

  x(time) {
    return (time - this.from) / this.resolution;
  }

  time(x) {
    return this.from + x * this.resolution;
  }

  show(from, to) {
    const length = this.#allowed(to - from);
    this.from = clamp((from + to - length) / 2, 0, this.extent - length);
    this.to = this.from + length;
    this.onChange();
  }

  center(time, length = this.length) {
    this.show(time - length / 2, time + length / 2);
  }

  pan(time) {
    this.center(this.middle + time);
  }

  /** Magnify, and leave the time `anchor` where it is. */
  zoom(factor, anchor) {
    const ratio = this.#allowed(this.length / factor) / this.length;
    this.show(anchor - (anchor - this.from) * ratio, anchor + (this.to - anchor) * ratio);
  }

  #allowed(length) {
    return Math.min(this.extent, Math.max(NARROWEST, length));
  }
}
