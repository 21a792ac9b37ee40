#include "core/profile/labels.h"

#include "core/base/text.h"
#include "core/commands/credentials.h"

#define VALUE_SEPARATOR ", "

static bool has_key(const struct profile *profile, const struct sample_label *label,
                    const char *key)
{
    return strcmp(profile_string(profile, label->key), key) == 0;
}

const char *label_value(const struct profile *profile, const struct sample_label *label)
{
    return label->flags & LABEL_IS_MASKED ? CREDENTIAL_MASK : profile_string(profile, label->value);
}

bool profile_has_label_key(const struct profile *profile, const char *key)
{
    for (size_t id = 1; id < profile->labels.count; id++)
        if (has_key(profile, &profile->labels.items[id], key))
            return true;
    return false;
}

/* Returns the rest of the text after the label's value and unit, or NULL if it begins otherwise. */
static const char *after_value(const struct profile *profile, const struct sample_label *label,
                               const char *text)
{
    const char *rest = after_prefix(text, label_value(profile, label));
    if (!rest || !label->unit || !rest[0])
        return rest;
    return rest[0] == ' ' ? after_prefix(rest + 1, profile_string(profile, label->unit)) : NULL;
}

bool labels_match(const struct profile *profile, label_set_id set, const char *key,
                  const char *value)
{
    const char *unmatched =
        value; /* what is left after all the values so far; NULL if they differ */
    bool is_first = true;
    labels_each(label, profile, set) {
        if (!has_key(profile, label, key))
            continue;
        const char *rest = after_value(profile, label, value);
        if (rest && !rest[0])
            return true;
        if (unmatched && !is_first)
            unmatched = after_prefix(unmatched, VALUE_SEPARATOR);
        if (unmatched)
            unmatched = after_value(profile, label, unmatched);
        is_first = false;
    }
    return unmatched && !unmatched[0];
}

void label_add_value(struct buffer *out, const struct profile *profile,
                     const struct sample_label *label)
{
    buffer_add_text(out, label_value(profile, label));
    if (label->unit)
        buffer_printf(out, " %s", profile_string(profile, label->unit));
}

void labels_add_values(struct buffer *out, const struct profile *profile, label_set_id set,
                       const char *key)
{
    const char *separator = "";
    labels_each(label, profile, set) {
        if (!has_key(profile, label, key))
            continue;
        buffer_add_text(out, separator);
        label_add_value(out, profile, label);
        separator = VALUE_SEPARATOR;
    }
}
