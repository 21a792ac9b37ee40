// The list's first tab: the search, the filters and one page of profiles.
import { mayWrite } from "../../model/account.js";
import { listQueryOf, orderOf, SORTS, sortedBy } from "../../model/list_state.js";
import { iconButton, message, searchField } from "../../ui/controls.js";
import { el, fill, prose } from "../../ui/dom.js";
import { aboutUploads, FORMATS_READ } from "../opener.js";
import { createPicks } from "./picks.js";
import { createProfileTable } from "./table.js";

/**
 * @typedef {import("../../model/list_state.js").ListState} ListState
 * @typedef {import("./page.js").ListContext} ListContext
 */

/** @param {import("../account.js").Account} account */
function noProfilesMessage({ address, session }) {
  /** @param {string} text */
  const paragraph = (text) => el("p", {}, ...prose(text));
  const dropping = `Or drop a file here: ${FORMATS_READ}. ${aboutUploads(session)}`;
  const hint = mayWrite(session) && el("p", { class: "soft" }, dropping);
  if (!session.lasting)
    return message(
      "No profiles",
      paragraph("Record and open one with `hearth run COMMAND`."),
      hint,
    );
  const commands = [
    `export HEARTH_SERVER=${address.root.replace(/\/$/, "")}`,
    "export HEARTH_TOKEN=TOKEN",
    "hearth record --push -- COMMAND",
    "hearth push FILE",
  ];
  return message(
    "No profiles yet",
    paragraph("Push a new recording, or a file that you have:"),
    el("pre", {}, commands.join("\n")),
    paragraph("The token needs the role write. `hearth token create` on the server makes one."),
    hint,
  );
}

/** @param {ListContext} context */
function createToolbar({ account, store }) {
  const { lasting } = account.session;
  const search = searchField("Search profiles", (text) => store.update({ search: text }, "search"));
  search.input.placeholder = "Search names, notes, commands, hosts and labels";
  const filters = el("ul", { class: "filters", "aria-label": "Filters" });
  const options = Object.entries(SORTS).map(([value, title]) => el("option", { value }, title));
  const onchange = () => store.update({ sort: /** @type {any} */ (sort.value), order: "" });
  /** @type {HTMLSelectElement} */
  const sort = el("select", { "aria-label": "Sort by", onchange }, ...options);
  const reverse = iconButton("down", "Reverse the order", () =>
    store.update(sortedBy(store.current(), store.current().sort, lasting)),
  );

  /** @param {string} label */
  function filterOf(label) {
    const remove = iconButton("close", `Remove the filter ${label}`, () => {
      store.update({ labels: store.current().labels.filter((other) => other !== label) });
    });
    return el("li", { class: "chip" }, el("span", { title: label }, label), remove);
  }

  const caption = el("span", { class: "soft wide-only", "aria-hidden": "true" }, "Sort by");
  const sorting = el("div", { class: "sorting" }, caption, sort, reverse);
  return {
    element: el("div", { class: "toolbar" }, search.element, filters, sorting),
    /** @param {ListState} state */
    syncState(state) {
      search.set(state.search);
      fill(filters, ...state.labels.map(filterOf));
      sort.value = state.sort;
      sorting.dataset.order = orderOf(state, lasting);
    },
  };
}

/** @param {ListContext} context @returns {import("./page.js").Tab} */
export function createProfilesTab(context) {
  const { account, store } = context;
  const toolbar = createToolbar(context);
  const table = createProfileTable(context);
  const picks = createPicks(context);
  const clear = () => store.update({ search: "", labels: [] });
  const unmatched = el(
    "p",
    { class: "empty-note", hidden: true },
    "No profile matches. ",
    el("button", { onclick: clear }, "Show all"),
  );
  const empty = Object.assign(noProfilesMessage(account), { hidden: true });
  const rows = el("div", { class: "list-rows" }, table.element, unmatched, empty);

  return {
    element: el("div", { class: "view" }, toolbar.element, rows, picks.element),
    rows,

    syncState(state) {
      toolbar.syncState(state);
      table.syncState(state);
      picks.syncState(state);
    },

    async load(state, signal) {
      const query = listQueryOf(state, account.session.lasting);
      const { profiles, total } = await account.server.fresh("profiles", query, signal);
      const showPicks = await picks.load(state.picks, profiles);
      function show() {
        const isFiltered = Boolean(query.search) || state.labels.length > 0;
        table.show(state, profiles);
        table.element.hidden = total === 0;
        unmatched.hidden = total > 0 || !isFiltered;
        empty.hidden = total > 0 || isFiltered;
        toolbar.element.hidden = !empty.hidden;
        showPicks();
      }
      return { total, show };
    },

    takes: (key, target) => key === "c" || table.takes(key, target),

    press(key) {
      if (key === "c") picks.compare();
      return table.press(key);
    },
  };
}
