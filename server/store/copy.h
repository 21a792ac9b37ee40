/* Copies a folder store to an empty shared one: first its objects, and then all of its tables in
 * one transaction. After an interruption, it sends only the objects that are still missing. */
#pragma once

#include "server/store/store.h"

struct store_copy {
    /* Unless NULL, it is told how many bytes of objects are there so far. */
    void (*on_progress)(void *context, uint64_t done, uint64_t total);
    void *context;

    /* Set by store_copy. */
    bool was_copied; /* the folder, as it is now, had been copied there, so nothing was changed */
    size_t objects, objects_sent;
};

bool store_copy(struct store *from, struct store *to, struct store_copy *copy, struct error *err)
    MUST_CHECK;
