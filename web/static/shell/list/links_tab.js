// The list's second tab: the share links of all profiles.
import { PAGE_SIZE } from "../../model/list_state.js";
import { el, fill } from "../../ui/dom.js";
import { fetchLinks, linkRow } from "../link_rows.js";

/** @param {import("./page.js").ListContext} context @returns {import("./page.js").Tab} */
export function createLinksTab({ account }) {
  const whose = account.session.role === "admin" ? "on this server" : "that you made";
  const about = `The share links ${whose} that still work. Their addresses are not kept.`;
  const list = el("ul", { class: "link-rows", "aria-label": "Links" });
  const advice = "There are none. To make one, click Share on a profile's page.";
  const empty = el("p", { class: "empty-note", hidden: true }, advice);
  const rows = el("div", { class: "list-rows" }, list, empty);
  let shown = "";
  return {
    element: el("div", { class: "view" }, el("p", { class: "toolbar soft" }, about), rows),
    rows,
    async load({ page }, signal) {
      const wanted = { offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE };
      const { shares, total } = await fetchLinks(account.server, "shares", wanted, signal);
      function show() {
        const content = JSON.stringify(shares);
        if (content !== shown)
          fill(list, ...shares.map((share) => linkRow(account, share, { named: true })));
        shown = content;
        empty.hidden = total > 0;
      }
      return { total, show };
    },
  };
}
