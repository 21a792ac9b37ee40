/* Makes a profile of pprof's tables: an event for each sample type, with its labels. */
#include "core/base/text.h"
#include "core/formats/import/pprof_file.h"
#include "core/formats/import/text_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

/* The first of the file's functions with some name, and how the others with it differ. */
struct name_use {
    string_id name, file;
    uint32_t start_line;
    bool has_other_names, has_other_places;
};

/* What the labels of a sample become. */
struct labeling {
    label_set_id labels;
    thread_id thread;
    bool is_known;
};

struct reader {
    struct pprof_file file;
    struct builder *builder;
    const char *lacked; /* the kind of the first thing that is referred to and is not there */
    uint64_t lacked_id;
    struct map module_by_mapping, process_by_pid;
    VEC(struct labeling) labelings; /* by message */
    VEC(struct cursor) lines;
    VEC(struct name_use) by_system_name, by_name; /* by string */
};

static void reader_free(struct reader *r)
{
    pprof_file_free(&r->file);
    map_free(&r->module_by_mapping);
    vec_free(&r->labelings);
    map_free(&r->process_by_pid);
    vec_free(&r->lines);
    vec_free(&r->by_system_name);
    vec_free(&r->by_name);
}

static void lack(struct reader *r, const char *what, uint64_t id)
{
    r->lacked_id = r->lacked ? r->lacked_id : id;
    r->lacked = r->lacked ? r->lacked : what;
}

static string_id string_at(struct reader *r, uint64_t index)
{
    if (index < r->file.strings.count)
        return r->file.strings.items[index];
    if (index)
        lack(r, "string", index);
    return 0;
}

static const char *text_at(struct reader *r, uint64_t index)
{
    return profile_string(r->builder->profile, string_at(r, index));
}

static struct cursor message_at(const struct reader *r, uint32_t message)
{
    const struct interned *kept = &r->file.messages.entries.items[message];
    return cursor_over(kept->bytes, kept->size);
}

/* Fills in the numbers of the table's message with that id, and returns it; empty if there is none.
 */
static struct cursor look_up(const struct reader *r, const struct map *table, uint64_t id,
                             uint64_t *numbers, size_t count)
{
    uint32_t found = map_get(table, id);
    struct cursor message = found == MAP_ABSENT ? cursor_over(NULL, 0) : message_at(r, found);
    return protobuf_numbers(message, numbers, count) ? message : cursor_over(NULL, 0);
}

/* Also turns the address into an offset in the module's file, which `symbolize` can name. pprof
 * itself lets a location name a mapping that is not there. */
static module_id module_of(struct reader *r, uint64_t mapping_id, uint64_t *address)
{
    uint64_t mapping[MAPPING_FIELDS] = { 0 };
    look_up(r, &r->file.mappings, mapping_id, mapping, MAPPING_FIELDS);
    module_id id = map_get(&r->module_by_mapping, mapping_id);
    if (id == MAP_ABSENT) {
        struct module module = module_at_path(r->builder, text_at(r, mapping[MAPPING_FILE]));
        if (module.kind == MODULE_USER && mapping[MAPPING_BUILD_ID]) {
            module.build_id = string_at(r, mapping[MAPPING_BUILD_ID]);
            module.flags = MODULE_FILE_OFFSETS;
        }
        id = builder_module(r->builder, module);
        r->builder->failed |= !map_put(&r->module_by_mapping, mapping_id, id);
    }
    if (*address && *address >= mapping[MAPPING_START])
        *address += mapping[MAPPING_OFFSET] - mapping[MAPPING_START];
    return id;
}

/* As hearth's own export has for a stripped function: app+0x11b0. */
static bool is_stand_in(const struct profile *profile, const struct function *function)
{
    const char *name = profile_string(profile, function->name);
    const char *module = profile_string(profile, profile->modules.items[function->module].name);
    return starts_with(name, module) && starts_with(name + strlen(module), "+0x");
}

static void note_use(struct name_use *first, struct name_use use)
{
    first->has_other_names |= first->name && first->name != use.name;
    first->has_other_places |=
        (first->file && use.file && first->file != use.file) ||
        (first->start_line && use.start_line && first->start_line != use.start_line);
    first->name = first->name ? first->name : use.name;
    first->file = first->file ? first->file : use.file;
    first->start_line = first->start_line ? first->start_line : use.start_line;
}

/* Neither name need be unique: some profilers call many functions (anonymous). */
static bool survey_functions(struct reader *r)
{
    size_t strings = r->builder->profile->strings.entries.count;
    if (!vec_resize(&r->by_system_name, strings) || !vec_resize(&r->by_name, strings))
        return false;
    for (size_t slot = 0; slot < r->file.functions.capacity; slot++) {
        uint32_t message_plus_one = r->file.functions.slots[slot].value_plus_one;
        uint64_t function[FUNCTION_FIELDS] = { 0 };
        if (!message_plus_one ||
            !protobuf_numbers(message_at(r, message_plus_one - 1), function, FUNCTION_FIELDS))
            continue;
        if (MAX(MAX(function[FUNCTION_NAME], function[FUNCTION_SYSTEM_NAME]),
                function[FUNCTION_FILE]) >= r->file.strings.count)
            continue; /* which is an error only if a sample uses it */
        struct name_use use = { string_at(r, function[FUNCTION_NAME]),
                                string_at(r, function[FUNCTION_FILE]),
                                (uint32_t)function[FUNCTION_START_LINE] };
        note_use(&r->by_system_name.items[string_at(r, function[FUNCTION_SYSTEM_NAME])], use);
        note_use(&r->by_name.items[use.name], use);
    }
    return true;
}

/* A compiled function has an entry for each file that its lines are in, all with one start line. */
static string_id place_of_function(struct reader *r, module_id module, const struct frame *frame)
{
    const struct module *holder = &r->builder->profile->modules.items[module];
    bool is_compiled = holder->kind == MODULE_USER && holder->path && frame->declaration_line;
    char place[PATH_MAX];
    snprintf(place, sizeof place, "%.4000s:%u",
             is_compiled ? "" : profile_string(r->builder->profile, frame->file),
             frame->declaration_line);
    return builder_string(r->builder, place);
}

/* A frame whose function has no name is left out. */
static frame_id frame_of_line(struct reader *r, struct cursor message, module_id module,
                              frame_id outer)
{
    uint64_t line[LINE_FIELDS] = { 0 }, function[FUNCTION_FIELDS] = { 0 };
    if (!protobuf_numbers(message, line, LINE_FIELDS) ||
        (!look_up(r, &r->file.functions, line[LINE_FUNCTION], function, FUNCTION_FIELDS).size &&
         line[LINE_FUNCTION]))
        lack(r, "function", line[LINE_FUNCTION]);
    string_id name = string_at(r, function[FUNCTION_NAME]),
              linkage_name = string_at(r, function[FUNCTION_SYSTEM_NAME]);
    struct frame frame = { .file = string_at(r, function[FUNCTION_FILE]),
                           .line = (uint32_t)line[LINE_NUMBER],
                           .declaration_line = (uint32_t)function[FUNCTION_START_LINE],
                           .inlined_into = outer };
    if (!name && !linkage_name)
        return outer;
    const struct name_use *use = &r->by_system_name.items[linkage_name];
    if (name && (!linkage_name || use->has_other_names)) {
        linkage_name = name;
        use = &r->by_name.items[name];
    }
    struct function named = { module, linkage_name, name ? name : linkage_name };
    if (use->has_other_places)
        named.defined_at = place_of_function(r, module, &frame);
    named.flags = is_stand_in(r->builder->profile, &named) ? FUNCTION_UNNAMED : 0;
    frame.function = builder_function(r->builder, named);
    return builder_frame(r->builder, frame);
}

static bool fill_location(struct reader *r, location_id id, uint64_t pprof_id, struct error *err)
{
    uint64_t numbers[LOCATION_FIELDS] = { 0 };
    struct cursor message = look_up(r, &r->file.locations, pprof_id, numbers, LOCATION_FIELDS);
    if (!message.size)
        lack(r, "location", pprof_id);
    struct location location = { numbers[LOCATION_ADDRESS] };
    location.module = module_of(r, numbers[LOCATION_MAPPING], &location.address);
    r->lines.count = 0;
    for (struct field field; protobuf_next(&message, &field);)
        if (field.number == LOCATION_LINE && field.wire == WIRE_BYTES &&
            (!import_check_inlines(r->lines.count + 1, err) ||
             !(vec_push(&r->lines, field.bytes) || error_no_memory(err))))
            return error_prefix(err, "location %" PRIu64, pprof_id);
    for (size_t i = r->lines.count; i-- > 0;)
        location.frame = frame_of_line(r, r->lines.items[i], location.module, location.frame);
    if (!location.frame && location.address)
        location.frame =
            builder_frame(r->builder, (struct frame){ import_unnamed_function(
                                          r->builder, location.module, location.address) });
    location.generation = location.frame;
    struct profile *profile = r->builder->profile;
    const struct function *function =
        &profile->functions.items[profile->frames.items[location.frame].function];
    if (strcmp(profile_string(profile, function->name), TRUNCATED_NAME) == 0) {
        location_id marker =
            import_named_location(r->builder, 0, TRUNCATED_NAME, NULL, (struct frame){ 0 });
        location = profile->locations.items[marker];
    }
    profile->locations.items[id] = location;
    return true;
}

static bool is_among(const char *text, const char *const *texts)
{
    while (*texts && strcasecmp(*texts, text) != 0)
        texts++;
    return *texts;
}

/* Returns whether the label is one that profilers use for a thread's name, tid or pid. */
static bool read_thread_label(const struct profile *profile, const struct sample_label *label,
                              struct thread *thread, uint32_t *pid)
{
    static const char *const names[] = { "thread",      "thread_name", "thread name",
                                         "thread.name", "thread_comm", NULL };
    static const char *const tids[] = { "tid", "thread_id", "thread id", "thread.id", NULL };
    static const char *const pids[] = { "pid", "process_id", "process.pid", NULL };
    const char *key = profile_string(profile, label->key);
    uint32_t number = (uint32_t)strtoull(profile_string(profile, label->value), NULL, 10);
    bool is_text = !(label->flags & LABEL_IS_NUMBER);
    if (is_text && (is_among(key, names) || (!thread->name && strcmp(key, "comm") == 0)))
        thread->name = label->value;
    else if (is_among(key, tids) || strcmp(key, "thread") == 0)
        thread->tid = number;
    else if (is_among(key, pids))
        *pid = number;
    else
        return false;
    return true;
}

/* As in pprof itself, a label with no text, number or unit is ignored: its value is left empty. */
static struct sample_label read_label(struct reader *r, struct cursor message)
{
    uint64_t fields[LABEL_FIELDS] = { 0 };
    if (!protobuf_numbers(message, fields, LABEL_FIELDS))
        lack(r, "label", 0);
    struct sample_label label = { .key = string_at(r, fields[LABEL_KEY]),
                                  .value = string_at(r, fields[LABEL_TEXT]) };
    if (!fields[LABEL_TEXT] && (fields[LABEL_NUMBER] || fields[LABEL_UNIT])) {
        label.value =
            builder_string(r->builder, decimal_text((int64_t)fields[LABEL_NUMBER], 0).text);
        label.unit = string_at(r, fields[LABEL_UNIT]);
        label.flags = LABEL_IS_NUMBER;
    }
    return label;
}

static bool read_labels(struct reader *r, struct cursor message, struct labeling *result,
                        struct error *err)
{
    struct sample_label labels[MAX_LABELS];
    size_t count = 0;
    struct thread thread = { 0 };
    uint32_t pid = 0;
    for (struct field field; protobuf_next(&message, &field);) {
        struct sample_label label = read_label(r, field.bytes);
        if (!label.value)
            continue;
        if (count == MAX_LABELS)
            return error_set(err, EFBIG,
                             "a sample has more than %d labels, which is the limit; remove some "
                             "with pprof's -taghide",
                             MAX_LABELS);
        if (read_thread_label(r->builder->profile, &label, &thread, &pid))
            label.flags |= LABEL_NAMES_THREAD;
        labels[count++] = label;
    }
    result->labels = builder_labels(r->builder, labels, count);
    if (thread.name || thread.tid || pid)
        result->thread = import_thread(r->builder, &r->process_by_pid, pid, thread);
    result->is_known = true;
    return true;
}

static bool read_all_labels(struct reader *r, struct error *err)
{
    if (!vec_resize(&r->labelings, r->file.messages.entries.count))
        return error_no_memory(err);
    vec_each(sample, &r->file.samples) {
        struct labeling *labeling = &r->labelings.items[sample->labels];
        if (!labeling->is_known && !read_labels(r, message_at(r, sample->labels), labeling, err))
            return false;
    }
    return builder_check(r->builder, err);
}

static int64_t value_at(const struct reader *r, size_t sample, size_t type)
{
    return (int64_t)r->file.values.items[sample * r->file.types.count + type];
}

/* The type that counts samples, if its values can be counts; else the number of types. */
static size_t counting_type(struct reader *r)
{
    size_t count = r->file.types.count, type = 0;
    while (type < count &&
           !(is_among(text_at(r, r->file.types.items[type].fields[TYPE_NAME]),
                      (const char *[]){ "samples", "sample", NULL }) &&
             strcmp(text_at(r, r->file.types.items[type].fields[TYPE_UNIT]), UNIT_COUNT) == 0))
        type++;
    for (size_t sample = 0; type < count && sample < r->file.samples.count; sample++)
        if ((uint64_t)value_at(r, sample, type) > UINT32_MAX)
            return count;
    return type;
}

/* pprof has only whole numbers, so hearth's own export writes fractions in a unit such as
 * count/1000. */
static uint32_t take_decimals(char *unit)
{
    enum { MOST = 18 };
    char *slash = strrchr(unit, '/');
    size_t zeros = slash && slash[1] == '1' ? strspn(slash + 2, "0") : 0;
    if (!zeros || zeros > MOST || slash[2 + zeros])
        return 0;
    *slash = 0;
    return (uint32_t)zeros;
}

static bool add_event(struct reader *r, size_t type, size_t counter, struct error *err)
{
    struct profile *profile = r->builder->profile;
    const struct pprof_type *kind = &r->file.types.items[type];
    bool counted = counter < r->file.types.count;
    char unit[128], name[400];
    snprintf(unit, sizeof unit, "%s", text_at(r, kind->fields[TYPE_UNIT]));
    uint32_t decimals = take_decimals(unit), index;
    const char *type_name = text_at(r, kind->fields[TYPE_NAME]);
    if (type_name[0])
        snprintf(name, sizeof name, "%.256s/%s", type_name, unit);
    else
        snprintf(name, sizeof name, "value %zu", type + 1);
    uint32_t columns = (counted ? SAMPLE_COUNT : 0) |
                       (profile->threads.count > 1 ? SAMPLE_THREAD : 0) |
                       (profile->labels.count > 1 ? SAMPLE_LABELS : 0);
    if (!import_event(r->builder, name, unit[0] ? unit : UNIT_COUNT, columns, &index, err))
        return false;
    profile->events.items[index].decimals = decimals;
    if (memcmp(kind, &r->file.period_type, sizeof *kind) == 0)
        profile->events.items[index].period = r->file.numbers[PPROF_PERIOD];
    for (size_t row = 0; row < r->file.samples.count; row++) {
        const struct pprof_sample *read = &r->file.samples.items[row];
        struct sample sample = { read->stack, value_at(r, row, type),
                                 .count = counted ? (uint32_t)value_at(r, row, counter) : 0,
                                 .thread = r->labelings.items[read->labels].thread,
                                 .labels = r->labelings.items[read->labels].labels };
        if ((sample.weight || sample.count) && !import_sample(r->builder, index, &sample, err))
            return false;
    }
    return true;
}

static bool has_negative_values(const struct reader *r, size_t type)
{
    for (size_t sample = 0; sample < r->file.samples.count; sample++)
        if (value_at(r, sample, type) < 0)
            return true;
    return false;
}

/* The type that pprof would show goes first: the one that the file names, or else the last. One
 * that a flamegraph cannot show gives way to one before it. */
static bool add_events(struct reader *r, struct error *err)
{
    size_t count = r->file.types.count, shown = count - 1, counter = counting_type(r);
    string_id wanted = string_at(r, r->file.numbers[PPROF_DEFAULT_TYPE]);
    for (size_t type = 0; wanted && type < count; type++)
        shown = string_at(r, r->file.types.items[type].fields[TYPE_NAME]) == wanted ? type : shown;
    size_t drawable = shown;
    while (drawable && has_negative_values(r, drawable))
        drawable--;
    shown = has_negative_values(r, drawable) ? shown : drawable;
    if (counter == count)
        import_note_uncounted(r->builder, "record");
    if (!add_event(r, shown, counter, err))
        return false;
    for (size_t type = 0; type < count; type++)
        if (type != shown && !add_event(r, type, counter, err))
            return false;
    return true;
}

static bool check_types(struct reader *r, bool is_cut, struct error *err)
{
    struct pprof_file *file = &r->file;
    if (is_cut && !file->types.count &&
        !vec_resize(&file->types, MIN(file->values_per_sample, (size_t)PPROF_MAX_TYPES)))
        return error_no_memory(err);
    if (!file->samples.count && (is_cut || !file->types.count || !file->strings.count))
        return error_set(err, EBADMSG,
                         "byte %" PRIu64
                         ": truncated before its first sample; copy or record the profile again",
                         file->size);
    if (file->samples.count && file->types.count != file->values_per_sample)
        return error_set(err, EBADMSG,
                         "byte %" PRIu64 ": it ends with %zu sample types for samples of %zu "
                         "values; copy or record the profile again",
                         file->size, file->types.count, file->values_per_sample);
    return true;
}

static bool read_pprof(struct source *source, struct profile *profile, void *context,
                       struct error *err)
{
    (void)context;
    SCOPED(reader_free) struct reader r = { { { profile } }, &r.file.builder };
    if (!pprof_file_read(&r.file, source, err) ||
        !check_types(&r, profile->ending != PROFILE_WHOLE, err))
        return false;
    if (!survey_functions(&r))
        return error_no_memory(err);
    for (size_t i = 0; i < r.file.location_ids.count; i++)
        if (!fill_location(&r, (location_id)i + 1, r.file.location_ids.items[i], err))
            return false;
    if (!read_all_labels(&r, err) || !import_check_stacks(profile, err) || !add_events(&r, err))
        return false;
    if (r.lacked && profile->ending == PROFILE_WHOLE)
        return error_set(err, EBADMSG,
                         "byte %" PRIu64 ": it ends without the %s %" PRIu64
                         " that it uses, so it is cut or damaged; copy or record the profile again",
                         r.file.size, r.lacked, r.lacked_id);
    if (r.lacked)
        builder_notice(r.builder, IMPORT_WARNING "names", "Names were in the part that is missing.",
                       "Copy the file again.");
    if ((int64_t)r.file.numbers[PPROF_TIME_NANOS] > 0)
        builder_fact_number(r.builder, FACT_START_UNIX_NS,
                            (int64_t)r.file.numbers[PPROF_TIME_NANOS]);
    if ((int64_t)r.file.numbers[PPROF_DURATION_NANOS] > 0)
        builder_fact_number(r.builder, FACT_DURATION_NS,
                            (int64_t)r.file.numbers[PPROF_DURATION_NANOS]);
    return builder_check(r.builder, err);
}

const struct importer pprof_importer = { "pprof", pprof_recognise, read_pprof };
