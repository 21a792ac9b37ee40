/* Writes what the user chose with flags into the viewer's URL, as "&KEY=VALUE" pairs. */
#pragma once

#include "core/query/select/selection.h"

/* Adds nothing for a NULL or empty text. */
void link_add_text(struct buffer *query, const char *key, const char *text);
/* Adds all but the time range, whose key differs between views. */
void link_add_selection(struct buffer *query, const struct selection *selection);
/* The selection must be resolved. */
void link_add_time(struct buffer *query, const char *key, const struct selection *selection);
