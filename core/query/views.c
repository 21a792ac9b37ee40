#include "core/query/views.h"

#include "core/query/annotate/annotate.h"
#include "core/query/callers.h"
#include "core/query/flame/flame.h"
#include "core/query/flame/outline.h"
#include "core/query/report/report.h"
#include "core/query/selection_view.h"
#include "core/query/time/time_views.h"

#include <errno.h>
#include <string.h>

static const struct view stack_views[] = {
    { "flame", flame_answer },       { "tree", outline_answer },
    { "report", report_answer },     { "report.csv", report_answer_csv, "text/csv; charset=utf-8" },
    { "callers", callers_answer },   { "selection", selection_answer },
    { "annotate", annotate_answer }, { NULL },
};

static const struct view *const tables[] = { stack_views, time_views };

const struct view *view_find(const char *name, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct view *view = tables[i]; view->name; view++)
            if (strcmp(view->name, name) == 0)
                return view;
    error_set(err, ENOENT, "a profile has no such view; it has ");
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct view *view = tables[i]; view->name; view++)
            error_append(err, "%s, ", view->name);
    error_append(err, "and export/FORMAT");
    return NULL;
}
