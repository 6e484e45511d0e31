// A canvas, drawn on in CSS pixels and in the theme's colours.

import { clamp } from "./numbers.js";
import { color } from "./theme.js";

const FONT = '11px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace';

export class Pen {
  /** Clears the canvas, and gives it as many pixels as the screen has there. */
  constructor(canvas) {
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    this.context = canvas.getContext("2d");
    this.context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(this.context, { font: FONT, textBaseline: "middle" });
    this.letter = this.context.measureText("0").width;
  }

  /** Draw with the origin at (x, y), and nothing outside the box there. */
  within(x, y, width, height, draw) {
    const { context } = this;
    context.save();
    context.translate(x, y);
    context.beginPath();
    context.rect(0, 0, width, height);
    context.clip();
    draw();
    context.restore();
  }

  box(name, x, y, width, height, opacity = 1) {
    const { context } = this;
    context.fillStyle = color(name);
    context.globalAlpha = opacity;
    context.fillRect(x, y, width, height);
    context.globalAlpha = 1;
  }

  outline(name, x, y, width, height) {
    Object.assign(this.context, { strokeStyle: color(name), lineWidth: 2 });
    this.context.strokeRect(x, y, width, height);
  }

  /** Text that is too long for `room` loses its start, since names differ at their ends. */
  text(name, text, x, y, { room = Infinity, align = "left" } = {}) {
    const letters = Math.floor(room / this.letter);
    const fitted = text.length > letters ? `…${text.slice(text.length - letters + 1)}` : text;
    Object.assign(this.context, { fillStyle: color(name), textAlign: align });
    this.context.fillText(fitted, x, y + 0.5, Math.min(room, this.width));
  }

  /** The first of `texts` that fits between left and right, if any does. */
  label(name, texts, left, right, y) {
    const room = right - left - 6;
    const text = texts.find((text) => text.length * this.letter <= room);
    if (text) this.text(name, text, (left + right) / 2, y, { room, align: "center" });
  }

  /** Layers of shares, one on top of the other. `whole` is what fills the height. */
  stack(layers, names, top, height, whole = 1) {
    const { context } = this;
    const width = layers[0].length;
    const levels = new Float32Array(width);
    // However little there is, it gets a pixel.
    const pixels = (level) => (level ? clamp(Math.round((height * level) / whole), 1, height) : 0);
    const y = (level) => top + height - pixels(level);
    layers.forEach((layer, place) => {
      context.fillStyle = color(names[place]);
      let [left, floor, roof] = [0, 0, 0];
      for (let x = 0; x <= width; x++) {
        const under = x < width ? y(levels[x]) : NaN;
        const over = x < width ? y((levels[x] += layer[x])) : NaN;
        if (under === floor && over === roof) continue;
        if (roof < floor) context.fillRect(left, roof, x - left, floor - roof);
        [left, floor, roof] = [x, under, over];
      }
    });
  }

  arrow(name, [x0, y0], [x1, y1], weight) {
    const { context } = this;
    const bend = Math.min(60, Math.max(16, (x1 - x0) / 2));
    const curve = new Path2D(
      `M${x0} ${y0}C${x0 + bend} ${y0} ${x1 - bend - 6} ${y1} ${x1 - 6} ${y1}`,
    );
    const head = new Path2D(`M${x1} ${y1}l-8 -4v8z`);
    Object.assign(context, { strokeStyle: color("card"), lineWidth: weight + 2 });
    context.stroke(curve);
    context.stroke(head);
    Object.assign(context, { strokeStyle: color(name), fillStyle: color(name), lineWidth: weight });
    context.stroke(curve);
    context.fill(head);
  }
}
