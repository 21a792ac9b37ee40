// Chooses what is compared, and turns that into requests. The new side is always this profile.
import { otherSideUrl, profileUrl } from "../../model/address.js";
import { compareAges, datesOf } from "../../model/entries.js";
import { formatCount } from "../../model/format.js";
import { processSelectionOf } from "../../model/processes.js";
import { LINKED_BASE } from "../../model/shares.js";
import { DIFF_UNZOOMED, queryFromState, selectionOf } from "../../model/state.js";
import { snap, textFromSpan } from "../../model/time_span.js";
import { NO_TRACKS, selectingTime, selectsTracks } from "../../model/time_state.js";
import { ApiError, createApi } from "../../net/api.js";
import { dropdown, iconButton, message } from "../../ui/controls.js";
import { el, fill } from "../../ui/dom.js";
import { createSelectionChips } from "../../ui/selection_chips.js";
import { createProfilePicker } from "./profile_picker.js";
import { createSide } from "./side.js";

/**
 * @typedef {import("../../model/state.js").State} State
 * @typedef {import("../../net/api.js").Query} Query
 * @typedef {import("../../model/activity.js").TimelineReply} TimelineReply
 *
 * @typedef {"table" | "flame" | "source"} Part
 *
 * @typedef {object} SidesData
 * @property {string} baseName
 * @property {ReturnType<typeof compareAges>} [age] the base's, if it is another profile
 * @property {string[]} baseEvents
 * @property {TimelineReply} [base]
 * @property {TimelineReply} [own]
 * @property {string[]} names the thread names that replace the selected IDs
 */

const BINS = 400;
const MAX_NAMES = 100;
const NAMES_SHOWN = 3;
const ANOTHER = { ...DIFF_UNZOOMED, change_page: 1 };

/** The filters that name threads and processes by their IDs. @param {typeof NO_TRACKS} state */
const idsOf = (state) => ({ pid: state.pid, tid: state.tid, ...processSelectionOf(state) });
const NO_IDS = idsOf(NO_TRACKS);

/** Whether the user can fix the error by choosing other sides. @param {unknown} error */
export const isInvalidComparison = (error) =>
  error instanceof ApiError && (error.status === 400 || error.status === 404);

/** The comparison will say what is wrong. @template T @param {Promise<T> | undefined} request */
const unlessInvalid = async (request) =>
  request?.catch((error) => (isInvalidComparison(error) ? undefined : Promise.reject(error)));

/** @param {string[]} names */
function namesNote(names) {
  const rest =
    names.length > NAMES_SHOWN ? ` and ${formatCount(names.length - NAMES_SHOWN)} more` : "";
  return `IDs differ between runs, so both sides keep all threads named ${names.slice(0, NAMES_SHOWN).join(", ")}${rest}.`;
}

/** @param {import("../index.js").ViewContext} context */
export function createSides({ api, server, address, summary, update }) {
  /** @type {State} */
  let current;
  let duration = 0;
  /** The other profile of a link to a comparison, which is always the base. */
  const linked = summary.share?.side && createApi(otherSideUrl(address), "");
  /** The other profile's ID, if there is one. @param {State} state */
  const otherOf = ({ base }) => (linked ? LINKED_BASE : base === summary.id ? "" : base);

  /**
   * Requests a view of the other profile, or its summary for "".
   * @param {string} id @param {string} view @param {Query} query @param {AbortSignal} signal
   */
  function askOther(id, view, query, signal) {
    if (linked) return linked.json(view || "summary", query, signal);
    return server?.json(`profiles/${encodeURIComponent(id)}${view && `/${view}`}`, query, signal);
  }

  /** @param {string} base */
  const pickBase = (base) => update({ base, base_time: "", base_event: "", ...ANOTHER });
  const [inMenu, atStart] = [0, 1].map(
    () => server && createProfilePicker(server, summary, pickBase),
  );
  const baseName = el("span", { class: "side-name" });
  const ownName = () => el("span", { class: "side-name", title: summary.name }, summary.name);

  /** @param {ReturnType<typeof createProfilePicker>} picker */
  function baseMenu(picker) {
    const own = el(
      "button",
      { class: "menu-item", onclick: () => pickBase("") },
      "A time range of this profile",
    );
    const menu = dropdown("down", "Choose the base", own, el("hr"), picker.element);
    const button = /** @type {HTMLElement} */ (menu.firstElementChild);
    button.className = "side-menu";
    button.lastElementChild?.replaceWith(baseName);
    menu.addEventListener("open", () => {
      picker.focus();
      picker.refresh();
    });
    return menu;
  }

  function swap() {
    const { time, base_time, event, base_event } = current;
    const events = base_event && { event: base_event, base_event: event || summary.default_event };
    const swapped = { ...selectingTime(base_time), base_time: time, ...events, ...ANOTHER };
    const other = otherOf(current);
    if (!other) return update(swapped);
    // These fields refer to this profile, and the page is about to show the other one.
    const own = {
      ...NO_IDS,
      axis: "",
      thread: "",
      lane: "",
      zoom: "",
      selected: "",
      function: "",
    };
    const page = linked ? otherSideUrl(address) : profileUrl(address, other);
    const base = linked ? LINKED_BASE : summary.id;
    location.assign(page + queryFromState({ ...current, ...swapped, ...own, base }));
  }

  const base = createSide(
    "Base",
    inMenu ? baseMenu(inMenu) : linked ? baseName : ownName(),
    (base_time, gesture) => update({ base_time, change_page: 1 }, gesture),
  );
  const own = createSide("New", ownName(), (time, gesture) =>
    update({ ...selectingTime(time), change_page: 1 }, gesture),
  );
  const swapButton = iconButton("swap", "Swap the sides", swap);
  const chips = createSelectionChips(update);
  const note = el("p", { class: "soft", role: "status", "aria-label": "Threads" });
  const filters = el("div", { class: "side-filters" }, chips.element, note);

  const order = el("p", {
    class: "side-order",
    role: "status",
    "aria-label": "Order",
    hidden: true,
  });

  /** @param {SidesData["age"]} age */
  function showOrder(age) {
    order.hidden = !age || age.sign <= 0;
    const text = `The base was ${age?.verb} after the new side, so a regression may read as a gain.`;
    fill(order, text, el("button", { onclick: swap }, "Swap"));
  }

  function compareHalves() {
    const middle = snap(duration / 2, duration);
    const [base_time, time] = [textFromSpan([0, middle]), textFromSpan([middle, duration])];
    update({ ...selectingTime(time), base_time, ...ANOTHER });
  }
  const ranges = el("section");
  const profiles =
    atStart && el("section", {}, el("h2", {}, "Compare with another profile"), atStart.element);
  const start = el("div", { class: "diff-start" }, ranges, profiles);

  /** @param {State} state */
  function rangesAdvice({ time, base_time }) {
    if (!duration) return [el("p", {}, "This profile does not say when its samples were taken.")];
    const where = time ? "the Base timeline" : base_time ? "the New timeline" : "each timeline";
    return [
      el("p", {}, `Drag across ${where} above. Base is before, and New is after.`),
      el("button", { onclick: compareHalves }, "Compare the two halves"),
    ];
  }

  /** An ID means nothing in another run, but a thread's name does. @param {State} state */
  async function namesOf(state, /** @type {AbortSignal} */ signal) {
    const ids = idsOf(state);
    if (!otherOf(state) || !Object.values(ids).some(Boolean)) return [];
    /** @type {import("../../model/report.js").Report | undefined} */
    const report = await unlessInvalid(
      api.json("report", { event: state.event, ...ids, group: "comm", limit: MAX_NAMES }, signal),
    );
    return report?.rows.map(({ comm = "" }) => comm) ?? [];
  }

  /** @param {State} state @param {string[]} names @returns {Query} */
  const threadsOf = (state, names) =>
    names.length ? { ...NO_IDS, comm: names.map((name) => ["comm", name]) } : idsOf(state);

  return {
    element: el("div", { class: "sides" }, base.element, own.element, swapButton, filters, order),

    /** @param {State} state */
    syncState(state) {
      if (state.base !== current?.base) order.hidden = true;
      current = state;
      const otherwise = otherOf(state) ? "All of it" : "Drag a range";
      base.syncState(state.base_time, otherwise);
      own.syncState(state.time, otherwise);
      chips.syncState({ ...state, time: "" });
      filters.hidden = !selectsTracks(state);
      swapButton.disabled = otherOf(state) ? !(server || linked) : !(state.time || state.base_time);
    },

    /** @param {State} state @param {AbortSignal} signal @returns {Promise<SidesData>} */
    async load(state, signal) {
      const other = otherOf(state);
      const names = await namesOf(state, signal);
      const query = {
        event: state.event,
        cpu: state.cpu,
        ...threadsOf(state, names),
        limit: 0,
        bins: BINS,
      };
      const [mine, about, theirs] = await Promise.all([
        unlessInvalid(api.json("timeline", query, signal)),
        other && unlessInvalid(askOther(other, "", {}, signal)),
        other &&
          unlessInvalid(
            askOther(
              other,
              "timeline",
              { ...query, event: state.base_event || state.event },
              signal,
            ),
          ),
        !other && !(state.time && state.base_time) && !start.isConnected && atStart?.refresh(),
      ]);
      const name = other ? (about?.name ?? "Unknown profile") : "This profile";
      const age = about ? compareAges(datesOf(about), datesOf(summary)) : undefined;
      /** @type {import("../../model/summary.js").ProfileEvent[]} */
      const events = (other ? about : summary)?.events ?? [];
      const baseEvents = events.map((each) => each.name);
      return { baseName: name, baseEvents, age, base: other ? theirs : mine, own: mine, names };
    },

    /**
     * Returns a function that requests a part of the comparison. Returns undefined until there are
     * two sides.
     * @param {State} state @param {SidesData} data @param {AbortSignal} signal
     * @returns {((part: Part, query: Query) => Promise<any>) | undefined}
     */
    requesterOf(state, { names }, signal) {
      const other = otherOf(state);
      const sides = {
        ...selectionOf(state),
        ...threadsOf(state, names),
        by: state.by,
        counts: state.counts,
        // Without a range of its own, the base would take that of the new side.
        "base-time": state.base_time || (state.time && "0,"),
        "base-event": state.base_event,
      };
      /** @param {import("../../net/api.js").Api} from @param {string} path @param {string} joint */
      const requester =
        (from, path, joint, /** @type {Query} */ pair = {}) =>
        (/** @type {Part} */ part, /** @type {Query} */ query) =>
          from.json(
            part === "table" ? path : path + joint + part,
            { ...pair, ...sides, ...query },
            signal,
          );
      if (linked) return requester(api, "comparison", "/");
      if (other && server) return requester(server, "diff", "/", { base: other, new: summary.id });
      if (other || !state.time || !state.base_time) return undefined;
      return requester(api, "diff", "-");
    },

    /** @param {SidesData} data */
    show(data) {
      duration = data.own?.duration_ns ?? 0;
      fill(baseName, data.baseName).title = data.baseName;
      fill(note, data.names.length > 0 && namesNote(data.names));
      showOrder(data.age);
      base.show(data.base);
      own.show(data.own);
    },

    /** The message shown until there are two sides. @param {State} state */
    placeholder(state) {
      if (otherOf(state)) {
        return message(
          "This link shows one profile",
          el(
            "p",
            {},
            "Its address asks for a comparison with another, which this share link cannot access. Sign in to the server to see that.",
          ),
          el(
            "button",
            { class: "primary", onclick: () => pickBase("") },
            "Compare two time ranges",
          ),
        );
      }
      fill(ranges, el("h2", {}, "Compare two time ranges"), ...rangesAdvice(state));
      return start;
    },
  };
}
