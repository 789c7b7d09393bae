// The only way that the page makes elements. A string child becomes a text node, and so is never markup.

export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export const byId = (id) => document.getElementById(id);

/** The gateway's own prose, in which `backticks` mark code. */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

export function copyable(text) {
  const code = h("pre", text);
  const button = set(h("button", "Copy"), { type: "button", "aria-live": "polite" });
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from plain HTTP on any address but loopback.
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
  return h("div.copyable", code, button);
}
