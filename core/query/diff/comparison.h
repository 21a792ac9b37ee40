/* The two sides of a comparison: their samples as the parameters select and reshape them, their
 * functions matched, and the noise between them. The table of changes and the differential
 * flamegraph both start from one. */
#pragma once

#include "core/query/call_tree.h"
#include "core/query/diff/matching.h"

enum stack_trait { STACK_IS_CUT = 1, STACK_IS_INTRUSION = 2 };

struct side {
    const struct profile *profile;
    /* In preorder, with its rows and total but no groups or tallies: use side_evidence. */
    struct call_tree tree;
    double scale;            /* turns a stored weight into the comparison's unit */
    double truncated;        /* the share of the weight whose stacks lack their outer callers */
    bool is_counted;         /* its samples are, so that its noise is known */
    struct evidence *selves; /* by match */

    /* Its own. */
    struct selection selection;
    struct interner operands;
    uint8_t *traits; /* by stack: enum stack_trait bits */
    int64_t first_time, last_time;
};

/* Zero-initialise it. It borrows from the profiles and the parameters, and may not be moved. */
struct comparison {
    struct side sides[SIDES];
    struct matching matching;
    struct noise_model noise;   /* has the measure, and each side's whole */
    const char *unit;           /* of both sides' weights; NULL if each keeps its own */
    bool hides_kernel;          /* because only one side recorded it */
    bool mixes_cycles_and_time; /* one side has cycles, and the other a CPU clock */
};

/* Takes by, base-time, base-event and what selection_parse does. */
bool comparison_parse(struct comparison *comparison, struct params *params, struct error *err)
    MUST_CHECK;
/* The profiles may be one. Fails with EINVAL if the events cannot be compared, or a side is left
 * with no weight or has a negative one. */
bool comparison_open(struct comparison *comparison, const struct profile *base,
                     const struct profile *new, struct error *err) MUST_CHECK;
void comparison_free(struct comparison *comparison);

/* For a view of one profile: fails with EINVAL unless base-time or base-event was given. */
bool comparison_require_base(const struct params *params, struct error *err) MUST_CHECK;

/* The index in matching.matches of what a node, other than the root, calls. */
static inline uint32_t comparison_match_of_node(const struct comparison *comparison,
                                                enum side_index side, uint32_t node)
{
    return comparison->matching.match_of[side]
        .items[comparison->sides[side].tree.nodes.items[node].function];
}

/* Adds each row to sums[place_of_node[the node where its stack ends]], or without that list to
 * sums[node]. */
void side_evidence(const struct side *side, const uint32_t *place_of_node, struct evidence *sums);

/* The members `by`, `unit`, `noise_known`, `base` and `new`, with which every reply begins. */
void comparison_write_heading(const struct comparison *comparison, struct json_writer *json);

/* As a view_answer, for two profiles. */
typedef bool comparison_answer(const struct profile *base, const struct profile *new,
                               struct params *params, struct sink *out, struct error *err);
