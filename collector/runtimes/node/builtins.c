#include "collector/runtimes/node/builtins.h"

#include "collector/runtimes/reader/script_frames.h"
#include "collector/unwind/assumed_rules.h"
#include "core/base/cursor.h"
#include "core/runtimes/node.h"

enum { MAX_BUILTINS = 8192, MAX_ATTEMPTS = 3, MAX_NAME_SIZE = 128 };

/* The deoptimiser rebuilds a function's frame, and then has one of these continue in it. */
static bool resumes_frame(const char *name)
{
    return strstr(name, "InterpreterEnterAt") || strstr(name, "ContinueTo");
}

/* The return address is the entry of such a builtin, and follows no call. */
static const struct rule *rule_after_deoptimising(const struct rule_request *request)
{
    struct rule_draft draft;
    draft_frame_pointer(&draft, request->code.arch);
    draft.flags |= RULE_SIGNAL_FRAME;
    return rule_intern(request->pool, request->code.arch, &draft);
}

/* Builtins have a frame pointer wherever they call. But they often run without a frame, and leave
 * by a jump or by removing their caller's frame too, so the path from the entry is traced first. */
const struct rule *v8_builtin_rule(const struct rule_request *request)
{
    const struct code_reader *code = &request->code;
    if (request->is_return_address && strstr(request->name, "NotifyDeoptimized"))
        return rule_after_deoptimising(request);
    if (request->is_return_address || resumes_frame(request->name))
        return rule_frame_pointer(request->pool, code->arch);
    const struct rule *rule =
        analyze_from_entry(code, request->start, request->end, request->pc, request->pool);
    if (!rule)
        rule = analyze_to_return(code, request->pc, ANALYZE_JIT, request->pool);
    return rule ? rule : rule_frame_pointer(request->pool, code->arch);
}

/* Returns the first address that a short function loads from or computes, or 0. */
static uint64_t address_used_by(const export_tables *exports, struct memory *memory,
                                const char *function)
{
    enum { MOV = 0x8b, LEA = 0x8d, FROM_RIP = 0x05, INDEXED = 0x04, MODE_AND_BASE = 0xc7 };
    struct exported_symbol symbol = exports_find(exports, memory, function);
    uint8_t code[48];
    if (symbol.size > sizeof code || !memory_read(memory, symbol.address, code, symbol.size))
        return 0;
    for (struct cursor at = cursor_over(code, symbol.size); cursor_left(&at);) {
        uint8_t opcode = cursor_u8(&at);
        if (opcode != MOV && opcode != LEA)
            continue;
        uint8_t form = cursor_u8(&at) & MODE_AND_BASE;
        if (form == FROM_RIP) {
            int32_t distance = (int32_t)cursor_u32(&at);
            return symbol.address + at.pos + (uint64_t)distance;
        }
        if (form == INDEXED && (cursor_u8(&at) & 7) == FROM_RIP) /* an index and no base */
            return cursor_u32(&at);
    }
    return 0;
}

static int compare_starts(const void *a, const void *b)
{
    const struct v8_builtin *x = a, *y = b;
    return (x->start > y->start) - (x->start < y->start);
}

/* Each row of the blob's table opens with a builtin's offset and size. The right length of a row is
 * the one with which the builtins fill the code, with only padding between them. */
static bool read_bounds(struct v8_builtins *builtins, struct memory *memory, const u64_vec *names,
                        uint64_t table, uint64_t row_size, uint64_t code, uint64_t code_size)
{
    enum { MAX_PADDING = 128 };
    for (size_t i = 0; i < names->count; i++) {
        uint64_t start = code + memory_u32(memory, table + i * row_size);
        uint64_t size = memory_u32(memory, table + i * row_size + sizeof(uint32_t));
        builtins->all.items[i] = (struct v8_builtin){ start, start + size, names->items[i] };
    }
    vec_sort(&builtins->all, compare_starts);
    uint64_t end = code;
    vec_each(builtin, &builtins->all) {
        if (builtin->start - end > MAX_PADDING)
            return false;
        end = builtin->end;
    }
    return code + code_size - end <= MAX_PADDING;
}

static void read_tables(struct v8_builtins *builtins, struct reader_context *context,
                        const export_tables *exports)
{
    enum { HASHES_SIZE = 24, METADATA_SIZE = 24, KINDS = 16, MIN_ROW_SIZE = 8, MAX_ROW_SIZE = 48 };
    struct memory *memory = context->memory;
    uint64_t code =
        memory_u64(memory, address_used_by(exports, memory,
                                           "_ZN2v88internal7Isolate23CurrentEmbeddedBlobCodeEv"));
    uint64_t data =
        memory_u64(memory, address_used_by(exports, memory,
                                           "_ZN2v88internal7Isolate23CurrentEmbeddedBlobDataEv"));
    uint32_t code_size = memory_u32(
        memory,
        address_used_by(exports, memory, "_ZN2v88internal7Isolate27CurrentEmbeddedBlobCodeSizeEv"));
    uint64_t metadata =
        address_used_by(exports, memory, "_ZN2v88internal8Builtins4nameENS0_7BuiltinE");
    /* The blob's addresses are set when the first isolate is made. */
    builtins->attempts += code || !metadata;
    if (!code || !data || !metadata)
        return;
    SCOPED(vec_release) u64_vec names = { 0 };
    for (; names.count < MAX_BUILTINS; metadata += METADATA_SIZE) {
        uint64_t name = memory_u64(memory, metadata);
        if (!name || memory_u32(memory, metadata + sizeof name) >= KINDS)
            break;
        if (!vec_push(&names, name)) {
            context->builder->failed = true;
            return;
        }
    }
    if (!vec_resize(&builtins->all, names.count)) {
        context->builder->failed = true;
        return;
    }
    for (uint64_t size = MIN_ROW_SIZE; size <= MAX_ROW_SIZE; size += sizeof(uint32_t))
        if (read_bounds(builtins, memory, &names, data + HASHES_SIZE, size, code, code_size))
            return;
    vec_free(&builtins->all);
}

static const struct rule *rule_at(struct v8_builtins *builtins, struct reader_context *context,
                                  const struct v8_builtin *builtin, uint64_t pc,
                                  bool is_return_address)
{
    uint64_t key = pc << 1 | is_return_address;
    uint32_t index = map_get(&builtins->rule_by_site, key);
    if (index != MAP_ABSENT)
        return builtins->rules.items[index];
    const struct profile *profile = context->builder->profile;
    const struct function *function =
        &profile->functions.items[profile_physical_function(profile, builtin->location)];
    struct rule_request request = { .code = { context->arch, context->process,
                                              runtime_process_read },
                                    .pool = context->rules,
                                    .pc = pc,
                                    .is_return_address = is_return_address,
                                    .start = builtin->start,
                                    .end = builtin->end,
                                    .name = profile_string(profile, function->linkage_name) };
    const struct rule *rule = v8_builtin_rule(&request);
    index = (uint32_t)builtins->rules.count;
    if (!vec_push(&builtins->rules, rule) || !map_put(&builtins->rule_by_site, key, index))
        context->builder->failed = true;
    return rule;
}

bool v8_builtins_find(struct v8_builtins *builtins, struct reader_context *context,
                      const export_tables *exports, uint64_t pc, bool is_return_address,
                      struct code_site *site)
{
    if (!builtins->all.count && builtins->attempts < MAX_ATTEMPTS && context->arch == &arch_x86_64)
        read_tables(builtins, context, exports);
    size_t before = vec_upper_bound(&builtins->all, start, pc - is_return_address);
    if (!before || pc - is_return_address >= builtins->all.items[before - 1].end)
        return false;
    struct v8_builtin *builtin = &builtins->all.items[before - 1];
    if (!builtin->location) {
        char name[MAX_NAME_SIZE] = V8_BUILTIN_PREFIX;
        size_t used = strlen(name);
        if (!memory_text(context->memory, builtin->name, name + used, sizeof name - used))
            return false;
        builtin->location = stub_location(context, name);
    }
    *site = (struct code_site){ rule_at(builtins, context, builtin, pc, is_return_address),
                                builtin->location };
    return true;
}

void v8_builtins_free(struct v8_builtins *builtins)
{
    vec_free(&builtins->all);
    vec_free(&builtins->rules);
    map_free(&builtins->rule_by_site);
}
