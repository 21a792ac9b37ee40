/* Empties tables of the profile that is being recorded. Whoever still needs some of their rows then
 * copies those back, and keeps the new ids. */
#pragma once

#include "collector/ingest/ingest.h"

/* Zero-initialise it. */
struct old_rows {
    struct profile *profile; /* has only the tables that were emptied */
    struct copier copier;    /* from there; the ids of the other tables stay as they are */
};

/* If memory runs out, it marks the builder as failed, changes nothing else, and returns false. */
bool old_rows_take(struct old_rows *old, struct builder *builder, enum forgetting scope) MUST_CHECK;
void old_rows_free(struct old_rows *old);
