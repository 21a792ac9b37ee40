/* pprof's profile.proto, taken in field by field. Its tables may come in any order, so samples get
 * their stacks at once, made of locations that are still blank, and the rest waits for the end. */
#pragma once

#include "core/formats/import/parts.h"
#include "core/formats/import/protobuf.h"

enum { PPROF_MAX_RECORD = 64 << 20, PPROF_MAX_TYPES = 256 };

/* The numbers of the fields of each message. */
enum {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE,
    PPROF_MAPPING,
    PPROF_LOCATION,
    PPROF_FUNCTION,
    PPROF_STRING,
    PPROF_TIME_NANOS = 9,
    PPROF_DURATION_NANOS,
    PPROF_PERIOD_TYPE,
    PPROF_PERIOD,
    PPROF_COMMENT,
    PPROF_DEFAULT_TYPE,
    PPROF_FIELDS,
};
enum { TYPE_NAME = 1, TYPE_UNIT, TYPE_FIELDS };
enum { SAMPLE_LOCATION_IDS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER, LABEL_UNIT, LABEL_FIELDS };
enum { MAPPING_START = 2, MAPPING_OFFSET = 4, MAPPING_FILE, MAPPING_BUILD_ID, MAPPING_FIELDS };
enum { LOCATION_MAPPING = 2, LOCATION_ADDRESS, LOCATION_LINE, LOCATION_FIELDS };
enum { LINE_FUNCTION = 1, LINE_NUMBER, LINE_FIELDS };
enum {
    FUNCTION_NAME = 2,
    FUNCTION_SYSTEM_NAME,
    FUNCTION_FILE,
    FUNCTION_START_LINE,
    FUNCTION_FIELDS
};

struct pprof_type {
    uint64_t fields[TYPE_FIELDS];
};

struct pprof_sample {
    stack_id stack;
    uint32_t labels; /* in `messages`: a Sample with only its labels */
};

/* Start from { { profile } }. */
struct pprof_file {
    struct builder builder;
    uint64_t numbers[PPROF_FIELDS];
    struct pprof_type period_type;
    VEC(struct pprof_type) types;
    VEC(struct pprof_sample) samples;
    u64_vec values; /* of each sample in turn */
    size_t values_per_sample;
    VEC(string_id) strings;

    struct interner messages;
    struct map mappings, locations, functions; /* from an id to a message */
    struct map location_by_id;
    u64_vec location_ids; /* of the profile's locations, from the second on */
    uint64_t size;
};

bool pprof_recognise(const void *first_bytes, size_t size);
/* Marks the profile if the file is cut. */
bool pprof_file_read(struct pprof_file *file, struct source *source, struct error *err) MUST_CHECK;
void pprof_file_free(struct pprof_file *file);
