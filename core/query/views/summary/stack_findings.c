#include "core/query/views/summary/stack_findings.h"

#include "core/base/text.h"
#include "core/query/tree/interpreter_frames.h"
#include "core/runtimes/runtime_info.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_STACK_COPY = 65528, MAX_DEEP_COPY = 2 << 20 };

static const struct {
    const char *key, *cause;
} reasons[TRUNCATION_REASONS] = {
    [0] = { "not_given", "for a reason that the file does not record" },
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
    [TRUNCATED_CHAIN_LOST] = { "chain_lost", "because a deferred call chain never arrived" },
    [TRUNCATED_SCRIPT_CHAIN] = { "script_chain",
                                 "where the script's outer frames could not be read" },
    [TRUNCATED_COPY_TIME] = { "copy_time", "to limit the time that copying took from the program" },
};

const char *truncation_key(uint32_t reason)
{
    return reasons[reason].key;
}

/* Advice may only name the options of the tool that made the profile. */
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

/* Returns the advice if the recorded command lacks the flag, and otherwise NULL. */
static const char *advice_if_missing(const struct profile *profile, struct flag_advice wanted)
{
    bool is_missing = wanted.flag && !strstr(profile_fact_text(profile, FACT_COMMAND), wanted.flag);
    return is_missing ? wanted.advice : NULL;
}

/* Where most stacks were truncated. */
struct truncation_site {
    const struct profile *profile;
    const struct module *module;
    const char *module_name, *function_name;
    bool is_deep;
};

/* A stack on which the thread did not start gets a longer copy only once it has needed one. */
static void advise_on_deep_copy(struct finding *f, int64_t copy_bytes)
{
    APPEND(f->remedy,
           "hearth copies up to %" PRId64
           " KB of a stack, and of a coroutine's at first only 64 KB. "
           "The frames that were found are correct.",
           copy_bytes >> 10);
    if (copy_bytes < MAX_DEEP_COPY)
        APPEND(f->remedy, " More locked memory, as with `ulimit -l`, allows up to 2 MB.");
}

static void advise_on_depth(struct finding *f, const struct truncation_site *site)
{
    const struct profile *profile = site->profile;
    int64_t copy_bytes = profile_fact_number(profile, FACT_STACK_COPY_BYTES, MAX_STACK_COPY);
    bool is_small = copy_bytes < MAX_STACK_COPY * 9 / 10;
    const char *no_bpf = profile_fact_text(profile, FACT_NO_BPF_REASON);
    if (copy_bytes > MAX_STACK_COPY) {
        advise_on_deep_copy(f, copy_bytes);
    } else if (is_small && recorder_of(profile) == BY_PERF) {
        APPEND(f->remedy, "Copy more of each stack with `perf record --call-graph dwarf,65528`.");
    } else if (is_small) {
        APPEND(f->remedy, "To copy more of each stack, use --call-graph without a size %s%s.",
               has_fixed_period(profile) ? "and a larger -c" : "and a lower -F",
               was_root(profile) ? "" : ", or allow more locked memory with `ulimit -l`");
    } else if (strcmp(profile_fact_text(profile, FACT_STACK_COPIER), "bpf") == 0) {
        APPEND(f->remedy, "To copy more of each stack, use --call-graph without a size.");
    } else {
        bool has_no_flag =
            site->is_deep || recorder_of(profile) == BY_PERF || site->module->kind == MODULE_JIT;
        APPEND(f->remedy, "The kernel copies no more than 64 KB");
        if (no_bpf[0])
            APPEND(f->remedy, ". BPF copies up to 2 MB, but %.160s.", no_bpf);
        else
            APPEND(f->remedy, "%s.", has_no_flag ? ", so no option helps" : "");
        if (has_no_flag)
            APPEND(f->remedy, " The frames that were found are correct.");
        else
            APPEND(f->remedy,
                   " Beyond the copy, unwinding continues only through code that is built with "
                   "-fno-omit-frame-pointer; most stop in %.80s.",
                   site->module_name);
    }
}

static void advise_on_rules(struct finding *f, const struct truncation_site *site)
{
    const struct profile *profile = site->profile;
    const struct module *module = site->module;
    const struct runtime_info *runtime = runtime_info_of_module(site->module_name);
    struct flag_advice wanted = runtime ? runtime->for_frame_pointers : (struct flag_advice){ 0 };
    const char *advice = advice_if_missing(profile, wanted);
    if (wanted.flag && profile_has_script_functions(profile))
        APPEND(f->remedy,
               "That code had been freed, or its process had exited, before hearth could "
               "read it. The frames that were found are correct.");
    else if (advice)
        APPEND(f->remedy, "%s", advice);
    else if (module->kind == MODULE_JIT || wanted.flag)
        APPEND(f->remedy, "JIT code can be unwound only where its "
                          "compiler keeps frame pointers.");
    else if (module->kind != MODULE_USER)
        APPEND(f->remedy,
               "The recording has no code or no registers for those frames, so no option helps.");
    else if (module->flags & MODULE_FILE_OFFSETS && recorder_of(profile) == BY_PERF)
        APPEND(f->remedy,
               "%.80s could not be read. Open the file where it was recorded, or pass --symfs.",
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

/* Native code that calls into a runtime needs the same remedy as native code that it calls. */
static const char *advice_of_runtime_in_module(const struct truncation_site *site)
{
    const struct profile *profile = site->profile;
    const char *advice = NULL;
    vec_each(function, &profile->functions)
        if (!advice && &profile->modules.items[function->module] == site->module)
            runtime_switches_stacks(profile_string(profile, function->name), &advice);
    return advice;
}

static void advise_on_switch(struct finding *f, const struct truncation_site *site)
{
    bool can_follow = recorder_of(site->profile) == BY_HEARTH && !is_aarch64(site->profile);
    const char *advice = NULL;
    bool is_in_runtime = runtime_switches_stacks(site->function_name, &advice);
    if (!is_in_runtime)
        advice = advice_of_runtime_in_module(site);
    if (can_follow && advice)
        APPEND(f->remedy, "%s", advice);
    else if (can_follow && !is_in_runtime)
        APPEND(f->remedy,
               "The kernel copies only the stack in use. Callers on another stack are found only "
               "through code that is built with -fno-omit-frame-pointer; most stop in %.80s.",
               site->module_name);
    else
        APPEND(f->remedy, "The kernel copies only the stack in use, so no option helps. The frames "
                          "that were found are correct.");
}

static void advise_on_absent_pages(struct finding *f, const struct profile *profile)
{
    APPEND(f->remedy, "A large local buffer that is never written leaves such pages. %s",
           recorder_of(profile) == BY_HEARTH
               ? "hearth maps them in when it first finds them, if it may "
                 "read the program's memory, so record for longer."
               : "Initialise it, or make it smaller.");
    if (is_aarch64(profile))
        APPEND(f->remedy, " On an ARMv8.0 processor a fork without an exec leaves them too.");
}

static const char *advice_for_falling_behind(const struct profile *profile)
{
    if (has_fixed_period(profile))
        return "Sample less often with a larger -c, or fewer events.";
    return "Sample less often with -F.";
}

static void advise_on_truncation(struct finding *f, const struct profile *profile,
                                 const struct main_cause *cause)
{
    const struct function *function = &profile->functions.items[cause->function];
    struct truncation_site site = { .profile = profile,
                                    .module = &profile->modules.items[function->module],
                                    .function_name = profile_string(profile, function->name),
                                    .is_deep = cause->is_deep };
    site.module_name = profile_string(profile, site.module->name);
    switch (cause->reason) {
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
        APPEND(f->remedy, "%s", advice_for_falling_behind(profile));
        break;
    case TRUNCATED_COPY_TIME:
        APPEND(f->remedy,
               "Long copies may take a quarter of the program's time, and those of waits a "
               "twentieth of a CPU's. %s%s",
               advice_for_falling_behind(profile),
               profile_fact(profile, FACT_WAKEUPS) ? " For waits, lower --wait-freq." : "");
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
                   ? "Begin recording before the threads block: a wait that begins during the "
                     "recording has all its registers."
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
    case TRUNCATED_SCRIPT_CHAIN:
        APPEND(f->remedy,
               "hearth reads the innermost 4,096 frames of a script, so no option helps. "
               "The frames that were found are correct.");
        break;
    default:
        APPEND(f->remedy, "They were truncated when they were recorded, so check whether the tool "
                          "that recorded them limits the stack depth.");
    }
}

void assess_truncated(struct assessment *a)
{
    const struct stack_quality *stacks = &a->quality->max_truncated;
    struct finding *f = add_finding(a, "truncated", stacks->truncated);
    if (f->share == 0) {
        /* Only unwinding a copy of the stack proves where the stack ends. */
        bool is_proven =
            recorder_of(a->profile) == BY_HEARTH || profile_fact(a->profile, FACT_STACK_COPY_BYTES);
        APPEND(f->text, "No stack %s truncated.", is_proven ? "was" : "is marked as");
        return;
    }
    if (stacks->wait_label)
        APPEND(f->text,
               "%s of the %s is in stacks that were truncated and appear under " TRUNCATED_NAME,
               percent_text(f->share).text, stacks->wait_label);
    else
        APPEND(f->text, "%s of the stacks were truncated and appear under " TRUNCATED_NAME,
               percent_text(f->share).text);
    size_t listed = 0;
    for (size_t reason = 0; reason < TRUNCATION_REASONS; reason++) {
        double share = stacks->truncated_by[reason];
        if (share > 0)
            APPEND(f->text, "%s %s %s", listed++ ? "," : ":", percent_text(share).text,
                   reasons[reason].cause);
    }
    APPEND(f->text, ".");
    advise_on_truncation(f, a->profile, &stacks->main_cause);
}

static const char *advice_for_kernel_names(const struct profile *profile)
{
    vec_each(notice, &profile->notices)
        if (strcmp(profile_string(profile, notice->kind), "kallsyms") == 0)
            return profile_string(profile, notice->remedy);
    if (recorder_of(profile) == BY_OTHER)
        return "The tool that made this profile has to read the kernel's symbols, which needs root "
               "and kernel.kptr_restrict at 0 or 1.";
    return "The kernel's symbol list omits that code, so no option helps.";
}

static const char *advice_for_jit_names(const struct profile *profile, const struct module *module)
{
    const struct runtime_info *runtime =
        runtime_info_of_module(profile_string(profile, module->name));
    vec_each(function, &profile->functions)
        if (function->flags & FUNCTION_SCRIPT &&
            &profile->modules.items[function->module] == module)
            return "Those functions had moved or been freed, or their process had exited, before "
                   "hearth could read their names.";
    const char *advice = runtime ? advice_if_missing(profile, runtime->for_names) : NULL;
    if (advice)
        return advice;
    return "JIT code has names only if its runtime lists it in a perf "
           "map or a jitdump.";
}

/* The module is NULL if only callers lack names. */
static const char *advice_for_names(const struct profile *profile, const struct module *module)
{
    uint32_t kind = module ? module->kind : MODULE_USER;
    if (kind == MODULE_KERNEL)
        return advice_for_kernel_names(profile);
    if (kind == MODULE_JIT)
        return advice_for_jit_names(profile, module);
    if (kind == MODULE_USER && module && module->build_id)
        return "Install the debug symbols, or pass `--debug-dir DIR` with your own debug files or "
               "unstripped builds. For a saved profile, `hearth symbolize` takes that option, and "
               "`hearth symbolize --debuginfod` downloads a distribution's.";
    if (recorder_of(profile) == BY_OTHER)
        return "The file has no names for them. Give the tool that made it the debug symbols or an "
               "unstripped build.";
    if (kind != MODULE_USER)
        return "The recording has no code mapped at those addresses, so no option helps.";
    if (!module)
        return "Install the debug symbols of native code, and have any JIT runtime write a perf "
               "map.";
    return "Install the debug symbols (a -dbgsym or -debuginfo package) or use an unstripped "
           "build, and record again.";
}

void assess_unnamed(struct assessment *a)
{
    const struct stack_quality *stacks = &a->quality->max_unnamed;
    struct finding *f = add_finding(a, "unnamed", stacks->unnamed_leaves);
    if (f->share == 0) {
        APPEND(f->text, "No sample%s is in a function without a name",
               a->has_waits ? " or wait" : "");
    } else if (stacks->wait_label) {
        APPEND(f->text, "%s of the %s is in functions without a name", percent_text(f->share).text,
               stacks->wait_label);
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
        APPEND(f->remedy, "%s", advice_for_names(a->profile, top));
    }
    APPEND(f->text, ".");
}

static void advise_on_chains(struct finding *f, const struct profile *profile)
{
    const char *no_bpf = profile_fact_text(profile, FACT_NO_BPF_REASON);
    if (profile_fact_number(profile, FACT_CHAINS_AT_SAMPLE, 0))
        APPEND(f->remedy, "Those are from the first moments of a process, before hearth had found "
                          "its interpreter.");
    else if (no_bpf[0])
        APPEND(f->remedy, "BPF reads the script's frames at the sample, but %.160s.", no_bpf);
    else
        APPEND(f->remedy, "As root, hearth uses BPF to read the script's frames at the sample.");
}

void assess_scripts(struct assessment *a)
{
    const struct quality *quality = a->quality;
    if (!profile_has_script_functions(a->profile))
        return;
    struct finding *unread = add_finding(a, "script_not_read", quality->max_unread_script);
    APPEND(unread->text,
           "%s of the stacks have " UNREAD_SCRIPT_NAME " in place of a script's functions.",
           percent_text(unread->share).text);
    struct finding *unmatched = add_finding(a, "callee_not_matched", quality->max_unmatched_callee);
    APPEND(unmatched->text,
           "%s of the stacks end in " UNMATCHED_CALLEE_NAME
           ", because the script had moved on before it was read.",
           percent_text(unmatched->share).text);
    if (unread->share > 0)
        advise_on_chains(unread, a->profile);
    if (unmatched->share > 0)
        advise_on_chains(unmatched, a->profile);
}
