// Requests to the server. Every failure but an abort is an ApiError.

export const UNREACHABLE = 0;
const CACHED_REPLIES = 12;

export class ApiError extends Error {
  /** @param {number} status an HTTP status, or UNREACHABLE @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Returns the text to show for anything that was thrown. @param {unknown} error */
export function errorText(error) {
  if (error instanceof ApiError && error.status === UNREACHABLE)
    return "The server is not responding.";
  return error instanceof Error ? error.message : String(error);
}

/**
 * Fetches a URL and reads its body with `read`.
 * @template T
 * @param {string} url @param {RequestInit} options @param {(response: Response) => Promise<T>} read
 */
export async function request(url, options, read) {
  try {
    const response = await fetch(url, options);
    if (response.ok) return await read(response);
    const body = await response.json().catch(() => undefined);
    // When the server is down, a proxy responds instead, in its own format.
    const status = body?.error || response.status < 502 ? response.status : UNREACHABLE;
    throw new ApiError(status, body?.error ?? `The server answered with ${response.status}.`);
  } catch (error) {
    if (error instanceof ApiError || options.signal?.aborted) throw error;
    throw new ApiError(UNREACHABLE, String(error));
  }
}

/**
 * @typedef {Record<string, string | number | boolean | [string, string][]>} Query "" and false are
 *   not sent, and a list is sent as its parameters, in order
 */
/** @typedef {ReturnType<typeof createApi>} Api */

/**
 * @param {string} base the URL that paths are relative to @param {string} token
 * @param {(error: ApiError) => unknown} [onFailure] called for each failure, before it is thrown
 */
export function createApi(base, token, onFailure) {
  /** @type {Record<string, string>} */
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  /** @type {Map<string, any>} */
  const recent = new Map();

  /** @param {string} path @param {Query} query */
  function urlOf(path, query) {
    const url = new URL(path && !base.endsWith("/") ? `${base}/${path}` : base + path);
    for (const [name, value] of Object.entries(query)) {
      if (value === "" || value === false) continue;
      const pairs = Array.isArray(value) ? value : [[name, value === true ? "1" : String(value)]];
      for (const [key, text] of pairs) url.searchParams.append(key, text);
    }
    return url.href;
  }

  /**
   * @template T
   * @param {string} url @param {RequestInit} options @param {(response: Response) => Promise<T>} read
   */
  const ask = (url, options, read) =>
    request(url, { headers, ...options }, read).catch((error) => {
      if (error instanceof ApiError) onFailure?.(error);
      throw error;
    });

  /** @param {string} method @param {string} path @param {object} [value] sent as JSON */
  function send(method, path, value) {
    const typed = { ...headers, "Content-Type": "application/json" };
    const content = value && { headers: typed, body: JSON.stringify(value) };
    return ask(urlOf(path, {}), { method, ...content }, (r) => r.json());
  }

  return {
    urlOf,

    /**
     * The last few replies are reused, so a view may ask again on each change of state.
     * @param {string} path @param {Query} query @param {AbortSignal} [signal]
     */
    async json(path, query = {}, signal = undefined) {
      const url = urlOf(path, query);
      const reply = recent.get(url) ?? (await ask(url, { signal }, (r) => r.json()));
      recent.delete(url);
      recent.set(url, reply);
      for (const old of [...recent.keys()].slice(0, -CACHED_REPLIES)) recent.delete(old);
      return reply;
    },

    /**
     * Bypasses the cache.
     * @param {string} path @param {Query} query @param {AbortSignal} [signal]
     */
    fresh: (path, query = {}, signal = undefined) =>
      ask(urlOf(path, query), { signal }, (r) => r.json()),

    /** Clears the cache. Call it when the profile has changed. */
    forget: () => recent.clear(),

    /** @param {string} path @param {object} [value] */
    post: (path, value) => send("POST", path, value),

    /** @param {string} path @param {object} value */
    patch: (path, value) => send("PATCH", path, value),

    /** It is not an error if the resource is already gone. @param {string} path */
    remove: (path) =>
      ask(urlOf(path, {}), { method: "DELETE" }, async () => {}).catch((error) => {
        if (error.status !== 404) throw error;
      }),

    /** @param {string} path @param {Query} query */
    blob: (path, query) => ask(urlOf(path, query), {}, (r) => r.blob()),
  };
}
