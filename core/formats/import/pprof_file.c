#include "core/formats/import/pprof_file.h"

#include "core/formats/import/text_reader.h"

#include <errno.h>
#include <inttypes.h>

static bool has_right_wire(const struct field *field)
{
    if (field->number >= PPROF_FIELDS || field->number == PPROF_COMMENT)
        return true;
    bool is_message = field->number <= PPROF_STRING || field->number == PPROF_PERIOD_TYPE;
    return field->wire == (is_message ? WIRE_BYTES : WIRE_VARINT);
}

/* The format has no magic number, so its first fields must make sense. */
bool pprof_recognise(const void *first_bytes, size_t size)
{
    enum { CONVINCING = 8, FEWEST = 2 };
    struct cursor in = cursor_over(first_bytes, size);
    struct field field;
    size_t count = 0;
    bool has_table = false;
    if (looks_like_text(first_bytes, size))
        return false;
    for (; count < CONVINCING && protobuf_next(&in, &field); count++) {
        bool is_message = field.wire == WIRE_BYTES && field.number < PPROF_STRING;
        if (field.number > PPROF_FIELDS || !has_right_wire(&field) ||
            (is_message && !protobuf_numbers(field.bytes, NULL, 0)))
            return false;
        has_table |= is_message || field.number == PPROF_STRING;
    }
    return has_table && count >= FEWEST && !field.malformed;
}

static location_id blank_location(struct pprof_file *file, uint64_t id)
{
    struct profile *profile = file->builder.profile;
    location_id location = map_get(&file->location_by_id, id);
    if (location != MAP_ABSENT)
        return location;
    location = (location_id)profile->locations.count;
    file->builder.failed |= !vec_push(&file->location_ids, id) ||
                            !vec_resize(&profile->locations, location + 1) ||
                            !map_put(&file->location_by_id, id, location);
    return file->builder.failed ? 0 : location;
}

static bool malformed(const char *what, struct error *err)
{
    return error_set(err, EBADMSG, "a malformed %s; copy or record the profile again", what);
}

/* Kept from one sample to the next. */
struct scratch {
    u64_vec ids;
    struct buffer labels;
};

static void scratch_free(struct scratch *scratch)
{
    vec_free(&scratch->ids);
    buffer_free(&scratch->labels);
}

static bool take_sample(struct pprof_file *file, struct cursor in, struct scratch *scratch,
                        struct error *err)
{
    size_t values_before = file->values.count, start = 0;
    scratch->ids.count = scratch->labels.size = 0;
    for (struct field field; protobuf_next(&in, &field); start = in.pos) {
        if (field.number == SAMPLE_LABEL)
            buffer_add(&scratch->labels, in.data + start, in.pos - start);
        else if (field.number < SAMPLE_LABEL &&
                 !protobuf_repeated(&field,
                                    field.number == SAMPLE_VALUES ? &file->values : &scratch->ids))
            return malformed("sample", err);
    }
    if (!file->samples.count)
        file->values_per_sample = file->values.count;
    if (in.overrun || file->values.count - values_before != file->values_per_sample ||
        !file->values_per_sample)
        return malformed("sample", err);
    if (!import_check_depth(scratch->ids.count, err) || !import_check_rows(file->values.count, err))
        return false;
    const char *labels = buffer_text(&scratch->labels);
    struct pprof_sample sample = { 0, interner_add(&file->messages, labels, scratch->labels.size) };
    for (size_t i = scratch->ids.count; i-- > 0;)
        sample.stack = builder_stack(&file->builder, sample.stack,
                                     blank_location(file, scratch->ids.items[i]));
    file->builder.failed |=
        scratch->labels.failed || sample.labels == MAP_ABSENT || !vec_push(&file->samples, sample);
    return true;
}

static bool keep_by_id(struct pprof_file *file, struct map *table, struct cursor in,
                       const char *what, struct error *err)
{
    /* Only a location has a list. The others are read again at each use. */
    enum { ID = 1, LARGEST_WITHOUT_LIST = 1024 };
    uint64_t numbers[ID + 1] = { 0 };
    if ((table != &file->locations && in.size > LARGEST_WITHOUT_LIST) ||
        !protobuf_numbers(in, numbers, COUNT_OF(numbers)))
        return malformed(what, err);
    uint32_t message = interner_add(&file->messages, in.data, in.size),
             known = map_get(table, numbers[ID]);
    if (known != MAP_ABSENT && known != message)
        return error_set(err, EBADMSG,
                         "a second %s with the id %" PRIu64
                         "; to join profiles, use `hearth import`",
                         what, numbers[ID]);
    file->builder.failed |= message == MAP_ABSENT || !map_put(table, numbers[ID], message);
    return true;
}

static bool take_field(struct pprof_file *file, const struct field *field, struct scratch *scratch,
                       struct error *err)
{
    struct pprof_type type = { 0 };
    if (!has_right_wire(field))
        return malformed("field", err);
    switch (field->number) {
    case PPROF_SAMPLE_TYPE:
        if (file->types.count == PPROF_MAX_TYPES)
            return error_set(
                err, EFBIG, "more than %d sample types, which is the limit; make a smaller profile",
                PPROF_MAX_TYPES);
        if (!protobuf_numbers(field->bytes, type.fields, TYPE_FIELDS))
            return malformed("sample type", err);
        return vec_push(&file->types, type) || error_no_memory(err);
    case PPROF_PERIOD_TYPE:
        return protobuf_numbers(field->bytes, file->period_type.fields, TYPE_FIELDS) ||
               malformed("period type", err);
    case PPROF_SAMPLE:
        return take_sample(file, field->bytes, scratch, err);
    case PPROF_MAPPING:
        return keep_by_id(file, &file->mappings, field->bytes, "mapping", err);
    case PPROF_LOCATION:
        return keep_by_id(file, &file->locations, field->bytes, "location", err);
    case PPROF_FUNCTION:
        return keep_by_id(file, &file->functions, field->bytes, "function", err);
    case PPROF_STRING:
        return vec_push(&file->strings,
                        builder_bytes(&file->builder, field->bytes.data, field->bytes.size)) ||
               error_no_memory(err);
    default:
        if (field->number < PPROF_FIELDS)
            file->numbers[field->number] = field->value;
        return true;
    }
}

/* Takes the whole fields that have been read, and leaves `size` at the first that it did not. */
static bool take_fields(struct pprof_file *file, struct source *source, struct scratch *scratch,
                        struct error *err)
{
    struct cursor in = cursor_over(source->data.data, source->data.size);
    struct field field;
    while (protobuf_next(&in, &field)) {
        if (!take_field(file, &field, scratch, err) || !builder_check(&file->builder, err))
            return false;
        file->size = source_offset(source) + in.pos;
    }
    if (field.malformed || (field.number && !has_right_wire(&field)))
        return malformed("field", err);
    if (field.wire == WIRE_BYTES && field.value > PPROF_MAX_RECORD)
        return error_set(
            err, EFBIG,
            "a record larger than the limit of %d MiB; copy or record the profile again",
            PPROF_MAX_RECORD >> 20);
    buffer_consume(&source->data, file->size - source_offset(source));
    return true;
}

bool pprof_file_read(struct pprof_file *file, struct source *source, struct error *err)
{
    SCOPED(scratch_free) struct scratch scratch = { 0 };
    for (;;) {
        if (!take_fields(file, source, &scratch, err))
            return error_prefix(err, "byte %" PRIu64, file->size);
        if (source->ended)
            break;
        if (!source_read_more(source, err))
            return false;
    }
    if (source->data.size || source->truncated)
        import_mark_truncated(file->builder.profile, file->size);
    return true;
}

void pprof_file_free(struct pprof_file *file)
{
    builder_free(&file->builder);
    vec_free(&file->types);
    vec_free(&file->samples);
    vec_free(&file->values);
    vec_free(&file->strings);
    interner_free(&file->messages);
    map_free(&file->mappings);
    map_free(&file->locations);
    map_free(&file->functions);
    map_free(&file->location_by_id);
    vec_free(&file->location_ids);
}
