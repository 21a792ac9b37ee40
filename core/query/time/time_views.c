#include "core/query/time/time_views.h"

#include "core/query/time/chart.h"
#include "core/query/time/heatmap.h"
#include "core/query/time/timeline.h"

const struct view time_views[] = {
    { "timeline", timeline_answer },
    { "chart", chart_answer },
    { "heatmap", heatmap_answer },
    { NULL },
};
