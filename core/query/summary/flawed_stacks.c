/* Stacks that were cut short, and functions without names. */
#include "core/base/text.h"
#include "core/query/summary/assessment.h"

#include <string.h>

enum { LARGEST_STACK_COPY = 65528 };

static const struct {
    const char *key, *cause;
} reasons[TRUNCATION_REASONS] = {
    [0] = { "not_given", "for a reason that the file does not give" },
    [TRUNCATED_COPY_LIMIT] = { "copy_limit", "deeper than the stack copy" },
    [TRUNCATED_NO_RULE] = { "no_rule", "in code without unwind information" },
    [TRUNCATED_FELL_BEHIND] = { "fell_behind", "while the recorder was behind" },
    [TRUNCATED_BAD_RETURN] = { "bad_return", "at a bad return address" },
    [TRUNCATED_SIGNAL_STACK] = { "signal_stack", "in a signal handler on an alternate stack" },
    [TRUNCATED_STACK_SWITCH] = { "stack_switch", "where the program had switched stacks" },
    [TRUNCATED_ABSENT_PAGE] = { "absent_page", "at a stack page that was not in memory" },
    [TRUNCATED_NO_REGISTERS] = { "no_registers", "for lack of a blocked thread's registers" },
    [TRUNCATED_SKID] = { "skid", "because the thread had moved on from a precise event" },
    [TRUNCATED_CHAIN_LIMIT] = { "chain_limit", "longer than the kernel's call chain" },
    [TRUNCATED_CHAIN_LOST] = { "chain_lost", "because a deferred call chain never came" },
};

const char *truncation_key(uint32_t reason)
{
    return reasons[reason].key;
}

/* A remedy may only name the options of the tool that made the profile. */
enum recorder { BY_HEARTH, BY_PERF, BY_OTHER };

static enum recorder recorder_of(const struct profile *profile)
{
    const char *format = profile_fact_text(profile, FACT_IMPORTED_FROM);
    if (!format[0])
        return BY_HEARTH;
    return strcmp(format, "perf.data") == 0 ? BY_PERF : BY_OTHER;
}

static bool was_root(const struct profile *profile)
{
    return profile_fact_number(profile, FACT_AS_ROOT, 0) == 1;
}

static bool is_aarch64(const struct profile *profile)
{
    return strcmp(profile_fact_text(profile, FACT_ARCH), "aarch64") == 0;
}

static bool is_java(const struct profile *profile, const struct module *module)
{
    const char *name = profile_string(profile, module->name);
    return strcmp(name, "java-jit") == 0 || strcmp(name, "libjvm.so") == 0;
}

/* Where most stacks were cut. */
struct cut_site {
    const struct profile *profile;
    const struct module *module;
    const char *module_name, *function_name;
    bool is_deep;
};

static bool is_go_runtime(const struct cut_site *site)
{
    return after_prefix(site->function_name, "runtime.") != NULL;
}

static void advise_on_depth(struct finding *f, const struct cut_site *site)
{
    const struct profile *profile = site->profile;
    bool is_small = profile_fact_number(profile, FACT_STACK_COPY_BYTES, LARGEST_STACK_COPY) <
                    LARGEST_STACK_COPY * 9 / 10;
    if (is_small && recorder_of(profile) == BY_PERF) {
        APPEND(f->remedy, "Copy more of each stack with `perf record --call-graph dwarf,65528`.");
    } else if (is_small) {
        APPEND(f->remedy, "More of each stack is copied with no size in --call-graph, %s%s.",
               has_fixed_period(profile) ? "and a larger -c" : "and a lower -F",
               was_root(profile) ? "" : ", or with more locked memory from `ulimit -l`");
    } else if (site->is_deep || recorder_of(profile) == BY_PERF ||
               site->module->kind == MODULE_JIT) {
        APPEND(f->remedy, "The kernel copies no more than 64 KB, so no option helps. The frames "
                          "that were found are right.");
    } else {
        APPEND(f->remedy,
               "The kernel copies no more than 64 KB. Past that, stacks go on only through code "
               "that is built with -fno-omit-frame-pointer; most stop in %.80s.",
               site->module_name);
    }
}

static void advise_on_rules(struct finding *f, const struct cut_site *site)
{
    const struct profile *profile = site->profile;
    const struct module *module = site->module;
    if (is_java(profile, module) &&
        !strstr(profile_fact_text(profile, FACT_COMMAND), "-XX:+PreserveFramePointer"))
        APPEND(f->remedy, "Start Java with -XX:+PreserveFramePointer.");
    else if (module->kind == MODULE_JIT || is_java(profile, module))
        APPEND(f->remedy, "Code that is generated at run time can be followed only where its "
                          "compiler keeps frame pointers.");
    else if (module->kind != MODULE_USER)
        APPEND(f->remedy,
               "The recording knows of no code or no registers there, so no option helps.");
    else if (module->flags & MODULE_FILE_OFFSETS && recorder_of(profile) == BY_PERF)
        APPEND(f->remedy,
               "%.80s could not be read. Open the file where it was recorded, or give --symfs.",
               site->module_name);
    else if (module->flags & MODULE_FILE_OFFSETS)
        APPEND(f->remedy, "%.80s could not be read. Keep it in place and readable while recording.",
               site->module_name);
    else
        APPEND(f->remedy,
               "Most stop in %.80s. Install its debug symbols, or build it with "
               "-fasynchronous-unwind-tables and give its assembly CFI directives.",
               site->module_name);
}

static void advise_on_switch(struct finding *f, const struct cut_site *site)
{
    bool can_follow = recorder_of(site->profile) == BY_HEARTH && !is_aarch64(site->profile);
    if (can_follow && strcmp(site->function_name, "runtime.asmcgocall") == 0)
        APPEND(f->remedy,
               "Go's frames are found only through C code that keeps frame pointers. Build "
               "with CGO_CFLAGS='-O2 -g -fno-omit-frame-pointer', and the C libraries that it "
               "calls likewise.");
    else if (can_follow && !is_go_runtime(site))
        APPEND(f->remedy,
               "The kernel copies only the stack in use. Callers on another are found only "
               "through code that is built with -fno-omit-frame-pointer; most stop in %.80s.",
               site->module_name);
    else
        APPEND(f->remedy, "The kernel copies only the stack in use, so no option helps. The frames "
                          "that were found are right.");
}

static void advise_on_absent_pages(struct finding *f, const struct profile *profile)
{
    APPEND(f->remedy, "A large local buffer that is never written leaves such pages. %s",
           recorder_of(profile) == BY_HEARTH ? "hearth maps them once it meets them, if it may "
                                               "read the program's memory, so record for longer."
                                             : "Initialise it, or make it smaller.");
    if (is_aarch64(profile))
        APPEND(f->remedy, " On an ARMv8.0 processor a fork without an exec does too.");
}

static const char *remedy_for_falling_behind(const struct profile *profile)
{
    if (has_fixed_period(profile))
        return "Sample less often with a larger -c, or fewer events.";
    return "Sample less often with -F.";
}

static void advise_on_cuts(struct finding *f, const struct profile *profile,
                           const struct usual_cut *cut)
{
    const struct function *function = &profile->functions.items[cut->function];
    struct cut_site site = { .profile = profile,
                             .module = &profile->modules.items[function->module],
                             .function_name = profile_string(profile, function->name),
                             .is_deep = cut->is_deep };
    site.module_name = profile_string(profile, site.module->name);
    switch (cut->reason) {
    case TRUNCATED_COPY_LIMIT:
        advise_on_depth(f, &site);
        break;
    case TRUNCATED_NO_RULE:
        advise_on_rules(f, &site);
        break;
    case TRUNCATED_STACK_SWITCH:
        advise_on_switch(f, &site);
        break;
    case TRUNCATED_FELL_BEHIND:
        APPEND(f->remedy, "%s", remedy_for_falling_behind(profile));
        break;
    case TRUNCATED_BAD_RETURN:
        APPEND(f->remedy,
               "Most stop at %.80s in %.80s. If that is assembly, give it CFI directives that say "
               "where its return address is, or `.cfi_undefined` if it has no caller.",
               site.function_name, site.module_name);
        break;
    case TRUNCATED_SIGNAL_STACK:
        APPEND(f->remedy, "The kernel copies only the stack in use. If the handler is yours, "
                          "install it without SA_ONSTACK while you profile.");
        break;
    case TRUNCATED_ABSENT_PAGE:
        advise_on_absent_pages(f, profile);
        break;
    case TRUNCATED_NO_REGISTERS:
        APPEND(f->remedy, "%s",
               was_root(profile)
                   ? "Begin recording before the waits do: a wait that begins later has all its "
                     "registers."
                   : "Record as root, which gets all the registers of each wait as it begins.");
        break;
    case TRUNCATED_SKID:
        APPEND(f->remedy, "Name the event without :p or :P, so that the address and the stack are "
                          "taken at one moment.");
        break;
    case TRUNCATED_CHAIN_LIMIT:
        APPEND(f->remedy, "Raise kernel.perf_event_max_stack with sysctl, and record again.");
        break;
    case TRUNCATED_CHAIN_LOST:
        APPEND(f->remedy, "Record without deferring, as with `perf record --call-graph fp`.");
        break;
    default:
        APPEND(f->remedy, "They were cut when they were recorded, so look for the cause and a "
                          "limit on depth in the tool that did that.");
    }
}

void assess_truncated(struct assessment *a)
{
    const struct stack_quality *stacks = &a->quality->most_truncated;
    struct finding *f = add_finding(a, "truncated", stacks->truncated);
    if (f->share == 0) {
        /* Only a walk of a stack's copy proves where the stack ends. */
        bool is_proven =
            recorder_of(a->profile) == BY_HEARTH || profile_fact(a->profile, FACT_STACK_COPY_BYTES);
        APPEND(f->text, "No stack %s cut short.", is_proven ? "was" : "is marked as");
        return;
    }
    if (stacks->of_waits)
        APPEND(f->text,
               "%s of the %s is in stacks that were cut short and sit under " TRUNCATED_NAME,
               percent_text(f->share).text, stacks->of_waits);
    else
        APPEND(f->text, "%s of the stacks were cut short and sit under " TRUNCATED_NAME,
               percent_text(f->share).text);
    size_t listed = 0;
    for (size_t reason = 0; reason < TRUNCATION_REASONS; reason++) {
        double share = stacks->truncated_by[reason];
        if (share > 0)
            APPEND(f->text, "%s %s %s", listed++ ? "," : ":", percent_text(share).text,
                   reasons[reason].cause);
    }
    APPEND(f->text, ".");
    advise_on_cuts(f, a->profile, &stacks->usual_cut);
}

static const char *kernel_naming_remedy(const struct profile *profile)
{
    vec_each(notice, &profile->notices)
        if (strcmp(profile_string(profile, notice->kind), "kallsyms") == 0)
            return profile_string(profile, notice->remedy);
    if (recorder_of(profile) == BY_OTHER)
        return "The tool that made this profile has to read the kernel's symbols, which needs root "
               "and kernel.kptr_restrict at 0 or 1.";
    return "The kernel's list of symbols leaves that code out, so no option helps.";
}

static const char *jit_naming_remedy(const struct profile *profile, const struct module *module)
{
    static const struct {
        const char *module, *flag, *remedy;
    } runtimes[] = {
        { "java-jit", "+DumpPerfMapAtExit",
          "Start Java 16 or later with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, and "
          "record it to its exit." },
        { "node-jit", "--perf-basic-prof",
          "Start Node with --perf-basic-prof --interpreted-frames-native-stack." },
        { "python-jit", "-X perf", "Start Python with -X perf." },
        { "dotnet-jit", "PerfMapEnabled=1",
          "Start .NET with DOTNET_PerfMapEnabled=1 in its environment." },
    };
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (strcmp(profile_string(profile, module->name), runtimes[i].module) == 0 &&
            !strstr(profile_fact_text(profile, FACT_COMMAND), runtimes[i].flag))
            return runtimes[i].remedy;
    return "Code that is generated at run time has names only if its runtime lists it in a perf "
           "map or a jitdump.";
}

/* The module is NULL if only callers lack names. */
static const char *naming_remedy(const struct profile *profile, const struct module *module)
{
    uint32_t kind = module ? module->kind : MODULE_USER;
    if (kind == MODULE_KERNEL)
        return kernel_naming_remedy(profile);
    if (kind == MODULE_JIT)
        return jit_naming_remedy(profile, module);
    if (kind == MODULE_USER && module && module->build_id)
        return "Install the debug symbols, or give `--debug-dir DIR` with your own debug files or "
               "unstripped builds. For a saved profile, `hearth symbolize` takes that option, and "
               "`hearth symbolize --debuginfod` downloads a distribution's.";
    if (recorder_of(profile) == BY_OTHER)
        return "The file has no names for them. Give the tool that made it the debug symbols or an "
               "unstripped build.";
    if (kind != MODULE_USER)
        return "The recording knows of no code at those addresses, so no option helps.";
    if (!module)
        return "Install the debug symbols of native code, and have a runtime that generates code "
               "write its perf map.";
    return "Install the debug symbols (a -dbgsym or -debuginfo package) or use an unstripped "
           "build, and record again.";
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
    for (size_t i = 0; i < listed; i++) {
        const struct unnamed_module *entry = &stacks->unnamed_modules[i];
        const struct module *module = &a->profile->modules.items[entry->module];
        APPEND(f->text, "%s%.80s %s%s", i ? ", " : " (", profile_string(a->profile, module->name),
               percent_text(entry->share).text, i + 1 == listed ? ")" : "");
    }
    if (stacks->unnamed_frames > 0) {
        APPEND(f->text, "; %s of all frames lack one", percent_text(stacks->unnamed_frames).text);
        const struct module *top =
            listed ? &a->profile->modules.items[stacks->unnamed_modules[0].module] : NULL;
        APPEND(f->remedy, "%s", naming_remedy(a->profile, top));
    }
    APPEND(f->text, ".");
}
