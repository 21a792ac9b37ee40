// The list's link to Explore.
import { exploreUrl } from "../../model/address.js";
import { el } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";

/** It appears once the server says that it has a history. @param {import("../account.js").Account} account */
export function exploreLink({ address, server }) {
  const attributes = { class: "page-link", href: exploreUrl(address), hidden: true };
  const link = el("a", attributes, icon("chart"), "Explore");
  server.fresh("history").then(
    ({ from, folder }) => link.toggleAttribute("hidden", !from && !folder),
    () => {}, // the list reports what is wrong with the server
  );
  return link;
}
