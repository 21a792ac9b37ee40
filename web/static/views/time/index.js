// The views that have time as an axis.

const FLAME_STYLES = ["views/flame.css", "ui/flamegraph.css"];

/** @type {import("../index.js").ViewEntry[]} */
export const TIME_VIEWS = [
  {
    id: "chart",
    title: "Flame chart",
    short: "Chart",
    module: () => import("./chart.js"),
    stylesheets: [...FLAME_STYLES, "views/time/chart.css"],
  },
  {
    id: "heatmap",
    title: "Heatmap",
    short: "Heat",
    module: () => import("./heatmap.js"),
    stylesheets: [...FLAME_STYLES, "ui/heatmap.css", "views/time/heatmap.css"],
  },
];

/** @type {import("../index.js").ViewEntry[]} */
export const TIME_OVERVIEWS = [
  {
    id: "timeline",
    title: "Timeline",
    module: () => import("./timeline.js"),
    stylesheets: ["views/time/timeline.css", "ui/time_range.css"],
  },
];
