// Line icons on a 16 by 16 grid, drawn in the colour of the text.

const CIRCLE = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";
const LENS = "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.5 10.5L14 14";
const PATHS = {
  chart: "M2 2.5v11h12M4.5 10.5l3-4l2.5 2.5l3.5-5",
  close: "M4 4l8 8M12 4l-8 8",
  copy: "M5.5 5.5h8v8h-8zM10.5 3v-.5h-8v8H3",
  down: "M4 6l4 4l4-4",
  download: "M8 2v8M4.5 7L8 10.5L11.5 7M2.5 13.5h11",
  edit: "M2.5 13.5l.8-3.3L11 2.5L13.5 5l-7.7 7.7zM9.5 4L12 6.5",
  external: "M7 3H3v10h10V9M9.5 2.5h4v4M13.5 2.5l-6 6",
  filter: "M2.5 3h11L9.5 8.2v4l-3 1.3V8.2z",
  folder: "M2 3.5h4l1.5 2H14v7H2z",
  info: `${CIRCLE}M8 7.5V11M8 5v.1`,
  keyboard: "M1.5 4h13v8h-13zM4.2 6.6h.1M6.7 6.6h.1M9.2 6.6h.1M11.7 6.6h.1M5.5 9.5h5",
  left: "M10 4L6 8l4 4",
  more: "M3 7.5v1M8 7.5v1M13 7.5v1M2.5 8h1M7.5 8h1M12.5 8h1",
  right: "M6 4l4 4l-4 4",
  search: LENS,
  settings: "M2 5h7M12 5h2M2 11h2M7 11h7M9 3h3v4H9zM4 9h3v4H4z",
  share:
    "M6.7 9.3l2.6-2.6M7.2 4.4l1.1-1.1a3.1 3.1 0 0 1 4.4 4.4l-1.1 1.1M8.8 11.6l-1.1 1.1a3.1 3.1 0 0 1-4.4-4.4l1.1-1.1",
  swap: "M5 13V3M2.5 5.5L5 3l2.5 2.5M11 3v10M8.5 10.5L11 13l2.5-2.5",
  tag: "M2.5 2.5h5l6 6l-5 5l-6-6zM5.3 5.3h.1",
  theme: `${CIRCLE}v12.5M10 2.5v11M12 3.5v9`,
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9M6.7 7v4M9.3 7v4",
  up: "M4 10l4-4l4 4",
  upload: "M8 10.5v-8M4.5 5.5L8 2l3.5 3.5M2.5 13.5h11",
  user: "M8 2.5a2.6 2.6 0 1 0 0 5.2a2.6 2.6 0 0 0 0-5.2M2.8 13.5c.6-4.4 9.8-4.4 10.4 0",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  zoomIn: `${LENS}M5 7h4M7 5v4`,
  zoomOut: `${LENS}M5 7h4`,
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
