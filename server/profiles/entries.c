#include "server/profiles/entries.h"

#include "core/commands/credentials.h"

#include <errno.h>
#include <string.h>

enum { MAX_NAME = 255, MAX_NOTES = 10000, MAX_KEY = 64 };

static bool check_length(const char *what, const char *text, size_t max, struct error *err)
{
    return strlen(text) <= max || error_set(err, EINVAL, "%s takes at most %zu bytes", what, max);
}

static bool set_masked(char **member, const char *text, struct error *err)
{
    SCOPED(free_pointer) char *masked = mask_credentials(text);
    return masked ? entry_set(member, masked, err) : error_no_memory(err);
}

bool entry_take_name(struct entry *entry, const char *name, struct error *err)
{
    if (!name[0])
        return error_set(err, EINVAL, "name must not be empty");
    return check_length("name", name, MAX_NAME, err) && set_masked(&entry->name, name, err);
}

bool entry_take_notes(struct entry *entry, const char *notes, struct error *err)
{
    return check_length("notes", notes, MAX_NOTES, err) && set_masked(&entry->notes, notes, err);
}

bool entry_take_label(struct entry *entry, const char *key, const char *value, struct error *err)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./";
    if (!key[0] || key[strspn(key, allowed)] || strlen(key) > MAX_KEY)
        return error_set(err, EINVAL,
                         "a label is KEY=VALUE, and its key is 1 to %d letters, digits and _-./",
                         MAX_KEY);
    if (entry->labels.count == MAX_ENTRY_LABELS)
        return error_set(err, EINVAL, "a profile takes at most %d labels", MAX_ENTRY_LABELS);
    SCOPED(free_pointer) char *masked = NULL;
    return check_length("a label's value", value, MAX_ENTRY_LABEL_VALUE, err) &&
           set_masked(&masked, value, err) && entry_label(entry, key, masked, err);
}

bool entry_take_labels(struct entry *entry, struct params *params, struct error *err)
{
    for (const char *text; (text = params_next(params, "label"));) {
        size_t length = strcspn(text, "=");
        SCOPED(free_pointer) char *key = strndup(text, length);
        if (!key)
            return error_no_memory(err);
        if (!entry_take_label(entry, key, text + length + (text[length] == '='), err))
            return false;
    }
    return true;
}

void entry_write_metadata(const struct entry *entry, int64_t deletion, struct json_writer *json)
{
    jw_string(json, "notes", entry->notes);
    jw_object(json, "labels");
    vec_each(label, &entry->labels)
        jw_string(json, label->key, label->value);
    jw_end_object(json);
    jw_int(json, "revision", entry->revision);
    jw_int(json, "added_unix", entry->added);
    jw_int(json, "added_order", entry->added_order);
    jw_string(json, "added_by", entry->added_by);
    if (deletion)
        jw_int(json, "kept_until_unix", deletion);
}

void share_write_settings(const struct share *share, int64_t deletion, struct json_writer *json)
{
    bool ends_with_profile = deletion && (!share->expires || deletion < share->expires);
    int64_t expires = ends_with_profile ? deletion : share->expires;
    if (expires)
        jw_int(json, "expires_unix", expires);
    else
        jw_literal(json, "expires_unix", "null");
    jw_bool(json, "ends_with_profile", ends_with_profile);
    jw_bool(json, "arguments", !(share->omissions & (OMIT_ARGUMENTS | OMIT_COMMANDS)));
    jw_array(json, "omit");
    for (unsigned bit = 0; omission_names[bit]; bit++)
        if (share->omissions & 1U << bit)
            jw_string(json, NULL, omission_names[bit]);
    jw_end_array(json);
}
