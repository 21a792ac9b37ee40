#include "core/query/annotate/annotation.h"

#include "core/query/annotate/subject.h"

#include <string.h>

/* A sampled location that has the function among its frames. */
struct site {
    location_id location;
    uint32_t block, instruction;
};

struct counting {
    struct annotation *annotation;
    enum syntax syntax;
    struct stack_sums sums;
    VEC(struct site) sites;
    struct map site_by_location, block_by_key, line_by_key;
};

static void counting_free(struct counting *counting)
{
    stack_sums_free(&counting->sums);
    vec_free(&counting->sites);
    map_free(&counting->site_by_location);
    map_free(&counting->block_by_key);
    map_free(&counting->line_by_key);
}

frame_id annotation_own_frame(const struct annotation *annotation, frame_id innermost)
{
    const struct frame *frames = annotation->profile->frames.items;
    frame_id id = innermost;
    while (id && (frames[id].function != annotation->function ||
                  (annotation->no_inline && frames[id].inlined_into)))
        id = frames[id].inlined_into;
    return id;
}

static int compare_places(const void *left, const void *right)
{
    const struct placed_location *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->id, b->id);
}

static bool gather_places(struct annotation *annotation)
{
    const struct profile *profile = annotation->profile;
    module_id module = profile->functions.items[annotation->function].module;
    for (location_id id = 1; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        if (location->module == module &&
            !vec_push(&annotation->places, (struct placed_location){ location->address, id }))
            return false;
    }
    vec_sort(&annotation->places, compare_places);
    return true;
}

/* The last location from `first` to `last`, or 0. */
static location_id location_within(const struct annotation *annotation, uint64_t first,
                                   uint64_t last)
{
    size_t above = vec_upper_bound(&annotation->places, address, last);
    const struct placed_location *place = above ? &annotation->places.items[above - 1] : NULL;
    return place && place->address >= first ? place->id : 0;
}

static uint64_t last_address(const struct profile *profile, const struct code *code)
{
    return code->address + profile_string_size(profile, code->bytes) - 1;
}

function_id annotation_target(const struct annotation *annotation,
                              const struct listed_instruction *instruction)
{
    const struct profile *profile = annotation->profile;
    uint64_t target = instruction->target;
    if (!target)
        return 0;
    const struct code *code = code_index_find(
        &annotation->code, profile->functions.items[annotation->function].module, target);
    return profile_physical_function(
        profile, code ? location_within(annotation, code->address, last_address(profile, code))
                      : location_within(annotation, target, target));
}

bool annotation_lists(const struct annotation *annotation, const struct annotated_block *block,
                      const struct annotated_instruction *instruction)
{
    return block->function == annotation->function || amount_is_some(instruction->hits.total) ||
           annotation_own_frame(annotation, instruction->frame);
}

static bool list_instructions(const struct counting *counting, struct annotated_block *block)
{
    const struct annotation *annotation = counting->annotation;
    const struct profile *profile = annotation->profile;
    struct machine_code code = machine_code_of(profile, block->code);
    if (!disassemble(&block->listing, &code, counting->syntax) ||
        !vec_resize(&block->instructions, block->listing.instructions.count))
        return false;
    const struct listed_instruction *listed = block->listing.instructions.items;
    for (size_t i = 0, count = block->instructions.count; i < count; i++) {
        uint64_t first = block->code->flags & CODE_HAS_LINES ? code.address : listed[i].address;
        uint64_t last =
            i + 1 < count ? listed[i + 1].address - 1 : last_address(profile, block->code);
        frame_id frame = profile->locations.items[location_within(annotation, first, last)].frame;
        block->instructions.items[i] = (struct annotated_instruction){ listed[i].address, frame };
    }
    return true;
}

/* MAP_ABSENT when memory runs out. */
static uint32_t block_for(struct counting *counting, location_id id)
{
    struct annotation *annotation = counting->annotation;
    const struct profile *profile = annotation->profile;
    const struct location *location = &profile->locations.items[id];
    const struct code *code =
        code_index_find(&annotation->code, location->module, location->address);
    struct annotated_block block = { code && can_disassemble(code->machine) ? code : NULL,
                                     profile_physical_function(profile, id) };
    uint64_t key =
        block.code ? pair_key(1, (uint32_t)(code - profile->code.items)) : block.function;
    uint32_t index = map_get(&counting->block_by_key, key);
    if (index != MAP_ABSENT)
        return index;
    index = (uint32_t)annotation->blocks.count;
    bool added = vec_push(&annotation->blocks, block) &&
                 map_put(&counting->block_by_key, key, index) &&
                 (!block.code || list_instructions(counting, &vec_last(&annotation->blocks)));
    return added ? index : MAP_ABSENT;
}

static uint64_t line_key(const struct frame *frame)
{
    return frame->line ? pair_key(frame->file, frame->line) : 0;
}

static bool add_lines(struct counting *counting, frame_id innermost)
{
    struct annotation *annotation = counting->annotation;
    for (frame_id id = innermost; (id = annotation_own_frame(annotation, id));) {
        const struct frame *frame = &annotation->profile->frames.items[id];
        struct annotated_line line = { frame->line ? frame->file : 0, frame->line,
                                       frame->declaration_line };
        if (map_get(&counting->line_by_key, line_key(frame)) == MAP_ABSENT &&
            (!map_put(&counting->line_by_key, line_key(frame), (uint32_t)annotation->lines.count) ||
             !vec_push(&annotation->lines, line)))
            return false;
        id = frame->inlined_into;
    }
    return true;
}

static bool add_site(struct counting *counting, location_id id)
{
    struct annotation *annotation = counting->annotation;
    const struct location *location = &annotation->profile->locations.items[id];
    struct site site = { id, block_for(counting, id) };
    if (site.block == MAP_ABSENT)
        return false;
    struct annotated_block *block = &annotation->blocks.items[site.block];
    if (!block->code && !vec_push(&block->instructions, (struct annotated_instruction){
                                                            location->address, location->frame }))
        return false;
    site.instruction =
        (uint32_t)vec_upper_bound(&block->instructions, address, location->address) - 1;
    return map_put(&counting->site_by_location, id, (uint32_t)counting->sites.count) &&
           vec_push(&counting->sites, site) && add_lines(counting, location->frame);
}

/* By address, so that a block without code is in order too. */
static bool find_sites(struct counting *counting)
{
    const struct annotation *annotation = counting->annotation;
    const struct profile *profile = annotation->profile;
    SCOPED(free_pointer) bool *sampled = calloc(profile->locations.count, sizeof *sampled);
    if (!sampled)
        return false;
    for (stack_id id = 1; id < profile->stacks.count; id++)
        sampled[profile->stacks.items[id].location] |= amount_is_some(counting->sums.total[id]);
    vec_each(place, &annotation->places)
        if (sampled[place->id] &&
            annotation_own_frame(annotation, profile->locations.items[place->id].frame) &&
            !add_site(counting, place->id))
            return false;
    return true;
}

struct passage {
    struct amount own, total;
    bool entering;
};

static void count(struct hits *hits, const struct passage *passage, bool takes_self)
{
    if (!passage->entering) {
        hits->depth--;
        return;
    }
    if (hits->depth++ == 0)
        amount_add(&hits->total, passage->total);
    if (takes_self)
        amount_add(&hits->self, passage->own);
}

static bool follows_system_call(const struct annotated_block *block, uint32_t index,
                                uint64_t address)
{
    if (!block->code || !index || block->instructions.items[index].address != address)
        return false;
    const char *text = listing_text(&block->listing, &block->listing.instructions.items[index - 1]);
    return strncmp(text, "syscall", 7) == 0 || strncmp(text, "svc", 3) == 0;
}

/* Takes the waiting out of an amount. Counts go with it only if nothing else is left. */
static struct amount take_waiting(struct amount *amount)
{
    struct amount part = { amount->waiting, 0, amount->waiting };
    if (amount->waiting == amount->weight)
        part.samples = amount->samples;
    *amount = (struct amount){ amount->weight - part.weight, amount->samples - part.samples };
    return part;
}

/* A blocked thread's address is where it will go on, but it waits in the system call before. */
static void count_instruction(const struct annotation *annotation, const struct site *site,
                              struct passage passage)
{
    const struct annotated_block *block = &annotation->blocks.items[site->block];
    struct annotated_instruction *instruction = &block->instructions.items[site->instruction];
    uint64_t address = annotation->profile->locations.items[site->location].address;
    if (passage.total.waiting && follows_system_call(block, site->instruction, address)) {
        struct passage waits = { take_waiting(&passage.own), take_waiting(&passage.total),
                                 passage.entering };
        count(&instruction[-1].hits, &waits, true);
    }
    count(&instruction->hits, &passage, true);
}

static void visit_stack(void *context, stack_id stack, bool entering)
{
    struct counting *counting = context;
    struct annotation *annotation = counting->annotation;
    const struct profile *profile = annotation->profile;
    location_id location = profile->stacks.items[stack].location;
    const struct site *site =
        &counting->sites.items[map_get(&counting->site_by_location, location)];
    struct annotated_block *block = &annotation->blocks.items[site->block];
    struct passage passage = { counting->sums.own[stack], counting->sums.total[stack], entering };
    count(&block->hits, &passage, true);
    count_instruction(annotation, site, passage);

    frame_id innermost = profile->locations.items[location].frame;
    for (frame_id id = innermost; (id = annotation_own_frame(annotation, id));) {
        const struct frame *frame = &profile->frames.items[id];
        bool runs_here = id == innermost || annotation->no_inline;
        uint32_t line = map_get(&counting->line_by_key, line_key(frame));
        count(&annotation->hits, &passage, runs_here);
        count(&annotation->lines.items[line].hits, &passage, runs_here);
        id = frame->inlined_into;
    }
}

static int compare_lines(const void *left, const void *right)
{
    const struct annotated_line *a = left, *b = right;
    return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->line, b->line);
}

static int compare_blocks(const void *left, const void *right)
{
    const struct annotated_block *a = left, *b = right;
    int order = COMPARE(b->hits.total.weight, a->hits.total.weight);
    return order ? order
                 : COMPARE(a->instructions.items[0].address, b->instructions.items[0].address);
}

bool annotation_build(struct annotation *annotation, const struct profile *profile,
                      const struct selection *selection, const char *ref, enum syntax syntax,
                      struct error *err)
{
    SCOPED(counting_free) struct counting counting = { annotation, syntax };
    SCOPED(spans_free) struct spans spans = { 0 };
    annotation->profile = profile;
    annotation->no_inline = selection->no_inline;
    if (!spans_select(&spans, profile, selection, &annotation->total, err))
        return false;
    annotation->event = spans.whole;
    annotation->knows_waiting = spans.states != NULL;
    if (!stack_sums_build(&counting.sums, profile, selection, &spans) ||
        !code_index_build(&annotation->code, profile))
        return error_no_memory(err);
    annotation->total = counting.sums.total[0];
    if (!choose_subject(annotation, &counting.sums, ref, err))
        return false;
    if (!gather_places(annotation) || !find_sites(&counting) ||
        !stack_sums_walk(&counting.sums, profile, &counting.site_by_location, visit_stack,
                         &counting))
        return error_no_memory(err);
    vec_sort(&annotation->lines, compare_lines);
    vec_sort(&annotation->blocks, compare_blocks);
    return true;
}

void annotation_free(struct annotation *annotation)
{
    vec_each(block, &annotation->blocks) {
        listing_free(&block->listing);
        vec_free(&block->instructions);
    }
    vec_free(&annotation->blocks);
    vec_free(&annotation->lines);
    vec_free(&annotation->places);
    code_index_free(&annotation->code);
}
