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
    struct function unknown = { 0, UNKNOWN_STRING, UNKNOWN_STRING, FUNCTION_UNNAMED,
                                .plain_name = UNKNOWN_STRING };
    if (interner_append(&p->strings, "", 0) &&
        interner_append(&p->strings, unknown_name, strlen(unknown_name)) &&
        vec_push(&p->modules, (struct module){ .name = UNKNOWN_STRING }) &&
        vec_push(&p->functions, unknown) && vec_resize(&p->frames, 1) &&
        vec_resize(&p->locations, 1) && vec_resize(&p->stacks, 1) && vec_resize(&p->processes, 1) &&
        vec_resize(&p->threads, 1))
        return p;
    profile_free(p);
    return NULL;
}

static void free_samples(struct samples *samples)
{
    free(samples->stack);
    free(samples->weight);
    free(samples->count);
    free(samples->time);
    free(samples->thread);
    free(samples->cpu);
    free(samples->duration);
    free(samples->fields);
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    vec_each(event, &profile->events)
        free_samples(&event->samples);
    interner_free(&profile->strings);
    interner_free(&profile->display_texts);
    vec_free(&profile->modules);
    vec_free(&profile->functions);
    vec_free(&profile->frames);
    vec_free(&profile->locations);
    vec_free(&profile->stacks);
    vec_free(&profile->processes);
    vec_free(&profile->threads);
    vec_free(&profile->events);
    vec_free(&profile->losses);
    vec_free(&profile->thread_states);
    vec_free(&profile->wakeups);
    vec_free(&profile->counters);
    vec_free(&profile->code);
    vec_free(&profile->sources);
    vec_free(&profile->notices);
    vec_free(&profile->facts);
    vec_free(&profile->renamed);
    free(profile);
}

static size_t samples_memory(const struct samples *s)
{
#define CELL(column) (s->column ? sizeof *s->column : 0)
    return s->capacity * (CELL(stack) + CELL(weight) + CELL(count) + CELL(time) + CELL(thread) +
                          CELL(cpu) + CELL(duration) + CELL(fields));
#undef CELL
}

size_t profile_memory(const struct profile *p)
{
#define ROOM(table) (p->table.capacity * sizeof *p->table.items)
    size_t bytes = sizeof *p + ROOM(strings.entries) + ROOM(modules) + ROOM(functions) +
                   ROOM(frames) + ROOM(locations) + ROOM(stacks) + ROOM(processes) + ROOM(threads) +
                   ROOM(events) + ROOM(losses) + ROOM(thread_states) + ROOM(wakeups) +
                   ROOM(counters) + ROOM(code) + ROOM(sources) + ROOM(notices) + ROOM(facts) +
                   ROOM(renamed) + p->strings.room_size;
#undef ROOM
    vec_each(string, &p->strings.entries)
        bytes += string->size + sizeof(uint64_t);
    vec_each(event, &p->events)
        bytes += samples_memory(&event->samples);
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
    uint32_t has = event->columns;
    if (!grow_column(&s->stack, sizeof *s->stack, true, rows) ||
        !grow_column(&s->weight, sizeof *s->weight, true, rows) ||
        !grow_column(&s->count, sizeof *s->count, has & SAMPLE_COUNT, rows) ||
        !grow_column(&s->time, sizeof *s->time, has & SAMPLE_TIME, rows) ||
        !grow_column(&s->thread, sizeof *s->thread, has & SAMPLE_THREAD, rows) ||
        !grow_column(&s->cpu, sizeof *s->cpu, has & SAMPLE_CPU, rows) ||
        !grow_column(&s->duration, sizeof *s->duration, has & SAMPLE_DURATION, rows) ||
        !grow_column(&s->fields, sizeof *s->fields, has & SAMPLE_FIELDS, rows))
        return false;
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
