/* The result keeps a fact only in a form that is true of all its parts. */
#include "core/base/buffer.h"
#include "core/base/text.h"
#include "core/profile/merge/parts.h"

#include <string.h>

enum rule { IF_ALL_AGREE, BY_CLOCKS, LIST, SUM, SUM_OF_ANY, LARGEST, FROM_ANY, COUNT_NOUN };
enum { MAX_LISTED = 4 };

static enum rule rule_for(const char *key)
{
    static const struct {
        const char *key;
        enum rule rule;
    } rules[] = {
        { FACT_START_UNIX_NS, BY_CLOCKS },
        { FACT_START_MONOTONIC_NS, BY_CLOCKS },
        { FACT_DURATION_NS, BY_CLOCKS },
        { FACT_COMMAND, LIST },
        { FACT_HOST, LIST },
        { FACT_TASKS, SUM },
        { FACT_CPU_TIME_NS, SUM },
        { FACT_SYSTEM_TIME_NS, SUM },
        { FACT_CODE_LIMIT_BYTES, LARGEST },
        { FACT_SOURCE_LIMIT_BYTES, LARGEST },
        { FACT_SAMPLE_IS, COUNT_NOUN },
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (strcmp(key, rules[i].key) == 0)
            return rules[i].rule;
    if (starts_with(key, FACT_LOST_OF))
        return SUM_OF_ANY;
    return strchr(key, ':') ? FROM_ANY : IF_ALL_AGREE;
}

static void list_texts(struct merge *merge, const char *key)
{
    SCOPED(interner_free) struct interner seen = { 0 };
    SCOPED(buffer_free) struct buffer list = { 0 };
    vec_each(part, &merge->parts) {
        const char *text = profile_fact_text(part->copier.from, key);
        size_t known = seen.entries.count;
        merge->builder.failed |= text[0] && interner_add(&seen, text, strlen(text)) == MAP_ABSENT;
        if (seen.entries.count > known && known < MAX_LISTED)
            buffer_printf(&list, "%s%s", known ? " + " : "", text);
    }
    if (seen.entries.count > MAX_LISTED)
        buffer_printf(&list, " + %zu more", seen.entries.count - MAX_LISTED);
    merge->builder.failed |= list.failed;
    builder_fact_text(&merge->builder, key, buffer_text(&list));
}

/* CPU time is compared with the first event, so that must be every part's. */
static bool leads_with(const struct profile *profile, const struct profile *result)
{
    return profile->events.count && result->events.count &&
           strcmp(profile_string(profile, profile->events.items[0].name),
                  profile_string(result, result->events.items[0].name)) == 0;
}

static void combine(struct merge *merge, const char *key, enum rule rule, struct part *first)
{
    struct fact fact = *profile_fact(first->copier.from, key);
    const char *text = profile_string(first->copier.from, fact.text);
    /* Of several hosts, each has CPUs that are not recorded while another is. */
    bool holds = merge->is_one_host || strcmp(key, FACT_ALL_SWITCHES) != 0;
    vec_each(part, &merge->parts) {
        const struct profile *from = part->copier.from;
        const struct fact *own = profile_fact(from, key);
        if (part == first)
            continue;
        if (rule == LARGEST && own)
            fact.number = MAX(fact.number, own->number);
        else if (rule == SUM_OF_ANY && own)
            holds &= !__builtin_add_overflow(fact.number, own->number, &fact.number);
        else if (rule == SUM)
            holds = holds && own && leads_with(from, merge->builder.profile) &&
                    !__builtin_add_overflow(fact.number, own->number, &fact.number);
        else if (rule == IF_ALL_AGREE || rule == COUNT_NOUN)
            holds = holds && own && own->number == fact.number &&
                    strcmp(profile_string(from, own->text), text) == 0;
    }
    if (holds)
        copy_row(&first->copier, TABLE_FACTS, &fact);
    else if (rule == COUNT_NOUN) /* a sum of samples and of lines is no count of samples */
        builder_fact_text(&merge->builder, key, "record");
}

void merge_facts(struct merge *merge)
{
    SCOPED(interner_free) struct interner done = { 0 };
    vec_each(part, &merge->parts) {
        vec_each(fact, &part->copier.from->facts) {
            const char *key = profile_string(part->copier.from, fact->key);
            enum rule rule = rule_for(key);
            size_t known = done.entries.count;
            merge->builder.failed |= interner_add(&done, key, strlen(key)) == MAP_ABSENT;
            if (rule == FROM_ANY)
                copy_row(&part->copier, TABLE_FACTS, fact);
            else if (done.entries.count > known && rule == LIST)
                list_texts(merge, key);
            else if (done.entries.count > known && rule != BY_CLOCKS)
                combine(merge, key, rule, part);
        }
    }
}
