/* Recordings of one command stay apart as runs, so that a comparison can measure how they vary.
 * Anything else adds up to one run, which keeps the worst ending. */
#include "core/profile/runs.h"
#include "core/base/text.h"
#include "core/profile/labels.h"
#include "core/profile/merge/parts.h"

static struct run sum_of_runs(const struct merge *merge)
{
    struct run sum = { .number = 1 };
    vec_each(part, &merge->parts) {
        if (!profile_run_count(part->copier.from))
            sum.flags |= RUN_PARTLY_RECORDED;
        for (size_t i = 0; i < profile_run_count(part->copier.from); i++) {
            struct run run = profile_run(part->copier.from, i);
            if (run_ending(run) == RUN_CRASHED)
                return (struct run){ .number = 1, .status = run.status };
            sum.status = MAX(sum.status, run.status);
            sum.flags |= run.flags;
        }
    }
    return sum;
}

static void number_runs(struct merge *merge, struct part *part)
{
    const struct profile *from = part->copier.from;
    for (size_t i = 0; i < profile_run_count(from); i++) {
        struct run run = profile_run(from, i);
        uint32_t number = (uint32_t)merge->builder.profile->runs.count + 1;
        merge->builder.failed |= !map_put(&part->run_numbers, run.number, number);
        run.number = number;
        builder_row(&merge->builder, TABLE_RUNS, &run);
    }
}

void merge_runs(struct merge *merge)
{
    const char *command = profile_fact_text(merge->parts.items[0].copier.from, FACT_COMMAND);
    bool is_one_command = true, has_runs = false;
    vec_each(part, &merge->parts) {
        const struct profile *from = part->copier.from;
        has_runs |= profile_run_count(from) > 0;
        is_one_command &=
            profile_run_count(from) && strcmp(profile_fact_text(from, FACT_COMMAND), command) == 0;
    }
    if (!has_runs)
        return;
    if (!is_one_command) {
        struct run sum = sum_of_runs(merge);
        builder_row(&merge->builder, TABLE_RUNS, &sum);
        return;
    }
    vec_each(part, &merge->parts)
        number_runs(merge, part);
    merge->labels_runs = true;
}

static label_set_id add_run_label(struct builder *to, label_set_id set, uint32_t number)
{
    struct sample_label labels[MAX_LABELS] = { {
        .key = builder_string(to, RUN_LABEL),
        .value = builder_string(to, decimal_text(number, 0).text),
        .flags = LABEL_IS_NUMBER,
    } };
    size_t count = 1;
    labels_each(label, to->profile, set)
        if (label->key != labels[0].key && count < MAX_LABELS)
            labels[count++] = *label;
    return builder_labels(to, labels, count);
}

label_set_id merge_labels_with_run(struct merge *merge, struct part *part, label_set_id set)
{
    const struct profile *from = part->copier.from;
    uint32_t result = map_get(&part->labels_with_run, set);
    if (result != MAP_ABSENT)
        return result;
    uint32_t own =
        profile_run_count(from) == 1 ? profile_run(from, 0).number : run_of_labels(from, set);
    uint32_t number = map_get(&part->run_numbers, own);
    result = copy_id(&part->copier, TABLE_LABELS, set);
    if (number != MAP_ABSENT)
        result = add_run_label(&merge->builder, result, number);
    merge->builder.failed |= !map_put(&part->labels_with_run, set, result);
    return result;
}
