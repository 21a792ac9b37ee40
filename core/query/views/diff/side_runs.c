#include "core/query/views/diff/side_runs.h"

#include "core/query/views/diff/noise_model.h"

static enum side_kind kind_of(const struct side_runs *runs, const struct profile *profile,
                              const struct selection *selection)
{
    if (!runs->runs.count)
        return !selection->timed && profile_fact(profile, FACT_IMPORTED_FROM) ? SIDE_IMPORTED
                                                                              : SIDE_WINDOW;
    enum side_kind kind = SIDE_COMPLETE;
    vec_each(run, &runs->runs) {
        if (run_ending(*run) == RUN_CRASHED)
            return SIDE_CRASHED;
        if (run->flags & RUN_PARTLY_RECORDED)
            kind = SIDE_WINDOW;
        else if (run_ending(*run) == RUN_INTERRUPTED && kind == SIDE_COMPLETE)
            kind = SIDE_INTERRUPTED;
    }
    return kind;
}

static bool assign_batches(struct side_runs *runs, const struct profile *profile)
{
    SCOPED(map_free) struct map batch_of_number = { 0 };
    size_t count = runs->runs.count;
    for (size_t i = 0; i < count; i++)
        if (!map_put(&batch_of_number, runs->runs.items[i].number,
                     (uint32_t)batch_of_run(i, count)))
            return false;
    if (!vec_resize(&runs->batch_of_labels, profile->labels.count))
        return false;
    for (label_set_id set = 0; set < profile->labels.count; set++) {
        uint32_t batch = map_get(&batch_of_number, run_of_labels(profile, set));
        runs->batch_of_labels.items[set] = batch == MAP_ABSENT ? 0 : batch;
    }
    return true;
}

bool side_runs_find(struct side_runs *runs, const struct profile *profile,
                    const struct selection *selection)
{
    for (size_t i = 0; !selection->timed && i < profile_run_count(profile); i++) {
        struct run run = profile_run(profile, i);
        if (selection_allows_run(selection, run.number) && !vec_push(&runs->runs, run))
            return false;
    }
    runs->kind = kind_of(runs, profile, selection);
    return runs->runs.count < 2 || assign_batches(runs, profile);
}

void side_runs_free(struct side_runs *runs)
{
    vec_free(&runs->runs);
    vec_free(&runs->batch_of_labels);
}
