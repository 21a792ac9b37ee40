/* What the keys of the interactive table do. */
#include "cli/screen/table_view.h"
#include "cli/table/quality_text.h"
#include "core/query/select/function_ref.h"
#include "core/query/states/wall_events.h"

static void table_view_free(struct table_view *view)
{
    free(view->zoom.dso);
    free(view->zoom.comm);
    free(view->warnings);
    table_model_free(&view->model);
    table_outline_free(&view->outline);
}

static bool out_of_memory(struct table_view *view)
{
    error_no_memory(view->screen.err);
    return screen_fail(&view->screen);
}

static const struct outline_line *line_at_cursor(const struct table_view *view)
{
    return view->outline.lines.count ? &view->outline.lines.items[view->scroll.cursor] : NULL;
}

static bool rebuild_lines(struct table_view *view)
{
    if (!table_outline_build(&view->outline, &view->model, view->search.text))
        return out_of_memory(view);
    for (size_t i = 0; view->cursor_id && i < view->outline.lines.count; i++)
        if (view->outline.lines.items[i].id == view->cursor_id)
            view->scroll.cursor = i;
    return true;
}

static void apply_zoom(struct table_view *view, struct report_layout *layout)
{
    struct zoom *zoom = &view->zoom;
    struct selection *selection = &view->selection;
    *selection = view->given;
    if (zoom->dso)
        layout->dsos = zoom->dso;
    if (zoom->comm) {
        layout->comms = zoom->comm;
        selection->comms.items = (const char **)&zoom->comm;
        selection->comms.count = 1;
    }
    if (zoom->by_task)
        *(zoom->task_key == KEY_PID ? &selection->pids : &selection->tids) =
            (id_ranges){ &zoom->task, 1 };
}

static void note_warnings(struct table_view *view)
{
    size_t size;
    free(view->warnings);
    view->warnings = NULL;
    FILE *text = open_memstream(&view->warnings, &size);
    if (!text)
        return;
    print_quality_warnings(text, view->screen.source->profile, false);
    fclose(text);
}

static bool rebuild(struct table_view *view)
{
    const struct screen_source *source = view->screen.source;
    const struct profile *profile = source->profile;
    struct report_layout layout = view->layout;
    if (!view->warnings || view->version != source->version)
        note_warnings(view);
    view->version = source->version;
    view->outline.lines.count = 0;
    table_model_free(&view->model);
    apply_zoom(view, &layout);
    view->selection.event = profile_string(profile, profile->events.items[view->event].name);
    return (table_model_build(&view->model, profile, &view->selection, &layout, view->screen.err) ||
            screen_fail(&view->screen)) &&
           rebuild_lines(view);
}

static void set_fold(struct table_view *view, const struct outline_line *line, enum fold fold)
{
    view->cursor_id = line->id;
    if (!line->can_open)
        screen_say(&view->screen, line->indent ? "Nothing is folded under this line"
                                               : "These samples have no call stacks");
    else if (!map_put(&view->outline.folds, line->id, fold))
        out_of_memory(view);
    else
        rebuild_lines(view);
}

static void annotate(struct table_view *view, const struct outline_line *line,
                     enum annotation_layout layout)
{
    if (!line->function) {
        screen_say(&view->screen, "This row is no one function; expand it, or sort by symbol");
        return;
    }
    struct function_key key = function_key(view->model.profile, line->function);
    SCOPED(free_pointer) char *event = strdup(view->selection.event);
    struct selection selection = view->selection;
    selection.event = event;
    screen_put_footer(&view->screen, "Reading the code...");
    terminal_flush();
    if (event)
        show_annotation(&view->screen, &selection, key.text, layout, SYNTAX_ATT);
}

static void zoom_to_library(struct table_view *view, const struct outline_line *line)
{
    const struct profile *p = view->model.profile;
    module_id module =
        line->indent ? p->functions.items[line->function].module : line->row->code->module;
    if (!p->modules.items[module].name)
        screen_say(&view->screen, "This row has no one library");
    else
        view->zoom.dso = strdup(profile_string(p, p->modules.items[module].name));
}

/* For a row that mixes threads. */
static bool find_busiest_thread(const struct table_view *view, const struct report_row *row,
                                uint32_t *tid, struct error *err)
{
    SCOPED(report_table_free) struct report_table by_thread = { 0 };
    memcpy(by_thread.keys, view->model.table.keys, sizeof by_thread.keys);
    by_thread.tree.labels.columns = view->model.layout.labels;
    by_thread.keys[KEY_TID] = true;
    if (!report_table_build(&by_thread, view->model.profile, &view->selection, err))
        return false;
    int64_t most = INT64_MIN;
    vec_each(other, &by_thread.rows) {
        int64_t weight = table_model_amount(&view->model, other).weight;
        if (weight > most && other->task->cpu == row->task->cpu &&
            memcmp(other->task->labels, row->task->labels, sizeof row->task->labels) == 0 &&
            memcmp(other->code, row->code, sizeof *row->code) == 0) {
            most = weight;
            *tid = other->task->tid;
        }
    }
    return true;
}

static void zoom_to_thread(struct table_view *view, const struct report_row *row)
{
    const bool *by = view->model.table.keys;
    struct zoom *zoom = &view->zoom;
    uint32_t id = by[KEY_TID] ? row->task->tid : row->task->pid;
    struct error err;
    if (!(view->model.table.tree.event->columns & SAMPLE_THREAD)) {
        screen_say(&view->screen, "These samples have no threads");
    } else if (by[KEY_COMM] && !by[KEY_TID] && !by[KEY_PID]) {
        zoom->comm = strdup(profile_string(view->model.profile, row->task->comm));
    } else if (by[KEY_TID] || by[KEY_PID] || find_busiest_thread(view, row, &id, &err)) {
        zoom->by_task = true;
        zoom->task_key = by[KEY_PID] && !by[KEY_TID] ? KEY_PID : KEY_TID;
        zoom->task = (struct id_range){ id, id };
    } else {
        screen_say(&view->screen, "%s", err.text);
    }
}

/* These return whether there was something to remove. */
static bool drop_name(char **name)
{
    bool had = *name != NULL;
    free(*name);
    *name = NULL;
    return had;
}

static bool drop_thread_zoom(struct zoom *zoom)
{
    bool had = zoom->by_task;
    zoom->by_task = false;
    return drop_name(&zoom->comm) || had;
}

static void go_to_top(struct table_view *view)
{
    view->scroll = (struct scroll){ 0 };
    view->cursor_id = 0;
}

static void step_event(struct table_view *view, int direction)
{
    const struct profile *profile = view->screen.source->profile;
    size_t count = profile->events.count, next = (view->event + count + (size_t)direction) % count;
    struct selection selection = view->selection;
    struct error err;
    selection.event = profile_string(profile, profile->events.items[next].name);
    if (!selection_event(&selection, profile, &err)) {
        screen_say(&view->screen, "%s", err.text);
        return;
    }
    view->event = next;
    go_to_top(view);
}

/* Returns whether the table must be built again. */
static bool handle_row_key(struct table_view *view, int key, const struct outline_line *line)
{
    if (key == PRESS_ENTER || key == '+' || key == 'e')
        set_fold(view, line, key == 'e' ? FOLD_ALL_OPEN : line->is_open ? FOLD_CLOSED : FOLD_OPEN);
    else if (key == 'a' || key == 's')
        annotate(view, line, key == 'a' ? LAYOUT_INTERLEAVED : LAYOUT_SOURCE);
    else if (key == 'd')
        zoom_to_library(view, line);
    else if (key == 't')
        zoom_to_thread(view, line->row);
    return key == 'a' || key == 's' || key == 'd' || key == 't';
}

/* Returns whether the table must be built again. */
static bool handle_key(struct table_view *view, int key)
{
    struct screen *screen = &view->screen;
    struct report_layout *layout = &view->layout;
    bool is_live = screen->source->advance != NULL;
    if ((key == 'd' && drop_name(&view->zoom.dso)) || (key == 't' && drop_thread_zoom(&view->zoom)))
        return true;
    switch (key) {
    case 'q':
        screen->done = true;
        return false;
    case '?':
    case 'h':
        screen_help(screen);
        return false;
    case 'w':
        screen_page(screen, "Warnings",
                    view->warnings && view->warnings[0] ? view->warnings : "There are none.");
        return false;
    case 'f':
        screen->source->frozen ^= is_live;
        return false;
    case 'z':
        screen->source->zeroing ^= is_live;
        return false;
    case '/':
        if (screen_prompt(screen, "Search: ", &view->search))
            go_to_top(view);
        return true;
    case PRESS_ESCAPE:
    case PRESS_LEFT:
        if (view->search.text[0])
            view->search.text[0] = '\0';
        else if (!drop_name(&view->zoom.dso))
            drop_thread_zoom(&view->zoom);
        return true;
    case PRESS_TAB:
    case PRESS_BACK_TAB:
        step_event(view, key == PRESS_TAB ? 1 : -1);
        return true;
    case 'C':
        map_free(&view->outline.folds);
        view->outline.folds = (struct map){ 0 };
        go_to_top(view);
        return true;
    case 'c':
        layout->children = !layout->children;
        if (!layout->graph.order_given)
            layout->graph.order = layout->children ? ORDER_CALLER : ORDER_CALLEE;
        go_to_top(view);
        return true;
    case 'i':
        layout->graph.order = layout->graph.order == ORDER_CALLER ? ORDER_CALLEE : ORDER_CALLER;
        return true;
    case 'n':
        layout->shows_samples = !layout->shows_samples;
        return true;
    case 'K':
        layout->hides_kernel = !layout->hides_kernel;
        return true;
    case 'U':
        layout->hides_user = !layout->hides_user;
        return true;
    default:
        return key != PRESS_REDRAW && key != PRESS_GONE && line_at_cursor(view) &&
               handle_row_key(view, key, line_at_cursor(view));
    }
}

static void run_table(struct table_view *view)
{
    struct screen *screen = &view->screen;
    for (bool is_stale = false; !screen->failed && !screen->done;) {
        if ((is_stale || view->version != screen->source->version) && !rebuild(view))
            return;
        scroll_fit(&view->scroll, view->outline.lines.count, table_view_height(view));
        /* A cursor in the first row stays there, and does not follow a row that moves down. */
        const struct outline_line *line = line_at_cursor(view);
        view->cursor_id = line && (view->scroll.cursor || line->is_open) ? line->id : 0;
        table_view_draw(view);
        int key = screen_key(screen);
        is_stale =
            !scroll_by_key(&view->scroll, key, table_view_height(view)) && handle_key(view, key);
    }
}

static size_t first_event_shown(const struct profile *profile, const char *name)
{
    vec_each(event, &profile->events)
        if (name ? strcmp(profile_string(profile, event->name), name) == 0
                 : event == default_event(profile))
            return (size_t)(event - profile->events.items);
    return 0;
}

bool browse_table(struct screen_source *source, const struct selection *selection,
                  const struct report_layout *layout, struct error *err)
{
    SCOPED(table_view_free) struct table_view view = { { source, err }, *selection, *layout };
    view.event = first_event_shown(source->profile, selection->event);
    /* Branches stay folded until asked for, so even the smallest can be offered. */
    if (!layout->graph.threshold_given)
        view.layout.graph.min_share = 0;
    if (!rebuild(&view) || !terminal_open(err))
        return false;
    run_table(&view);
    terminal_close();
    return !view.screen.failed;
}
