/* What the readers of the processed and the raw format share. Failures are kept in the file and the
 * builder. */
#pragma once

#include "core/formats/import/json_file.h"
#include "core/formats/import/parts.h"

enum firefox_weight { FIREFOX_SAMPLES, FIREFOX_MILLISECONDS, FIREFOX_BYTES, FIREFOX_WEIGHTS };

/* The samples of all threads that have one type of weight. */
struct firefox_event {
    bool exists;
    uint32_t index;
    long double ns_per_weight; /* 0 unless the event is one of time */
    weight_list weights;
};

struct firefox_reader {
    struct builder builder;
    struct json_file file;
    const struct json *meta;
    const struct json *own; /* what hearth's export says about its event, or NULL */
    struct firefox_event events[FIREFOX_WEIGHTS];
    struct map process_by_id;
    size_t whole_threads;
    uint64_t name_bytes;
};

void firefox_reader_free(struct firefox_reader *r);

static inline bool firefox_failed(const struct firefox_reader *r)
{
    return r->file.failed || r->builder.failed;
}

/* These add the threads of their format. A truncated thread is left out. */
void firefox_read_processed(struct firefox_reader *r);
void firefox_read_gecko(struct firefox_reader *r);

thread_id firefox_thread(struct firefox_reader *r, const struct json *thread);
/* Returns the event for a table of samples, or NULL on failure. */
struct firefox_event *firefox_event(struct firefox_reader *r, const struct json *samples);
/* `sample` has the stack and thread. Returns false on failure. */
bool firefox_add_sample(struct firefox_reader *r, struct firefox_event *event, struct sample sample,
                        long double time_ms, long double weight);
/* Sets the weights, and the facts about time. It frees the file's values. */
bool firefox_finish(struct firefox_reader *r, struct error *err) MUST_CHECK;
