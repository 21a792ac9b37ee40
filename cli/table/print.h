/* A table as text in the layout of `perf report --stdio`, or as JSON. Those that return a bool
 * return false when memory runs out. */
#pragma once

#include "cli/table/model.h"

/* "Samples: 12K of event 'cycles'", and "Event count (approx.): 1234". */
void add_sample_count(struct buffer *out, const struct table_model *model);
void add_event_count(struct buffer *out, const struct table_model *model);

/* The columns' titles if `titled`, then at most that many rows, each with its call graph. */
bool print_rows(struct sink *out, struct table_model *model, size_t max_rows, bool titled)
    MUST_CHECK;
/* Prints nothing for a row that is under the graph's threshold. */
bool print_graph(struct sink *out, struct table_model *model, const struct report_row *row)
    MUST_CHECK;

/* The members that the API's report has, and for each row its `call_graph` if wanted. */
bool table_model_write_members(struct json_writer *json, struct table_model *model, size_t max_rows,
                               bool with_graphs) MUST_CHECK;
