/* One chunk of a Java Flight Recorder file. It stands alone: its metadata describes every type as a
 * list of fields, and its checkpoints hold the constants that events refer to by key. Nothing is
 * unpacked in advance; a value is a type and an offset. The first failure is kept, after which
 * every value is absent. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/cursor.h"
#include "core/base/error.h"
#include "core/base/map.h"
#include "core/base/vec.h"

enum { JFR_HEADER_SIZE = 68 };

/* The fields that hearth reads, of whichever type. */
#define JFR_KEYS(X)                      \
    X(ALLOCATION_SIZE, "allocationSize") \
    X(CONTEXT_ID, "contextId")           \
    X(DESCRIPTOR, "descriptor")          \
    X(EVENT_THREAD, "eventThread")       \
    X(FRAMES, "frames")                  \
    X(ID, "id")                          \
    X(JAVA_ARGUMENTS, "javaArguments")   \
    X(JAVA_NAME, "javaName")             \
    X(JAVA_THREAD_ID, "javaThreadId")    \
    X(LINE_NUMBER, "lineNumber")         \
    X(LOST_SAMPLES, "lostSamples")       \
    X(METHOD, "method")                  \
    X(NAME, "name")                      \
    X(OBJECT_CLASS, "objectClass")       \
    X(OS_NAME, "osName")                 \
    X(OS_THREAD_ID, "osThreadId")        \
    X(PID, "pid")                        \
    X(SAMPLED_THREAD, "sampledThread")   \
    X(SAMPLES, "samples")                \
    X(SAMPLING_PERIOD, "samplingPeriod") \
    X(STACK_TRACE, "stackTrace")         \
    X(START_TIME, "startTime")           \
    X(STATE, "state")                    \
    X(TLAB_SIZE, "tlabSize")             \
    X(TRUNCATED, "truncated")            \
    X(TYPE, "type")                      \
    X(VALUE, "value")                    \
    X(VIRTUAL, "virtual")                \
    X(WEIGHT, "weight")

#define JFR_KEY_NAME(name, text) JFR_##name,
enum jfr_key { JFR_KEYS(JFR_KEY_NAME) JFR_OTHER_KEY };

enum jfr_encoding { JFR_FIELDS, JFR_BYTE, JFR_INT, JFR_LONG, JFR_FLOAT, JFR_DOUBLE, JFR_STRING };

/* A type of 0 is an absent value. */
struct jfr_value {
    uint32_t type, offset;
    bool is_reference; /* it is the key of a constant */
    bool is_array;
};

struct jfr_field {
    uint64_t type_id;
    struct jfr_value shape; /* with no offset */
    enum jfr_key key;
};

struct jfr_type {
    uint32_t name; /* an offset into `names` */
    enum jfr_encoding encoding;
    uint32_t first_field, field_count;
    struct map constant_by_key;
};

struct jfr_constant {
    struct jfr_value value;
    /* For the caller: what it took the constant for, or 0, and the row that it made of it. */
    uint8_t use;
    uint32_t made;
};

/* Set the first group of fields, and zero the rest. */
struct jfr_chunk {
    const uint8_t *data;
    size_t size;
    uint64_t file_offset;
    bool is_truncated; /* so its last record may be, and constants may be missing */

    struct buffer names;
    VEC(struct jfr_type) types; /* row 0 is no type; empty if the chunk has no metadata */
    VEC(struct jfr_field) fields;
    struct map type_by_id;
    VEC(struct jfr_constant) constants;
    uint32_t string_type;
    uint64_t steps;
    bool failed;
    struct error failure;
};

void jfr_chunk_free(struct jfr_chunk *chunk);

/* Returns 0 if the metadata has no such type. */
static inline uint32_t jfr_type_with_id(const struct jfr_chunk *chunk, uint64_t id)
{
    uint32_t type = map_get(&chunk->type_by_id, id);
    return type == MAP_ABSENT ? 0 : type;
}

static inline const char *jfr_type_name(const struct jfr_chunk *chunk, uint32_t type)
{
    return type ? (const char *)chunk->names.data + chunk->types.items[type].name : "";
}
