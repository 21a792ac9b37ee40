/* Go: names, lines and unwind rules from its own table, including where it switches stacks. */
#include "collector/runtimes/go/pclntab.h"
#include "collector/runtimes/runtime.h"
#include "collector/unwind/assumed_rules.h"
#include "core/base/oom.h"

#include <string.h>

static bool is_named(const struct go_function *info, const char *name)
{
    return strcmp(info->name, name) == 0;
}

static uint64_t text_symbol(const struct binary_symbols *symbols)
{
    vec_each(symbol, &symbols->table)
        if (strcmp(symbol->name, "runtime.text") == 0)
            return symbol->start;
    return 0;
}

static void *load_binary(struct binary_symbols *symbols)
{
    const struct elf_file *file = &symbols->file;
    if (!elf_file_section(file, ".go.buildinfo", NULL) &&
        !elf_file_section(file, ".gopclntab", NULL))
        return NULL;
    struct go_table *table = oom_check(calloc(1, sizeof *table));
    if (!table || go_table_load(table, file, text_symbol(symbols)))
        return table;
    if (!symbols->problem && symbols->table.count == 0)
        symbols->problem = "its Go function table is corrupt, or older than Go 1.18";
    free(table);
    return NULL;
}

static bool find_function(const void *table, uint64_t address, struct runtime_function *function)
{
    struct go_function info;
    if (!go_table_find(table, address, &info))
        return false;
    *function = (struct runtime_function){
        .name = info.name,
        .file = info.file,
        .start = info.start,
        .end = info.end,
        .line = (uint32_t)MAX(info.line, 0),
        .declaration_line = (uint32_t)MAX(info.declaration_line, 0),
        .is_outermost = info.is_outermost,
        /* On a goroutine's stack, it represents the frames that are on the system stack. */
        .is_placeholder = is_named(&info, "runtime.systemstack_switch"),
    };
    return true;
}

/* mcall and morestack hand the thread to the scheduler, and never return. Go's own tracebacks also
 * end at its signal handler, but there the interrupted code is the caller. */
static bool is_root(const struct go_function *info)
{
    return (info->is_outermost && !is_named(info, "runtime.sigtramp")) ||
           is_named(info, "runtime.mcall") || is_named(info, "runtime.morestack");
}

/* A signal handler makes it look as if the interrupted instruction had called these. */
static bool is_injected(const struct go_function *info)
{
    return is_named(info, "runtime.asyncPreempt") || is_named(info, "runtime.sigpanic0") ||
           is_named(info, "runtime.sigpanic");
}

/* Go runs C, the vDSO and parts of its runtime on a system stack. On x86-64 the frame pointer still
 * points into the goroutine's stack: at this function's frame record, or, where it has none as
 * before Go 1.21, at its caller's. On AArch64 only systemstack leaves it so, from Go 1.21; before
 * that it is zero, and the kernel's chain ends. */
static const struct rule *switch_rule(const struct go_function *info, const struct arch *arch,
                                      struct interner *pool)
{
    struct rule_draft draft;
    if (arch == &arch_x86_64)
        draft_frame_pointer(&draft, arch);
    else
        draft_begin(&draft, RULE_NONE, arch, arch->sp, 0);
    draft.flags = RULE_SWITCHES_STACK;
    if (arch == &arch_aarch64 && is_named(info, "runtime.systemstack"))
        draft.flags |= RULE_FRAME_RECORD;
    if (info->frame_size == 0 && arch == &arch_x86_64)
        draft.flags |= RULE_CALLERS_RECORD;
    if (info->frame_size == 0 && is_named(info, "runtime.systemstack"))
        draft.flags |= RULE_ROOT_IF_TRUNCATED;
    return rule_intern(pool, arch, &draft);
}

/* The handler pushed the link register, and replaced it with the interrupted pc. */
static void draft_injected_with_link(struct rule_draft *draft, const struct arch *arch,
                                     int32_t frame_size)
{
    enum { PUSHED = 16 };
    draft_begin(draft, RULE_EXACT, arch, arch->sp, frame_size + PUSHED);
    draft->return_register = arch->pc;
    draft_register(draft, arch->return_address, SAVED_AT_OFFSET, -PUSHED);
    if (frame_size > 0)
        draft_register(draft, arch->pc, SAVED_AT_OFFSET, -frame_size - PUSHED);
    else
        draft_register(draft, arch->pc, IN_REGISTER, arch->return_address);
}

static const struct rule *rule_at(const struct go_function *info, bool is_return_address,
                                  const struct arch *arch, struct interner *pool)
{
    if (is_root(info))
        return &rule_root;
    /* cgocallback builds a frame of the same size on the stack that it moves to. */
    bool is_callback = is_named(info, "runtime.cgocallback");
    bool switches = info->switches_stacks && !is_callback;
    if (switches && (info->frame_size > 0 || is_return_address))
        return switch_rule(info, arch, pool);

    bool has_link = arch_has_link_register(arch);
    int32_t frame_size = MIN(info->frame_size, INT32_MAX / 2);
    struct rule_draft draft;
    draft_begin(&draft, switches ? RULE_INFERRED : RULE_EXACT, arch, arch->sp,
                frame_size + (has_link ? 0 : arch->word_size));
    if (has_link && is_injected(info))
        draft_injected_with_link(&draft, arch, frame_size);
    else if (!has_link || frame_size > 0)
        draft_register(&draft, arch->return_address, SAVED_AT_OFFSET,
                       has_link ? -frame_size : -arch->word_size);
    if (arch == &arch_x86_64 && frame_size > 0) {
        if (!is_callback)
            draft_register(&draft, arch->fp, SAVED_AT_OFFSET, -2 * arch->word_size);
        draft.flags = is_return_address ? RULE_FRAME_RECORD : RULE_RECORD_ON_TOP;
    } else if (arch == &arch_x86_64 && !switches) {
        draft.flags = RULE_CALLERS_RECORD;
    } else if (has_link && frame_size > 0 && is_return_address) {
        draft.flags = RULE_RECORD_BELOW_SP;
    }
    /* From Go 1.21 the assembler gives crosscall2 a frame record on top of the one that it makes.
     */
    if (is_return_address && frame_size % 16 == 0 && is_named(info, "crosscall2"))
        draft.flags |= RULE_TWO_RECORDS;
    draft.flags |= (is_callback ? RULE_CALLBACK : 0) | (switches ? RULE_SWITCHES_STACK : 0) |
                   (is_injected(info) ? RULE_SIGNAL_FRAME : 0);
    return rule_intern(pool, arch, &draft);
}

static const struct rule *binary_rule(const void *table, uint64_t address, bool is_return_address,
                                      const struct arch *arch, struct interner *pool)
{
    struct go_function info;
    if (!go_table_find(table, address, &info))
        return NULL;
    return rule_at(&info, is_return_address, arch, pool);
}

const struct runtime go_runtime = {
    .info = &go_info,
    .load_binary = load_binary,
    .find_function = find_function,
    .binary_rule = binary_rule,
};
