#include "core/query/extract/embedded.h"

#include "core/disasm/disasm.h"
#include "core/profile/code_index.h"

void copy_source_of_stacks(struct copier *copier)
{
    SCOPED(map_free) struct map declared = { 0 };
    vec_each(frame, &copier->to->profile->frames)
        copier->to->failed |=
            frame->file && !map_put(&declared, pair_key(frame->file, frame->declaration_line), 0);
    vec_each(row, &copier->from->sources)
        if (map_get(&declared, pair_key(copier->strings.items[row->file], row->declaration_line)) !=
            MAP_ABSENT)
            copy_row(copier, TABLE_SOURCES, row);
}

struct code_choice {
    struct copier *copier;
    struct code_index index;
    bool *kept;          /* by row of the source's code */
    location_id *labels; /* by the same: a location in it */
    struct map targets;  /* by hash of module and address */
    struct listing listing;
};

static void code_choice_free(struct code_choice *c)
{
    code_index_free(&c->index);
    free(c->kept);
    free(c->labels);
    map_free(&c->targets);
    listing_free(&c->listing);
}

/* MAP_ABSENT if no code holds the address. */
static uint32_t row_at(const struct code_choice *c, module_id module, uint64_t address)
{
    const struct code *code = code_index_find(&c->index, module, address);
    return code ? (uint32_t)(code - c->copier->from->code.items) : MAP_ABSENT;
}

static bool choose_rows(struct code_choice *c)
{
    const struct profile *from = c->copier->from;
    SCOPED(map_free) struct map stacked = { 0 };
    vec_each(location, &c->copier->to->profile->locations)
        if (!map_put(&stacked, hash_mix(location->address, location->module), 0))
            return false;
    for (location_id id = 1; id < from->locations.count; id++) {
        const struct location *location = &from->locations.items[id];
        uint32_t row = row_at(c, location->module, location->address);
        if (row == MAP_ABSENT)
            continue;
        module_id module = c->copier->ids[TABLE_MODULES].items[location->module];
        c->labels[row] = id;
        c->kept[row] |=
            module && map_get(&stacked, hash_mix(location->address, module)) != MAP_ABSENT;
    }
    return true;
}

/* A target in code that is left out needs a location of its own, as one in no code has. */
static void label_target(struct code_choice *c, location_id within, uint64_t address)
{
    const struct profile *from = c->copier->from;
    struct location label = { address, copy_id(c->copier, TABLE_MODULES,
                                               from->locations.items[within].module) };
    label.frame = copy_frame_into(c->copier, profile_physical_frame(from, within), 0);
    builder_location(c->copier->to, label);
}

static bool follow_branches(struct code_choice *c, const struct code *code)
{
    struct machine_code bytes = machine_code_of(c->copier->from, code);
    if (!disassemble(&c->listing, &bytes, SYNTAX_NO_TEXT))
        return false;
    vec_each(instruction, &c->listing.instructions) {
        if (!instruction->target)
            continue;
        uint32_t row = row_at(c, code->module, instruction->target);
        if (row != MAP_ABSENT && !c->kept[row] && c->labels[row])
            label_target(c, c->labels[row], instruction->target);
        else if (row == MAP_ABSENT &&
                 !map_put(&c->targets, hash_mix(instruction->target, code->module), 0))
            return false;
    }
    return true;
}

static bool copy_chosen_code(struct code_choice *c)
{
    const struct profile *from = c->copier->from;
    for (size_t row = 0; row < from->code.count; row++) {
        if (!c->kept[row])
            continue;
        copy_row(c->copier, TABLE_CODE, &from->code.items[row]);
        if (!follow_branches(c, &from->code.items[row]))
            return false;
    }
    for (location_id id = 1; id < from->locations.count; id++) {
        const struct location *location = &from->locations.items[id];
        uint32_t row = row_at(c, location->module, location->address);
        uint64_t key = hash_mix(location->address, location->module);
        if (row == MAP_ABSENT ? map_get(&c->targets, key) != MAP_ABSENT : c->kept[row])
            copy_id(c->copier, TABLE_LOCATIONS, id);
    }
    return true;
}

void copy_code_of_stacks(struct copier *copier)
{
    size_t count = copier->from->code.count;
    if (!count)
        return;
    SCOPED(code_choice_free) struct code_choice c = { copier };
    c.kept = calloc(count, sizeof *c.kept);
    c.labels = calloc(count, sizeof *c.labels);
    copier->to->failed |= !c.kept || !c.labels || !code_index_build(&c.index, copier->from) ||
                          !choose_rows(&c) || !copy_chosen_code(&c);
}
