/* What is known of a profile besides its samples, as requests give it and replies show it. */
#pragma once

#include "core/base/json_writer.h"
#include "server/store/store.h"

/* Each fails with EINVAL for a text that is too long, or otherwise not allowed. */
bool entry_take_name(struct entry *entry, const char *name, struct error *err) MUST_CHECK;
bool entry_take_notes(struct entry *entry, const char *notes, struct error *err) MUST_CHECK;
bool entry_take_label(struct entry *entry, const char *key, const char *value, struct error *err)
    MUST_CHECK;
/* Takes each `label=KEY=VALUE`. A bare KEY has an empty value. */
bool entry_take_labels(struct entry *entry, struct params *params, struct error *err) MUST_CHECK;

/* What people gave it, and when and by whom it was added, into an open object. */
void entry_write_remarks(const struct entry *entry, struct json_writer *json);
/* The members `expires_unix`, which is null for never, and `omit`. */
void share_write_terms(const struct share *share, struct json_writer *json);
