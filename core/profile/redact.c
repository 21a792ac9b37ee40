#include "core/profile/redact.h"

#include "core/base/text.h"
#include "core/commands/program_name.h"
#include "core/profile/copy.h"
#include "core/profile/display_names.h"
#include "core/profile/labels.h"
#include "core/profile/redact_names.h"
#include "core/profile/runs.h"

#include <string.h>

const char *const omission_names[] = { "source", "code", "commands", NULL };

struct redaction {
    uint32_t omissions;
    struct builder builder;
    struct copier copier;
    struct rewritten_profile rewritten;
    u32_vec public_sets; /* by label set: its copy plus 1, or 0; empty if no label is hidden */
};

static void redaction_free(struct redaction *r)
{
    rewritten_profile_free(&r->rewritten);
    vec_free(&r->public_sets);
    copier_free(&r->copier);
    profile_free(r->builder.profile);
    builder_free(&r->builder);
}

bool profile_has_fields(const struct profile *profile)
{
    vec_each(event, &profile->events)
        if (event->columns & SAMPLE_FIELDS)
            return true;
    return false;
}

static label_set_id copy_run_label(struct redaction *r, label_set_id set)
{
    uint32_t number = run_of_labels(r->copier.from, set);
    if (!number)
        return 0;
    struct sample_label label = {
        .key = builder_string(&r->builder, RUN_LABEL),
        .value = builder_string(&r->builder, decimal_text(number, 0).text),
        .flags = LABEL_IS_NUMBER,
    };
    return builder_labels(&r->builder, &label, 1);
}

static bool has_private_labels(const struct profile *profile)
{
    vec_each(label, &profile->labels)
        if (label->flags & LABEL_IS_PRIVATE)
            return true;
    return false;
}

static label_set_id copy_public_labels(struct redaction *r, label_set_id set)
{
    if (r->public_sets.items[set])
        return r->public_sets.items[set] - 1;
    struct sample_label kept[MAX_LABELS];
    size_t count = 0;
    labels_each(label, r->copier.from, set) {
        if (label->flags & LABEL_IS_PRIVATE)
            continue;
        kept[count] = *label;
        kept[count].key = copy_string(&r->copier, label->key);
        kept[count].value = copy_string(&r->copier, label->value);
        kept[count++].unit = copy_string(&r->copier, label->unit);
    }
    label_set_id copy = builder_labels(&r->builder, kept, count);
    r->public_sets.items[set] = copy + 1;
    return copy;
}

static void copy_event(struct redaction *r, const struct event *from)
{
    struct event event = *from;
    struct samples samples = from->samples;
    if (r->omissions & (OMIT_COMMANDS | OMIT_FIELDS)) {
        event.columns &= ~(uint32_t)SAMPLE_FIELDS;
        samples.fields = NULL;
    }
    /* A comparison measures its noise between runs, so it needs to know each sample's run. */
    bool keeps_only_runs =
        (r->omissions & OMIT_COMMANDS) && samples.labels && profile_run_count(r->copier.from) > 1;
    if (r->omissions & OMIT_COMMANDS) {
        if (!keeps_only_runs)
            event.columns &= ~(uint32_t)SAMPLE_LABELS;
        samples.labels = NULL;
    }
    bool keeps_only_public = samples.labels && r->public_sets.count;
    if (keeps_only_public)
        samples.labels = NULL;
    uint32_t index = copy_row(&r->copier, TABLE_EVENTS, &event);
    for (size_t row = 0; row < samples.rows; row++) {
        struct sample sample = copy_sample(&r->copier, &samples, row);
        if (keeps_only_runs)
            sample.labels = copy_run_label(r, from->samples.labels[row]);
        else if (keeps_only_public)
            sample.labels = copy_public_labels(r, from->samples.labels[row]);
        builder_sample(&r->builder, index, &sample);
    }
}

static void copy_code(struct redaction *r)
{
    vec_each(code, &r->copier.from->code)
        if (!(r->omissions & OMIT_KERNEL_POINTERS) || !is_kernel_address(code->address))
            copy_row(&r->copier, TABLE_CODE, code);
}

/* A text counts as a command line unless it is known not to be one, and so does a path in a key. */
static bool may_quote_command(const struct profile *profile, const struct fact *fact)
{
    static const char *const harmless[] = { FACT_HOST,          FACT_KERNEL,        FACT_ARCH,
                                            FACT_RECORDER,      FACT_IMPORTED_FROM, FACT_SAMPLE_IS,
                                            FACT_ARGUMENTS_FROM };
    const char *key = profile_string(profile, fact->key);
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (strcmp(key, harmless[i]) == 0)
            return false;
    return fact->text ||
           (strchr(key, '/') && strncmp(key, FACT_LOST_OF, strlen(FACT_LOST_OF)) != 0);
}

static void copy_program(struct redaction *r, const struct fact *command)
{
    SCOPED(free_pointer)
    char *program = command_without_arguments(profile_string(r->copier.from, command->text));
    r->builder.failed |= !program;
    builder_fact_text(&r->builder, FACT_COMMAND, program);
}

static void copy_facts(struct redaction *r)
{
    const struct profile *from = r->copier.from;
    const struct fact *command = profile_fact(from, FACT_COMMAND);
    vec_each(fact, &from->facts) {
        if ((r->omissions & OMIT_COMMANDS) && may_quote_command(from, fact))
            continue;
        if (!(r->omissions & OMIT_ARGUMENTS) ||
            strcmp(profile_string(from, fact->key), FACT_COMMAND) != 0)
            copy_row(&r->copier, TABLE_FACTS, fact);
        else if (fact == command)
            copy_program(r, fact);
    }
    /* `hearth symbolize` keeps to these, so it does not put back what was taken out. */
    if (r->omissions & OMIT_CODE)
        builder_fact_number(&r->builder, FACT_CODE_LIMIT_BYTES, 0);
    if (r->omissions & OMIT_SOURCE)
        builder_fact_number(&r->builder, FACT_SOURCE_LIMIT_BYTES, 0);
}

/* For the kinds of notice that quote an input's lines or its name; NULL for the others. */
static const char *text_without_quotes(const char *kind)
{
    static const char *const texts[][2] = {
        { IMPORT_WARNING "preamble", "Lines above the data were passed over." },
        { IMPORT_WARNING "lost", "Samples are missing, as perf said." },
        { INCOMPLETE_NOTICE, "This was made from a file that was not whole." },
        { MERGE_NOTICE, "This was merged from several files, which may have changed its times, "
                        "CPUs and IDs." },
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (strcmp(kind, texts[i][0]) == 0)
            return texts[i][1];
    return NULL;
}

static void copy_notices(struct redaction *r)
{
    const struct profile *from = r->copier.from;
    vec_each(notice, &from->notices) {
        const char *kind = profile_string(from, notice->kind);
        /* A line above the data is often the command that made it. */
        bool hides_quotes =
            (r->omissions & OMIT_COMMANDS) ||
            ((r->omissions & OMIT_ARGUMENTS) && strcmp(kind, IMPORT_WARNING "preamble") == 0);
        const char *plain = hides_quotes ? text_without_quotes(kind) : NULL;
        if (plain)
            builder_notice(&r->builder, kind, plain, profile_string(from, notice->remedy));
        else
            copy_row(&r->copier, TABLE_NOTICES, notice);
    }
}

static void copy_process_facts(struct redaction *r)
{
    vec_each(row, &r->copier.from->process_facts) {
        struct process_fact fact = *row;
        if (r->omissions & (OMIT_COMMANDS | OMIT_ARGUMENTS))
            fact.text = 0;
        copy_row(&r->copier, TABLE_PROCESS_FACTS, &fact);
    }
}

/* The switch has no default, so that the compiler asks what each new table may reveal. */
static void redact_table(struct redaction *r, enum table_id table)
{
    switch (table) {
    case TABLE_LOCATIONS: /* Those in no stack exist only for the machine code. */
        if (!(r->omissions & OMIT_CODE))
            copy_table(&r->copier, table);
        break;
    case TABLE_EVENTS:
        vec_each(event, &r->copier.from->events)
            copy_event(r, event);
        break;
    case TABLE_CODE:
        if (!(r->omissions & OMIT_CODE))
            copy_code(r);
        break;
    case TABLE_SOURCES:
        if (!(r->omissions & OMIT_SOURCE))
            copy_table(&r->copier, table);
        break;
    case TABLE_NOTICES:
        copy_notices(r);
        break;
    case TABLE_FACTS:
        copy_facts(r);
        break;
    case TABLE_PROCESS_FACTS:
        copy_process_facts(r);
        break;
    case TABLE_MODULES:
    case TABLE_PROCESSES:
    case TABLE_GAUGES:
    case TABLE_FREES:
    case TABLE_STACKS:
    case TABLE_THREADS:
    case TABLE_RUNS:
    case TABLE_LOSSES:
    case TABLE_THREAD_STATES:
    case TABLE_WAKEUPS:
    case TABLE_COUNTERS:
        copy_table(&r->copier, table);
        break;
    case TABLE_FUNCTIONS:
    case TABLE_FRAMES:
    case TABLE_LABELS:
        break; /* These rows are copied when another row refers to them. */
    }
}

static struct rewrites rewrites_for(uint32_t omissions)
{
    return (struct rewrites){ .source = omissions & OMIT_SOURCE,
                              .arguments = omissions & (OMIT_COMMANDS | OMIT_ARGUMENTS),
                              .programs = omissions & OMIT_COMMANDS,
                              .kernel_pointers = omissions & OMIT_KERNEL_POINTERS,
                              .keeps_fields = !(omissions & (OMIT_COMMANDS | OMIT_FIELDS)) };
}

struct profile *profile_redact(const struct profile *profile, uint32_t omissions, struct error *err)
{
    SCOPED(redaction_free) struct redaction r = { omissions, { profile_new() } };
    r.copier = (struct copier){ &r.rewritten.profile, &r.builder };
    r.builder.failed = !r.builder.profile ||
                       !profile_rewrite(&r.rewritten, profile, rewrites_for(omissions)) ||
                       !copier_begin(&r.copier);
    if ((omissions & OMIT_PRIVATE_LABELS) && has_private_labels(profile))
        r.builder.failed |= !vec_resize(&r.public_sets, profile->labels.count);
    if (!builder_check(&r.builder, err))
        return NULL;
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        redact_table(&r, table);
    r.builder.failed = r.builder.failed || !profile_set_display_names(r.builder.profile);
    if (!builder_check(&r.builder, err))
        return NULL;
    struct profile *result = r.builder.profile;
    r.builder.profile = NULL;
    result->ending = profile->ending;
    result->ending_offset = profile->ending_offset;
    return result;
}
