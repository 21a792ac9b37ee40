/* Masks the credentials in a profile that was read from outside, which an earlier hearth or another
 * tool may have written. The strings themselves are replaced, so no file that is written from the
 * profile holds them either. */
#pragma once

#include "core/profile/builder.h"

/* For one that is read to its end. Sets the profile's `had_credentials` if it finds any. False when
 * memory runs out. */
bool profile_mask_credentials(struct profile *profile) MUST_CHECK;

/* For a profile that grows. Start from { profile }. */
struct masker {
    struct profile *profile;
    size_t rows_done[TABLE_COUNT];
    VEC(uint8_t) flags; /* by string */
};

/* The same, for the rows that are new since the last call. It leaves a string alone until a row
 * says what it is. */
bool masker_catch_up(struct masker *masker) MUST_CHECK;
void masker_free(struct masker *masker);

/* For a recorder: adds a process's or thread's name to the strings, without its credentials. */
string_id masked_task_name(struct builder *builder, const char *name);

/* Returns the command line, from its opening quote, in a frame such as `process 12:"app --flag"`.
 * Some profilers put one at the root of each process's stacks. Returns NULL for any other name. */
const char *command_in_frame_name(const char *name);
