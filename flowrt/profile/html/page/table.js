// A table that sorts, filters, and shows its rows a screenful at a time.

import { html, link, refill, search } from "./dom.js";
import { count } from "./format.js";

const FIRST_ROWS = 16;
const MORE_ROWS = 200;

/**
 * A column has a `title`, a `value` to sort by, and perhaps a `show` that makes its cell from the
 * value and the row. One that is `wordy` aligns left, is searched, and sorts upwards first.
 */
export function table(noun, rows, columns, { sortedBy, tools = [] } = {}) {
  const holder = html("div", { class: "scrolls" });
  const footer = html("p", { class: "note" });
  let [order, direction, filter, limit] = [columns[sortedBy], -1, "", FIRST_ROWS];

  const matches = (row) =>
    columns.some(({ wordy, value }) => wordy && value(row).toLowerCase().includes(filter));
  const compare = (a, b) => {
    const [first, second] = [order.value(a), order.value(b)];
    return direction * ((first > second) - (first < second));
  };

  function heading(column, place) {
    const onclick = () => {
      direction = column === order ? -direction : column.wordy ? 1 : -1;
      order = column;
      update();
    };
    const sorted = column === order ? (direction > 0 ? "ascending" : "descending") : undefined;
    const button = html("button", { onclick, "data-key": `by-${place}` }, column.title);
    return html("th", { scope: "col", class: classOf(column), "aria-sort": sorted }, button);
  }

  function cell(column, row) {
    const { value, show = String } = column;
    // A long name is cut short, and shows whole when pointed at.
    const title = classOf(column) === "name" && column.wordy ? value(row) : undefined;
    return html("td", { class: classOf(column), title }, show(value(row), row));
  }

  function update() {
    const found = filter ? rows.filter(matches) : rows;
    const shown = (order ? found.toSorted(compare) : found).slice(0, limit);
    const head = html("thead", {}, html("tr", {}, columns.map(heading)));
    const body = shown.map((row) =>
      html(
        "tr",
        {},
        columns.map((column) => cell(column, row)),
      ),
    );
    refill(holder, [html("table", {}, head, html("tbody", {}, body))]);
    const more = () => {
      limit += MORE_ROWS;
      update();
    };
    const tally = `${count(shown.length)} of ${count(found.length)} ${noun}. `;
    const rest = shown.length < found.length ? [tally, link("Show more", more, "more")] : [];
    refill(footer, found.length ? rest : [`No ${noun} match.`], holder.querySelector("button"));
  }

  update();
  const onSearch = (text) => {
    filter = text;
    update();
  };
  const isSearched = rows.length > FIRST_ROWS && columns.some((column) => column.wordy);
  const all = isSearched ? [search(`Find ${noun}`, onSearch), ...tools] : tools;
  return html("div", {}, all.length > 0 && html("div", { class: "tools" }, all), holder, footer);
}

const classOf = ({ wordy, kind }) => kind ?? (wordy ? "name" : "figure");
