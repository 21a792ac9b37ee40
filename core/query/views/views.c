#include "core/query/views/views.h"

#include "core/query/views/annotate/annotate.h"
#include "core/query/views/diff/flame.h"
#include "core/query/views/diff/source.h"
#include "core/query/views/diff/table.h"
#include "core/query/views/flame/flame.h"
#include "core/query/views/flame/outline.h"
#include "core/query/views/flame/relocate.h"
#include "core/query/views/processes/gauges.h"
#include "core/query/views/processes/processes.h"
#include "core/query/views/report/callers.h"
#include "core/query/views/report/report.h"
#include "core/query/views/sched/latency_view.h"
#include "core/query/views/selection/totals.h"
#include "core/query/views/time/chart.h"
#include "core/query/views/time/heatmap.h"
#include "core/query/views/time/timeline.h"
#include "core/query/views/timechart/timechart.h"
#include "core/query/views/wakers/wakers.h"

#include <errno.h>
#include <string.h>

static const struct view views[] = {
    { "flame", flame_reply },
    { "tree", outline_reply },
    { "relocate", relocate_reply },
    { "report", report_reply },
    { "report.csv", report_reply_csv, "text/csv; charset=utf-8" },
    { "callers", callers_reply },
    { "selection", selection_reply },
    { "annotate", annotate_reply },
    { "sched", latency_reply },
    { "timechart", timechart_reply },
    { "diff", diff_reply_within },
    { "diff-flame", diff_flame_reply_within },
    { "diff-source", diff_source_reply_within },
    { "timeline", timeline_reply },
    { "chart", chart_reply },
    { "heatmap", heatmap_reply },
    { "processes", processes_reply },
    { "gauges", gauges_reply },
    { "wakers", wakers_reply },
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
