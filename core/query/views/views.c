#include "core/query/views/views.h"

#include "core/query/annotate/annotate.h"
#include "core/query/callers.h"
#include "core/query/diff/flame.h"
#include "core/query/diff/table.h"
#include "core/query/flame/flame.h"
#include "core/query/flame/outline.h"
#include "core/query/report/report.h"
#include "core/query/sched/latency_view.h"
#include "core/query/selection_view.h"
#include "core/query/time/chart.h"
#include "core/query/time/heatmap.h"
#include "core/query/time/timeline.h"
#include "core/query/timechart/timechart.h"

#include <errno.h>
#include <string.h>

static const struct view views[] = {
    { "flame", flame_answer },
    { "tree", outline_answer },
    { "report", report_answer },
    { "report.csv", report_answer_csv, "text/csv; charset=utf-8" },
    { "callers", callers_answer },
    { "selection", selection_answer },
    { "annotate", annotate_answer },
    { "sched", latency_answer },
    { "timechart", timechart_answer },
    { "diff", diff_answer_within },
    { "diff-flame", diff_flame_answer_within },
    { "timeline", timeline_answer },
    { "chart", chart_answer },
    { "heatmap", heatmap_answer },
};

const struct view *view_at(size_t index)
{
    return index < COUNT_OF(views) ? &views[index] : NULL;
}

const struct view *view_find(const char *name, struct error *err)
{
    const struct view *view;
    for (size_t i = 0; (view = view_at(i)); i++)
        if (strcmp(view->name, name) == 0)
            return view;
    error_set(err, ENOENT, "a profile has no such view; it has ");
    for (size_t i = 0; (view = view_at(i)); i++)
        error_append(err, "%s, ", view->name);
    error_append(err, "and export/FORMAT");
    return NULL;
}
