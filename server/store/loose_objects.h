/* Keeps the objects in step with the database, whatever crashes. An object is loose from before it
 * is written until the commit that names it, and again from the commit that drops it until it is
 * deleted. Only loose objects are ever deleted, and they count towards the quota.
 *
 * To add one: store_put_object, then session_keep_object in the session that names it, and
 * store_discard_object unless that committed. Never use a key twice. */
#pragma once

#include "server/store/database.h"

struct store;

/* Stores the file's first `size` bytes as a loose object. Fails with EDQUOT past the quota. */
bool store_put_object(struct store *store, const char *key, int fd, int64_t size, struct error *err)
    MUST_CHECK;
/* The same whatever the quota, for what is made from stored data. Roll-ups are what frees space. */
bool store_put_derived_object(struct store *store, const char *key, int fd, int64_t size,
                              struct error *err) MUST_CHECK;
/* Fails the session with EBUSY if the object was loose for so long that it was given up. */
void session_keep_object(struct session *session, const char *key);
/* Makes a kept object loose, to be deleted once the delay has given its readers time to finish. */
void session_drop_object(struct session *session, const char *key, int64_t size,
                         int64_t delay_seconds);
/* Deletes an object now if it is loose, so it is safe after a commit whose outcome is unknown. If
 * this fails, a later sweep does it. */
void store_discard_object(struct store *store, const char *key);

/* Deletes some of the loose objects that are due by `now`: those dropped, and those whose writer
 * has taken an hour. Sets *is_done unless more may be due. */
bool store_sweep(struct store *store, int64_t now, bool *is_done, struct error *err) MUST_CHECK;
