/* Validates a profile's name, notes and labels in requests, and writes them in replies. */
#pragma once

#include "core/base/json_writer.h"
#include "server/store/store.h"

/* Each fails with EINVAL for a text that is too long, or otherwise not allowed. They mask
 * credentials, since people paste command lines there. */
bool entry_take_name(struct entry *entry, const char *name, struct error *err) MUST_CHECK;
bool entry_take_notes(struct entry *entry, const char *notes, struct error *err) MUST_CHECK;
bool entry_take_label(struct entry *entry, const char *key, const char *value, struct error *err)
    MUST_CHECK;
/* Takes each `label=KEY=VALUE`. A bare KEY has an empty value. */
bool entry_take_labels(struct entry *entry, struct params *params, struct error *err) MUST_CHECK;

/* In these two, `deletion` is the profile's retention_deadline. */

/* Writes the notes, the labels, their revision, who added the profile and when, and how long it is
 * kept, into an open object. */
void entry_write_metadata(const struct entry *entry, int64_t deletion, struct json_writer *json);
/* Writes the members `expires_unix`, `ends_with_profile`, `arguments` and `omit`. */
void share_write_settings(const struct share *share, int64_t deletion, struct json_writer *json);
