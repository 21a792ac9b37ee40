#include "core/query/views/diff/growth.h"

#include <math.h>

double own_delta(const struct noise_model *model, const struct change *change)
{
    return change->value[NEW] -
           change->value[BASE] * (model->measure == BY_SHARE ? model->median_ratio : 1);
}

double growth_of(const struct noise_model *model, const struct change *change)
{
    if (change->verdict != VERDICT_GREW)
        return 0;
    return fmax(fmin(change->delta, own_delta(model, change)) - change->noise, 0);
}

static double saving_of(const struct noise_model *model, const struct change *change)
{
    return change->delta < -change->noise ? fmax(-own_delta(model, change), 0) : 0;
}

struct savings {
    double all;
    double left; /* for functions that both sides have, once the new ones' own code is paid for */
};

/* Many small savings may show only in the total of their caller. The total of a function that
 * vanished may have moved to its successor, with all of its callees. */
static struct savings sum_savings(const struct noise_model *model, const function_changes *rows)
{
    double of_self = 0, new_self = 0, of_total = 0, of_lasting_total = 0;
    vec_each(row, rows) {
        of_self += saving_of(model, &row->self);
        new_self += row->total_sums[BASE].weight <= 0 ? row->self.value[NEW] : 0;
        of_total = fmax(of_total, saving_of(model, &row->total));
        if (row->total_sums[NEW].weight > 0)
            of_lasting_total = fmax(of_lasting_total, saving_of(model, &row->total));
    }
    return (struct savings){ fmax(of_self, of_total), fmax(of_self - new_self, of_lasting_total) };
}

/* New code is a function that the base lacks, with all that it calls. */
static bool sum_new_code(const struct comparison *c, const function_changes *rows,
                         double (*in_new_code)[EXTENTS])
{
    const struct side *side = &c->sides[NEW];
    const call_nodes *nodes = &side->tree.nodes;
    SCOPED(free_pointer) double(*weights)[EXTENTS] = calloc(nodes->count, sizeof *weights);
    SCOPED(free_pointer) uint32_t *covered_until = calloc(rows->count, sizeof *covered_until);
    if (!weights || !covered_until)
        return false;
    double scale = side->scale / (c->noise.measure == BY_SHARE ? c->noise.whole[NEW].weight : 1);
    vec_each(row, &side->tree.rows)
        weights[call_tree_node_of_row(&side->tree, *row)][EXTENT_SELF] +=
            (double)side->tree.event->samples.weight[*row] * scale;
    for (size_t id = nodes->count; id-- > 1;) {
        weights[id][EXTENT_TOTAL] += weights[id][EXTENT_SELF];
        weights[nodes->items[id].parent][EXTENT_TOTAL] += weights[id][EXTENT_TOTAL];
    }
    for (uint32_t id = 1, new_until = 0; id < nodes->count; id++) {
        uint32_t match = comparison_match_of_node(c, NEW, id);
        if (rows->items[match].total_sums[BASE].weight <= 0)
            new_until = MAX(new_until, nodes->items[id].end);
        if (id < new_until) {
            in_new_code[match][EXTENT_SELF] += weights[id][EXTENT_SELF];
            if (id >= covered_until[match])
                in_new_code[match][EXTENT_TOTAL] += weights[id][EXTENT_TOTAL];
        }
        covered_until[match] = MAX(covered_until[match], nodes->items[id].end);
    }
    return true;
}

bool discount_replacements(const struct comparison *c, function_changes *rows)
{
    struct savings savings = sum_savings(&c->noise, rows);
    if (savings.all <= 0)
        return true;
    SCOPED(free_pointer) double(*in_new_code)[EXTENTS] = calloc(rows->count, sizeof *in_new_code);
    if (!in_new_code || !sum_new_code(c, rows, in_new_code))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        struct function_change *row = &rows->items[i];
        double *growth = row->growth;
        double saved = row->total_sums[BASE].weight <= 0 ? savings.all : savings.left;
        /* It does itself what it had called others for, and more cheaply. */
        if (row->total.verdict == VERDICT_SHRANK)
            growth[EXTENT_SELF] = 0;
        for (int extent = 0; extent < EXTENTS; extent++)
            growth[extent] = fmax(growth[extent] - fmin(in_new_code[i][extent], saved), 0);
    }
    return true;
}
