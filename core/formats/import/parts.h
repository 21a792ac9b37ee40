/* Helpers that build modules, functions, locations and threads from the names and numbers in an
 * imported file. */
#pragma once

#include "core/formats/import/importer.h"
#include "core/profile/builder.h"

enum {
    IMPORT_MAX_DEPTH = 1 << 16,
    IMPORT_MAX_INLINES = 1024,
    IMPORT_MAX_ROWS = 100000000,
    IMPORT_MAX_EVENTS = 4096,
    /* Where a few bytes can refer to many, the most that they may expand to for each in the file.
     */
    IMPORT_MAX_EXPANSION = 64,
};

/* The kind and name come from the path, as perf spells it. An empty path is for code whose program
 * the format does not name. */
struct module module_at_path(struct builder *builder, const char *path);
module_id import_module(struct builder *builder, const char *path);

/* Returns a location for a frame whose address is unknown. The generation distinguishes such
 * locations. */
location_id import_location(struct builder *builder, frame_id frame);
/* Returns such a location with a line, or unchanged if it has no file or the line is not above 0.
 */
location_id import_location_at_line(struct builder *builder, location_id location, int64_t line);
/* `identity`, which may be NULL, distinguishes functions with the same name. */
function_id import_function(struct builder *builder, module_id module, const char *name,
                            const char *identity);
/* Returns the location of the marker [truncated], with no reason. */
location_id import_truncation(struct builder *builder);
/* Returns the location of a function known only by its name. [unknown], [truncated] and an empty
 * name get the meaning that they have in a recording. `place` gives the file and lines. */
location_id import_named_location(struct builder *builder, module_id module, const char *name,
                                  const char *identity, struct frame place);

/* Returns a placeholder such as libc.so.6+0x1a2b30. */
function_id import_unnamed_function(struct builder *builder, module_id module, uint64_t address);
/* Sets the thread's process, which `process_by_pid` remembers. A thread without a name is called
 * by its tid, as in :1234. */
thread_id import_thread(struct builder *builder, struct map *process_by_pid, uint32_t pid,
                        struct thread thread);
/* For a format that names processes apart from their threads. A name of 0 changes nothing. */
void import_name_process(struct builder *builder, thread_id thread, string_id name);

/* Each fails past its limit. */
bool import_check_depth(size_t depth, struct error *err) MUST_CHECK;
bool import_check_inlines(size_t depth, struct error *err) MUST_CHECK;
bool import_check_rows(size_t rows, struct error *err) MUST_CHECK;
/* Counts inline frames too, since a few bytes can ask for deep stacks of many. */
bool import_check_stacks(const struct profile *profile, struct error *err) MUST_CHECK;
/* For weights that are not negative. */
bool import_check_total(const struct event *event, struct error *err) MUST_CHECK;
bool import_event(struct builder *builder, const char *name, const char *unit, uint32_t columns,
                  uint32_t *event, struct error *err) MUST_CHECK;
bool import_sample(struct builder *builder, uint32_t event, const struct sample *sample,
                   struct error *err) MUST_CHECK;

/* Records that the format has no sample counts, so each `record` is counted instead. */
void import_note_uncounted(struct builder *builder, const char *record);
void import_mark_truncated(struct profile *profile, uint64_t offset);
/* Moves the earliest time to 0, and records the duration. Times must lie within 62 bits. */
void import_rebase_times(struct builder *builder);
/* Its two steps, for a format that says when its recording began and ended. */
void import_widen_to_samples(const struct profile *profile, int64_t *first, int64_t *last);
void import_shift_times(struct profile *profile, int64_t origin);

/* Weights that may have fractions, by row. The scale is chosen once all are known. */
typedef VEC(long double) weight_list;
/* Parses the whole text as a number. The byte after it must not be part of a number. */
bool parse_weight(const char *text, size_t length, long double *weight);
/* Sets the event's weights and decimals. Fails if their sum is too large. */
bool import_set_weights(struct event *event, const weight_list *weights, struct error *err)
    MUST_CHECK;
/* Returns the time in nanoseconds, clamped to 61 bits. */
int64_t import_time(long double ns);
