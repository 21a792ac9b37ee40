#include "core/query/time/chart_json.h"

#include "core/query/function_table.h"

enum { NODE_INLINED = 1, NODE_MATCHES = 4 };

static const struct call_node *call_of(const struct chart *chart, const struct chart_box *box)
{
    return box->node && box->node != NO_NODE ? &chart->nodes[box->node] : NULL;
}

static int flags_of(const struct call_node *call, const bool *matching)
{
    return (call && call->inlined ? NODE_INLINED : 0) |
           (call && matching && matching[call->function] ? NODE_MATCHES : 0);
}

bool chart_write_tables(const struct chart *chart, const bool *matching, struct json_writer *json)
{
    SCOPED(function_table_free) struct function_table table = { chart->timed->tree.profile };
    SCOPED(vec_release) i64_vec functions = { 0 };
    vec_each(box, &chart->boxes) {
        const struct call_node *call = call_of(chart, box);
        int64_t row = call ? (int64_t)function_table_add(&table, call->frame) : -1;
        if (row == MAP_ABSENT || !vec_push(&functions, row))
            return false;
    }
    unsigned decimals = chart->timed->tree.event->decimals;
    jw_object(json, "nodes");
    JSON_COLUMN(json, "depth", box, &chart->boxes, jw_int, box->depth);
    JSON_COLUMN(json, "function", row, &functions, jw_int, *row);
    JSON_COLUMN(json, "start", box, &chart->boxes, jw_int, box->span.from);
    JSON_COLUMN(json, "length", box, &chart->boxes, jw_int, box->span.to - box->span.from);
    JSON_COLUMN(json, "absent", box, &chart->boxes, jw_int,
                box->span.to - box->span.from - box->held.busy);
    JSON_COLUMN(json, "weight", box, &chart->boxes, jw_decimal, box->held.amount.weight, decimals);
    JSON_COLUMN(json, "samples", box, &chart->boxes, jw_int, box->held.amount.samples);
    if (chart->timed->tree.spans.states)
        JSON_COLUMN(json, "waiting", box, &chart->boxes, jw_int, box->held.amount.waiting);
    JSON_COLUMN(json, "flags", box, &chart->boxes, jw_int, flags_of(call_of(chart, box), matching));
    jw_end_object(json);
    function_table_write(&table, json);
    return true;
}
