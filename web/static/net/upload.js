// Uploads a file. Unlike fetch, XMLHttpRequest reports progress.
import { formatBytes } from "../model/format.js";
import { ApiError, UNREACHABLE } from "./api.js";

/**
 * Returns the profile's ID, and whether the server already had the file. An abort rejects with the signal's reason.
 * @param {{ api: string, token: string, maxBytes: number }} server @param {File} file
 * @param {{ signal: AbortSignal, onProgress: (share: number) => void }} watcher
 * @returns {Promise<{ id: string, existed: boolean }>}
 */
export async function upload({ api, token, maxBytes }, file, { signal, onProgress }) {
  // A browser does not deliver a response until it has sent the whole body.
  if (file.size > maxBytes) {
    const advice = "gzip it, or open it with `hearth serve FILE`";
    throw new ApiError(413, `an upload may be at most ${formatBytes(maxBytes)}; ${advice}`);
  }
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    throw new Error("it is a folder, or the browser may not read it");
  }
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", `${api}profiles?${new URLSearchParams({ name: file.name })}`);
    request.setRequestHeader("Authorization", `Bearer ${token}`);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 1);
    request.upload.onload = () => onProgress(1);
    request.onerror = () => reject(new ApiError(UNREACHABLE, ""));
    request.onabort = () => reject(signal.reason);
    request.onload = () => {
      const { status, response } = request;
      if (status === 201) resolve(response);
      else reject(new ApiError(status, response?.error ?? `the server answered with ${status}`));
    };
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}
