/* The result keeps a fact only if all its inputs have it, and it is true of any part of them. */
#include "core/history/sum/parts.h"

#include <string.h>

static bool holds_for_any_part(const char *key)
{
    static const char *const keys[] = {
        FACT_COMMAND,
        FACT_HOST,
        FACT_COMMIT,
        FACT_KERNEL,
        FACT_ARCH,
        FACT_RECORDER,
        FACT_CPUS,
        FACT_STACK_COPY_BYTES,
        FACT_STACK_COPIER,
        FACT_NO_BPF_REASON,
        FACT_CHAINS_AT_SAMPLE,
        FACT_AS_ROOT,
        FACT_KERNEL_SAMPLED,
        FACT_WAKEUPS,
        FACT_SWITCH_CPUS,
        FACT_CODE_LIMIT_BYTES,
        FACT_IMPORTED_FROM,
        FACT_SOURCE_LIMIT_BYTES,
        FACT_SAMPLE_IS,
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return false;
}

static struct shared_fact *find_fact(struct part *part, const char *key)
{
    struct sum *sum = part->sum;
    vec_each(shared, &sum->facts)
        if (strcmp(profile_string(sum->builder.profile, shared->fact.key), key) == 0)
            return shared;
    return NULL;
}

void part_add_facts(struct part *part)
{
    struct sum *sum = part->sum;
    const struct profile *from = part->profile;
    vec_each(fact, &from->facts) {
        const char *key = profile_string(from, fact->key), *text = profile_string(from, fact->text);
        if (!holds_for_any_part(key) || profile_fact(from, key) != fact)
            continue;
        struct shared_fact *shared = find_fact(part, key);
        if (shared) {
            shared->inputs +=
                shared->fact.number == fact->number &&
                strcmp(profile_string(sum->builder.profile, shared->fact.text), text) == 0;
            continue;
        }
        struct shared_fact first = { .fact.number = fact->number, .inputs = 1 };
        first.fact.key = copy_string(&part->copier, fact->key);
        first.fact.text = copy_string(&part->copier, fact->text);
        sum->builder.failed |= !vec_push(&sum->facts, first);
    }
}

void sum_finish_facts(struct sum *sum)
{
    struct builder *builder = &sum->builder;
    vec_each(shared, &sum->facts) {
        if (shared->inputs == sum->inputs)
            builder_row(builder, TABLE_FACTS, &shared->fact);
        else if (strcmp(profile_string(builder->profile, shared->fact.key), FACT_SAMPLE_IS) == 0)
            builder_fact_text(builder, FACT_SAMPLE_IS, "record"); /* some are no samples */
    }
}
