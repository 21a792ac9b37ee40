/* Stacks that were cut short, and functions without names. */
#include "core/base/text.h"
#include "core/query/summary/assessment.h"

enum { LARGEST_STACK_COPY = 65528 };

static const char *truncation_remedy(const struct profile *profile, size_t reason)
{
    if (reason == TRUNCATED_FELL_BEHIND && has_fixed_period(profile))
        return "Sample less often with a larger -c, or fewer events.";
    if (reason == TRUNCATED_FELL_BEHIND)
        return "Sample less often with -F, or allow more locked memory with `ulimit -l`.";
    if (reason != TRUNCATED_COPY_LIMIT)
        return "Build that code with -fasynchronous-unwind-tables or -fno-omit-frame-pointer.";
    if (profile_fact_number(profile, FACT_STACK_COPY_BYTES, 0) < LARGEST_STACK_COPY * 9 / 10)
        return "Copy more of each stack with --call-graph dwarf,65528.";
    return "The kernel copies no more than 64 KB; with -fno-omit-frame-pointer, stacks go on past "
           "that for up to 127 frames.";
}

void assess_truncated(struct assessment *a)
{
    static const char *const causes[TRUNCATION_REASONS] = {
        [0] = "for another reason",
        [TRUNCATED_COPY_LIMIT] = "deeper than the stack copy",
        [TRUNCATED_NO_RULE] = "in code without unwind information",
        [TRUNCATED_FELL_BEHIND] = "while the recorder was behind",
    };
    const struct stack_quality *stacks = &a->quality->most_truncated;
    struct finding *f = add_finding(a, "truncated", stacks->truncated);
    if (f->share == 0) {
        APPEND(f->text, "No stack was cut short.");
        return;
    }
    if (stacks->of_waits)
        APPEND(f->text,
               "%s of the %s is in stacks that were cut short and sit under " TRUNCATED_NAME,
               percent_text(f->share).text, stacks->of_waits);
    else
        APPEND(f->text, "%s of the stacks were cut short and sit under " TRUNCATED_NAME,
               percent_text(f->share).text);
    size_t top = 0, listed = 0;
    for (size_t reason = 0; reason < TRUNCATION_REASONS; reason++) {
        double share = stacks->truncated_by[reason];
        if (share > 0)
            APPEND(f->text, "%s %s %s", listed++ ? "," : ":", percent_text(share).text,
                   causes[reason]);
        top = share > stacks->truncated_by[top] ? reason : top;
    }
    APPEND(f->text, ".");
    APPEND(f->remedy, "%s", truncation_remedy(a->profile, top));
}

static const char *naming_remedy(uint32_t module_kind, bool has_build_id)
{
    if (module_kind == MODULE_KERNEL)
        return "Record as root, who may read the kernel's symbols.";
    if (module_kind == MODULE_USER && has_build_id)
        return "Install the debug symbols, or give `--debug-dir DIR` with your own debug files or "
               "unstripped builds. For a saved profile, `hearth symbolize` takes that option, and "
               "`hearth symbolize --debuginfod` downloads a distribution's.";
    if (module_kind == MODULE_USER)
        return "Install the debug symbols (a -dbgsym or -debuginfo package) or use an unstripped "
               "build, and record again.";
    return "Code that is generated at run time has names only if its runtime publishes them.";
}

void assess_unnamed(struct assessment *a)
{
    const struct stack_quality *stacks = &a->quality->most_unnamed;
    struct finding *f = add_finding(a, "unnamed", stacks->unnamed_leaves);
    if (f->share == 0) {
        APPEND(f->text, "No sample%s is in a function without a name",
               a->has_waits ? " or wait" : "");
    } else if (stacks->of_waits) {
        APPEND(f->text, "%s of the %s is in functions without a name", percent_text(f->share).text,
               stacks->of_waits);
    } else {
        APPEND(f->text, "%s of the samples are in functions without a name",
               percent_text(f->share).text);
    }
    size_t listed = MIN(stacks->unnamed_module_count, (size_t)3);
    uint32_t kind = MODULE_USER;
    bool has_build_id = false;
    for (size_t i = 0; i < listed; i++) {
        const struct unnamed_module *entry = &stacks->unnamed_modules[i];
        const struct module *module = &a->profile->modules.items[entry->module];
        APPEND(f->text, "%s%.80s %s%s", i ? ", " : " (", profile_string(a->profile, module->name),
               percent_text(entry->share).text, i + 1 == listed ? ")" : "");
        kind = i ? kind : module->kind;
        has_build_id |= i == 0 && module->build_id;
    }
    if (stacks->unnamed_frames > 0) {
        APPEND(f->text, "; %s of all frames lack one", percent_text(stacks->unnamed_frames).text);
        APPEND(f->remedy, "%s", naming_remedy(kind, has_build_id));
    }
    APPEND(f->text, ".");
}
