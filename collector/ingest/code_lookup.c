#include "collector/ingest/code_lookup.h"

#include "collector/modules/remapped_code.h"
#include "collector/unwind/assumed_rules.h"

void code_lookup_begin(struct code_lookup *lookup, const struct tracked_thread *thread,
                       struct jit_code *jit, const struct sample_record *sample)
{
    lookup->sample = sample;
    lookup->process = thread->process;
    lookup->tid = thread->tid;
    lookup->jit = jit;
    lookup->last_mapping = NULL;
}

/* In most programs the frame pointer may be left over from an outer frame, and following it would
 * skip the frames between. */
static const struct rule *fallback_rule(void *context)
{
    struct code_lookup *lookup = context;
    bool is_kept = lookup->arch == &arch_i386 ||
                   (lookup->jit && jit_code_keeps_frame_pointers(lookup->jit, lookup->arch));
    return is_kept ? rule_frame_pointer(&lookup->context->rules, lookup->arch) : NULL;
}

/* If a runtime's binary is stripped, only the runtime names its builtins. It gives their address in
 * the binary, although it may run them from a second mapping, near its JIT code. */
static void find_stripped_function(struct code_lookup *lookup, const struct mapping *mapping,
                                   uint64_t pc, bool is_return_address, struct code_site *site)
{
    const struct profile *profile = lookup->context->builder->profile;
    if (!(profile->functions.items[profile_physical_function(profile, site->location)].flags &
          FUNCTION_UNNAMED))
        return;
    uint64_t offset = pc - mapping->start + mapping->file_offset;
    vec_each(other, &lookup->process->mappings) {
        uint64_t place = other->start + offset - other->file_offset;
        if (other->binary != mapping->binary || place < other->start || place >= other->end)
            continue;
        if (attachment_find_stripped_code(&lookup->jit->attachment, place, is_return_address, site))
            return;
        if (jit_code_has_name(lookup->jit, place - is_return_address)) {
            *site = jit_code_site(lookup->jit, lookup->arch, place, is_return_address);
            return;
        }
    }
}

/* A JIT's dispatch stubs and adapters have no frame and leave by a jump, so tracing them finds
 * nothing, and the frame pointer would skip their caller. Compiled frames are multiples of 16
 * bytes, so a return address on top of an unaligned stack is not left over from an earlier call. */
static bool is_frameless_stub(struct code_lookup *lookup, uint64_t pc)
{
    const struct sample_record *sample = lookup->sample;
    uint64_t top;
    if (lookup->arch != &arch_x86_64 || lookup->jit->process.runtime->has_unaligned_frames ||
        sample->stack_size < sizeof top ||
        unwind_sampled_register(lookup->arch, sample, lookup->arch->pc) != pc ||
        unwind_sampled_register(lookup->arch, sample, lookup->arch->sp) % 16 != sizeof top)
        return false;
    memcpy(&top, sample->stack, sizeof top);
    const struct mapping *caller = address_space_find(&lookup->process->mappings, top);
    return caller && !caller->binary && jit_code_returns_to(lookup->jit, lookup->arch, top);
}

/* Checks whether the mapping is a copy of a binary's code. This waits for its first sample, by when
 * the program has finished copying. */
static const struct mapping *check_for_copy(struct code_lookup *lookup, struct mapping mapping,
                                            uint64_t address)
{
    struct tracked_process *process = lookup->process;
    mapping.may_be_copy = false;
    lookup->context->builder->failed |= !address_space_map(&process->mappings, mapping);
    struct remap_search search = { .pid = process->pid,
                                   .tid = lookup->tid,
                                   .view = process->view,
                                   .host = lookup->context->host,
                                   .start = mapping.start,
                                   .end = mapping.end };
    find_remapped_code(&search, lookup->sink.take, lookup->sink.context);
    return address_space_find(&process->mappings, address);
}

static inline const struct mapping *mapping_at(struct code_lookup *lookup, uint64_t address)
{
    const struct mapping *mapping = lookup->last_mapping;
    if (mapping && address >= mapping->start && address < mapping->end)
        return mapping;
    mapping = address_space_find(&lookup->process->mappings, address);
    if (mapping && mapping->may_be_copy)
        mapping = check_for_copy(lookup, *mapping, address);
    lookup->last_mapping = mapping;
    return mapping;
}

/* A runtime may map precompiled code from PE files, and name it as it does JIT code. */
static struct binary *binary_to_ask(const struct code_lookup *lookup, const struct mapping *mapping,
                                    uint64_t address)
{
    bool is_named_by_runtime = lookup->jit && mapping->binary && binary_is_pe(mapping->binary) &&
                               jit_code_has_name(lookup->jit, address);
    return is_named_by_runtime ? NULL : mapping->binary;
}

static bool find_code(void *context, uint64_t pc, bool is_return_address, struct code_site *site)
{
    struct code_lookup *lookup = context;
    const struct mapping *mapping = mapping_at(lookup, pc - is_return_address);
    if (!mapping)
        return false;
    if (lookup->jit && attachment_find_code(&lookup->jit->attachment, pc, is_return_address, site))
        return true;
    if (binary_to_ask(lookup, mapping, pc - is_return_address))
        *site = binary_site(mapping->binary, lookup->context,
                            pc - mapping->start + mapping->file_offset, is_return_address);
    else if (lookup->jit)
        *site = jit_code_site(lookup->jit, lookup->arch, pc, is_return_address);
    else
        *site = (struct code_site){ &rule_none, 0 };
    if (!lookup->jit || site->rule->kind == RULE_EXACT)
        return true;
    if (mapping->binary && lookup->jit->process.runtime->names_stripped_code)
        find_stripped_function(lookup, mapping, pc, is_return_address, site);
    else if (!mapping->binary && !is_return_address && site->rule->kind != RULE_INFERRED &&
             is_frameless_stub(lookup, pc))
        site->rule = rule_frameless(&lookup->context->rules, lookup->arch);
    return true;
}

static size_t recent_index(uint64_t layout, uint64_t key)
{
    return (key ^ layout) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_SITES_BITS);
}

const struct code_site *code_lookup_known_site(const struct code_lookup *lookup,
                                               const struct tracked_process *process, uint64_t pc,
                                               bool is_return_address)
{
    uint64_t key = site_key(pc, is_return_address);
    const struct recent_site *recent = &lookup->recent_sites[recent_index(process->layout, key)];
    if (recent->key == key && recent->layout == process->layout && recent->site.rule)
        return &recent->site;
    const struct mapping *mapping = address_space_find(&process->mappings, pc - is_return_address);
    if (!mapping || !mapping->binary || mapping->may_be_copy)
        return NULL;
    return binary_known_site(mapping->binary, pc - mapping->start + mapping->file_offset,
                             is_return_address);
}

/* The cached form of find_code, for a process without JIT code, whose sites never change. */
static bool find_recent_code(void *context, uint64_t pc, bool is_return_address,
                             struct code_site *site)
{
    struct code_lookup *lookup = context;
    uint64_t layout = lookup->process->layout, key = site_key(pc, is_return_address);
    struct recent_site *recent = &lookup->recent_sites[recent_index(layout, key)];
    if (recent->key == key && recent->layout == layout && recent->site.rule) {
        *site = recent->site;
        return true;
    }
    if (!find_code(lookup, pc, is_return_address, site))
        return false;
    *recent = (struct recent_site){ layout, key, *site };
    return true;
}

static struct binary *binary_at(struct code_lookup *lookup, uint64_t pc, uint64_t *address)
{
    const struct mapping *mapping = mapping_at(lookup, pc);
    if (!mapping || !mapping->binary || !mapping->binary->is_loaded)
        return NULL;
    uint64_t offset = pc - mapping->start + mapping->file_offset;
    return elf_file_address(&mapping->binary->symbols.file, offset, address) ? mapping->binary
                                                                             : NULL;
}

static struct frame_size find_frame_size(void *lookup, uint64_t pc, bool is_return_address)
{
    struct binary *binary = binary_at(lookup, pc - is_return_address, &pc);
    return binary
               ? binary_rules_frame_size(&binary->rules, pc + is_return_address, is_return_address)
               : (struct frame_size){ 0 };
}

/* Code that has not been read may have a call anywhere. */
static bool can_return_to(void *lookup, uint64_t pc)
{
    uint64_t address;
    struct binary *binary = binary_at(lookup, pc - 1, &address);
    return binary ? binary_rules_can_return_to(&binary->rules, address + 1)
                  : mapping_at(lookup, pc - 1) != NULL;
}

location_id code_lookup_location(struct code_lookup *lookup, uint64_t address)
{
    const struct mapping *mapping = mapping_at(lookup, address);
    struct code_site site;
    if (mapping && lookup->jit &&
        attachment_find_code(&lookup->jit->attachment, address, false, &site))
        return site.location;
    if (mapping && binary_to_ask(lookup, mapping, address))
        return binary_location(mapping->binary, lookup->context,
                               address - mapping->start + mapping->file_offset);
    return mapping && lookup->jit ? jit_code_location(lookup->jit, address) : 0;
}

static const struct rule *find_proven_rule(void *lookup, uint64_t pc, bool is_return_address)
{
    struct binary *binary = binary_at(lookup, pc - is_return_address, &pc);
    return binary ? binary_rules_verified(&binary->rules, pc + is_return_address, is_return_address)
                  : NULL;
}

static uint64_t find_call_target(void *lookup, uint64_t pc)
{
    uint64_t address;
    struct binary *binary = binary_at(lookup, pc, &address);
    uint64_t target = binary ? binary_rules_call_target(&binary->rules, address) : 0;
    return target ? pc + (target - address) : 0;
}

location_id code_lookup_gap(struct code_lookup *lookup)
{
    struct builder *builder = lookup->context->builder;
    if (!lookup->gap) {
        stack_id marker = builder_marker(builder, 0, MISSING_FRAMES_NAME);
        lookup->gap = builder->profile->stacks.items[marker].location;
    }
    return lookup->gap;
}

static uint32_t find_gap(void *lookup)
{
    return code_lookup_gap(lookup);
}

struct code_finder code_lookup_finder(struct code_lookup *lookup)
{
    return (struct code_finder){ .context = lookup,
                                 .find = lookup->jit ? find_code : find_recent_code,
                                 .fallback_rule = fallback_rule,
                                 .frame_size = find_frame_size,
                                 .is_return_address = can_return_to,
                                 .proven_rule = find_proven_rule,
                                 .call_target = find_call_target,
                                 .gap = find_gap };
}

location_id code_lookup_call(struct code_lookup *lookup, location_id caller, uint64_t address)
{
    struct location from = lookup->context->builder->profile->locations.items[caller];
    uint64_t callee;
    struct binary *binary = binary_at(lookup, address, &callee);
    uint64_t after_call = binary && binary->module == from.module
                              ? binary_rules_find_call(&binary->rules, from.address, callee)
                              : 0;
    return after_call ? code_lookup_location(lookup, address + (after_call - 1 - callee)) : 0;
}
