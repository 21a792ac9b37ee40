// <body data-ready="true"> tells scripts that the page shows its data, and CSS that it is loading.

/** @param {"loading" | "ready" | "failed"} status */
export function setStatus(status) {
  const { body } = document;
  if (status === "ready") body.dataset.ready = "true";
  else delete body.dataset.ready;
  body.classList.toggle("loading", status === "loading");
}

export const isLoading = () => document.body.classList.contains("loading");
