/* Reads the label sets of samples. A set has at most MAX_LABELS labels, so each call is cheap. */
#pragma once

#include "core/base/buffer.h"
#include "core/profile/profile.h"

/* Declares `label`, a pointer to each label of the set in turn, in the order of their keys. */
#define labels_each(label, profile, set)                                   \
    for (const struct sample_label *label = &(profile)->labels.items[set]; \
         label != (profile)->labels.items; label = &(profile)->labels.items[label->next])

static inline label_set_id samples_labels_at(const struct samples *samples, size_t row)
{
    return samples->labels ? samples->labels[row] : 0;
}

/* Returns the value without its unit. */
const char *label_value(const struct profile *profile, const struct sample_label *label);

/* Whether any label of the profile has this key. */
bool profile_has_label_key(const struct profile *profile, const char *key);

/* Whether the set has this value under the key. A number matches with or without its unit ("512"
 * or "512 bytes"). Several values also match together, as labels_add_values writes them. The empty
 * value matches a set that lacks the key. */
bool labels_match(const struct profile *profile, label_set_id set, const char *key,
                  const char *value);

/* Appends one label's value, such as "/login" or "512 bytes". */
void label_add_value(struct buffer *out, const struct profile *profile,
                     const struct sample_label *label);
/* Appends the set's values for the key with ", " between them, or nothing if it lacks the key. */
void labels_add_values(struct buffer *out, const struct profile *profile, label_set_id set,
                       const char *key);
