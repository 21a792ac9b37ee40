#include "core/query/views/selection/totals.h"

#include "core/query/select/function_ref.h"
#include "core/query/select/selection_params.h"
#include "core/query/states/idle.h"
#include "core/query/tree/call_tree.h"
#include "core/query/tree/reshape.h"

#include <errno.h>

struct transform_result {
    struct transform transform;
    function_id subject;
    struct amount left;
    const char *name;
};

static struct amount sum_of_rows(const struct call_tree *sums)
{
    struct amount sum = { 0 };
    vec_each(row, &sums->rows)
        amount_add(&sum, spans_amount(&sums->spans, *row));
    return sum;
}

/* Returns the function's name, even if no selected stack has it. A path given by its hash then has
 * the name "". Returns NULL if memory runs out. */
static const char *name_of_operand(const struct profile *profile,
                                   const struct transform_result *result)
{
    enum operand_kind kind = selectors[result->transform.kind].operand;
    SCOPED(vec_release) u32_vec named = { 0 };
    struct error failure = { 0 };
    function_id function = result->subject;
    if (kind == OPERAND_MODULE || kind == OPERAND_NONE)
        return result->transform.operand;
    if (function == NO_NODE &&
        function_ref_find(profile, result->transform.operand, &named, &failure))
        function = named.items[0];
    if (failure.code == ENOMEM)
        return NULL;
    return function == NO_NODE ? ""
                               : profile_string(profile, profile->functions.items[function].name);
}

static void write_result(const struct call_tree *sums, struct json_writer *json,
                         const struct transform_result *result)
{
    jw_object(json, NULL);
    jw_string(json, "kind", selectors[result->transform.kind].name);
    jw_string(json, "operand", result->transform.operand);
    jw_string(json, "name", result->name);
    call_tree_write_amount(sums, json, "total", result->left);
    jw_end_object(json);
}

bool selection_reply(const struct profile *profile, struct params *params, struct sink *out,
                     struct error *err)
{
    SCOPED(selection_free) struct selection selection = { 0 };
    SCOPED(call_tree_free) struct call_tree sums = { profile };
    SCOPED(stack_tree_free) struct stack_tree stacks = { profile, CALLS_BY_LINE };
    SCOPED(vec_release) VEC(struct transform_result) results = { 0 };
    struct amount whole;
    if (!selection_take_rest(&selection, profile, params, err))
        return false;
    if (!call_tree_select(&sums, profile, &selection, &whole, err))
        return false;
    const struct samples *samples = &sums.event->samples;
    stacks.shows_interpreter = transforms_show_interpreter(&selection.transforms);
    if (!selection_rows_untransformed(&selection, profile, sums.event, &sums.rows) ||
        (selection.transforms.count && !stack_tree_expand(&stacks, samples, &sums.rows, false)))
        return error_no_memory(err);
    struct amount filtered = sums.total = sum_of_rows(&sums);
    vec_each(transform, &selection.transforms) {
        struct transform_result result = { *transform };
        if (!reshape_apply(&stacks, *transform, &result.subject, err))
            return false;
        stack_tree_keep_rows(&stacks, samples, &sums.rows);
        if (transform->kind == SELECT_NO_IDLE)
            rows_drop_idle(profile, samples, &sums.rows);
        result.left = sums.total = sum_of_rows(&sums);
        result.name = name_of_operand(profile, &result);
        if (!result.name || !vec_push(&results, result))
            return error_no_memory(err);
    }

    struct json_writer json = json_reply_begin(out);
    call_tree_write_heading(&sums, &json);
    call_tree_write_amount(&sums, &json, "whole", whole);
    call_tree_write_amount(&sums, &json, "filtered", filtered);
    jw_array(&json, "transforms");
    vec_each(result, &results)
        write_result(&sums, &json, result);
    jw_end_array(&json);
    json_reply_end(&json);
    return true;
}
