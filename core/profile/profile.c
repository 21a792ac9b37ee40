#include "core/profile/profile.h"

#include "core/base/text.h"

#include <math.h>
#include <string.h>

/* Files rely on these two strings having ids 0 and 1. */
static const char unknown_name[] = "[unknown]";
enum { UNKNOWN_STRING = 1 };

struct profile *profile_new(void)
{
    struct profile *p = calloc(1, sizeof *p);
    if (!p)
        return NULL;
    bool ok = interner_append(&p->strings, "", 0) &&
              interner_append(&p->strings, unknown_name, strlen(unknown_name));
#define RESERVE(id, vector, row, kind, columns, reserved, key) \
    ok = ok && (!(reserved) || vec_resize(&p->vector, reserved));
    PROFILE_TABLES(RESERVE)
    if (!ok) {
        profile_free(p);
        return NULL;
    }
    p->modules.items[0].name = UNKNOWN_STRING;
    p->functions.items[0] = (struct function){ .linkage_name = UNKNOWN_STRING,
                                               .name = UNKNOWN_STRING,
                                               .flags = FUNCTION_UNNAMED,
                                               .plain_name = UNKNOWN_STRING };
    return p;
}

void process_tree_free(struct process_tree *tree)
{
    vec_free(&tree->nodes);
    vec_free(&tree->images);
    map_free(&tree->node_by_id);
    interner_free(&tree->texts);
}

void event_free_samples(struct event *event)
{
#define FREE_COLUMN(member, ...) free(event->samples.member);
    SAMPLE_COLUMNS(FREE_COLUMN)
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    vec_each(event, &profile->events)
        event_free_samples(event);
#define FREE_TABLE(id, vector, ...) vec_free(&profile->vector);
    PROFILE_TABLES(FREE_TABLE)
    interner_free(&profile->strings);
    interner_free(&profile->display_texts);
    process_tree_free(&profile->process_tree);
    vec_free(&profile->renamed);
    free(profile);
}

size_t profile_memory(const struct profile *p)
{
    size_t bytes = sizeof *p + interner_memory(&p->strings) + vec_bytes(&p->renamed);
#define ADD_VECTOR(id, vector, ...) bytes += vec_bytes(&p->vector);
    PROFILE_TABLES(ADD_VECTOR)
    bytes += vec_bytes(&p->process_tree.nodes) + vec_bytes(&p->process_tree.images) +
             interner_memory(&p->process_tree.texts);
#define ADD_COLUMN(member, ...) bytes += s->member ? s->capacity * sizeof *s->member : 0;
    vec_each(event, &p->events) {
        const struct samples *s = &event->samples;
        SAMPLE_COLUMNS(ADD_COLUMN)
    }
    return bytes;
}

void profile_release(struct profile **profile)
{
    profile_free(*profile);
}

static bool grow_column(void *column_variable, size_t item_size, bool present, size_t rows)
{
    size_t capacity = 0;
    return !present || vec_grow(column_variable, &capacity, rows, item_size);
}

bool event_reserve(struct event *event, size_t rows)
{
    struct samples *s = &event->samples;
    if (rows <= s->capacity)
        return true;
    rows = MAX(rows, s->capacity * 2);
#define GROW_COLUMN(member, bit, ...)                                                         \
    if (!grow_column(&s->member, sizeof *s->member, (event->columns & (bit)) == (bit), rows)) \
        return false;
    SAMPLE_COLUMNS(GROW_COLUMN)
    s->capacity = rows;
    return true;
}

double event_weight_ns(const struct profile *profile, const struct event *event)
{
    static const char *const units[] = { UNIT_NANOSECONDS, "microseconds", "milliseconds",
                                         "seconds" };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcmp(profile_string(profile, event->unit), units[i]) == 0)
            return pow(10, 3 * (double)i - event->decimals);
    return 0;
}

bool profile_has_notice(const struct profile *profile, const char *kind)
{
    vec_each(notice, &profile->notices)
        if (strcmp(profile_string(profile, notice->kind), kind) == 0)
            return true;
    return false;
}

const struct fact *profile_fact(const struct profile *profile, const char *key)
{
    for (size_t i = profile->facts.count; i-- > 0;)
        if (strcmp(profile_string(profile, profile->facts.items[i].key), key) == 0)
            return &profile->facts.items[i];
    return NULL;
}

const char *profile_fact_text(const struct profile *profile, const char *key)
{
    const struct fact *fact = profile_fact(profile, key);
    return fact ? profile_string(profile, fact->text) : "";
}

int64_t profile_fact_number(const struct profile *profile, const char *key, int64_t absent)
{
    const struct fact *fact = profile_fact(profile, key);
    return fact ? fact->number : absent;
}

static bool has_line(const char *lines, const char *wanted)
{
    for (const char *end; *lines; lines = end + (*end != '\0')) {
        end = strchrnul(lines, '\n');
        if (after_prefix(lines, wanted) == end)
            return true;
    }
    return false;
}

bool profile_function_has_name(const struct profile *profile, function_id id, const char *name)
{
    const struct function *function = &profile->functions.items[id];
    /* The plain name of an import may be a display name that hearth exported. */
    const char *rest = after_prefix(profile_string(profile, function->plain_name), name);
    if (rest && (!rest[0] || (name[0] && (rest[0] == '(' || after_prefix(rest, " [")))))
        return true;
    return strcmp(profile_string(profile, function->name), name) == 0 ||
           strcmp(profile_string(profile, function->linkage_name), name) == 0 ||
           has_line(profile_string(profile, function->folded_with), name);
}

frame_id profile_physical_frame(const struct profile *profile, location_id location)
{
    frame_id frame = profile->locations.items[location].frame;
    while (profile->frames.items[frame].inlined_into)
        frame = profile->frames.items[frame].inlined_into;
    return frame;
}

function_id profile_physical_function(const struct profile *profile, location_id location)
{
    return profile->frames.items[profile_physical_frame(profile, location)].function;
}

uint32_t profile_truncation(const struct profile *profile, location_id location)
{
    const struct location *place = &profile->locations.items[location];
    if (profile->modules.items[place->module].kind != MODULE_MARKER)
        return 0;
    function_id function = profile->frames.items[place->frame].function;
    const char *name = profile_string(profile, profile->functions.items[function].name);
    return strcmp(name, TRUNCATED_NAME) == 0 ? (uint32_t)place->address : 0;
}

bool profile_stack_is_cut(const struct profile *profile, stack_id stack)
{
    while (profile->stacks.items[stack].caller)
        stack = profile->stacks.items[stack].caller;
    return profile_truncation(profile, profile->stacks.items[stack].location) != 0;
}
