/* The processes whose chains of frames a source reads. The ingest thread changes the list, and any
 * thread may consult it. */
#pragma once

#include "collector/records/frame_chain.h"
#include "core/base/map.h"
#include "core/base/vec.h"

#include <pthread.h>

struct chain_process {
    uint32_t pid;
    uint32_t serial; /* differs after an exec, or if the pid is used again */
    struct chain_layout layout;
};

struct followed {
    pthread_mutex_t lock;
    VEC(struct chain_process) all;
    struct map index_by_pid;
    uint32_t serials;
};

#define FOLLOWED_INIT ((struct followed){ .lock = PTHREAD_MUTEX_INITIALIZER })

/* A NULL layout removes the process. Returns how many are followed now. */
size_t followed_set(struct followed *followed, uint32_t pid, const struct chain_layout *layout);
bool followed_find(struct followed *followed, uint32_t pid, struct chain_process *process);
void followed_free(struct followed *followed);
