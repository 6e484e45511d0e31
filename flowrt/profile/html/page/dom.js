// Making elements. Children that are strings become text nodes, so no name is ever read as markup.

export const $ = (selector) => document.querySelector(selector);

export function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") element.style.cssText = value;
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const note = (...text) => html("p", { class: "note" }, ...text);

export const link = (text, onclick, key) =>
  html("button", { class: "link", onclick, "data-key": key }, text);

/** `color` is the name of one of the theme's variables. */
export const swatch = (color) => html("i", { class: "swatch", style: `color: var(--${color})` });

export const legend = (entries) =>
  html(
    "ul",
    { class: "legend" },
    entries.map(({ color, name }) => html("li", {}, swatch(color), name)),
  );

/** Shares of a whole, side by side. */
export const bar = (parts) =>
  html(
    "span",
    { class: "bar" },
    parts.map(({ color, share, title }) =>
      html("i", { title, style: `width: ${100 * share}%; background: var(--${color})` }),
    ),
  );

/** Buttons of which one is pressed. `options` maps each label to a value for `choose`. */
export function choice(label, options, choose) {
  const buttons = Object.entries(options).map(([text, value], place) => {
    const onclick = ({ target }) => {
      for (const button of buttons) button.setAttribute("aria-pressed", button === target);
      choose(value);
    };
    return html("button", { onclick, "aria-pressed": place === 0 }, text);
  });
  return html("span", { class: "choice", role: "group", "aria-label": label }, buttons);
}

export const search = (label, change) =>
  html("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    oninput: ({ target }) => change(target.value.toLowerCase()),
  });

/** Replace a container's children, and leave the focus on the one with the same `data-key`. */
export function refill(container, children, fallback) {
  const hadFocus = container.contains(document.activeElement);
  const key = document.activeElement?.dataset?.key;
  container.replaceChildren(...children.filter(Boolean));
  if (!hadFocus) return;
  const same = key && container.querySelector(`[data-key="${key}"]`);
  (same || fallback)?.focus({ preventScroll: true });
}
