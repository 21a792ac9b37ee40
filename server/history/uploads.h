/* The listed profiles that take part in a history: those to which someone gave a label. They are
 * never rolled up, so that editing a label or deleting one has its effect at once. */
#pragma once

#include "server/history/pieces.h"

/* Adds those that overlap the span, and whose labels do not differ from the filter. A failure is
 * noted in the session. */
void uploads_list(struct session *session, struct period span, const struct label_pairs *filter,
                  piece_list *pieces);
struct period uploads_extent(struct session *session);
/* Fails with ENOENT if it has been deleted, and with EBADMSG if its file is lost or damaged. */
bool upload_load(struct history *history, const struct piece *piece, struct loaded_piece *loaded,
                 struct error *err) MUST_CHECK;
