// Small helpers for elements. All text from the recording enters the page as text, never as markup.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(string | Node)} content
 */
export function element(tag, className = "", ...content) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...content);
  return made;
}

/**
 * The nearest element around an event's target that the selector matches.
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export function hit(event, selector) {
  return event.target instanceof Element ? event.target.closest(selector) : null;
}

/** @param {string} name of a custom property */
export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}

/**
 * Clears a canvas and gives it a size, in which one then draws whatever the screen's density.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function pen(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * Makes a list one stop for the Tab key, within which the arrow keys move. Whoever fills the list
 * gives one item a tabIndex of 0, and the others -1.
 * @param {HTMLElement} list
 * @param {string} selector of its items
 */
export function roveFocus(list, selector) {
  const items = () => /** @type {HTMLElement[]} */ ([...list.querySelectorAll(selector)]);
  list.addEventListener("focusin", (event) => {
    const focused = hit(event, selector);
    if (focused) for (const item of items()) item.tabIndex = item === focused ? 0 : -1;
  });
  list.addEventListener("keydown", (event) => {
    /** @type {Record<string, number>} */
    const steps = {
      ArrowUp: -1,
      ArrowLeft: -1,
      ArrowDown: 1,
      ArrowRight: 1,
      PageUp: -10,
      PageDown: 10,
    };
    const step = { ...steps, Home: -Infinity, End: Infinity }[event.key];
    const focused = hit(event, selector);
    if (!step || !focused || event.altKey) return;
    event.preventDefault();
    const all = items();
    all[Math.max(0, Math.min(all.length - 1, all.indexOf(focused) + step))].focus();
  });
}

/** Whether a click only ended the selecting of some text. */
export function isSelectingText() {
  return getSelection()?.isCollapsed === false;
}
