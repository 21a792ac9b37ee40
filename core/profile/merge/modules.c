/* One build is one module wherever it lay, and different builds of one name stay apart. Code and
 * source are kept only where they are true for every sample that would be shown on them. */
#include "core/base/buffer.h"
#include "core/profile/merge/merge.h"
#include "core/profile/merge/parts.h"

#include <string.h>

enum doubt { DOUBT_NONE, DOUBT_OTHER_BUILDS, DOUBT_UNKNOWN_BUILD };

/* How the parts use one name, or one module of the result. */
struct use {
    const struct part *first_part;
    const char *first_build;
    bool is_shared, has_other_builds;
};

struct uses {
    struct interner keys;
    VEC(struct use) all;
};

static void uses_free(struct uses *uses)
{
    interner_free(&uses->keys);
    vec_free(&uses->all);
}

/* NULL when memory runs out. */
static struct use *use_of(struct uses *uses, const struct part *part, const struct module *module)
{
    const struct profile *from = part->copier.from;
    const char *name = profile_string(from, module->name);
    uint32_t index = interner_add(&uses->keys, name, strlen(name));
    if (index == MAP_ABSENT ||
        (index == uses->all.count && !vec_push(&uses->all, (struct use){ part, "" })))
        return NULL;
    return &uses->all.items[index];
}

static bool survey(struct uses *uses, const struct part *part)
{
    const struct profile *from = part->copier.from;
    vec_each(module, &from->modules) {
        struct use *use = use_of(uses, part, module);
        if (!use)
            return false;
        const char *build = profile_string(from, module->build_id);
        use->is_shared |= use->first_part != part;
        use->has_other_builds |=
            build[0] && use->first_build[0] && strcmp(build, use->first_build) != 0;
        use->first_build = use->first_build[0] ? use->first_build : build;
    }
    return true;
}

/* Requests name a function by its module's name, so builds need names that differ. */
static module_id add_build(struct merge *merge, struct part *part, struct module module)
{
    const char *name = profile_string(part->copier.from, module.name);
    SCOPED(buffer_free) struct buffer longer = { 0 };
    buffer_printf(&longer, "%s@%.8s", name, profile_string(part->copier.from, module.build_id));
    merge->builder.failed |= longer.failed;
    merge_notice(merge,
                 "There are several builds of %.200s, which stay apart: each has the start of its "
                 "build ID after its name.",
                 name);
    module.name = builder_string(&merge->builder, buffer_text(&longer));
    module.path = copy_string(&part->copier, module.path);
    module.build_id = copy_string(&part->copier, module.build_id);
    return builder_module(&merge->builder, module);
}

static bool place_module(struct merge *merge, struct uses *uses, struct map *by_build,
                         struct part *part, module_id id)
{
    const struct module *module = &part->copier.from->modules.items[id];
    const struct use *use = use_of(uses, part, module);
    if (!use)
        return false;
    enum doubt doubt = !use->is_shared         ? DOUBT_NONE
                       : !module->build_id     ? DOUBT_UNKNOWN_BUILD
                       : use->has_other_builds ? DOUBT_OTHER_BUILDS
                                               : DOUBT_NONE;
    uint64_t key =
        pair_key(copy_string(&part->copier, module->build_id), module->kind << 16 | module->flags);
    module_id placed = module->build_id ? map_get(by_build, key) : MAP_ABSENT;
    if (placed == MAP_ABSENT)
        placed = doubt == DOUBT_OTHER_BUILDS ? add_build(merge, part, *module)
                                             : copy_id(&part->copier, TABLE_MODULES, id);
    part->copier.ids[TABLE_MODULES].items[id] = placed;
    if (!map_put(by_build, key, placed) ||
        !vec_resize(&merge->doubtful_modules, merge->builder.profile->modules.count))
        return false;
    merge->doubtful_modules.items[placed] = MAX(merge->doubtful_modules.items[placed], doubt);
    return true;
}

void merge_modules(struct merge *merge)
{
    SCOPED(uses_free) struct uses uses = { 0 };
    SCOPED(map_free) struct map by_build = { 0 };
    bool fine = vec_resize(&merge->doubtful_modules, 1);
    vec_each(part, &merge->parts)
        fine = fine && survey(&uses, part);
    vec_each(part, &merge->parts)
        for (module_id id = 1; id < part->copier.from->modules.count; id++)
            fine = fine && place_module(merge, &uses, &by_build, part, id);
    merge->builder.failed |= !fine;
}

static enum doubt doubt_of(const struct merge *merge, const struct part *part, module_id module)
{
    return merge->doubtful_modules.items[part->copier.ids[TABLE_MODULES].items[module]];
}

static bool add_code(struct merge *merge, struct part *part, struct interner *present)
{
    const struct profile *from = part->copier.from;
    vec_each(code, &from->code) {
        uint64_t place[] = { code->address, part->copier.ids[TABLE_MODULES].items[code->module] };
        size_t known = present->entries.count;
        if (doubt_of(merge, part, code->module) == DOUBT_UNKNOWN_BUILD)
            merge_notice(merge,
                         "The machine code of %.200s was left out, since it has no build ID to "
                         "tell that every file sampled the same build.",
                         profile_string(from, from->modules.items[code->module].name));
        else if (interner_add(present, place, sizeof place) == MAP_ABSENT)
            return false;
        else if (present->entries.count > known)
            copy_row(&part->copier, TABLE_CODE, code);
    }
    /* Those in no stack give code its lines and its calls their names. */
    if (from->code.count)
        copy_table(&part->copier, TABLE_LOCATIONS);
    return true;
}

void merge_code(struct merge *merge)
{
    SCOPED(interner_free) struct interner present = { 0 };
    vec_each(part, &merge->parts)
        merge->builder.failed |= !add_code(merge, part, &present);
}

/* The best text so far of one function. */
struct version {
    struct part *part;
    const struct source_text *row;
    const struct part *latest_holder;
    bool is_disputed;
};

struct versions {
    VEC(struct version) all;
    struct map by_place;
};

static void versions_free(struct versions *versions)
{
    vec_free(&versions->all);
    map_free(&versions->by_place);
}

static const char *text_from_line(const struct profile *profile, const struct source_text *source,
                                  uint32_t line)
{
    const char *text = profile_string(profile, source->text);
    for (uint32_t at = source->first_line; at < line && *text; at++)
        text += strcspn(text, "\n"), text += *text == '\n';
    return text;
}

bool sources_agree(const struct profile *a_profile, const struct source_text *a,
                   const struct profile *b_profile, const struct source_text *b)
{
    uint32_t line = MAX(a->first_line, b->first_line);
    const char *left = text_from_line(a_profile, a, line);
    const char *right = text_from_line(b_profile, b, line);
    while (*left && *right) {
        size_t left_size = strcspn(left, "\n"), right_size = strcspn(right, "\n");
        bool is_gap = (!left_size && a->flags & SOURCE_HAS_GAPS) ||
                      (!right_size && b->flags & SOURCE_HAS_GAPS);
        left_size += left[left_size] == '\n';
        right_size += right[right_size] == '\n';
        if (!is_gap && memcmp(left, right, MIN(left_size, right_size)) != 0)
            return false;
        left += left_size;
        right += right_size;
    }
    return true;
}

static size_t size_of(const struct version *version)
{
    return profile_string_size(version->part->copier.from, version->row->text);
}

static bool offer_source(struct versions *versions, struct part *part,
                         const struct source_text *row)
{
    struct version offered = { part, row };
    uint64_t place = pair_key(copy_string(&part->copier, row->file), row->declaration_line);
    uint32_t index = map_get(&versions->by_place, place);
    if (index == MAP_ABSENT)
        return vec_push(&versions->all, offered) &&
               map_put(&versions->by_place, place, (uint32_t)versions->all.count - 1);
    struct version *best = &versions->all.items[index];
    offered.is_disputed = best->is_disputed ||
                          (best->part != part && !sources_agree(best->part->copier.from, best->row,
                                                                part->copier.from, row));
    best->is_disputed = offered.is_disputed;
    if (size_of(&offered) > size_of(best))
        *best = offered;
    return true;
}

static struct version *version_at(struct versions *versions, struct part *part, string_id file,
                                  uint32_t declaration_line)
{
    uint64_t place = pair_key(part->copier.strings.items[file], declaration_line);
    uint32_t index = map_get(&versions->by_place, place);
    return index == MAP_ABSENT ? NULL : &versions->all.items[index];
}

/* A build that brings no text of a function may have been made from another. */
static void dispute_for_silent_builds(struct merge *merge, struct versions *versions,
                                      struct part *part)
{
    const struct profile *from = part->copier.from;
    struct version *version;
    vec_each(row, &from->sources)
        if ((version = version_at(versions, part, row->file, row->declaration_line)))
            version->latest_holder = part;
    vec_each(frame, &from->frames)
        if (doubt_of(merge, part, from->functions.items[frame->function].module) &&
            (version = version_at(versions, part, frame->file, frame->declaration_line)))
            version->is_disputed |= version->latest_holder != part;
}

void merge_sources(struct merge *merge)
{
    SCOPED(versions_free) struct versions versions = { 0 };
    vec_each(part, &merge->parts)
        vec_each(row, &part->copier.from->sources)
            merge->builder.failed |= !offer_source(&versions, part, row);
    vec_each(part, &merge->parts)
        dispute_for_silent_builds(merge, &versions, part);
    vec_each(version, &versions.all) {
        if (!version->is_disputed)
            copy_row(&version->part->copier, TABLE_SOURCES, version->row);
        else
            merge_notice(merge, "Source that may differ between the files was left out of %.500s.",
                         profile_string(version->part->copier.from, version->row->file));
    }
}
