#include "core/formats/export/firefox_spans.h"

#include "core/formats/export/firefox_tables.h"
#include "core/query/views/reply/function_table.h"

enum { MAX_EXTRA_PIECES = 200000 }; /* in the whole file */

struct piece {
    int64_t time, length;
    int64_t ran_before; /* since the piece before it began */
    uint32_t node, count;
};

typedef VEC(struct piece) piece_list;

static bool cut_into_pieces(piece_list *pieces, const struct call_tree *tree,
                            const struct call_group *group)
{
    const struct samples *samples = &tree->event->samples;
    int64_t longest = MAX(NS_PER_MS, tree->total.weight / MAX_EXTRA_PIECES), ran = 0;
    for (uint32_t i = group->first_row; i < group->end_row; i++) {
        uint32_t row = tree->rows.items[i], count = samples_count_at(samples, row);
        int64_t time = samples->time[row], end = span_end(time, samples->weight[row]);
        do {
            /* A sample of running code is about that long, and is not worth cutting in two. */
            int64_t length = (end - time) / 2 > longest ? longest : end - time;
            struct piece piece = { time, length, ran, call_tree_node_of_row(tree, row), count };
            if (!vec_push(pieces, piece))
                return false;
            ran = tree->spans.states[row] == THREAD_RUNNING ? length : 0;
            time += length;
            count = 0;
        } while (time < end);
        if (i + 1 < group->end_row && samples->time[tree->rows.items[i + 1]] <= end)
            continue;
        if (!vec_push(pieces, (struct piece){ end, 0, ran }))
            return false;
        ran = 0;
    }
    return true;
}

bool firefox_write_spans(const struct export_job *job, const struct call_group *group,
                         struct json_writer *json)
{
    SCOPED(vec_release) piece_list pieces = { 0 };
    if (!cut_into_pieces(&pieces, &job->tree, group))
        return false;
    jw_int(json, "length", (int64_t)pieces.count);
    jw_array(json, "stack");
    vec_each(piece, &pieces)
        if (piece->node)
            jw_int(json, NULL, piece->node - 1);
        else
            jw_literal(json, NULL, "null");
    jw_end_array(json);
    JSON_COLUMN(json, "time", piece, &pieces, jw_decimal, piece->time, NS_TO_MS_DECIMALS);
    jw_string(json, "weightType", job->counts_samples ? "samples" : "tracing-ms");
    if (job->counts_samples)
        JSON_COLUMN(json, "weight", piece, &pieces, jw_int, piece->count);
    else
        JSON_COLUMN(json, "weight", piece, &pieces, jw_decimal, piece->length, NS_TO_MS_DECIMALS);
    JSON_COLUMN(json, "threadCPUDelta", piece, &pieces, jw_int, piece->ran_before);
    return true;
}

void firefox_measure_spans(const struct call_tree *tree, struct size_by_time *size)
{
    enum { LENGTH_BYTES = 20, ENDING_BYTES = 16 }; /* the columns other than the time and a stack */
    const struct samples *samples = &tree->event->samples;
    uint64_t piece_bytes = json_number_size((double)tree->nodes.count) + LENGTH_BYTES;
    int64_t latest = 0;
    vec_each(group, &tree->groups) {
        int64_t end = INT64_MAX;
        for (uint32_t i = group->first_row; i < group->end_row; i++) {
            uint32_t row = tree->rows.items[i];
            int64_t time = samples->time[row];
            uint64_t ending = time > end ? ENDING_BYTES + firefox_time_size(end) : 0;
            size_by_time_add(size, time, ending + piece_bytes + firefox_time_size(time));
            end = span_end(time, samples->weight[row]);
            latest = MAX(latest, end);
        }
    }
    /* A shorter range is cut into shorter pieces, so any range may have all of these. */
    int64_t extra = MIN(MAX(tree->total.weight, 0) / NS_PER_MS, MAX_EXTRA_PIECES);
    size_by_time_add(size, 0, (uint64_t)extra * (piece_bytes + firefox_time_size(latest)));
}
