// The colours live in theme.css. Canvases read them from there, and repaint when they change.

/** In the order of the trace's State. */
export const STATES = ["busy", "starved", "blocked", "queued", "awaiting", "timer"];
export const [BUSY, STARVED, BLOCKED, QUEUED, AWAITING, TIMER] = STATES.keys();
/** The last is shared by all the actors that have none of their own. */
export const HUES = [..."01234567"].map((digit) => `hue-${digit}`).concat("hue-rest");

const root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const changes = new EventTarget();
const known = new Map();

export function color(name) {
  if (!known.has(name)) {
    const probe = root.appendChild(document.createElement("i"));
    probe.style.color = `var(--${name})`;
    known.set(name, getComputedStyle(probe).color);
    probe.remove();
  }
  return known.get(name);
}

export const onThemeChange = (repaint) => changes.addEventListener("change", repaint);

export function switchThemesWith(button) {
  const use = (dark) => {
    root.style.colorScheme = dark ? "dark" : "light";
    button.textContent = dark ? "Light" : "Dark";
    known.clear();
    changes.dispatchEvent(new Event("change"));
  };
  button.addEventListener("click", () => use(root.style.colorScheme !== "dark"));
  prefersDark.addEventListener("change", () => use(prefersDark.matches));
  use(prefersDark.matches);
}
