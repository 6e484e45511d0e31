// How full each channel was, and who sent how much to whom.

import { choice, html, note, svg } from "./dom.js";
import { bytes, count, plural, short } from "./format.js";
import { greatest } from "./numbers.js";
import { table } from "./table.js";

const MOST_IN_MATRIX = 20;

export function channels(report) {
  if (!report.channels.length) return [note("This network has no channels.")];
  const figure = (key, title, show) => ({ title, value: (channel) => channel[key], show });
  const isUsed = ({ value }) => report.channels.some(value);
  const columns = [
    { title: "channel", wordy: true, value: (channel) => channel.name },
    {
      title: "fill over the run",
      kind: "picture",
      value: ({ peak, capacity }) => peak / capacity,
      show: (_, channel) => fill(channel, report.fill),
    },
    figure("peak", "peak", count),
    figure("capacity", "capacity", count),
    figure("tokens", "tokens", count),
    figure("bytes", "bytes", bytes),
    ...[figure("dropped", "dropped", count), figure("unread", "left unread", count)].filter(isUsed),
  ];
  return [
    table("channels", report.channels, columns),
    html("h3", {}, "Who sends how much to whom"),
    matrix(report),
  ];
}

/** The least and the most that a channel held in each bucket. The top is its peak. */
function fill({ id, peak, capacity }, { buckets, low, high }) {
  const area = (levels, kind, least = 0) => {
    const own = levels.subarray(id * buckets, (id + 1) * buckets);
    const height = (level) => (level < least ? 0 : Math.min(1, level / (peak || 1)));
    const steps = Array.from(own, (level) => `V${1 - height(level)}h1`);
    return svg("path", { class: kind, d: `M0 1${steps.join("")}V1z` });
  };
  const attributes = {
    class: "fill",
    viewBox: `0 0 ${buckets} 1`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `up to ${plural(peak, "token")}`,
  };
  return svg(
    "svg",
    attributes,
    area(high, "most"),
    area(low, "least"),
    area(high, "full", capacity),
  );
}

function matrix({ actors, traffic }) {
  const holder = html("div", { class: "scrolls", tabindex: 0 });
  const omitted = note();
  const upstreamFirst = (a, b) => actors[a].rank - actors[b].rank;
  const show = ([unit, format]) => {
    const [senders, receivers, flows] = [new Set(), new Set(), new Map()];
    for (const flow of traffic.toSorted((a, b) => b[unit] - a[unit])) {
      const hasRoom = (side, id) => side.has(id) || side.size < MOST_IN_MATRIX;
      if (!hasRoom(senders, flow.sender) || !hasRoom(receivers, flow.receiver)) continue;
      senders.add(flow.sender);
      receivers.add(flow.receiver);
      flows.set(`${flow.sender} ${flow.receiver}`, flow[unit]);
    }
    const most = greatest([...flows.values()]) || 1;
    const [rows, columns] = [senders, receivers].map((side) => [...side].sort(upstreamFirst));
    const heading = (id, scope) => html("th", { scope }, html("span", {}, actors[id].name));
    const cell = (from, to) => {
      const amount = flows.get(`${from} ${to}`);
      if (amount === undefined) return html("td", {});
      const title = `${actors[from].name} to ${actors[to].name}: ${count(amount)} ${unit}`;
      return html(
        "td",
        { title, style: `--heat: ${8 + 47 * (amount / most) ** 0.5}%` },
        format(amount),
      );
    };
    const head = html(
      "tr",
      {},
      html("th", {}, "from \\ to"),
      columns.map((id) => heading(id, "col")),
    );
    const body = rows.map((id) =>
      html(
        "tr",
        {},
        heading(id, "row"),
        columns.map((to) => cell(id, to)),
      ),
    );
    holder.replaceChildren(html("table", { class: "matrix" }, head, body));
    const pairs = `The ${count(flows.size)} heaviest of ${count(traffic.length)} pairs.`;
    omitted.textContent = flows.size < traffic.length ? pairs : "";
  };
  const units = { Tokens: ["tokens", short], Bytes: ["bytes", bytes] };
  show(units.Tokens);
  return html(
    "div",
    {},
    html("div", { class: "tools" }, choice("Unit", units, show)),
    holder,
    omitted,
  );
}
