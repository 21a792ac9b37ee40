/* Copies every table of a folder store's database, as SQLite itself lists them, to PostgreSQL.
 * Failures are noted in the sessions. */
#pragma once

#include "core/base/vec.h"
#include "server/store/database.h"

struct table_name {
    char text[64];
};

typedef VEC(struct table_name) table_list;

/* Lists each table after those that it refers to. It omits those about a store's own upkeep. */
void tables_list(struct session *from, table_list *tables);
/* A hash of all their rows. */
uint64_t tables_fingerprint(struct session *from, const table_list *tables);
/* Returns the first table that has rows, or NULL. */
const char *tables_first_in_use(struct session *session, const table_list *tables);
void tables_copy(struct session *from, struct session *to, const table_list *tables);
