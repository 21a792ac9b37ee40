#include "collector/stacks/sample_stack.h"

#include "collector/code/live_memory.h"
#include "collector/symbols/naming.h"
#include "collector/unwind/assumed_rules.h"

/* A CPU's next sample mostly shares its callers with the last, so those need no interning. */
enum { REMEMBERED_STACKS = 16, REMEMBERED_DEPTH = 256 };

/* The sites last found, by process layout and address. A walk waits for each lookup in turn, and
 * this is one load where the mapping and its binary's tables are four. */
enum { RECENT_SITES_BITS = 12 };

struct recent_site {
    uint64_t layout, key;
    struct code_site site;
};

/* The callers last interned, by a hash of their locations: one load instead of one a frame. */
enum { RECENT_CALLERS_BITS = 13 };

struct recent_callers {
    uint64_t key;
    stack_id id;
};

struct stack_maker {
    struct code_context *context;
    const struct arch *host;
    struct stack_roots *roots;
    struct kernel_code kernel;
    const struct sample_record *sample; /* the one in hand, and what follows is its own */
    struct live_process *process;
    struct jit_code *jit;
    const struct mapping *last_mapping;
    uint32_t tid;
    const struct arch *arch;
    stack_id remembered[REMEMBERED_STACKS][REMEMBERED_DEPTH]; /* each prefix, root first */
    struct map stack_by_callers;
    struct recent_site recent_sites[1 << RECENT_SITES_BITS];
    struct recent_callers recent_callers[1 << RECENT_CALLERS_BITS];
    struct walk walk;
};

struct stack_maker *stack_maker_new(struct code_context *context, const struct arch *host,
                                    struct stack_roots *roots)
{
    struct stack_maker *maker = calloc(1, sizeof *maker);
    if (maker) {
        maker->context = context;
        maker->host = host;
        maker->roots = roots;
        maker->kernel.saved = (struct saved_kernel){ context->origin, context->paths };
    }
    return maker;
}

void stack_maker_free(struct stack_maker *maker)
{
    if (!maker)
        return;
    kernel_code_free(&maker->kernel);
    map_free(&maker->stack_by_callers);
    free(maker);
}

const char *stack_maker_kernel_function(struct stack_maker *maker, uint64_t *address)
{
    return kernel_code_function(&maker->kernel, maker->context->builder, address);
}

void stack_maker_load_kernel(struct stack_maker *maker)
{
    kernel_code_load(&maker->kernel, maker->context->builder);
}

void stack_maker_note_kernel(struct stack_maker *maker, const struct record *record)
{
    kernel_code_note(&maker->kernel, record);
}

/* A runtime with a JIT keeps frame pointers in its hand-written code too, as V8's builtins do. In
 * any other program the register may be left from an outer frame, and would skip the ones between.
 */
static const struct rule *last_resort(void *context)
{
    struct stack_maker *maker = context;
    bool trusted =
        maker->arch == &arch_i386 || (maker->jit && maker->jit->process.runtime != RUNTIME_PYTHON);
    return trusted ? rule_frame_pointer(&maker->context->rules, maker->arch) : NULL;
}

/* In a stripped Node only the perf map names the builtins. It gives their place in the binary,
 * though V8 may run them from a second mapping, near its own code. */
static void find_stripped_builtin(struct stack_maker *maker, const struct mapping *mapping,
                                  uint64_t pc, bool is_return_address, struct code_site *site)
{
    const struct profile *profile = maker->context->builder->profile;
    if (!(profile->functions.items[profile_physical_function(profile, site->location)].flags &
          FUNCTION_UNNAMED))
        return;
    uint64_t offset = pc - mapping->start + mapping->file_offset;
    vec_each(other, &maker->process->mappings) {
        uint64_t place = other->start + offset - other->file_offset;
        if (other->binary == mapping->binary && place >= other->start && place < other->end &&
            jit_code_names(maker->jit, place - is_return_address)) {
            *site = jit_site(maker->jit, maker->arch, place, is_return_address);
            return;
        }
    }
}

/* A JVM's dispatch stubs and adapters have no frame and leave by a jump, so their instructions tell
 * nothing, and the frame pointer would skip their caller. Compiled frames are multiples of 16
 * bytes, so a return address on top of an uneven stack is no leftover of an earlier call. */
static bool is_frameless_stub(struct stack_maker *maker, uint64_t pc)
{
    const struct sample_record *sample = maker->sample;
    uint64_t top;
    if (maker->arch != &arch_x86_64 || maker->jit->process.runtime == RUNTIME_NODE ||
        sample->stack_size < sizeof top ||
        walk_sampled_register(maker->arch, sample, maker->arch->pc) != pc ||
        walk_sampled_register(maker->arch, sample, maker->arch->sp) % 16 != sizeof top)
        return false;
    memcpy(&top, sample->stack, sizeof top);
    const struct mapping *caller = address_space_find(&maker->process->mappings, top);
    return caller && !caller->binary && jit_code_returns_to(maker->jit, top);
}

static inline const struct mapping *mapping_at(struct stack_maker *maker, uint64_t address)
{
    const struct mapping *mapping = maker->last_mapping;
    if (!mapping || address < mapping->start || address >= mapping->end)
        mapping = maker->last_mapping = address_space_find(&maker->process->mappings, address);
    return mapping;
}

static bool find_code(void *context, uint64_t pc, bool is_return_address, struct code_site *site)
{
    struct stack_maker *maker = context;
    const struct mapping *mapping = mapping_at(maker, pc - is_return_address);
    if (!mapping)
        return false;
    if (mapping->binary)
        *site = binary_site(mapping->binary, maker->context,
                            pc - mapping->start + mapping->file_offset, is_return_address);
    else if (maker->jit)
        *site = jit_site(maker->jit, maker->arch, pc, is_return_address);
    else
        *site = (struct code_site){ &rule_none, 0 };
    if (!maker->jit || site->rule->kind == RULE_EXACT)
        return true;
    if (mapping->binary && maker->jit->process.runtime == RUNTIME_NODE)
        find_stripped_builtin(maker, mapping, pc, is_return_address, site);
    else if (!mapping->binary && !is_return_address && site->rule->kind == RULE_ASSUMED &&
             is_frameless_stub(maker, pc))
        site->rule = rule_frameless(&maker->context->rules, maker->arch);
    return true;
}

/* For a process without generated code, whose sites never change. */
static bool find_recent_code(void *context, uint64_t pc, bool is_return_address,
                             struct code_site *site)
{
    struct stack_maker *maker = context;
    uint64_t layout = maker->process->layout, key = site_key(pc, is_return_address);
    struct recent_site *recent =
        &maker->recent_sites[(key ^ layout) * UINT64_C(0x9e3779b97f4a7c15) >>
                             (64 - RECENT_SITES_BITS)];
    if (recent->key == key && recent->layout == layout && recent->site.rule) {
        *site = recent->site;
        return true;
    }
    if (!find_code(maker, pc, is_return_address, site))
        return false;
    *recent = (struct recent_site){ layout, key, *site };
    return true;
}

static struct binary *binary_at(struct stack_maker *maker, uint64_t pc, uint64_t *address)
{
    const struct mapping *mapping = mapping_at(maker, pc);
    return mapping && mapping->binary && mapping->binary->module &&
                   elf_file_address(&mapping->binary->symbols.file,
                                    pc - mapping->start + mapping->file_offset, address)
               ? mapping->binary
               : NULL;
}

static struct frame_size find_frame_size(void *maker, uint64_t pc, bool is_return_address)
{
    struct binary *binary = binary_at(maker, pc - is_return_address, &pc);
    return binary
               ? binary_rules_frame_size(&binary->rules, pc + is_return_address, is_return_address)
               : (struct frame_size){ 0 };
}

/* Code that has not been read may have a call anywhere. */
static bool can_return_to(void *maker, uint64_t pc)
{
    uint64_t address;
    struct binary *binary = binary_at(maker, pc - 1, &address);
    return binary ? binary_rules_can_return_to(&binary->rules, address + 1)
                  : mapping_at(maker, pc - 1) != NULL;
}

static inline location_id user_location(struct stack_maker *maker, uint64_t address)
{
    const struct mapping *mapping = mapping_at(maker, address);
    if (mapping && mapping->binary)
        return binary_location(mapping->binary, maker->context,
                               address - mapping->start + mapping->file_offset);
    return mapping && maker->jit ? jit_location(maker->jit, address) : 0;
}

static location_id kernel_location(struct stack_maker *maker, const struct chain *chain, size_t i)
{
    return kernel_code_location(&maker->kernel, maker->context->builder,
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

/* A trimmed sample may wait in the backlog, while generated code must be named before it moves. */
static void share_root(struct stack_maker *maker, const struct sample_record *sample)
{
    const struct walk *walk = &maker->walk;
    if (sample->stack_trimmed && (walk->end == WALK_OUT_OF_STACK || maker->jit))
        stack_roots_distrust(maker->roots, maker->tid);
    else if (walk->root_sp && !maker->jit)
        stack_roots_note(maker->roots, maker->tid, walk->root_sp, walk->root_pc);
}

static void walk_user_stack(struct stack_maker *maker, const struct sample_record *sample)
{
    struct walk *walk = &maker->walk;
    maker->arch = arch_for_sample(maker->host, sample->register_abi);
    walk->count = walk->root_sp = 0;
    walk->end = WALK_NO_RULE;
    if (maker->arch)
        walk_stack(walk, maker->arch, sample,
                   &(struct code_finder){ maker, maker->jit ? find_code : find_recent_code,
                                          last_resort, find_frame_size, can_return_to });
    if (maker->roots)
        share_root(maker, sample);
    if (walk->end == WALK_ROOT)
        return;
    uint64_t rest_of_copy = LARGEST_STACK_COPY - MIN(sample->stack_size, LARGEST_STACK_COPY);
    if (!maker->context->origin && walk->end == WALK_OUT_OF_STACK && sample->stack_ended_early &&
        !sample->stack_shortened && walk->wanted_address - walk->copy_end < rest_of_copy)
        live_touch_pages(maker->tid, walk->copy_end, rest_of_copy);
    if ((sample->in_kernel || sample->raw_is_kernel_stack) &&
        (sample->register_abi == PERF_SAMPLE_REGS_ABI_NONE ||
         is_between_programs(maker, &sample->kernel_chain))) {
        walk->count = 0;
        walk->end = WALK_ROOT;
    } else if (walk->count == 0) {
        walk->locations[walk->count++] = 0;
    }
}

static stack_id stack_of_other_world(struct builder *builder, enum world world)
{
    const char *name = world == WORLD_HYPERVISOR     ? "[hypervisor]"
                       : world == WORLD_GUEST_KERNEL ? "[guest kernel]"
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
    stack_id id, *remembered;
    size_t depth;
};

static inline void extend(struct growing_stack *stack, location_id location)
{
    if (stack->depth == REMEMBERED_DEPTH) {
        stack->id = builder_stack(stack->builder, stack->id, location);
        return;
    }
    stack_id *slot = &stack->remembered[stack->depth++];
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
        stack->depth = MIN(count, (size_t)REMEMBERED_DEPTH);
        return;
    }
    for (size_t i = count; i-- > 0;)
        extend(stack, locations[i]);
    *recent = (struct recent_callers){ key, stack->id };
}

static void extend_by_unwinding(struct growing_stack *stack, struct stack_maker *maker,
                                const struct sample_record *sample)
{
    struct walk *walk = &maker->walk;
    walk_user_stack(maker, sample);
    if (!sample->in_kernel && sample->ip && (sample->ip_is_precise || !walk->locations[0]))
        walk->locations[0] = user_location(maker, sample->ip);
    if (walk->end != WALK_ROOT)
        stack->id = builder_truncated_root(stack->builder,
                                           walk->end == WALK_NO_RULE ? TRUNCATED_NO_RULE
                                           : sample->stack_shortened ? TRUNCATED_FELL_BEHIND
                                                                     : TRUNCATED_COPY_LIMIT);
    if (walk->count) {
        extend_by_recent_callers(stack, maker, walk->locations + 1, walk->count - 1);
        extend(stack, walk->locations[0]);
    }
}

/* The same for the same return addresses, wherever they mean the same code. */
static uint64_t key_of_callers(const struct stack_maker *maker, struct chain callers, bool cut)
{
    uint64_t key = hash_mix(maker->process->layout, callers.count * 2 + cut);
    if (maker->jit)
        key = hash_mix(key ^ maker->jit->map.parser.table.pieces.count, maker->process->pid);
    for (size_t i = 0; i < callers.count; i += 2)
        key = hash_mix(key ^ callers.addresses[i],
                       i + 1 < callers.count ? callers.addresses[i + 1] : 0);
    return key;
}

/* Each frame costs two lookups that miss the cache, so callers that recur are found as a whole. */
static void extend_by_callers(struct growing_stack *stack, struct stack_maker *maker,
                              struct chain callers, bool cut)
{
    uint64_t key = key_of_callers(maker, callers, cut);
    uint64_t mask = maker->host ? maker->host->address_mask : UINT64_MAX;
    stack->id = map_get(&maker->stack_by_callers, key);
    if (stack->id != MAP_ABSENT) {
        stack->depth = MIN(callers.count, (size_t)REMEMBERED_DEPTH);
        return;
    }
    stack->id = cut ? builder_truncated_root(stack->builder, TRUNCATED_COPY_LIMIT) : 0;
    for (size_t i = callers.count; i-- > 0;)
        extend(stack, user_location(maker, (callers.addresses[i] & mask) - 1));
    stack->builder->failed |= !map_put(&maker->stack_by_callers, key, stack->id);
}

/* For an event that copies no stack: the callers that the kernel or the processor listed. */
static void extend_by_chain(struct growing_stack *stack, struct stack_maker *maker,
                            const struct sample_record *sample)
{
    enum { FROM, TO, FLAGS, CALL_WORDS };
    const struct words *calls = &sample->calls;
    struct chain callers = sample->user_chain;
    if (sample->in_kernel && !callers.count && !calls->count)
        return;
    uint64_t leaf = !sample->in_kernel && sample->ip ? sample->ip
                    : callers.count                  ? callers.addresses[0]
                    : calls->count                   ? calls->items[TO]
                                                     : 0;
    bool cut = sample->chain_cut && callers.count;
    if (callers.count && (callers.addresses[0] == leaf || sample->ip_is_precise))
        callers = (struct chain){ callers.addresses + 1, callers.count - 1 };
    if (!calls->count)
        extend_by_callers(stack, maker, callers, cut);
    for (size_t i = calls->count; i > 0; i -= CALL_WORDS)
        extend(stack, user_location(maker, calls->items[i - CALL_WORDS + FROM]));
    extend(stack, user_location(maker, leaf));
}

/* A chain begins with the sampled address, except on older Arm kernels and with a precise event. */
static void extend_into_kernel(struct growing_stack *stack, struct stack_maker *maker,
                               const struct sample_record *sample)
{
    const struct chain *chain = &sample->kernel_chain;
    for (size_t i = chain->count; i-- > 1;)
        extend(stack, kernel_location(maker, chain, i));
    uint64_t leaf = chain->count && !sample->ip ? chain->addresses[0] : sample->ip;
    if (chain->count && chain->addresses[0] != leaf && !sample->ip_is_precise)
        extend(stack,
               kernel_code_location(&maker->kernel, stack->builder, chain->addresses[0] - 1));
    extend(stack, kernel_code_location(&maker->kernel, stack->builder, leaf));
}

/* The text has a line for each frame, innermost first. */
static void extend_by_kernel_text(struct growing_stack *stack, struct stack_maker *maker,
                                  const struct sample_record *sample)
{
    const char *text = (const char *)sample->raw;
    for (const char *end = memrchr(text, '\n', sample->raw_size); end;) {
        const char *before = memrchr(text, '\n', (size_t)(end - text));
        const char *line = before ? before + 1 : text;
        extend(stack, kernel_code_printed_location(&maker->kernel, stack->builder, line,
                                                   (size_t)(end - line)));
        end = before;
    }
}

stack_id stack_of_sample(struct stack_maker *maker, struct live_thread *thread,
                         struct jit_code *jit, const struct record *record)
{
    const struct sample_record *sample = &record->sample;
    if (sample->world != WORLD_HOST)
        return stack_of_other_world(maker->context->builder, sample->world);
    maker->process = thread->process;
    maker->sample = sample;
    maker->jit = jit;
    maker->last_mapping = NULL;
    maker->tid = thread->tid;

    struct growing_stack stack = { .builder = maker->context->builder,
                                   .remembered =
                                       maker->remembered[record->cpu % REMEMBERED_STACKS] };
    (sample->chain_only ? extend_by_chain : extend_by_unwinding)(&stack, maker, sample);
    if (sample->in_kernel)
        extend_into_kernel(&stack, maker, sample);
    else if (sample->raw_is_kernel_stack)
        extend_by_kernel_text(&stack, maker, sample);
    return stack.id;
}

bool stack_maker_fell_short(const struct stack_maker *maker, const struct record *record)
{
    return !record->sample.chain_only && maker->walk.end == WALK_OUT_OF_STACK &&
           maker->walk.wanted_address - maker->walk.copy_end + record->sample.stack_size <
               LARGEST_STACK_COPY;
}
