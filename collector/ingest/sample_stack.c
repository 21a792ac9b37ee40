#include "collector/ingest/sample_stack.h"

#include "collector/ingest/early_walks.h"
#include "core/base/io.h"
#include "core/profile/naming.h"

/* A CPU's next sample mostly shares its callers with the last, so those need no interning. */
enum { CACHED_STACKS = 16, CACHED_DEPTH = 256 };

/* A cache of interned callers, keyed by a hash of their locations. It replaces one load for each
 * frame with a single load. */
enum { RECENT_CALLERS_BITS = 13 };

struct recent_callers {
    uint64_t key;
    stack_id id;
};

struct stack_maker {
    struct code_context *context;
    const struct arch *arch;
    struct stack_roots *roots;
    struct stack_hints *hints;
    struct kernel_code *kernel;
    stack_id cached[CACHED_STACKS][CACHED_DEPTH]; /* each prefix, root first */
    struct map stack_by_callers;
    struct code_lookup lookup;
    struct recent_callers recent_callers[1 << RECENT_CALLERS_BITS];
    struct unwound_stack unwound;
    struct native_frame native_frames[UNWIND_MAX_FRAMES];
    u32_vec named; /* the same stack as a runtime's reader shows it */
    struct hidden_library hidden;
    bool saw_hidden_work;
};

struct stack_maker *stack_maker_new(struct code_context *context, struct kernel_code *kernel,
                                    const struct arch *arch, struct stack_roots *roots,
                                    struct stack_hints *hints, struct mapping_sink sink)
{
    struct stack_maker *maker = calloc(1, sizeof *maker);
    if (maker) {
        maker->context = maker->lookup.context = context;
        maker->lookup.sink = sink;
        maker->arch = arch;
        maker->roots = roots;
        maker->hints = hints;
        maker->kernel = kernel;
    }
    return maker;
}

void stack_maker_free(struct stack_maker *maker)
{
    if (!maker)
        return;
    map_free(&maker->stack_by_callers);
    vec_free(&maker->named);
    free(maker);
}

void stack_maker_forget_stacks(struct stack_maker *maker)
{
    memset(maker->cached, 0, sizeof maker->cached);
    memset(maker->recent_callers, 0, sizeof maker->recent_callers);
    map_free(&maker->stack_by_callers);
}

void stack_maker_forget_names(struct stack_maker *maker)
{
    memset(maker->lookup.recent_sites, 0, sizeof maker->lookup.recent_sites);
    maker->lookup.gap = 0;
}

static location_id user_location(struct stack_maker *maker, uint64_t address)
{
    return code_lookup_location(&maker->lookup, address);
}

static const struct runtime_reader *reader_of(const struct stack_maker *maker)
{
    return maker->lookup.jit ? maker->lookup.jit->attachment.reader : NULL;
}

static location_id kernel_location(struct stack_maker *maker, const struct chain *chain, size_t i)
{
    return kernel_code_location(maker->kernel, maker->context->builder,
                                chain->addresses[i] - (i > 0));
}

/* While the kernel sets up, replaces or tears down a task, the task has no user stack, and the
 * registers that remain mean nothing. */
static bool is_between_programs(struct stack_maker *maker, const struct chain *kernel_chain)
{
    static const char *const functions[] = { "do_exit", "load_elf_binary", "ret_from_fork" };
    const struct profile *profile = maker->context->builder->profile;
    for (size_t i = 0; i < kernel_chain->count; i++) {
        function_id function =
            profile_physical_function(profile, kernel_location(maker, kernel_chain, i));
        const char *name = profile_string(profile, profile->functions.items[function].name);
        for (size_t j = 0; j < COUNT_OF(functions); j++)
            if (strcmp(name, functions[j]) == 0)
                return true;
    }
    return false;
}

/* Tells the backlog where this thread's stack ends, so that it can trim later copies. That is not
 * done with JIT code, which must be named before it moves, because a trimmed sample may wait. */
static void share_root(struct stack_maker *maker, const struct sample_record *sample)
{
    const struct unwound_stack *unwound = &maker->unwound;
    const struct code_lookup *lookup = &maker->lookup;
    bool left_copy = unwound->end == UNWIND_OUT_OF_STACK || unwound->end == UNWIND_SIGNAL_STACK ||
                     unwound->end == UNWIND_STACK_SWITCH;
    if (sample->stack_trimmed && (left_copy || lookup->jit))
        stack_roots_disable(maker->roots, lookup->tid);
    else if (unwound->root_sp && !lookup->jit)
        stack_roots_set(maker->roots, lookup->tid, unwound->root_sp, unwound->root_pc);
}

/* Tells the BPF program if its copy was too short, or longer than the stack. A frame without a rule
 * may be the end of a coroutine's stack, but near the leaf it is more likely a passing failure. */
static void share_hint(struct stack_maker *maker, const struct sample_record *sample)
{
    const struct unwound_stack *unwound = &maker->unwound;
    uint64_t sp = unwound->copy_end - sample->stack_size, used = unwound->highest_sp - sp;
    uint32_t pid = maker->lookup.process->pid;
    if (!unwound->count || sample->stack_shortened || sample->copy_ran_out_of_time)
        return;
    bool has_ended = unwound->end == UNWIND_ROOT || unwound->end == UNWIND_SIGNAL_STACK ||
                     unwound->end == UNWIND_STACK_SWITCH;
    if (unwound->end == UNWIND_OUT_OF_STACK)
        stack_hints_note_short(maker->hints, pid, sp, sample->stack_size, unwound->wanted_address);
    else if (has_ended || (used > STACK_REGION_BYTES && stack_hints_reach(maker->hints, pid, sp)))
        stack_hints_note_end(maker->hints, pid, sp, sample->hinted_bytes, used);
}

/* The kernel's copy of a stack ends at the first page that is not in memory, as in a large buffer
 * that was never written. Reading such pages maps them to the shared zero page, which costs the
 * target no memory and lets the copies of later samples go further. */
static void touch_pages(struct host *host, uint32_t tid, uint64_t start, uint64_t size)
{
    enum { MIN_PAGE_SIZE = 4096 };
    uint8_t byte;
    for (uint64_t offset = 0; offset < size; offset += MIN_PAGE_SIZE)
        if (!host_read_memory(host, tid, start + offset, &byte, 1))
            return;
}

/* Whether the copy ended early, at a page that unwinding needs. */
static bool ended_at_absent_page(const struct unwound_stack *unwound,
                                 const struct sample_record *sample)
{
    return unwound->end == UNWIND_OUT_OF_STACK && sample->stack_ended_early &&
           !sample->stack_shortened &&
           unwound->wanted_address - unwound->copy_end + sample->stack_size < MAX_STACK_COPY;
}

/* Whether a page that BPF skipped may have had the return address. */
static bool failed_in_gap(const struct unwound_stack *unwound, const struct sample_record *sample)
{
    return unwound->end == UNWIND_BAD_RETURN && sample->stack_has_gaps;
}

static enum truncation truncation_of(const struct unwound_stack *unwound,
                                     const struct sample_record *sample)
{
    switch (unwound->end) {
    case UNWIND_ROOT:
        return 0;
    case UNWIND_OUT_OF_STACK:
        if (sample->stack_shortened)
            return TRUNCATED_FELL_BEHIND;
        if (sample->copy_ran_out_of_time)
            return TRUNCATED_COPY_TIME;
        return ended_at_absent_page(unwound, sample) ? TRUNCATED_ABSENT_PAGE : TRUNCATED_COPY_LIMIT;
    case UNWIND_NO_REGISTER:
        return TRUNCATED_NO_REGISTERS;
    case UNWIND_BAD_RETURN:
        return failed_in_gap(unwound, sample) ? TRUNCATED_ABSENT_PAGE : TRUNCATED_BAD_RETURN;
    case UNWIND_SIGNAL_STACK:
        return TRUNCATED_SIGNAL_STACK;
    case UNWIND_STACK_SWITCH:
        return TRUNCATED_STACK_SWITCH;
    case UNWIND_NO_RULE:
        break;
    }
    return TRUNCATED_NO_RULE;
}

static const struct early_walk *early_walk_of(const struct code_lookup *lookup)
{
    const struct early_walk *walk = lookup->sample->early_walk;
    return walk && !lookup->jit && walk->layout == lookup->process->layout ? walk : NULL;
}

/* Fills the maker's unwound stack, and returns why it was truncated, or 0. */
static enum truncation walk_user_stack(struct stack_maker *maker,
                                       const struct sample_record *sample)
{
    struct unwound_stack *unwound = &maker->unwound;
    const struct arch *arch = arch_for_sample(maker->arch, sample->register_abi);
    maker->lookup.arch = arch;
    struct code_finder finder = code_lookup_finder(&maker->lookup);
    bool may_have_skidded = arch && unwind_may_have_skidded(arch, sample);
    const struct early_walk *early = early_walk_of(&maker->lookup);
    unwound->frames = reader_of(maker) ? maker->native_frames : NULL;
    unwound->count = unwound->root_sp = 0;
    unwound->end = UNWIND_NO_RULE;
    if (early)
        early_walk_restore(early, unwound);
    else if (arch)
        unwind_sample(unwound, arch, sample, &finder);
    if (maker->roots)
        share_root(maker, sample);
    if (maker->hints && sample->hinted_bytes)
        share_hint(maker, sample);
    if (unwound->end == UNWIND_ROOT)
        return 0;
    /* If the interrupt came after the thread had entered the kernel, so did the stack pointer. */
    if (arch && has_precise_user_leaf(sample) &&
        (int64_t)unwind_sampled_register(arch, sample, arch->sp) < 0) {
        unwound->end = UNWIND_BAD_RETURN;
        may_have_skidded = true;
    }
    if (ended_at_absent_page(unwound, sample))
        touch_pages(maker->context->host, maker->lookup.tid, unwound->copy_end,
                    MAX_STACK_COPY - sample->stack_size);
    else if (failed_in_gap(unwound, sample))
        touch_pages(maker->context->host, maker->lookup.tid, unwound->highest_sp, MAX_STACK_COPY);
    if ((sample->in_kernel || sample->raw_is_kernel_stack) &&
        (sample->register_abi == PERF_SAMPLE_REGS_ABI_NONE ||
         is_between_programs(maker, &sample->kernel_chain))) {
        unwound->count = 0;
        unwound->end = UNWIND_ROOT;
    } else if (unwound->count == 0) {
        maker->native_frames[0] = (struct native_frame){ 0 };
        unwound->locations[unwound->count++] = 0;
    }
    if (may_have_skidded && unwound->end == UNWIND_BAD_RETURN) {
        unwound->count = 1;
        return TRUNCATED_SKID;
    }
    return truncation_of(unwound, sample);
}

static stack_id stack_outside_host(struct builder *builder, enum cpu_domain domain)
{
    const char *name = domain == DOMAIN_HYPERVISOR     ? "[hypervisor]"
                       : domain == DOMAIN_GUEST_KERNEL ? "[guest kernel]"
                                                       : "[guest user]";
    string_id text = builder_string(builder, name);
    struct location location = { .module = builder_module(
                                     builder, (struct module){ text, text, 0, MODULE_MARKER }) };
    location.frame =
        frame_of_function(builder, function_of_text(builder, location.module, name, name));
    return builder_stack(builder, 0, builder_location(builder, location));
}

struct growing_stack {
    struct builder *builder;
    stack_id id, *cached;
    size_t depth;
};

static inline void extend(struct growing_stack *stack, location_id location)
{
    if (stack->depth == CACHED_DEPTH) {
        stack->id = builder_stack(stack->builder, stack->id, location);
        return;
    }
    stack_id *slot = &stack->cached[stack->depth++];
    struct stack row = stack->builder->profile->stacks.items[*slot];
    if (!*slot || row.caller != stack->id || row.location != location)
        *slot = builder_stack(stack->builder, stack->id, location);
    stack->id = *slot;
}

/* The locations come innermost first, and the stack has at most a root. */
static void extend_by_recent_callers(struct growing_stack *stack, struct stack_maker *maker,
                                     const location_id *locations, size_t count)
{
    uint64_t key = hash_mix(stack->id, count);
    for (size_t i = 0; i < count; i += 2)
        key = hash_mix(key ^ locations[i], i + 1 < count ? locations[i + 1] : 0);
    struct recent_callers *recent = &maker->recent_callers[key >> (64 - RECENT_CALLERS_BITS)];
    if (recent->key == key && recent->id) {
        stack->id = recent->id;
        stack->depth = MIN(count, (size_t)CACHED_DEPTH);
        return;
    }
    for (size_t i = count; i-- > 0;)
        extend(stack, locations[i]);
    *recent = (struct recent_callers){ key, stack->id };
}

static void extend_from_known(struct growing_stack *stack, const struct early_walk *walk,
                              size_t dropped)
{
    stack->id = walk->known;
    stack->depth = MIN((size_t)walk->known_depth, (size_t)CACHED_DEPTH);
    for (size_t i = walk->count - walk->known_depth; i-- > dropped;)
        extend(stack, walk->locations[i]);
}

/* With a precise event (PEBS, IBS), the processor saves the address at which the event happened,
 * but the stack is taken at the interrupt that follows. By then the thread may have called or
 * returned, so the event's function is looked for in this many of the interrupt's frames. */
enum { SKID_FRAMES = 3 };

struct leaf_position {
    bool is_known;
    size_t dropped;        /* how many of the interrupt's frames are not the leaf's callers */
    location_id call_site; /* if it is not 0, a frame between the rest and the leaf */
};

/* `frames` are the interrupt's, innermost first. Where the place is not known, only the first is
 * dropped. */
static struct leaf_position place_precise_leaf(struct stack_maker *maker, const location_id *frames,
                                               size_t count, location_id leaf)
{
    const struct profile *profile = maker->context->builder->profile;
    const struct sample_record *sample = maker->lookup.sample;
    count = MIN(count, (size_t)SKID_FRAMES);
    for (size_t i = 0; i < count; i++)
        if (profile_physical_function(profile, frames[i]) ==
            profile_physical_function(profile, leaf))
            return (struct leaf_position){ true, i + 1 };
    for (size_t i = 0; !sample->in_kernel && i < count; i++) {
        location_id call_site = code_lookup_call(&maker->lookup, frames[i], sample->ip);
        if (call_site)
            return (struct leaf_position){ true, i + 1, call_site };
    }
    return (struct leaf_position){ false, 1 };
}

/* Fills `named` from the unwound stack. Returns false if the reader lacks some outer frames. */
static bool name_script_frames(struct stack_maker *maker, const struct sample_record *sample,
                               bool is_whole)
{
    const struct unwound_stack *unwound = &maker->unwound;
    struct native_stack native = {
        .tid = maker->lookup.tid,
        .frames = unwound->frames,
        .locations = unwound->locations,
        .count = unwound->count,
        .is_whole = is_whole,
        .copy = { unwound->frames[0].sp, sample->stack, sample->stack_size },
    };
    maker->named.count = 0;
    return reader_of(maker)->name_frames(maker->lookup.jit->attachment.state, &native,
                                         &maker->named);
}

static void extend_by_unwinding(struct growing_stack *stack, struct stack_maker *maker,
                                const struct sample_record *sample)
{
    const struct unwound_stack *unwound = &maker->unwound;
    enum truncation reason = walk_user_stack(maker, sample);
    location_id *frames = maker->unwound.locations, sampled = frames[0];
    size_t count = unwound->count;
    if (count && reader_of(maker)) {
        if (!name_script_frames(maker, sample, !reason) && !reason)
            reason = sample->copy_ran_out_of_time ? TRUNCATED_COPY_TIME : TRUNCATED_SCRIPT_CHAIN;
        frames = maker->named.items;
        count = maker->named.count;
    }
    enum hidden_use use = sample->is_allocation ? HIDE_IN_ALLOCATION : HIDE_IN_SAMPLE;
    if (maker->hidden.path)
        maker->saw_hidden_work =
            !hidden_library_strip(&maker->hidden, stack->builder->profile, use, frames, &count);
    if (!count || maker->saw_hidden_work)
        return;
    location_id leaf = frames[0];
    struct leaf_position place = { true, 1 };
    bool has_native_leaf = leaf == sampled;
    if (has_native_leaf && !sample->in_kernel && sample->ip && (sample->ip_is_precise || !leaf))
        leaf = user_location(maker, sample->ip);
    if (has_native_leaf && has_precise_user_leaf(sample) && frames[0])
        place = place_precise_leaf(maker, frames, count, leaf);
    if (!place.is_known) {
        reason = TRUNCATED_SKID;
        place.dropped = count;
    }
    if (reason)
        stack->id = builder_truncated_root(stack->builder, reason);
    const struct early_walk *early =
        reason || maker->hidden.path ? NULL : early_walk_of(&maker->lookup);
    if (early && early->known && early->known_depth <= count - place.dropped)
        extend_from_known(stack, early, place.dropped);
    else
        extend_by_recent_callers(stack, maker, frames + place.dropped, count - place.dropped);
    if (place.call_site)
        extend(stack, place.call_site);
    extend(stack, leaf);
}

static uint64_t hash_chain(uint64_t hash, struct chain chain)
{
    for (size_t i = 0; i < chain.count; i += 2)
        hash =
            hash_mix(hash ^ chain.addresses[i], i + 1 < chain.count ? chain.addresses[i + 1] : 0);
    return hash;
}

/* The key is equal for equal return addresses, wherever they refer to the same code. */
static uint64_t key_of_callers(const struct code_lookup *lookup, struct chain callers,
                               bool truncated)
{
    uint64_t key = hash_mix(lookup->process->layout, callers.count * 2 + truncated);
    if (lookup->jit)
        key = hash_mix(key ^ jit_code_symbol_count(lookup->jit), lookup->process->pid);
    /* Only its reader knows when a runtime replaces code, so the key lasts for a moment. */
    if (lookup->jit && lookup->jit->attachment.reader)
        key = hash_mix(key, lookup->jit->now / (100 * NS_PER_MS));
    return hash_chain(key, callers);
}

/* Each frame costs two lookups that miss the CPU's cache, so recurring callers are looked up at
 * once. */
static void extend_by_callers(struct growing_stack *stack, struct stack_maker *maker,
                              struct chain callers, bool truncated)
{
    uint64_t key = key_of_callers(&maker->lookup, callers, truncated);
    uint64_t mask = maker->arch ? maker->arch->address_mask : UINT64_MAX;
    stack->id = map_get(&maker->stack_by_callers, key);
    if (stack->id != MAP_ABSENT) {
        stack->depth = MIN(callers.count, (size_t)CACHED_DEPTH);
        return;
    }
    stack->id = truncated ? builder_truncated_root(stack->builder, TRUNCATED_CHAIN_LIMIT) : 0;
    for (size_t i = callers.count; i-- > 0;)
        extend(stack, user_location(maker, (callers.addresses[i] & mask) - 1));
    stack->builder->failed |= !map_put(&maker->stack_by_callers, key, stack->id);
}

static location_id chain_location(struct stack_maker *maker, const struct chain *chain, size_t i)
{
    if (maker->lookup.sample->in_kernel)
        return kernel_location(maker, chain, i);
    uint64_t mask = maker->arch ? maker->arch->address_mask : UINT64_MAX;
    return user_location(maker, (chain->addresses[i] & mask) - (i > 0));
}

/* If the leaf does not fit into the chain, the chain gets a gap and is not truncated. Code without
 * names does not show whether the two addresses are in one function. */
static struct leaf_position place_in_chain(struct stack_maker *maker, const struct chain *chain,
                                           location_id leaf)
{
    const struct profile *profile = maker->context->builder->profile;
    location_id frames[SKID_FRAMES];
    size_t count = MIN(chain->count, (size_t)SKID_FRAMES);
    for (size_t i = 0; i < count; i++)
        frames[i] = chain_location(maker, chain, i);
    struct leaf_position place = place_precise_leaf(maker, frames, count, leaf);
    function_id function = profile_physical_function(profile, leaf);
    if (!place.is_known && !(profile->functions.items[function].flags & FUNCTION_UNNAMED))
        place.call_site = code_lookup_gap(&maker->lookup);
    return place;
}

/* Adds the callers that the kernel or the processor listed, for an event that copies no stack. */
static void extend_by_chain(struct growing_stack *stack, struct stack_maker *maker,
                            const struct sample_record *sample)
{
    enum { FROM, TO, FLAGS, CALL_WORDS };
    const struct words *calls = &sample->calls;
    struct chain callers = sample->user_chain;
    if (sample->deferred_cookie && !calls->count)
        stack->id = builder_truncated_root(stack->builder, TRUNCATED_CHAIN_LOST);
    if (sample->in_kernel && !callers.count && !calls->count)
        return;
    uint64_t leaf = sample->in_kernel ? 0 : sample->ip;
    if (!leaf && callers.count)
        leaf = callers.addresses[0];
    else if (!leaf && calls->count)
        leaf = calls->items[TO];
    bool truncated = sample->chain_truncated && callers.count;
    struct leaf_position place = { true, callers.count && callers.addresses[0] == leaf };
    if (callers.count && !place.dropped && sample->ip_is_precise && !calls->count)
        place = place_in_chain(maker, &callers, user_location(maker, leaf));
    callers = (struct chain){ callers.addresses + place.dropped, callers.count - place.dropped };
    if (!calls->count && !sample->deferred_cookie)
        extend_by_callers(stack, maker, callers, truncated);
    for (size_t i = calls->count; i > 0; i -= CALL_WORDS)
        extend(stack, user_location(maker, calls->items[i - CALL_WORDS + FROM]));
    if (place.call_site)
        extend(stack, place.call_site);
    extend(stack, user_location(maker, leaf));
}

void stack_maker_prefetch(const struct stack_maker *maker, const struct tracked_process *process,
                          struct sample_record *sample)
{
    if (sample->in_kernel || sample->calls.count || sample->deferred_cookie)
        return;
    uint64_t shape =
        sample->user_chain.count * 4 + sample->ip_is_precise * 2 + sample->chain_truncated;
    sample->chain_hash = hash_chain(hash_mix(sample->ip, shape), sample->user_chain);
    map_prefetch(&maker->stack_by_callers, hash_mix(process->layout, sample->chain_hash));
}

/* With its leaf in the key, a stack that recurs takes only the lookup that was prefetched. */
static void extend_by_hashed_chain(struct growing_stack *stack, struct stack_maker *maker,
                                   const struct sample_record *sample)
{
    uint64_t key = hash_mix(maker->lookup.process->layout, sample->chain_hash);
    stack_id known = map_get(&maker->stack_by_callers, key);
    if (known != MAP_ABSENT) {
        stack->id = known;
        return;
    }
    extend_by_chain(stack, maker, sample);
    stack->builder->failed |= !map_put(&maker->stack_by_callers, key, stack->id);
}

/* A chain begins with the sampled address, except on older Arm kernels and with a precise event. */
static void extend_into_kernel(struct growing_stack *stack, struct stack_maker *maker,
                               const struct sample_record *sample)
{
    const struct chain *chain = &sample->kernel_chain;
    uint64_t address = chain->count && !sample->ip ? chain->addresses[0] : sample->ip;
    location_id leaf = kernel_code_location(maker->kernel, stack->builder, address);
    struct leaf_position place = { true, 1 };
    if (chain->count && chain->addresses[0] != address && sample->ip_is_precise)
        place = place_in_chain(maker, chain, leaf);
    else if (chain->count && chain->addresses[0] != address)
        place.call_site =
            kernel_code_location(maker->kernel, stack->builder, chain->addresses[0] - 1);
    for (size_t i = chain->count; i-- > place.dropped;)
        extend(stack, kernel_location(maker, chain, i));
    if (place.call_site)
        extend(stack, place.call_site);
    extend(stack, leaf);
}

/* The text has a line for each frame, innermost first. */
static void extend_by_kernel_text(struct growing_stack *stack, struct stack_maker *maker,
                                  const struct sample_record *sample)
{
    const char *text = (const char *)sample->raw;
    for (const char *end = memrchr(text, '\n', sample->raw_size); end;) {
        const char *before = memrchr(text, '\n', (size_t)(end - text));
        const char *line = before ? before + 1 : text;
        extend(stack, kernel_code_printed_location(maker->kernel, stack->builder, line,
                                                   (size_t)(end - line)));
        end = before;
    }
}

stack_id stack_of_sample(struct stack_maker *maker, struct tracked_thread *thread,
                         struct jit_code *jit, const struct record *record)
{
    const struct sample_record *sample = &record->sample;
    maker->saw_hidden_work = false;
    if (sample->domain != DOMAIN_HOST)
        return stack_outside_host(maker->context->builder, sample->domain);
    code_lookup_begin(&maker->lookup, thread, jit, sample);

    struct growing_stack stack = { .builder = maker->context->builder,
                                   .cached = maker->cached[record->cpu % CACHED_STACKS] };
    if (sample->chain_hash && !jit)
        extend_by_hashed_chain(&stack, maker, sample);
    else if (sample->chain_only)
        extend_by_chain(&stack, maker, sample);
    else
        extend_by_unwinding(&stack, maker, sample);
    if (maker->saw_hidden_work)
        return 0;
    if (sample->in_kernel)
        extend_into_kernel(&stack, maker, sample);
    else if (sample->raw_is_kernel_stack)
        extend_by_kernel_text(&stack, maker, sample);
    return stack.id;
}

const struct code_lookup *stack_maker_lookup(const struct stack_maker *maker)
{
    return &maker->lookup;
}

void stack_maker_hide(struct stack_maker *maker, struct hidden_library library)
{
    maker->hidden = library;
}

bool stack_maker_saw_hidden_work(const struct stack_maker *maker)
{
    return maker->saw_hidden_work;
}

bool stack_maker_needed_longer_copy(const struct stack_maker *maker, const struct record *record)
{
    return !record->sample.chain_only && maker->unwound.end == UNWIND_OUT_OF_STACK &&
           maker->unwound.wanted_address - maker->unwound.copy_end + record->sample.stack_size <
               MAX_STACK_COPY;
}
