// The heatmap tab: the map, and beside it the flamegraph of what is selected in it.
import { maxCpus } from "../../model/activity.js";
import { HeatGrid } from "../../model/heat_grid.js";
import { selectionOf } from "../../model/state.js";
import { spanFromText, textFromSpan } from "../../model/time_span.js";
import { selectingTime } from "../../model/time_state.js";
import { el } from "../../ui/dom.js";
import { HEAT_KEYS, Heatmap } from "../../ui/heatmap.js";
import { createView as createFlameView } from "../flame.js";
import { untimedMessage } from "./untimed.js";

/** @typedef {{ reply: import("../../model/heat_grid.js").HeatmapReply, flame: any }} Data */

/** @param {import("../index.js").ViewContext} context @returns {import("../index.js").View<Data>} */
export function createView(context) {
  const { api, update } = context;
  const map = new Heatmap((range, gesture) => update(selectingTime(textFromSpan(range)), gesture));
  const flame = createFlameView(context);
  const panes = el("div", { class: "heat-panes" }, map.element, flame.element);
  const untimed = el("div", { hidden: true }, untimedMessage());

  return {
    ...flame,
    element: el("div", { class: "view" }, panes, untimed),

    keys: [...HEAT_KEYS, ...(flame.keys ?? [])],

    syncState(state) {
      map.syncState(spanFromText(state.time));
      flame.syncState(state);
    },

    async load(state, signal) {
      // The map always shows the whole axis, and outlines the range on it.
      const query = {
        ...selectionOf(state),
        time: "",
        window: state.axis,
        columns: map.requestColumns(),
      };
      const loading = flame.load(state, signal);
      loading.catch(() => {}); // without times it is not shown, so a failure does not matter
      const reply = await api.json("heatmap", query, signal);
      return { reply, flame: reply.duration_ns > 0 && (await loading) };
    },

    show(state, data) {
      const { reply } = data;
      panes.hidden = reply.duration_ns === 0;
      untimed.hidden = !panes.hidden;
      if (panes.hidden) return;

      map.show(new HeatGrid(reply, maxCpus(reply, context.summary)));
      flame.show(state, data.flame);
    },
  };
}
