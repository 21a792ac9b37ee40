#include "cli/serve/history_options.h"

#include <errno.h>

const struct option_spec history_options[] = {
    { OPT_KEEP_SEGMENTS, 0, "TIME",
      "Keep agents' segments, with each sample's time and thread, this long (default 1d)." },
    { OPT_KEEP_MINUTES, 0, "TIME", "Keep their roll-ups into minutes this long (default 7d)." },
    { OPT_KEEP_HOURS, 0, "TIME", "The same for hours (default 60d)." },
    { OPT_KEEP_DAYS, 0, "TIME", "The same for days, after which history is gone (default 400d)." },
    { OPT_KEEP_MERGES, 0, "TIME", "Keep a merge that has no share link this long (default 7d)." },
    { OPT_MAX_LABEL_VALUES, 0, "N",
      "Refuse segments that give one label more distinct values in a day (default 100000)." },
    { OPT_MERGE_MEMORY, 0, "SIZE",
      "Refuse a merge or a chart that needs more, and divide such a roll-up (default 1G)." },
    { 0 },
};

static const enum option_id keep_options[KEEP_COUNT] = { OPT_KEEP_SEGMENTS, OPT_KEEP_MINUTES,
                                                         OPT_KEEP_HOURS, OPT_KEEP_DAYS };

/* Whoever types 30 means days, and would lose everything within the minute. */
static bool parse_life(const struct args *args, enum option_id id, int64_t *ns, struct error *err)
{
    if (!args_duration(args, id, ns, err))
        return false;
    return !args_lacks_unit(args, id) ||
           error_set(err, EINVAL, "--%s needs a unit, as in 90d or 12h", option_name(id));
}

/* A default gives way to what was typed for a finer or a coarser level. */
static bool order_levels(int64_t keep[KEEP_COUNT], const struct args *args, struct error *err)
{
    for (size_t finer = 0; finer < KEEP_COUNT; finer++) {
        for (size_t coarser = finer + 1; coarser < KEEP_COUNT; coarser++) {
            bool has_finer = args_has(args, keep_options[finer]);
            bool has_coarser = args_has(args, keep_options[coarser]);
            if (keep[finer] <= keep[coarser])
                continue;
            if (has_finer && has_coarser)
                return error_set(err, EINVAL, "--%s must be at least --%s",
                                 option_name(keep_options[coarser]),
                                 option_name(keep_options[finer]));
            if (has_coarser)
                keep[finer] = keep[coarser];
            else
                keep[coarser] = keep[finer];
        }
    }
    return true;
}

bool history_options_parse(struct history_options *options, const struct args *args,
                           struct error *err)
{
    *options = default_history_options;
    for (size_t level = 0; level < KEEP_COUNT; level++)
        if (!parse_life(args, keep_options[level], &options->keep[level], err))
            return false;
    return order_levels(options->keep, args, err) &&
           parse_life(args, OPT_KEEP_MERGES, &options->keep_merges, err) &&
           args_integer(args, OPT_MAX_LABEL_VALUES, 1, UINT32_MAX, &options->max_label_values,
                        err) &&
           args_size(args, OPT_MERGE_MEMORY, &options->merge_memory, err);
}
