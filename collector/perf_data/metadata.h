/* Everything in a perf.data file besides the kernel's records. In file mode it is in the header and
 * the feature sections; in pipe mode it comes as perf's own records. */
#pragma once

#include "collector/host/saved_host.h"
#include "collector/perf_data/event_table.h"
#include "collector/perf_data/tracing_data.h"
#include "core/profile/builder.h"

/* The types of perf's own records. */
enum {
    PERF_OWN_ATTR = 64, /* the first */
    PERF_OWN_EVENT_TYPE = 65,
    PERF_OWN_TRACING_DATA = 66,
    PERF_OWN_BUILD_ID = 67,
    PERF_OWN_FINISHED_ROUND = 68,
    PERF_OWN_AUXTRACE = 71,
    PERF_OWN_THREAD_MAP = 73,
    PERF_OWN_EVENT_UPDATE = 78,
    PERF_OWN_FEATURE = 80,
    PERF_OWN_COMPRESSED = 81,
    PERF_OWN_COMPRESSED2 = 83,
};

#define PERF_RECORDER "perf" /* how FACT_RECORDER begins */

enum { FEATURE_HOSTNAME = 3 }; /* which nearly every file has */
enum { MAX_PERF_SECTION_SIZE = 256 << 20 };

/* Whether the events followed chosen tasks, or all that ran on their CPUs. */
enum perf_scope { SCOPE_UNSTATED, SCOPE_TASKS, SCOPE_CPUS };

/* Start from a zeroed one, set `builder` and initialise `saved`. Facts, notices and running out of
 * memory go to the builder. */
struct perf_metadata {
    struct builder *builder;
    struct event_table events;
    struct tracing_data tracing;
    struct saved_host saved;
    struct map old_name_by_config; /* of tracepoints, as strings of the profile */
    uint64_t features_read;
    enum perf_scope scope;
    bool filters_tasks; /* by cgroup or by fields, which only perf's command line shows */
    bool has_clock_reference;
    int64_t unix_minus_record_ns; /* with that reference: from the time of a record to the date */
};

bool feature_is_wanted(uint64_t feature);
/* Each of these returns false if the bytes are malformed, and keeps what it read before that. */
bool metadata_take_feature(struct perf_metadata *metadata, uint64_t feature, struct wire in)
    MUST_CHECK;
bool metadata_take_build_id(struct perf_metadata *metadata, uint16_t misc, struct wire body)
    MUST_CHECK;
bool metadata_take_event_update(struct perf_metadata *metadata, struct wire body) MUST_CHECK;
/* One entry of the list that named tracepoints before perf 3.12. */
bool metadata_take_event_type(struct perf_metadata *metadata, struct wire *in) MUST_CHECK;
void metadata_take_thread_map(struct perf_metadata *metadata, struct wire body);
void metadata_take_tracing_data(struct perf_metadata *metadata, struct cursor bytes);
void metadata_free(struct perf_metadata *metadata);
