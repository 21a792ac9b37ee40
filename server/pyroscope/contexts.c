/* The part is a protocol buffer with two maps. Field 1 leads from a context's ID to a message whose
 * field 1 maps the IDs of keys to those of values. Field 2 leads from those IDs to strings. */
#include "server/pyroscope/contexts.h"

#include "core/base/text.h"
#include "core/formats/import/protobuf.h"
#include "core/profile/labels.h"
#include "server/base/gunzip.h"

#include <errno.h>

enum { CONTEXTS = 1, STRINGS = 2 };
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2, ENTRY_FIELDS };
enum { MAX_UNPACKED = 16 << 20 };

struct contexts {
    struct buffer unpacked;
    VEC(struct cursor) values;
    struct map by_id[STRINGS + 1]; /* indexes into `values` */
    u32_vec strings;               /* by value, once it has been added to the profile */
};

static void contexts_free(struct contexts *c)
{
    buffer_free(&c->unpacked);
    vec_free(&c->values);
    map_free(&c->by_id[CONTEXTS]);
    map_free(&c->by_id[STRINGS]);
    vec_free(&c->strings);
}

static bool refuse_part(struct error *err)
{
    return error_set(err, EINVAL, "the form's part labels is cut short, or is no LabelsSnapshot");
}

static bool unpack(const struct buffer *packed, struct buffer *plain, struct error *err)
{
    int failure = gunzip(packed->data, packed->size, MAX_UNPACKED, plain);
    if (failure == ENOMEM)
        return error_no_memory(err);
    if (failure == EFBIG)
        return error_set(err, EFBIG, "the form's part labels unpacks to more than the limit of %s",
                         size_text(MAX_UNPACKED).text);
    return !failure || refuse_part(err);
}

static bool index_entries(struct contexts *c, struct cursor message, struct error *err)
{
    for (struct field entry; protobuf_next(&message, &entry);) {
        if (entry.wire != WIRE_BYTES || (entry.number != CONTEXTS && entry.number != STRINGS))
            continue;
        uint64_t id = 0;
        struct cursor value = cursor_over("", 0);
        for (struct field field; protobuf_next(&entry.bytes, &field);) {
            if (field.number == ENTRY_KEY)
                id = field.value;
            else if (field.number == ENTRY_VALUE && field.wire == WIRE_BYTES)
                value = field.bytes;
        }
        if (entry.bytes.overrun)
            return refuse_part(err);
        if (!map_put(&c->by_id[entry.number], id, (uint32_t)c->values.count) ||
            !vec_push(&c->values, value))
            return error_no_memory(err);
    }
    if (message.overrun)
        return refuse_part(err);
    return vec_resize(&c->strings, c->values.count) || error_no_memory(err);
}

static string_id string_of(struct contexts *c, struct builder *builder, uint64_t id)
{
    uint32_t index = map_get(&c->by_id[STRINGS], id);
    if (index == MAP_ABSENT)
        return 0;
    const struct cursor *text = &c->values.items[index];
    if (!c->strings.items[index])
        c->strings.items[index] = builder_bytes(builder, text->data, text->size);
    return c->strings.items[index];
}

static label_set_id relabel(struct contexts *c, struct builder *builder, label_set_id set)
{
    struct sample_label labels[MAX_LABELS];
    size_t count = 0;
    uint32_t index = MAP_ABSENT;
    labels_each(label, builder->profile, set) {
        const char *value = label_value(builder->profile, label);
        if (strcmp(profile_string(builder->profile, label->key), "context_id") == 0)
            index = map_get(&c->by_id[CONTEXTS], (uint64_t)strtoll(value, NULL, 10));
        else
            labels[count++] = *label;
    }
    if (index == MAP_ABSENT)
        return set;
    struct cursor context = c->values.items[index];
    struct field entry;
    for (size_t read = count; read < MAX_LABELS && protobuf_next(&context, &entry); read++) {
        uint64_t ids[ENTRY_FIELDS] = { 0 };
        if (entry.wire != WIRE_BYTES || !protobuf_numbers(entry.bytes, ids, ENTRY_FIELDS))
            continue;
        struct sample_label label = { .key = string_of(c, builder, ids[ENTRY_KEY]) };
        label.value = string_of(c, builder, ids[ENTRY_VALUE]);
        if (label.key && label.value)
            labels[count++] = label;
    }
    return builder_labels(builder, labels, count);
}

bool apply_contexts(struct builder *builder, const struct buffer *part, struct error *err)
{
    SCOPED(contexts_free) struct contexts c = { 0 };
    SCOPED(map_free) struct map relabeled = { 0 };
    if (!part->size)
        return true;
    if (part->size >= 2 && part->data[0] == 0x1f && part->data[1] == 0x8b) {
        if (!unpack(part, &c.unpacked, err))
            return false;
        part = &c.unpacked;
    }
    if (!index_entries(&c, cursor_over(part->data, part->size), err))
        return false;
    vec_each(event, &builder->profile->events) {
        for (size_t row = 0; event->samples.labels && row < event->samples.rows; row++) {
            label_set_id *set = &event->samples.labels[row];
            if (map_get(&relabeled, *set) == MAP_ABSENT &&
                !map_put(&relabeled, *set, relabel(&c, builder, *set)))
                return error_no_memory(err);
            *set = map_get(&relabeled, *set);
        }
    }
    return builder_check(builder, err);
}
