#include "collector/runtimes/jit/code.h"

#include "collector/runtimes/jit/jitdump.h"
#include "collector/runtimes/jit/perf_map.h"
#include "collector/unwind/assumed_rules.h"
#include "core/base/io.h"
#include "core/base/oom.h"
#include "core/profile/naming.h"

/* The entry of a perf map or jitdump that covers an address. */
struct match {
    const struct jit_table *table;
    const struct jit_symbol *symbol; /* NULL if there is none */
    uint64_t id;                     /* stays the same when the table is reallocated */
};

struct jit_code *jit_code_new(struct jit_context *context, struct runtime_process process)
{
    struct jit_code *jit = oom_check(malloc(sizeof *jit));
    if (jit)
        *jit = (struct jit_code){ .context = context,
                                  .process = process,
                                  .map = { .format = &perf_map_format, .fd = -1 },
                                  .dump = { .format = &jitdump_format, .fd = -1 } };
    return jit;
}

void jit_code_free(struct jit_code *jit)
{
    attachment_end(&jit->attachment, &jit->context->readers);
    runtime_process_free(&jit->process);
    jit_file_free(&jit->map);
    jit_file_free(&jit->dump);
    free(jit->dump_path);
    vec_free(&jit->addresses);
    map_free(&jit->newest_by_address);
    free(jit);
}

/* The jitdump is searched first, because it has exact times and source lines. */
static struct match match_at(const struct jit_code *jit, uint64_t address, uint64_t time)
{
    for (uint32_t source = 1; jit; jit = jit->parent) {
        const struct jit_file *files[] = { &jit->dump, &jit->map };
        for (size_t i = 0; i < COUNT_OF(files); i++, source++) {
            const struct jit_table *table = &files[i]->parser.table;
            const struct jit_symbol *symbol = jit_file_find(files[i], address, time);
            if (symbol)
                return (struct match){
                    table, symbol, pair_key(source, (uint32_t)(symbol - table->symbols.items))
                };
        }
        time = MIN(time, (uint64_t)jit->process.born);
    }
    return (struct match){ 0 };
}

static module_id module_of(const struct jit_code *jit)
{
    return module_of_runtime(jit->context->builder, jit->process.runtime->info->jit_module);
}

static frame_id frame_of(const struct jit_code *jit, struct match match, uint64_t address)
{
    struct builder *builder = jit->context->builder;
    module_id module = module_of(jit);
    if (!match.symbol) {
        const struct profile *profile = builder->profile;
        const char *name = profile_string(profile, profile->modules.items[module].path);
        return frame_of_function(builder, function_standing_for(builder, module, name));
    }
    struct frame frame =
        frame_of_jit_name(builder, module, jit_table_string(match.table, match.symbol->name));
    const struct jit_line *line = jit_table_line(match.table, match.symbol, address);
    string_id file = line ? jit_source_path(builder, jit_table_string(match.table, line->file)) : 0;
    /* A line in another file is that of an inlined function, which the dump does not name. */
    if (line && (!frame.file || frame.file == file)) {
        frame.file = file;
        frame.line = line->line;
    }
    return builder_frame(builder, frame);
}

static bool read_fingerprint(const struct jit_code *jit, uint64_t address,
                             uint8_t bytes[FINGERPRINT_SIZE])
{
    return runtime_process_read(&jit->process, address, bytes, FINGERPRINT_SIZE) ==
           FINGERPRINT_SIZE;
}

static struct jit_address *add_address(struct jit_code *jit, struct match match, uint64_t address)
{
    struct builder *builder = jit->context->builder;
    struct map *generations = &jit->context->generation_by_address;
    struct location location = { address, module_of(jit), map_get(generations, address) + 1 };
    location.frame = frame_of(jit, match, address);
    struct jit_address entry = { .address = address,
                                 .first_time = jit->now,
                                 .last_time = jit->now,
                                 .symbol_id = match.id,
                                 .location = builder_location(builder, location),
                                 .intact_at = jit->now };
    entry.has_fingerprint =
        jit->process.runtime->names_code_late && read_fingerprint(jit, address, entry.fingerprint);
    uint32_t index = (uint32_t)jit->addresses.count;
    if (vec_push(&jit->addresses, entry) && map_put(&jit->newest_by_address, address, index) &&
        map_put(generations, address, location.generation))
        return &vec_last(&jit->addresses);
    builder->failed = true;
    return NULL;
}

static bool is_same_code(const struct jit_address *entry, struct match match, uint64_t time)
{
    return entry->symbol_id == match.id && (!entry->replaced_at || time < entry->replaced_at);
}

static struct jit_address *sampled_address(struct jit_code *jit, struct match match,
                                           uint64_t address)
{
    uint32_t index = map_get(&jit->newest_by_address, address);
    if (index == MAP_ABSENT || !is_same_code(&jit->addresses.items[index], match, jit->now))
        return add_address(jit, match, address);
    struct jit_address *entry = &jit->addresses.items[index];
    entry->last_time = MAX(entry->last_time, jit->now);
    return entry;
}

location_id jit_code_location(struct jit_code *jit, uint64_t address)
{
    const struct jit_address *entry =
        sampled_address(jit, match_at(jit, address, jit->now), address);
    return entry ? entry->location : 0;
}

static struct code_reader reader_of(const struct jit_code *jit, const struct arch *arch)
{
    return (struct code_reader){ arch, &jit->process, runtime_process_read };
}

/* JIT code has no unwind tables, so the rule comes from the runtime's conventions, and from the
 * instructions in the process wherever those may not hold. */
static const struct rule *find_rule(struct jit_code *jit, struct match match,
                                    const struct arch *arch, uint64_t pc, bool is_return_address)
{
    struct rule_request request = { .code = reader_of(jit, arch),
                                    .pool = jit->context->rules,
                                    .pc = pc,
                                    .is_return_address = is_return_address,
                                    .name = "" };
    if (match.symbol) {
        request.start = match.symbol->start;
        request.end = match.symbol->start + match.symbol->size;
        request.name = jit_table_string(match.table, match.symbol->name);
    }
    const struct runtime *runtime = jit->process.runtime;
    const struct rule *rule = runtime->jit_rule ? runtime->jit_rule(&jit->process, &request) : NULL;
    if (!rule)
        rule = rule_request_trace(&request);
    return rule ? rule : rule_frame_pointer(request.pool, arch);
}

struct code_site jit_code_site(struct jit_code *jit, const struct arch *arch, uint64_t pc,
                               bool is_return_address)
{
    uint64_t address = pc - is_return_address;
    struct match match = match_at(jit, address, jit->now);
    struct jit_address *entry = sampled_address(jit, match, address);
    if (!entry)
        return (struct code_site){ &rule_none, 0 };
    if (!entry->rules[is_return_address])
        entry->rules[is_return_address] = find_rule(jit, match, arch, pc, is_return_address);
    return (struct code_site){ entry->rules[is_return_address], entry->location };
}

bool jit_code_has_name(const struct jit_code *jit, uint64_t address)
{
    return match_at(jit, address, jit->now).symbol != NULL;
}

bool jit_code_returns_to(const struct jit_code *jit, const struct arch *arch, uint64_t pc)
{
    uint32_t index = map_get(&jit->newest_by_address, pc - 1);
    if (index != MAP_ABSENT && jit->addresses.items[index].rules[true])
        return true;
    struct code_reader code = reader_of(jit, arch);
    uint8_t last;
    return runtime_process_read(&jit->process, pc - 1, &last, 1) && follows_call(&code, pc);
}

/* A runtime with a JIT keeps frame pointers in its hand-written code too, but executable memory
 * alone does not make a program such a runtime. */
bool jit_code_keeps_frame_pointers(const struct jit_code *jit, const struct arch *arch)
{
    const struct runtime *runtime = jit->process.runtime;
    if (runtime->keeps_frame_pointers)
        return runtime->keeps_frame_pointers(&jit->process, arch);
    return jit->addresses.count > 0;
}

void jit_code_check_fingerprints(struct jit_code *jit)
{
    /* A JVM patches calls and entry points in code that it keeps. */
    enum { MAX_AT_ONCE = 512, MAX_PATCHED_BYTES = 16 };
    const uint64_t now = (uint64_t)monotonic_ns(), interval = 250 * NS_PER_MS;
    for (size_t left = MIN(jit->addresses.count, (size_t)MAX_AT_ONCE); left; left--) {
        struct jit_address *entry =
            &jit->addresses.items[jit->next_to_check++ % jit->addresses.count];
        uint8_t bytes[FINGERPRINT_SIZE];
        if (!entry->has_fingerprint || entry->replaced_at || entry->intact_at + interval > now ||
            !read_fingerprint(jit, entry->address, bytes))
            continue;
        size_t changed = 0;
        for (size_t i = 0; i < FINGERPRINT_SIZE; i++)
            changed += bytes[i] != entry->fingerprint[i];
        if (changed > MAX_PATCHED_BYTES)
            entry->replaced_at = now;
        else
            entry->intact_at = now;
    }
}

/* A dump that is written in large blocks can reveal that the code at an address changed between the
 * samples of one location. Those samples can no longer be separated, so they get no name. */
static void rename_address(struct jit_code *jit, struct jit_address *entry)
{
    struct builder *builder = jit->context->builder;
    struct match first = match_at(jit, entry->address, entry->first_time);
    struct match last = match_at(jit, entry->address, entry->last_time);
    if ((first.id == entry->symbol_id && last.id == entry->symbol_id) ||
        (entry->replaced_at && last.symbol && last.symbol->time > entry->intact_at))
        return;
    frame_id frame = frame_of(jit, last, entry->address);
    frame_id earlier = frame_of(jit, first, entry->address);
    const struct frame *frames = builder->profile->frames.items;
    if (frames[frame].function != frames[earlier].function) {
        last = (struct match){ 0 };
        frame = frame_of(jit, last, entry->address);
    }
    entry->symbol_id = last.id;
    builder_rename(builder, entry->location, frame);
}

void jit_code_rename(struct jit_code *jit)
{
    size_t symbols = 0, seen = jit->symbols_seen;
    bool has_dump = false;
    for (const struct jit_code *each = jit; each; each = each->parent) {
        symbols += jit_code_symbol_count(each);
        has_dump |= each->dump.used;
    }
    if (symbols == seen)
        return;
    jit->symbols_seen = symbols;
    vec_each(entry, &jit->addresses)
        if (has_dump || !entry->symbol_id)
            rename_address(jit, entry);
}
