#include "collector/sources/heap/heap_notices.h"

#include "core/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FOR_GROWTH \
    "The RSS track still shows how it grows, and -e page-faults where memory is first touched."

static const struct {
    const char *kind, *cause, *remedy;
} reasons[UNSEEN_REASONS] = {
    [UNSEEN_PRIVILEGED] = { NOTICE_HEAP_UNSEEN "setuid",
                            "a program that is setuid or setgid, or has file capabilities, ignores "
                            "LD_PRELOAD",
                            "Record a copy without those, as the user that it needs to be." },
    [UNSEEN_STATIC] = { NOTICE_HEAP_UNSEEN "static", "a static executable loads no library",
                        "Link it dynamically. " FOR_GROWTH },
    [UNSEEN_32_BIT] = { NOTICE_HEAP_UNSEEN "32_bit",
                        "a 32-bit program cannot load hearth's library", FOR_GROWTH },
    [UNSEEN_ENVIRONMENT] = { NOTICE_HEAP_UNSEEN "environment",
                             "hearth's library was not loaded, as happens when a parent clears the "
                             "environment or changes the root folder",
                             "Let hearth start the program directly, or pass LD_PRELOAD and "
                             "HEARTH_HEAP on to it." },
    [UNSEEN_ISOLATED] = { NOTICE_HEAP_UNSEEN "isolated",
                          "hearth's library could not reach the recorder, as happens under another "
                          "user, in another namespace or with `ulimit -v`",
                          "Run hearth as that user (--user) and inside that container." },
    [UNSEEN_OWN_MALLOC] = { NOTICE_HEAP_UNSEEN "allocator",
                            "the executable has an allocator of its own, so only the memory that "
                            "this maps is shown, and not its blocks",
                            "Link the allocator dynamically, or build with the system's." },
};

static void add_name(struct unseen_programs *programs, const char *name)
{
    for (size_t i = 0; i < programs->count; i++)
        if (strcmp(programs->names[i], name) == 0)
            return;
    if (programs->count == MAX_UNSEEN_NAMES)
        programs->has_more = true;
    else
        snprintf(programs->names[programs->count++], TASK_NAME_SIZE, "%s", name);
}

static const struct runtime_info *runtime_compiled_into(const struct elf_file *executable)
{
    for (const struct runtime_info *const *each = runtime_infos; executable && *each; each++)
        if ((*each)->plain_symbols_section &&
            elf_file_section(executable, (*each)->plain_symbols_section, NULL))
            return *each;
    return NULL;
}

static bool is_static(const struct elf_file *executable)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(executable->elf, i, &header); i++)
        if (header.p_type == PT_INTERP)
            return false;
    return true;
}

/* The kernel ends the recording of a privileged program before it maps anything. */
static enum unseen_reason reason_of(const struct program_signs *program,
                                    const struct elf_file *executable)
{
    if (program->has_started)
        return UNSEEN_OWN_MALLOC;
    if (program->has_library)
        return UNSEEN_ISOLATED;
    if (!program->first_code || (executable && executable->opened_as.st_mode & (S_ISUID | S_ISGID)))
        return UNSEEN_PRIVILEGED;
    if (executable && is_static(executable))
        return UNSEEN_STATIC;
    return executable && executable->word_size == 4 ? UNSEEN_32_BIT : UNSEEN_ENVIRONMENT;
}

void heap_gaps_note_program(struct heap_gaps *gaps, const struct program_signs *program,
                            const struct elf_file *executable, struct builder *builder)
{
    const struct runtime_info *compiled = runtime_compiled_into(executable);
    const struct runtime_info *runtime = compiled ? compiled : program->runtime;
    if (runtime && runtime->own_heap && (compiled || program->has_started))
        builder_notice(builder, compiled ? NOTICE_HEAP_UNSEEN "runtime" : "heap_of_runtime",
                       runtime->own_heap, runtime->own_heap_advice);
    if (!compiled && !program->sees_malloc)
        add_name(&gaps->unseen[reason_of(program, executable)], program->name);
}

static void notice_unseen(const struct heap_gaps *gaps, enum unseen_reason reason,
                          struct builder *builder)
{
    const struct unseen_programs *programs = &gaps->unseen[reason];
    SCOPED(buffer_free) struct buffer text = { 0 };
    for (size_t i = 0; i < programs->count; i++)
        buffer_printf(&text, "%s%s", i ? ", " : "The allocations of ", programs->names[i]);
    buffer_printf(&text, "%s were not seen: %s.", programs->has_more ? " and more" : "",
                  reasons[reason].cause);
    if (programs->count)
        builder_notice(builder, reasons[reason].kind, buffer_text(&text), reasons[reason].remedy);
}

static PRINTF_LIKE(4) void notice(struct builder *builder, const char *kind, const char *remedy,
                                  const char *format, ...)
{
    char text[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    builder_notice(builder, kind, text, remedy);
}

static struct short_text number(uint64_t count)
{
    return count_text((int64_t)MIN(count, (uint64_t)INT64_MAX));
}

/* A leak of three times the rate is missed once in twenty recordings. */
static void notice_emptiness(const struct heap_setup *setup, struct builder *builder)
{
    const struct heap_totals *totals = &setup->totals;
    if (!totals->was_seen)
        notice(builder, NOTICE_HEAP_EMPTY, "",
               "No allocations could be seen, so the profile says nothing about leaks.");
    else if (!totals->never_freed && setup->rate > 1)
        notice(builder, NOTICE_HEAP_EMPTY, "--heap-rate 1 takes every allocation.",
               "%s, but with one sample for every %s, a leak of up to about %s can be missed.",
               totals->samples ? "Every sampled allocation was freed" : "No allocation was sampled",
               size_text(setup->rate).text, size_text(3 * setup->rate).text);
}

void heap_gaps_add_notices(const struct heap_gaps *gaps, const struct heap_setup *setup,
                           struct builder *builder)
{
    enum { NOTABLE_MAPPED_BYTES = 16 << 20 };
    static const char sample_less[] = "Sample less often, with a higher --heap-rate.";
    for (enum unseen_reason reason = 0; reason < UNSEEN_REASONS; reason++)
        notice_unseen(gaps, reason, builder);
    if (gaps->of_strangers)
        notice(builder, NOTICE_HEAP_UNSEEN "tasks",
               "Record without --no-inherit, and run hearth inside the container.",
               "%s sampled allocations are left out, since they came from processes that are not "
               "recorded or have a PID namespace of their own.",
               number(gaps->of_strangers).text);
    if (gaps->dropped_allocations)
        notice(builder, "heap_dropped_allocations", sample_less,
               "%s of %s sampled allocations were dropped because the recorder fell behind, so "
               "the heap's figures are too low.",
               number(gaps->dropped_allocations).text,
               number(gaps->dropped_allocations + setup->totals.samples).text);
    if (gaps->dropped_frees)
        notice(builder, "heap_dropped_frees", sample_less,
               "%s frees were dropped, so up to that many of the samples in " EVENT_LIVE_BYTES
               " are not leaks.",
               number(gaps->dropped_frees).text);
    if (gaps->mapped_at_peak > MAX(setup->totals.peak / 2, NOTABLE_MAPPED_BYTES))
        notice(
            builder, "heap_mostly_mapped",
            "If an allocator or a garbage collector divides it up, use that one's own profiler.",
            "%s of the peak is memory that the program mapped itself. It counts whether or not it "
            "is used, and is charged to the call that mapped it.",
            size_text((uint64_t)gaps->mapped_at_peak).text);
    notice_emptiness(setup, builder);
}
