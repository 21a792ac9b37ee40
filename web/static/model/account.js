// Who is signed in, and what the server lets them do. The page offers only those actions.

/**
 * @typedef {object} Session
 * @property {string} name the token's name; "" for the owner
 * @property {"read" | "write" | "admin"} role
 * @property {boolean} lasting the server has a store
 * @property {boolean} local_only its links work only on its own machine
 * @property {number} max_upload_bytes
 */

export const ABOUT_ROLES = {
  read: "You can view, export and compare.",
  write: "You can upload and share, and change what you added.",
  admin: "You can upload and share, and change what anybody added.",
};

/** @param {string} name a token's name */
export const personOf = (name) => name || "the owner";

/** Whether they may upload, and make links. @param {Session} session */
export const mayWrite = ({ role }) => role !== "read";

/** @param {Session} session @param {string} author who added the profile or made the link */
export const mayChange = ({ role, name }, author) =>
  role === "admin" || (role === "write" && name === author);

/**
 * A file that was named on the server's command line cannot be deleted.
 * @param {Session} session @param {{ added_by: string, temporary: boolean }} profile
 */
export const mayDelete = (session, { added_by, temporary }) =>
  mayChange(session, added_by) && (temporary || session.lasting);
