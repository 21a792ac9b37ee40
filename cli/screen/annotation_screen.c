/* One function's instructions and source, with their shares. */
#include "cli/screen/screen.h"
#include "cli/table/cells.h"
#include "core/query/select/function_ref.h"

#include <errno.h>
#include <inttypes.h>

/* A function from which the user followed a call. */
struct visit {
    struct function_key function;
    struct scroll scroll;
};

struct annotation_screen {
    struct screen *screen;
    const struct selection *selection;
    const char *first_ref;
    enum annotation_layout layout;
    enum syntax syntax;
    bool shows_counts;
    struct typed_text search;
    struct visit now; /* its key is "" until the first is built */
    VEC(struct visit) earlier;

    uint64_t version;
    struct annotation annotation;
    struct annotation_text text;
};

static void drop_annotation(struct annotation_screen *a)
{
    annotation_text_free(&a->text);
    annotation_free(&a->annotation);
    a->text = (struct annotation_text){ 0 };
    a->annotation = (struct annotation){ 0 };
}

static void annotation_screen_free(struct annotation_screen *a)
{
    drop_annotation(a);
    vec_free(&a->earlier);
}

static bool compose(struct annotation_screen *a)
{
    a->now.function = function_key(a->annotation.profile, a->annotation.function);
    if (annotation_text_build(&a->text, &a->annotation, a->layout))
        return true;
    screen_say(a->screen, "out of memory");
    return false;
}

/* On failure the screen has the reason as its message. */
static bool build(struct annotation_screen *a)
{
    struct screen_source *source = a->screen->source;
    const char *ref = a->now.function.text[0] ? a->now.function.text : a->first_ref;
    struct error err;
    drop_annotation(a);
    a->version = source->version;
    const struct profile *profile =
        source->with_code ? source->with_code(source->context, ref, &err) : source->profile;
    if (profile && annotation_build(&a->annotation, profile, a->selection, ref, a->syntax, &err))
        return compose(a);
    screen_say(a->screen, "%s", err.text);
    return false;
}

static int list_height(void)
{
    return MAX(terminal_rows() - 3, 1);
}

static void centre_on(struct annotation_screen *a, size_t row)
{
    a->now.scroll.cursor = row;
    a->now.scroll.first = row - MIN(row, (size_t)list_height() / 2);
}

static int compare_heat(const struct annotation_screen *a, size_t left, size_t right)
{
    const struct text_row *rows = a->text.rows.items;
    int order = COMPARE(rows[left].hits->total.weight, rows[right].hits->total.weight);
    return order ? order : COMPARE(right, left);
}

/* A direction of -1 is to the next cooler row, 1 to the next hotter, and 0 to the hottest. */
static void go_by_heat(struct annotation_screen *a, int direction)
{
    size_t at = a->now.scroll.cursor, count = a->text.rows.count, best = count;
    if (at >= count || !a->text.rows.items[at].hits)
        direction = 0;
    for (size_t row = 0; row < count; row++) {
        const struct text_row *candidate = &a->text.rows.items[row];
        if (candidate->hits && candidate->kind != ROW_HEADING &&
            (!direction || compare_heat(a, row, at) == direction) &&
            (best == count || compare_heat(a, row, best) == (direction ? -direction : 1)))
            best = row;
    }
    if (best < count)
        centre_on(a, best);
}

static void go_to_hottest(struct annotation_screen *a)
{
    go_by_heat(a, 0);
    /* What is missing is said in the first row, which may now be out of sight. */
    if (a->now.scroll.first && a->text.rows.count && a->text.rows.items[0].kind == ROW_NOTE)
        screen_say(a->screen, "%s", text_of_row(&a->text, &a->text.rows.items[0]));
}

static bool build_at_hottest(struct annotation_screen *a)
{
    a->now.scroll = (struct scroll){ 0 };
    if (!build(a))
        return false;
    go_to_hottest(a);
    return true;
}

static void find_next(struct annotation_screen *a)
{
    size_t count = a->text.rows.count;
    for (size_t step = 1; a->search.text[0] && step <= count; step++) {
        size_t row = (a->now.scroll.cursor + step) % count;
        if (text_has(text_of_row(&a->text, &a->text.rows.items[row]), a->search.text)) {
            centre_on(a, row);
            return;
        }
    }
    screen_say(a->screen, "No line has '%s'", a->search.text);
}

static bool go_back(struct annotation_screen *a)
{
    if (!a->earlier.count)
        return false;
    a->now = a->earlier.items[--a->earlier.count];
    return build(a);
}

static bool follow(struct annotation_screen *a)
{
    if (!a->text.rows.count)
        return true;
    const struct text_row *from = &a->text.rows.items[a->now.scroll.cursor];
    vec_each(row, &a->text.rows)
        if (from->target && row->kind == ROW_INSTRUCTION && row->address == from->target) {
            centre_on(a, (size_t)(row - a->text.rows.items));
            return true;
        }
    if (!from->callee || !vec_push(&a->earlier, a->now)) {
        screen_say(a->screen, "This is no call or jump to a known place");
        return true;
    }
    a->now.function = function_key(a->annotation.profile, from->callee);
    return build_at_hottest(a) || go_back(a);
}

static double share_of(const struct annotation_screen *a, struct amount part)
{
    int64_t whole = a->annotation.hits.total.weight;
    return whole ? (double)part.weight / (double)whole : 0;
}

static void add_figure(struct buffer *line, const struct annotation_screen *a, struct amount part)
{
    if (!amount_is_some(part))
        buffer_printf(line, "%8s", "");
    else if (a->shows_counts)
        buffer_printf(line, "%8" PRId64, part.samples);
    else
        buffer_printf(line, "%7.2f%%", 100 * share_of(a, part));
}

static void draw_heading(const struct annotation_screen *a, struct buffer *line)
{
    const struct annotation *annotation = &a->annotation;
    const struct profile *p = annotation->profile;
    int64_t whole = annotation->total.weight;
    buffer_printf(line, "%.2f%% of %s, %s: ",
                  whole ? 100 * (double)annotation->hits.total.weight / (double)whole : 0,
                  profile_string(p, annotation->event->name),
                  amount_text(p, annotation->event, annotation->hits.total).text);
    add_function_name(line, p, annotation->function, false);
    buffer_printf(
        line, "  %s",
        profile_string(p, p->modules.items[p->functions.items[annotation->function].module].name));
    terminal_put(0, buffer_text(line), 0, INK_BAR);
    terminal_put(1,
                 a->layout == LAYOUT_SOURCE ? "   Total    Self  Source" : "   Total    Self  Code",
                 0, INK_TITLE);
}

static void draw(struct annotation_screen *a)
{
    SCOPED(buffer_free) struct buffer line = { 0 };
    struct scroll *scroll = &a->now.scroll;
    scroll_fit(scroll, a->text.rows.count, list_height());
    draw_heading(a, &line);
    for (int y = 0; y < list_height(); y++) {
        size_t index = scroll->first + (size_t)y;
        enum ink ink = INK_PLAIN;
        line.size = 0;
        if (index < a->text.rows.count) {
            const struct text_row *row = &a->text.rows.items[index];
            struct hits hits = row->hits ? *row->hits : (struct hits){ 0 };
            add_figure(&line, a, hits.total);
            add_figure(&line, a, hits.self);
            buffer_printf(&line, "  %s", text_of_row(&a->text, row));
            bool is_aside = row->kind == ROW_SOURCE && a->layout == LAYOUT_INTERLEAVED;
            ink = index == scroll->cursor    ? INK_CURSOR
                  : row->kind == ROW_HEADING ? INK_TITLE
                  : is_aside                 ? INK_FAINT
                                             : ink_for_share(share_of(a, hits.total));
        }
        terminal_put(2 + y, buffer_text(&line), scroll->sideways, ink);
    }
    screen_put_footer(a->screen,
                      "Tab next hottest  Enter follow  a code  s source  / search  ? help  q back");
}

static bool switch_layout(struct annotation_screen *a, enum annotation_layout layout)
{
    a->layout = layout;
    return build_at_hottest(a);
}

/* Returns false to leave the screen. */
static bool handle_key(struct annotation_screen *a, int key)
{
    if (scroll_by_key(&a->now.scroll, key, list_height()))
        return true;
    switch (key) {
    case PRESS_GONE:
        return false;
    case 'q':
    case PRESS_ESCAPE:
    case PRESS_LEFT:
        return go_back(a);
    case PRESS_ENTER:
        return follow(a);
    case 'a':
        return switch_layout(a, LAYOUT_INTERLEAVED);
    case 's':
        return switch_layout(a, a->layout == LAYOUT_SOURCE ? LAYOUT_INTERLEAVED : LAYOUT_SOURCE);
    case 'o':
        return switch_layout(a,
                             a->layout == LAYOUT_ASSEMBLY ? LAYOUT_INTERLEAVED : LAYOUT_ASSEMBLY);
    case PRESS_TAB:
    case PRESS_BACK_TAB:
    case 'H':
        go_by_heat(a, key == 'H' ? 0 : key == PRESS_TAB ? -1 : 1);
        break;
    case '/':
        if (!screen_prompt(a->screen, "Search: ", &a->search))
            break;
        if (a->version != a->screen->source->version && !build(a))
            return false;
        find_next(a);
        break;
    case 'n':
        find_next(a);
        break;
    case 't':
        a->shows_counts = !a->shows_counts;
        break;
    case 'f':
        a->screen->source->frozen ^= a->screen->source->advance != NULL;
        break;
    case '?':
    case 'h':
        screen_help(a->screen);
        break;
    }
    return true;
}

static void interact(struct annotation_screen *a)
{
    struct screen *screen = a->screen;
    do
        draw(a);
    while (handle_key(a, screen_key(screen)) && !screen->failed &&
           (a->version == screen->source->version || build(a)));
}

void show_annotation(struct screen *screen, const struct selection *selection, const char *ref,
                     enum annotation_layout layout, enum syntax syntax)
{
    SCOPED(annotation_screen_free)
    struct annotation_screen a = { screen, selection, ref, layout, syntax };
    if (build_at_hottest(&a))
        interact(&a);
}

bool browse_annotation(struct annotation *annotation, const struct selection *selection,
                       enum syntax syntax, struct error *err)
{
    struct screen screen = { &(struct screen_source){ annotation->profile }, err };
    SCOPED(annotation_screen_free)
    struct annotation_screen a = { &screen, selection,
                                   NULL,    LAYOUT_INTERLEAVED,
                                   syntax,  .annotation = *annotation };
    *annotation = (struct annotation){ 0 };
    if (!terminal_open(err))
        return false;
    if (compose(&a)) {
        go_to_hottest(&a);
        interact(&a);
    }
    terminal_close();
    return screen.done || !screen.message[0] || error_set(err, EINVAL, "%s", screen.message);
}
