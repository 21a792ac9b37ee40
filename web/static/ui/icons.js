// Line icons on a 16 by 16 grid, drawn in the colour of the text.

const CIRCLE = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";
const PATHS = {
  close: "M4 4l8 8M12 4l-8 8",
  down: "M4 6l4 4l4-4",
  download: "M8 2v8M4.5 7L8 10.5L11.5 7M2.5 13.5h11",
  external: "M7 3H3v10h10V9M9.5 2.5h4v4M13.5 2.5l-6 6",
  filter: "M2.5 3h11L9.5 8.2v4l-3 1.3V8.2z",
  folder: "M2 3.5h4l1.5 2H14v7H2z",
  info: `${CIRCLE}M8 7.5V11M8 5v.1`,
  keyboard: "M1.5 4h13v8h-13zM4.2 6.6h.1M6.7 6.6h.1M9.2 6.6h.1M11.7 6.6h.1M5.5 9.5h5",
  left: "M10 4L6 8l4 4",
  more: "M3 7.5v1M8 7.5v1M13 7.5v1M2.5 8h1M7.5 8h1M12.5 8h1",
  right: "M6 4l4 4l-4 4",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.5 10.5L14 14",
  theme: `${CIRCLE}v12.5M10 2.5v11M12 3.5v9`,
  up: "M4 10l4-4l4 4",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
