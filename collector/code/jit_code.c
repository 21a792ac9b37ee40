#include "collector/code/jit_code.h"

#include "collector/symbols/jit_names.h"
#include "collector/symbols/naming.h"
#include "core/base/io.h"
#include "core/base/shortage.h"

#include <stdio.h>

struct holder {
    const struct jit_table *table;
    const struct jit_piece *piece; /* NULL if nothing names the address */
    uint64_t id;                   /* the same for the same piece, though the table moves */
};

struct jit_code *jit_code_new(struct jit_context *context, struct jit_process process)
{
    struct jit_code *jit = shortage_watch(malloc(sizeof *jit));
    if (jit)
        *jit = (struct jit_code){ context,
                                  process,
                                  { &jit->process, &context->code->rules },
                                  .map = { .fd = -1 },
                                  .dump = { .fd = -1, .is_dump = true } };
    return jit;
}

void jit_code_free(struct jit_code *jit)
{
    jit_file_free(&jit->map);
    jit_file_free(&jit->dump);
    free(jit->dump_path);
    vec_free(&jit->places);
    map_free(&jit->newest_place_by_address);
    free(jit);
}

/* A jitdump comes first, because it has true times, and lines. */
static struct holder holder_at(const struct jit_code *jit, uint64_t address, uint64_t time)
{
    for (uint32_t source = 1; jit; jit = jit->parent) {
        const struct jit_file *files[] = { &jit->dump, &jit->map };
        for (size_t i = 0; i < COUNT_OF(files); i++, source++) {
            const struct jit_table *table = &files[i]->parser.table;
            const struct jit_piece *piece = jit_file_find(files[i], address, time);
            if (piece)
                return (struct holder){ table, piece,
                                        pair_key(source, (uint32_t)(piece - table->pieces.items)) };
        }
        time = MIN(time, (uint64_t)jit->process.born);
    }
    return (struct holder){ 0 };
}

static module_id module_of(const struct jit_code *jit)
{
    struct builder *builder = jit->context->code->builder;
    const char *name = runtimes[jit->process.runtime].module_name;
    char path[32];
    snprintf(path, sizeof path, "[%s]", name);
    struct module module = { .name = builder_string(builder, name), .kind = MODULE_JIT };
    module.path = builder_string(builder, path);
    return builder_module(builder, module);
}

static frame_id frame_of(const struct jit_code *jit, struct holder holder, uint64_t address)
{
    struct builder *builder = jit->context->code->builder;
    module_id module = module_of(jit);
    if (!holder.piece) {
        const struct profile *profile = builder->profile;
        const char *name = profile_string(profile, profile->modules.items[module].path);
        return frame_of_function(builder, function_standing_for(builder, module, name));
    }
    struct frame frame =
        jit_name_frame(builder, module, jit_table_string(holder.table, holder.piece->name));
    const struct jit_line *line = jit_table_line(holder.table, holder.piece, address);
    string_id file = line ? jit_file_name(builder, jit_table_string(holder.table, line->file)) : 0;
    /* A line in another file is that of an inlined function, which the dump does not name. */
    if (line && (!frame.file || frame.file == file)) {
        frame.file = file;
        frame.line = line->line;
    }
    return builder_frame(builder, frame);
}

static struct jit_place *add_place(struct jit_code *jit, struct holder holder, uint64_t address)
{
    struct builder *builder = jit->context->code->builder;
    struct map *generations = &jit->context->generations_by_address;
    struct location location = { address, module_of(jit), map_get(generations, address) + 1 };
    location.frame = frame_of(jit, holder, address);
    struct jit_place place = { address,
                               jit->now,
                               jit->now,
                               holder.id,
                               builder_location(builder, location),
                               .intact_at = jit->now };
    place.has_print =
        jit->process.runtime == RUNTIME_JAVA && jit_read_code(&jit->rules, address, place.print);
    uint32_t index = (uint32_t)jit->places.count;
    if (vec_push(&jit->places, place) && map_put(&jit->newest_place_by_address, address, index) &&
        map_put(generations, address, location.generation))
        return &vec_last(&jit->places);
    builder->failed = true;
    return NULL;
}

static bool still_holds(const struct jit_place *place, struct holder holder, uint64_t time)
{
    return place->piece == holder.id && (!place->replaced_at || time < place->replaced_at);
}

/* Empty unless the piece is one of V8's builtins. */
static struct code_range builtin_range(struct holder holder)
{
    if (!holder.piece || !jit_name_builtin(jit_table_string(holder.table, holder.piece->name)))
        return (struct code_range){ 0 };
    return (struct code_range){ holder.piece->start, holder.piece->start + holder.piece->size };
}

bool jit_code_names(const struct jit_code *jit, uint64_t address)
{
    return holder_at(jit, address, jit->now).piece != NULL;
}

bool jit_code_returns_to(const struct jit_code *jit, uint64_t pc)
{
    uint32_t index = map_get(&jit->newest_place_by_address, pc - 1);
    return (index != MAP_ABSENT && jit->places.items[index].rules[true]) ||
           jit_follows_call(&jit->rules, pc);
}

static struct jit_place *sampled_place(struct jit_code *jit, struct holder holder, uint64_t address)
{
    uint32_t index = map_get(&jit->newest_place_by_address, address);
    struct jit_place *place =
        index != MAP_ABSENT && still_holds(&jit->places.items[index], holder, jit->now)
            ? &jit->places.items[index]
            : add_place(jit, holder, address);
    if (place)
        place->last_time = MAX(place->last_time, jit->now);
    return place;
}

location_id jit_location(struct jit_code *jit, uint64_t address)
{
    const struct jit_place *place = sampled_place(jit, holder_at(jit, address, jit->now), address);
    return place ? place->location : 0;
}

struct code_site jit_site(struct jit_code *jit, const struct arch *arch, uint64_t pc,
                          bool is_return_address)
{
    uint64_t address = pc - is_return_address;
    jit->rules.arch = arch;
    struct holder holder = holder_at(jit, address, jit->now);
    struct jit_place *place = sampled_place(jit, holder, address);
    if (!place)
        return (struct code_site){ &rule_none, 0 };
    if (!place->rules[is_return_address])
        place->rules[is_return_address] =
            jit_rule_at(&jit->rules, pc, is_return_address, builtin_range(holder));
    return (struct code_site){ place->rules[is_return_address], place->location };
}

void jit_code_check_places(struct jit_code *jit)
{
    /* The JVM patches calls and entries in code that it keeps. */
    enum { MOST_AT_ONCE = 512, MOST_PATCHED_BYTES = 16 };
    const uint64_t now = (uint64_t)monotonic_ns(), interval = 250 * NS_PER_MS;
    for (size_t left = MIN(jit->places.count, (size_t)MOST_AT_ONCE); left; left--) {
        struct jit_place *place = &jit->places.items[jit->next_to_check++ % jit->places.count];
        uint8_t bytes[CODE_PRINT_SIZE];
        if (!place->has_print || place->replaced_at || place->intact_at + interval > now ||
            !jit_read_code(&jit->rules, place->address, bytes))
            continue;
        size_t changed = 0;
        for (size_t i = 0; i < CODE_PRINT_SIZE; i++)
            changed += bytes[i] != place->print[i];
        *(changed > MOST_PATCHED_BYTES ? &place->replaced_at : &place->intact_at) = now;
    }
}

/* A dump that is written in large blocks can reveal that an address changed hands between the
 * samples of one location. Those cannot be parted any more, so they get no name. */
static void rename_place(struct jit_code *jit, struct jit_place *place)
{
    struct builder *builder = jit->context->code->builder;
    struct holder first = holder_at(jit, place->address, place->first_time);
    struct holder last = holder_at(jit, place->address, place->last_time);
    if ((first.id == place->piece && last.id == place->piece) ||
        (place->replaced_at && last.piece && last.piece->time > place->intact_at))
        return;
    frame_id frame = frame_of(jit, last, place->address);
    frame_id earlier = frame_of(jit, first, place->address);
    const struct frame *frames = builder->profile->frames.items;
    if (frames[frame].function != frames[earlier].function) {
        last = (struct holder){ 0 };
        frame = frame_of(jit, last, place->address);
    }
    place->piece = last.id;
    builder_rename(builder, place->location, frame);
}

void jit_code_rename(struct jit_code *jit)
{
    size_t pieces = 0, seen = jit->pieces_seen;
    bool has_dump = false;
    for (const struct jit_code *image = jit; image; image = image->parent) {
        pieces += image->map.parser.table.pieces.count + image->dump.parser.table.pieces.count;
        has_dump |= image->dump.used;
    }
    if (pieces == seen)
        return;
    jit->pieces_seen = pieces;
    vec_each(place, &jit->places)
        if (has_dump || !place->piece)
            rename_place(jit, place);
}

bool jit_code_lacks_names(const struct jit_code *jit)
{
    /* A JVM's map also lacks the code that it has dropped and not yet written over. */
    enum { TOLERATED_ONE_IN = 4 };
    size_t unnamed = 0;
    vec_each(place, &jit->places)
        unnamed += !place->piece && !place->replaced_at;
    return unnamed * TOLERATED_ONE_IN > jit->places.count;
}
