/* The profiles' files: ID.hearth in a folder, or temporary files without one. Any thread may call
 * these. */
#pragma once

#include "core/base/vec.h"
#include "server/base/secrets.h"

#include <pthread.h>

struct temp_file {
    struct short_id id;
    int fd;
};

/* Start from FILES_EMPTY. */
struct files {
    int folder;
    pthread_mutex_t lock;
    VEC(struct temp_file) temporary;
};

#define FILES_EMPTY                   \
    {                                 \
        -1, PTHREAD_MUTEX_INITIALIZER \
    }

void files_close(struct files *files);

/* Copies the first `size` bytes, durably. A failure may leave a part behind. */
bool files_put(struct files *files, struct short_id id, int fd, int64_t size, struct error *err)
    MUST_CHECK;
int files_open(struct files *files, const char *id, struct error *err); /* Returns -1 on failure */
/* Returns true once the file is durably removed, or if it never existed. */
bool files_remove(struct files *files, const char *id);
