#include "core/query/views/annotate/annotation.h"

#include "core/query/select/function_ref.h"
#include "core/query/views/annotate/subject.h"

#include <string.h>

/* A sampled location that has the function among its frames. */
struct site {
    location_id location;
    uint32_t block, instruction;
};

struct hit_counter {
    struct annotation *annotation;
    enum syntax syntax;
    struct stack_sums sums;
    VEC(struct site) sites;
    struct map site_by_location, block_by_key, line_by_key;
};

static void hit_counter_free(struct hit_counter *counter)
{
    stack_sums_free(&counter->sums);
    vec_free(&counter->sites);
    map_free(&counter->site_by_location);
    map_free(&counter->block_by_key);
    map_free(&counter->line_by_key);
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

static int compare_addresses(const void *left, const void *right)
{
    const struct located_address *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->id, b->id);
}

static bool index_locations(struct annotation *annotation)
{
    const struct profile *profile = annotation->profile;
    module_id module = profile->functions.items[annotation->function].module;
    for (location_id id = 1; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        if (location->module == module &&
            !vec_push(&annotation->locations, (struct located_address){ location->address, id }))
            return false;
    }
    vec_sort(&annotation->locations, compare_addresses);
    return true;
}

/* Returns the last location from `first` to `last`, or 0. */
static location_id location_within(const struct annotation *annotation, uint64_t first,
                                   uint64_t last)
{
    size_t above = vec_upper_bound(&annotation->locations, address, last);
    const struct located_address *entry = above ? &annotation->locations.items[above - 1] : NULL;
    return entry && entry->address >= first ? entry->id : 0;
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

bool annotation_shows(const struct annotation *annotation, const struct annotated_block *block,
                      const struct annotated_instruction *instruction)
{
    return block->function == annotation->function || amount_is_some(instruction->hits.total) ||
           annotation_own_frame(annotation, instruction->frame);
}

static bool list_instructions(const struct hit_counter *counter, struct annotated_block *block)
{
    const struct annotation *annotation = counter->annotation;
    const struct profile *profile = annotation->profile;
    struct machine_code code = machine_code_of(profile, block->code);
    if (!disassemble(&block->listing, &code, counter->syntax) ||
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

/* Returns the index of the location's block, adding it if needed, or MAP_ABSENT if memory runs
 * out. */
static uint32_t block_for(struct hit_counter *counter, location_id id)
{
    struct annotation *annotation = counter->annotation;
    const struct profile *profile = annotation->profile;
    const struct location *location = &profile->locations.items[id];
    const struct code *code =
        code_index_find(&annotation->code, location->module, location->address);
    struct annotated_block block = { code && can_disassemble(code->machine) ? code : NULL,
                                     profile_physical_function(profile, id) };
    uint64_t key =
        block.code ? pair_key(1, (uint32_t)(code - profile->code.items)) : block.function;
    uint32_t index = map_get(&counter->block_by_key, key);
    if (index != MAP_ABSENT)
        return index;
    index = (uint32_t)annotation->blocks.count;
    bool added = vec_push(&annotation->blocks, block) &&
                 map_put(&counter->block_by_key, key, index) &&
                 (!block.code || list_instructions(counter, &vec_last(&annotation->blocks)));
    return added ? index : MAP_ABSENT;
}

static uint64_t line_key(const struct frame *frame)
{
    return frame->line ? pair_key(frame->file, frame->line) : 0;
}

static bool add_lines(struct hit_counter *counter, frame_id innermost)
{
    struct annotation *annotation = counter->annotation;
    for (frame_id id = innermost; (id = annotation_own_frame(annotation, id));) {
        const struct frame *frame = &annotation->profile->frames.items[id];
        struct annotated_line line = { frame->line ? frame->file : 0, frame->line,
                                       frame->declaration_line };
        if (map_get(&counter->line_by_key, line_key(frame)) == MAP_ABSENT &&
            (!map_put(&counter->line_by_key, line_key(frame), (uint32_t)annotation->lines.count) ||
             !vec_push(&annotation->lines, line)))
            return false;
        id = frame->inlined_into;
    }
    return true;
}

static bool add_site(struct hit_counter *counter, location_id id)
{
    struct annotation *annotation = counter->annotation;
    const struct location *location = &annotation->profile->locations.items[id];
    struct site site = { id, block_for(counter, id) };
    if (site.block == MAP_ABSENT)
        return false;
    struct annotated_block *block = &annotation->blocks.items[site.block];
    if (!block->code && !vec_push(&block->instructions, (struct annotated_instruction){
                                                            location->address, location->frame }))
        return false;
    site.instruction =
        (uint32_t)vec_upper_bound(&block->instructions, address, location->address) - 1;
    return map_put(&counter->site_by_location, id, (uint32_t)counter->sites.count) &&
           vec_push(&counter->sites, site) && add_lines(counter, location->frame);
}

/* Goes by address, so that the instructions of a block without code are sorted too. */
static bool find_sites(struct hit_counter *counter)
{
    const struct annotation *annotation = counter->annotation;
    const struct profile *profile = annotation->profile;
    SCOPED(free_pointer) bool *sampled = calloc(profile->locations.count, sizeof *sampled);
    if (!sampled)
        return false;
    for (stack_id id = 1; id < profile->stacks.count; id++)
        sampled[profile->stacks.items[id].location] |= amount_is_some(counter->sums.total[id]);
    vec_each(entry, &annotation->locations)
        if (sampled[entry->id] &&
            annotation_own_frame(annotation, profile->locations.items[entry->id].frame) &&
            !add_site(counter, entry->id))
            return false;
    return true;
}

struct stack_visit {
    struct amount own, total;
    bool entering;
};

static void count(struct hits *hits, const struct stack_visit *visit, bool adds_self)
{
    if (!visit->entering) {
        hits->depth--;
        return;
    }
    if (hits->depth++ == 0)
        amount_add(&hits->total, visit->total);
    if (adds_self)
        amount_add(&hits->self, visit->own);
}

static bool follows_system_call(const struct annotated_block *block, uint32_t index,
                                uint64_t address)
{
    if (!block->code || !index || block->instructions.items[index].address != address)
        return false;
    const char *text = listing_text(&block->listing, &block->listing.instructions.items[index - 1]);
    return strncmp(text, "syscall", 7) == 0 || strncmp(text, "svc", 3) == 0;
}

/* Removes the waiting from an amount, and returns it. The samples go with it only if nothing else
 * is left. */
static struct amount split_off_waiting(struct amount *amount)
{
    struct amount part = { amount->waiting, 0, amount->waiting };
    if (amount->waiting == amount->weight)
        part.samples = amount->samples;
    *amount = (struct amount){ amount->weight - part.weight, amount->samples - part.samples };
    return part;
}

/* A blocked thread's address is where it will resume, but it waits in the system call just before
 * that. */
static void count_instruction(const struct annotation *annotation, const struct site *site,
                              struct stack_visit visit)
{
    const struct annotated_block *block = &annotation->blocks.items[site->block];
    struct annotated_instruction *instruction = &block->instructions.items[site->instruction];
    uint64_t address = annotation->profile->locations.items[site->location].address;
    if (visit.total.waiting && follows_system_call(block, site->instruction, address)) {
        struct stack_visit waits = { split_off_waiting(&visit.own), split_off_waiting(&visit.total),
                                     visit.entering };
        count(&instruction[-1].hits, &waits, true);
    }
    count(&instruction->hits, &visit, true);
}

static void visit_stack(void *context, stack_id stack, bool entering)
{
    struct hit_counter *counter = context;
    struct annotation *annotation = counter->annotation;
    const struct profile *profile = annotation->profile;
    location_id location = profile->stacks.items[stack].location;
    const struct site *site = &counter->sites.items[map_get(&counter->site_by_location, location)];
    struct annotated_block *block = &annotation->blocks.items[site->block];
    struct stack_visit visit = { counter->sums.own[stack], counter->sums.total[stack], entering };
    count(&block->hits, &visit, true);
    count_instruction(annotation, site, visit);

    frame_id innermost = profile->locations.items[location].frame;
    for (frame_id id = innermost; (id = annotation_own_frame(annotation, id));) {
        const struct frame *frame = &profile->frames.items[id];
        bool runs_here = id == innermost || annotation->no_inline;
        uint32_t line = map_get(&counter->line_by_key, line_key(frame));
        count(&annotation->hits, &visit, runs_here);
        count(&annotation->lines.items[line].hits, &visit, runs_here);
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

static void drop_blocks(struct annotation *annotation)
{
    vec_each(block, &annotation->blocks) {
        listing_free(&block->listing);
        vec_free(&block->instructions);
    }
    vec_free(&annotation->blocks);
}

/* Asking for a native function by name shows it, even if it is part of an interpreter. */
static bool shows_interpreter(const struct profile *profile, const struct selection *selection,
                              const char *ref)
{
    struct error reported_later;
    SCOPED(free_pointer)
    bool *named = ref ? function_ref_flags(profile, ref, &reported_later) : NULL;
    bool names_script = false;
    for (function_id id = 0; named && id < profile->functions.count; id++)
        names_script |= named[id] && profile->functions.items[id].flags & FUNCTION_SCRIPT;
    return (named && !names_script) || transforms_show_interpreter(&selection->transforms);
}

bool annotation_build(struct annotation *annotation, const struct profile *profile,
                      const struct selection *selection, const char *ref, enum syntax syntax,
                      struct error *err)
{
    SCOPED(hit_counter_free) struct hit_counter counter = { annotation, syntax };
    SCOPED(spans_free) struct spans spans = { 0 };
    annotation->profile = profile;
    annotation->no_inline = selection->no_inline;
    if (!spans_select(&spans, profile, selection, &annotation->total, err))
        return false;
    annotation->event = spans.whole;
    annotation->knows_waiting = spans.states != NULL;
    if (!stack_sums_build(&counter.sums, profile, selection, &spans,
                          shows_interpreter(profile, selection, ref)) ||
        !code_index_build(&annotation->code, profile))
        return error_no_memory(err);
    annotation->total = counter.sums.total[0];
    struct subject subject = {
        .profile = profile,
        .event = annotation->event,
        .code = &annotation->code,
        .no_inline = annotation->no_inline,
        .line = annotation->wanted_line,
    };
    if (!subject_choose(&subject, &counter.sums, ref, err))
        return false;
    annotation->function = subject.function;
    annotation->namesakes = subject.namesakes;
    if (!index_locations(annotation) || !find_sites(&counter) ||
        !stack_sums_walk(&counter.sums, profile, &counter.site_by_location, visit_stack, &counter))
        return error_no_memory(err);
    vec_sort(&annotation->lines, compare_lines);
    if (annotation_is_of_script(annotation))
        drop_blocks(annotation);
    vec_sort(&annotation->blocks, compare_blocks);
    return true;
}

void annotation_free(struct annotation *annotation)
{
    drop_blocks(annotation);
    vec_free(&annotation->lines);
    vec_free(&annotation->locations);
    code_index_free(&annotation->code);
}
