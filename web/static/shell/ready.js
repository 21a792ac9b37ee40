// <body data-ready="true"> tells scripts that the page shows its data, and CSS that it is loading.

/** @type {(() => void)[]} */
const waiting = [];

/** @param {"loading" | "ready" | "failed"} status */
export function setStatus(status) {
  const { body } = document;
  if (status === "ready") body.dataset.ready = "true";
  else delete body.dataset.ready;
  body.classList.toggle("loading", status === "loading");
  if (status !== "loading") for (const resume of waiting.splice(0)) resume();
}

export const isLoading = () => document.body.classList.contains("loading");

/** Resolves once the page has caught up with its state. @returns {Promise<void>} */
export const whenLoaded = () =>
  new Promise((resolve) => (isLoading() ? waiting.push(resolve) : resolve()));
