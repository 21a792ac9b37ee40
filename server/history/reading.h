/* Reads the pieces of a query or of a roll-up. */
#pragma once

#include "server/history/pieces.h"

/* Set the fields up to `context`, and zero the rest. */
struct reading {
    struct history *history;
    const struct folder_listing *listing;
    /* Gets each piece in turn, on the caller's thread. `input` is NULL if it is damaged or missing,
     * and `err` then says why. */
    bool (*take)(void *context, const struct piece *piece, const struct sum_input *input,
                 struct error *err);
    void *context;
    int64_t unreadable; /* the files that were left out */
    bool is_nested;     /* it runs within another, whose threads are enough */
};

/* Fetches and decodes on several threads, a little ahead. A piece that its owner has deleted is
 * passed over. */
bool read_pieces(struct reading *reading, const piece_list *pieces, struct error *err) MUST_CHECK;
