#include "core/query/views/flame/module_colors.h"

#include "core/base/io.h"
#include "core/base/text.h"
#include "core/query/states/wall_events.h"
#include "core/query/views/reply/function_table.h"

#include <math.h>

enum { PROGRAM, C_LIBRARY, FIRST_LIBRARY, LIBRARY_COLORS = MODULE_COLORS - FIRST_LIBRARY };
/* This keeps the summary small. */
enum { MAX_NAMES = 256 };

/* Adds up the area that each module has in the default event's flamegraph. */
static bool measure_areas(const struct profile *profile, double *areas)
{
    const struct event *event = default_event(profile);
    SCOPED(free_pointer) double *weights = calloc(profile->stacks.count, sizeof *weights);
    SCOPED(free_pointer) double *by_location = calloc(profile->locations.count, sizeof(double));
    if (!weights || !by_location)
        return false;
    for (size_t row = 0; event && row < event->samples.rows; row++)
        weights[event->samples.stack[row]] += fabs((double)event->samples.weight[row]);
    for (size_t id = profile->stacks.count; id-- > 1;) {
        weights[profile->stacks.items[id].caller] += weights[id];
        by_location[profile->stacks.items[id].location] += weights[id];
    }
    for (size_t id = 1; id < profile->locations.count; id++) {
        const struct frame *frame = &profile->frames.items[profile->locations.items[id].frame];
        areas[profile->functions.items[frame->function].module] += by_location[id];
    }
    return true;
}

static int compare_areas(const void *left, const void *right, void *context)
{
    const double *areas = context;
    module_id a = *(const module_id *)left, b = *(const module_id *)right;
    return areas[a] != areas[b] ? COMPARE(areas[b], areas[a]) : COMPARE(a, b);
}

/* A module has the colour of its name unless a heavier one has taken it, so a library tends to look
 * the same in every profile. `taken` has a bit for each colour. */
static unsigned pick_color(const char *name, unsigned taken)
{
    unsigned own = hash_bytes(name, strlen(name)) % LIBRARY_COLORS;
    bool is_c_library = starts_with(name, "libc.") || starts_with(name, "libc-");
    bool is_library = strstr(name, ".so") || name[0] == '[';
    if (is_c_library && !(taken & 1u << C_LIBRARY))
        return C_LIBRARY;
    if (!is_library && !(taken & 1u << PROGRAM))
        return PROGRAM;
    for (unsigned step = 0; step < LIBRARY_COLORS; step++) {
        unsigned color = FIRST_LIBRARY + (own + step) % LIBRARY_COLORS;
        if (!(taken & 1u << color))
            return color;
    }
    return FIRST_LIBRARY + own;
}

bool module_colors_choose(struct module_colors *colors, const struct profile *profile)
{
    SCOPED(vec_release) u32_vec ranked = { 0 };
    SCOPED(free_pointer) double *areas = calloc(profile->modules.count, sizeof *areas);
    if (!areas)
        return false;
    for (module_id id = 0; id < profile->modules.count; id++)
        if (profile->modules.items[id].kind == MODULE_USER && !vec_push(&ranked, id))
            return false;
    if (ranked.count > 1) {
        if (!measure_areas(profile, areas))
            return false;
        qsort_r(ranked.items, ranked.count, sizeof *ranked.items, compare_areas, areas);
    }
    unsigned taken = 0;
    for (size_t rank = 0; rank < ranked.count && colors->names.count < MAX_NAMES; rank++) {
        string_id name = profile->modules.items[ranked.items[rank]].name;
        if (map_get(&colors->color_of_name, name) != MAP_ABSENT)
            continue;
        unsigned color = pick_color(path_basename(profile_string(profile, name)), taken);
        taken |= 1u << color;
        if (!vec_push(&colors->names, name) || !map_put(&colors->color_of_name, name, color))
            return false;
    }
    return true;
}

void module_colors_free(struct module_colors *colors)
{
    vec_free(&colors->names);
    map_free(&colors->color_of_name);
}

unsigned module_color(const struct module_colors *colors, string_id name)
{
    uint32_t color = map_get(&colors->color_of_name, name);
    return color == MAP_ABSENT ? MODULE_COLORS - 1 : color;
}

void module_colors_write(const struct module_colors *colors, const struct profile *profile,
                         struct json_writer *json)
{
    jw_object(json, "module_colors");
    JSON_COLUMN(json, "name", name, &colors->names, jw_string, profile_string(profile, *name));
    JSON_COLUMN(json, "color", name, &colors->names, jw_int, module_color(colors, *name));
    jw_end_object(json);
}
