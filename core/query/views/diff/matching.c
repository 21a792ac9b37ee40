#include "core/query/views/diff/matching.h"

#include "core/query/views/diff/modules.h"
#include "core/query/views/diff/names.h"
#include "core/query/views/diff/pairing.h"

#include <string.h>

enum round {
    BY_IDENTITY,
    BY_LINKAGE_AND_FOLDER, /* for a build in another place, or with its lines moved */
    BY_LINKAGE_AND_FILE,
    BY_DISPLAY_NAME, /* which is all that an export kept */
    BY_LINKAGE,
    BY_NAME_AND_FILE,
    BY_NAME,
    BY_NORMALIZED_NAME,
    IN_ANY_MODULE,
    UNMATCHED, /* the functions that one side lacks */
};

struct matcher {
    struct matching *matching;
    struct pairing pairing;
    VEC(bool) is_same_build[SIDES]; /* by module: the other side has the same build */
    u32_vec file_of[SIDES];         /* by function */
    struct buffer key;
};

static void matcher_free(struct matcher *m)
{
    pairing_free(&m->pairing);
    buffer_free(&m->key);
    for (int side = 0; side < SIDES; side++) {
        vec_free(&m->is_same_build[side]);
        vec_free(&m->file_of[side]);
    }
}

static uint64_t build_of(const struct profile *profile, const struct module *module)
{
    return hash_mix(module->flags & MODULE_FILE_OFFSETS,
                    hash_bytes(profile_string(profile, module->build_id),
                               profile_string_size(profile, module->build_id)));
}

static bool index_side(struct matcher *m, int side)
{
    const struct profile *own = m->matching->profiles[side], *other = m->matching->profiles[!side];
    SCOPED(map_free) struct map builds = { 0 };
    if (!vec_resize(&m->is_same_build[side], own->modules.count) ||
        !vec_resize(&m->file_of[side], own->functions.count))
        return false;
    vec_each(module, &other->modules)
        if (module->build_id && !map_put(&builds, build_of(other, module), 0))
            return false;
    for (size_t id = 0; id < own->modules.count; id++)
        m->is_same_build[side].items[id] =
            own == other || map_get(&builds, build_of(own, &own->modules.items[id])) != MAP_ABSENT;
    vec_each(frame, &own->frames)
        if (!m->file_of[side].items[frame->function])
            m->file_of[side].items[frame->function] = frame->file;
    for (function_id id = 0; id < own->functions.count; id++)
        if (!m->file_of[side].items[id])
            m->file_of[side].items[id] = own->functions.items[id].defined_at;
    return true;
}

static bool is_unnamed(const struct profile *profile, const struct function *function)
{
    return (function->flags & FUNCTION_UNNAMED) ||
           name_is_address(profile_string(profile, function->plain_name));
}

/* A format without modules has the module's name in the names of unnamed functions. */
static void add_module_name(struct buffer *out, const struct profile *profile,
                            const struct function *function)
{
    const struct module *module = &profile->modules.items[function->module];
    const char *name = profile_string(profile, function->plain_name), *plus = strrchr(name, '+');
    if (plus && !module_is_real(module))
        buffer_add(out, name, (size_t)(plus - name));
    else
        buffer_add_text(out, profile_string(profile, module->name));
}

static const char *after_last(const char *text, char mark)
{
    const char *last = strrchr(text, mark);
    return last ? last + 1 : text;
}

static void write_unnamed_key(struct matcher *m, int side, const struct function *function,
                              enum round round)
{
    const struct profile *profile = m->matching->profiles[side];
    bool is_exact = round == BY_IDENTITY || round == UNMATCHED;
    if (!is_exact && round != IN_ANY_MODULE)
        return;
    buffer_add_u32(&m->key,
                   is_exact ? m->matching->module_group_of[side].items[function->module] : 0);
    buffer_printf(&m->key, "%c%s ", 0,
                  m->is_same_build[side].items[function->module]
                      ? after_last(profile_string(profile, function->plain_name), '+')
                      : "");
    if (is_exact && module_is_real(&profile->modules.items[function->module]))
        return;
    SCOPED(buffer_free) struct buffer module_name = { 0 };
    add_module_name(&module_name, profile, function);
    name_of_library(&m->key, buffer_text(&module_name));
    m->key.failed |= module_name.failed;
}

static const char *with_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *before = slash ? memrchr(path, '/', (size_t)(slash - path)) : NULL;
    return before ? before + 1 : path;
}

static bool needs_file(enum round round)
{
    return round == BY_LINKAGE_AND_FOLDER || round == BY_LINKAGE_AND_FILE ||
           round == BY_NAME_AND_FILE;
}

static void write_key(struct matcher *m, int side, function_id id, enum round round)
{
    const struct profile *profile = m->matching->profiles[side];
    const struct function *function = &profile->functions.items[id];
    const char *name = profile_string(profile, function->plain_name);
    const char *file = profile_string(profile, m->file_of[side].items[id]);
    if (is_unnamed(profile, function)) {
        write_unnamed_key(m, side, function, round);
        return;
    }
    if (round == BY_DISPLAY_NAME) {
        if (function->name != function->plain_name || strpbrk(name, "(["))
            buffer_add_text(&m->key, profile_string(profile, function->name));
        return;
    }
    if (needs_file(round) && !file[0])
        return;
    if (round != IN_ANY_MODULE)
        buffer_add_u32(&m->key, m->matching->module_group_of[side].items[function->module]);
    if (round <= BY_LINKAGE || round == UNMATCHED)
        name_without_clone(&m->key, profile_string(profile, function->linkage_name));
    else if (round == BY_NAME_AND_FILE || round == BY_NAME)
        buffer_add_text(&m->key, name);
    else
        name_normalized(&m->key, name);
    if (round == BY_IDENTITY || round == UNMATCHED)
        buffer_printf(&m->key, "%c%s%c%s", 0, profile_string(profile, function->defined_at), 0,
                      profile_string(profile, function->folded_with));
    else if (needs_file(round))
        buffer_printf(&m->key, "%c%s", 0,
                      round == BY_LINKAGE_AND_FOLDER ? with_folder(file) : after_last(file, '/'));
}

static void add_function_keys(struct matcher *m, enum round round)
{
    for (int side = 0; side < SIDES; side++) {
        for (function_id id = 0; id < m->matching->profiles[side]->functions.count; id++) {
            if (pairing_has(&m->pairing, side, id))
                continue;
            write_key(m, side, id, round);
            pairing_add_key(&m->pairing, side, id, &m->key);
        }
    }
}

/* Returns NULL if memory runs out. */
static const char *name_pool(struct matcher *m, const struct profile *profile,
                             const struct function *function)
{
    struct interner *names = &m->matching->pool_names;
    m->key.size = 0;
    buffer_add_text(&m->key, "[unnamed code in ");
    add_module_name(&m->key, profile, function);
    buffer_add_text(&m->key, "]");
    uint32_t id = m->key.failed ? MAP_ABSENT : interner_add(names, m->key.data, m->key.size);
    return id == MAP_ABSENT ? NULL : names->entries.items[id].bytes;
}

static bool add_member(struct matcher *m, int side, function_id id)
{
    struct matching *matching = m->matching;
    const struct profile *profile = matching->profiles[side];
    const struct function *function = &profile->functions.items[id];
    struct match *match = &matching->matches.items[matching->match_of[side].items[id]];
    if (match->members[side]++)
        return true;
    match->function[side] = id;
    match->module_group = matching->module_group_of[side].items[function->module];
    match->is_same_build = m->is_same_build[side].items[function->module];
    match->is_unnamed = is_unnamed(profile, function);
    match->is_pool = match->is_unnamed && !match->is_same_build;
    match->name = match->is_pool && id ? name_pool(m, profile, function)
                                       : profile_string(profile, function->plain_name);
    return match->name != NULL;
}

/* A match of single functions uses the qualified display name, if either side needed one. */
static void qualify_name(const struct matching *matching, struct match *match)
{
    if (match->is_pool || match->members[BASE] > 1 || match->members[NEW] > 1)
        return;
    for (int side = 0; side < SIDES; side++) {
        const struct profile *profile = matching->profiles[side];
        if (match->function[side] == NO_FUNCTION)
            continue;
        const struct function *function = &profile->functions.items[match->function[side]];
        if (function->name != function->plain_name)
            match->name = profile_string(profile, function->name);
    }
}

bool matching_build(struct matching *matching, const struct profile *base,
                    const struct profile *new)
{
    SCOPED(matcher_free) struct matcher m = { matching };
    matching->profiles[BASE] = base;
    matching->profiles[NEW] = new;
    if (!modules_pair(matching->profiles, matching->module_group_of) || !index_side(&m, BASE) ||
        !index_side(&m, NEW) ||
        !pairing_begin(&m.pairing, base->functions.count, new->functions.count))
        return false;
    for (enum round round = BY_IDENTITY; round < UNMATCHED; round++) {
        add_function_keys(&m, round);
        pairing_end_round(&m.pairing);
    }
    add_function_keys(&m, UNMATCHED);
    if (!pairing_finish(&m.pairing, matching->match_of) ||
        !vec_resize(&matching->matches, m.pairing.group_count))
        return false;
    vec_each(match, &matching->matches)
        match->function[BASE] = match->function[NEW] = NO_FUNCTION;
    for (int side = 0; side < SIDES; side++)
        for (function_id id = 0; id < matching->profiles[side]->functions.count; id++)
            if (!add_member(&m, side, id))
                return false;
    vec_each(match, &matching->matches)
        qualify_name(matching, match);
    return true;
}

const struct module *match_module(const struct matching *matching, const struct match *match,
                                  enum side_index side)
{
    const struct profile *profile = matching->profiles[side];
    function_id id = match->function[side];
    return id == NO_FUNCTION ? NULL : &profile->modules.items[profile->functions.items[id].module];
}

bool match_has_module(const struct matching *matching, const struct match *match,
                      enum side_index side)
{
    const struct module *module = match_module(matching, match, side);
    return module && module_is_real(module);
}

void matching_free(struct matching *matching)
{
    vec_free(&matching->matches);
    interner_free(&matching->pool_names);
    for (int side = 0; side < SIDES; side++) {
        vec_free(&matching->match_of[side]);
        vec_free(&matching->module_group_of[side]);
    }
}
