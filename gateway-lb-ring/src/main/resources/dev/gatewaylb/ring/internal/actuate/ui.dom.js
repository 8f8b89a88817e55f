// Elements and their text. Names and metadata come from a registry: they become text nodes only, never markup.

export const $ = id => document.getElementById(id);

/** Like `fill`, it skips the children that a condition left false or empty. */
export function el(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

/** Leaves an element alone if nothing has changed, so that a selection in it survives a refresh. */
export function fill(parent, ...children) {
  const next = parent.cloneNode(false);
  next.append(...children.filter(Boolean));
  if (!parent.isEqualNode(next)) parent.replaceChildren(...next.childNodes);
}

/** Options are pairs of text and value. If the chosen value is not among them, the first is chosen. */
export function setOptions(select, options, chosen = select.value) {
  fill(select, ...options.map(([text, value]) => new Option(text, value)));
  select.selectedIndex = Math.max(0, options.findIndex(([, value]) => value === chosen));
}

export const whole = number => number?.toLocaleString("en") ?? "not known";
export const count = (number, thing) => number == null ? `${thing}s not known` : `${whole(number)} ${thing}${number === 1 ? "" : "s"}`;
export const percent = part => `${(100 * part).toFixed(part > 0 && part < 0.01 ? 2 : 1)}%`;
export const span = seconds => seconds < 120 ? `${seconds} s` : seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
export const timeOfDay = time => new Date(time).toLocaleTimeString();

export const badge = (text, tone = "") => el("span", `badge ${tone}`, text);
export const hints = notes => notes.map(note => el("p", "hint", note));

export function bar(text, part) {
  const node = el("div", "bar", text && el("span", "", text));
  node.style.setProperty("--fill", `${100 * part || 0}%`);
  return node;
}
