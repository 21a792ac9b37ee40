/* A comparison: the selected samples of both sides, their matched functions, and the noise model.
 * The table of changes and the differential flamegraph are both built from it. */
#pragma once

#include "core/query/views/diff/matching.h"
#include "core/query/views/diff/noise.h"
#include "core/query/views/diff/side.h"

/* Zero-initialise it. It borrows from the profiles and the parameters, and may not be moved. */
struct comparison {
    struct side sides[SIDES];
    char *time_ranges; /* what the sides' ranges point into, if one parameter gave both */
    struct matching matching;
    struct noise_model noise;   /* has the measure, and each side's total */
    const char *unit;           /* of both sides' weights; NULL if each keeps its own */
    bool is_measure_given;      /* otherwise it depends on what the sides are */
    bool hides_kernel;          /* because only one side recorded it */
    bool mixes_cycles_and_time; /* one side has cycles, and the other a CPU clock */
};

/* Parses `by`, `counts`, `base-time`, `new-time`, `base-event` and the selection. */
bool comparison_parse(struct comparison *comparison, struct params *params, struct error *err)
    MUST_CHECK;
/* The two profiles may be the same. Fails with EINVAL if the events cannot be compared, or if a
 * side has no weight or a negative one. */
bool comparison_open(struct comparison *comparison, const struct profile *base,
                     const struct profile *new, struct error *err) MUST_CHECK;
void comparison_free(struct comparison *comparison);

/* For a view of one profile: fails with EINVAL unless base-time or base-event was given. */
bool comparison_require_base(const struct params *params, struct error *err) MUST_CHECK;

/* Returns the index in matching.matches of a node's function. The node must not be the root. */
static inline uint32_t comparison_match_of_node(const struct comparison *comparison,
                                                enum side_index side, uint32_t node)
{
    return comparison->matching.match_of[side]
        .items[comparison->sides[side].tree.nodes.items[node].function];
}

/* Returns a sentence that says whether costs or shares are compared, and why. */
const char *comparison_basis(const struct comparison *comparison);

/* Writes the members that every reply starts with: `by`, `basis`, `unit`, `noise_known`,
 * `noise_measured`, `base` and `new`. */
void comparison_write_heading(const struct comparison *comparison, struct json_writer *json);
/* Writes a change with the sums of each side that it was found from. */
void change_write(struct json_writer *json, const char *key, const struct noise_model *model,
                  const struct change *change, const struct sample_sums *const *sums);

/* Like view_fn, but for two profiles. */
typedef bool comparison_view_fn(const struct profile *base, const struct profile *new,
                                struct params *params, struct sink *out, struct error *err);
