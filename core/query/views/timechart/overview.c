#include "core/query/views/timechart/overview.h"

#include "core/base/markup.h"
#include "core/base/text.h"
#include "core/query/views/timechart/mix.h"

#include <math.h>

enum { MARGIN = 12, NAME_WIDTH = 190, SHARE_WIDTH = 56, TOP = 112, ROW = 18, BAR = 14 };
enum { FONT_SIZE = 11, MAX_TITLE = 110, MAX_TRACK_NAME = 18, LABELLED_COLUMNS = 48 };
enum { STEPS_IN_PIXEL = 2, TICK_SPACING = 100 };

/* From the bottom of a track to its top. */
static const uint32_t layers[] = { THREAD_RUNNING, CPU_OTHER,      THREAD_RUNNABLE,
                                   THREAD_IO_WAIT, THREAD_UNKNOWN, THREAD_SLEEPING };

static const char STYLE[] =
    "<style>text{font:11px system-ui,sans-serif;fill:#201d1a}.title{font-size:15px}"
    ".title,.head{font-weight:600}.soft{fill:#655f57}.end{text-anchor:end}.on{fill:#fff}"
    ".running{fill:#1f6fb5}.other{fill:#9dc3e6}.runnable{fill:#f28cc0}.io{fill:#b8323f}"
    ".sleeping{fill:#e6e3de}.gap{fill:url(#gap)}.tick{stroke:#201d1a;opacity:.12}</style>\n"
    "<pattern id=\"gap\" width=\"5\" height=\"5\" patternUnits=\"userSpaceOnUse\" "
    "patternTransform=\"rotate(45)\"><path d=\"M0 0h5v5H0z\" fill=\"#fff\"/>"
    "<path d=\"M0 0h2v5H0z\" fill=\"#8a847c\"/></pattern>\n";

struct overview {
    const struct sched_tracks *tracks;
    struct sink *out;
    uint32_t width, plot_width, bins;
    struct mix mix;
};

static double x_of(const struct overview *view, int64_t time)
{
    struct time_span window = view->tracks->window;
    return (double)(time - window.from) / (double)(window.to - window.from) * view->plot_width;
}

static void write_text(struct sink *out, const char *text, size_t max_bytes)
{
    SCOPED(buffer_free) struct buffer safe = { 0 };
    add_printable(&safe, text, max_bytes);
    write_escaped(out, buffer_text(&safe), safe.failed ? 0 : safe.size);
}

static void write_legend(const struct overview *view)
{
    const struct sched_tracks *tracks = view->tracks;
    bool has_wakeups = profile_fact_number(tracks->profile, FACT_WAKEUPS, 0), filtered = false;
    vec_each(track, &tracks->all)
        filtered |= track->kind == SCHED_TRACK_THREAD && !track->selected;
    const char *const words[STATE_KINDS] = {
        [THREAD_RUNNING] = "Running",      [THREAD_RUNNABLE] = "Runnable",
        [THREAD_SLEEPING] = "Sleeping",    [THREAD_IO_WAIT] = "I/O wait",
        [THREAD_UNKNOWN] = "Not recorded", [CPU_OTHER] = filtered ? "Other threads" : NULL,
    };
    double x = MARGIN;
    for (uint32_t kind = 1; kind < STATE_KINDS && words[kind]; kind++) {
        write_markup(view->out, "<path class=\"%s\" d=\"M%.0f 50h14v11h-14z\"/>", state_names[kind],
                     x);
        write_markup(view->out, "<text x=\"%.0f\" y=\"60\">%s</text>\n", x + 19, words[kind]);
        x += 34 + text_width(words[kind], strlen(words[kind]), FONT_SIZE);
    }
    write_markup(view->out, "<text class=\"soft\" x=\"%d\" y=\"78\">A blank CPU %s.%s</text>\n",
                 MARGIN,
                 profile_fact_number(tracks->profile, FACT_ALL_SWITCHES, 0)
                     ? "is idle"
                     : "is idle or runs another program",
                 has_wakeups ? "" : " Sleeping includes the wait for a CPU after it.");
}

static void write_heading(const struct overview *view)
{
    const struct sched_tracks *tracks = view->tracks;
    const char *command = profile_fact_text(tracks->profile, FACT_COMMAND);
    double length = (double)(tracks->window.to - tracks->window.from);
    write_markup(view->out, "<text class=\"title\" x=\"%d\" y=\"22\">", MARGIN);
    write_text(view->out, command[0] ? command : "Timechart", MAX_TITLE);
    write_markup(view->out, "</text>\n<text class=\"soft\" x=\"%d\" y=\"40\">%s. ", MARGIN,
                 duration_text(length).text);
    write_markup(view->out, "A column is the mix of states in %s. ",
                 duration_text(length / view->bins).text);
    if (tracks->listed_threads < tracks->threads)
        write_markup(view->out, "Left out: %s of %s threads%s. ",
                     count_text(tracks->threads - tracks->listed_threads).text,
                     count_text(tracks->threads).text,
                     tracks->listed_threads < tracks->matching_threads ? ", those that ran least"
                                                                       : "");
    write_markup(view->out, "Stacks%s are in the viewer.</text>\n",
                 tracks->profile->wakeups.count ? " and wake-ups" : "");
    write_legend(view);
}

static void write_axis(const struct overview *view, size_t height)
{
    struct time_span window = view->tracks->window;
    double min_step = (double)(window.to - window.from) * TICK_SPACING / view->plot_width;
    int64_t step = (int64_t)pow(10, floor(log10(MAX(min_step, 1))));
    step *= (double)step >= min_step       ? 1
            : (double)step * 2 >= min_step ? 2
            : (double)step * 5 >= min_step ? 5
                                           : 10;
    for (int64_t time = (window.from + step - 1) / step * step; time < window.to; time += step)
        write_markup(view->out,
                     "<path class=\"tick\" d=\"M%.1f -16V%zu\"/>"
                     "<text class=\"soft\" x=\"%.1f\" y=\"-6\">%s s</text>\n",
                     x_of(view, time), height, x_of(view, time) + 3, decimal_text(time, 9).text);
    write_markup(view->out, "<text class=\"soft end\" x=\"%u\" y=\"-6\">Running</text>\n",
                 view->plot_width + SHARE_WIDTH);
}

/* Returns the top of a layer, in steps. Every state that is present gets at least one step, which
 * is taken from the largest. */
static int layer_top(const struct mix *mix, uint32_t bin, size_t layer)
{
    int steps[COUNT_OF(layers)], excess = -BAR * STEPS_IN_PIXEL, top = 0;
    size_t largest = 0;
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        double share = MIN(mix_share(mix, bin, layers[i]), 1);
        steps[i] = share > 0 ? MAX((int)lround(share * BAR * STEPS_IN_PIXEL), 1) : 0;
        excess += steps[i];
        largest = steps[i] > steps[largest] ? i : largest;
    }
    steps[largest] -= MAX(excess, 0);
    for (size_t i = 0; i <= layer; i++)
        top += steps[i];
    return top;
}

/* Each layer extends to the bottom of the track, and the lower layers are painted over it. */
static void write_layer(const struct overview *view, size_t layer)
{
    int height = 0;
    long x = 0;
    write_markup(view->out, "<path class=\"%s\" d=\"M0 %d", state_names[layers[layer]], BAR);
    for (uint32_t bin = 0; bin <= view->bins; bin++) {
        bool shows = bin < view->bins && mix_share(&view->mix, bin, layers[layer]) > 0;
        int top = shows ? layer_top(&view->mix, bin, layer) : 0;
        long edge = lround((double)bin * view->plot_width / view->bins);
        if (top == height)
            continue;
        write_markup(view->out, "h%ldv%g", edge - x, (double)(height - top) / STEPS_IN_PIXEL);
        height = top;
        x = edge;
    }
    sink_text(view->out, "z\"/>");
}

static void write_labels(const struct overview *view, const struct sched_track *track)
{
    struct time_span window = view->tracks->window;
    vec_each(interval, &view->mix.intervals) {
        double from = x_of(view, MAX(interval->time, window.from));
        double available = x_of(view, MIN(interval_end(interval), window.to)) - from - 6;
        if (available * view->bins < (double)LABELLED_COLUMNS * view->plot_width)
            continue;
        SCOPED(buffer_free) struct buffer label = { 0 };
        interval_label(view->tracks, track, interval, &label);
        if (!label.size || label.failed ||
            text_width(buffer_text(&label), label.size, FONT_SIZE) > available)
            continue;
        bool on_dark = interval->kind == THREAD_RUNNING || interval->kind == THREAD_IO_WAIT;
        write_markup(view->out, "<text%s x=\"%.0f\" y=\"11\">", on_dark ? " class=\"on\"" : "",
                     from + 3);
        write_escaped(view->out, buffer_text(&label), label.size);
        sink_text(view->out, "</text>");
    }
}

static void write_track(const struct overview *view, const struct sched_track *track)
{
    struct sink *out = view->out;
    struct time_span window = view->tracks->window;
    bool is_heading = sched_track_is_heading(track);
    write_markup(out, "<g transform=\"translate(0 %u)\"><text%s x=\"%d\" y=\"11\">",
                 track->index_in_list * ROW + 2, is_heading ? " class=\"head\"" : "",
                 (track->nested ? 12 : 0) - NAME_WIDTH);
    write_text(out, sched_track_name(view->tracks, track), MAX_TRACK_NAME);
    if (track->kind == SCHED_TRACK_ALL_CPUS)
        write_markup(out, "%u CPU%s</text>", track->members, track->members == 1 ? "" : "s");
    else
        write_markup(out, "%s %u</text>", track->kind == SCHED_TRACK_CPU ? "CPU" : "", track->id);
    for (size_t layer = COUNT_OF(layers); layer-- > 0;)
        if (view->mix.ns[layers[layer]] > 0)
            write_layer(view, layer);
    write_labels(view, track);
    double available = (double)(window.to - window.from) * (is_heading ? track->members : 1);
    write_markup(out, "<text class=\"soft end\" x=\"%u\" y=\"11\">",
                 view->plot_width + SHARE_WIDTH);
    write_text(out, percent_text(view->mix.ns[THREAD_RUNNING] / available).text, MAX_TRACK_NAME);
    sink_text(out, "</text></g>\n");
}

static bool write_overview(struct overview *view)
{
    size_t rows = view->tracks->listed.count, height = TOP + rows * ROW + MARGIN;
    write_markup(view->out,
                 "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%zu\" "
                 "viewBox=\"0 0 %u %zu\">\n",
                 view->width, height, view->width, height);
    sink_text(view->out, STYLE);
    sink_text(view->out, "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
    write_heading(view);
    write_markup(view->out, "<g transform=\"translate(%d %d)\">\n", MARGIN + NAME_WIDTH, TOP);
    for (size_t index_in_list = 0; index_in_list < rows; index_in_list++) {
        if (!mix_fill(&view->mix, view->tracks, sched_tracks_at(view->tracks, index_in_list),
                      view->bins))
            return false;
        write_track(view, sched_tracks_at(view->tracks, index_in_list));
    }
    write_axis(view, rows * ROW);
    sink_text(view->out, "</g>\n</svg>\n");
    return true;
}

bool overview_draw(const struct sched_tracks *tracks, uint32_t width, struct buffer *svg)
{
    struct overview view = {
        .tracks = tracks,
        .width = width,
        .plot_width = width - 2 * MARGIN - NAME_WIDTH - SHARE_WIDTH,
    };
    struct error ignored;
    bool drawn;
    uint32_t column = 1;
    do {
        struct sink out = sink_to_memory(svg);
        svg->size = 0;
        view.out = &out;
        view.bins = MAX(view.plot_width / column, 1u);
        drawn = write_overview(&view) && sink_finish(&out, &ignored);
        column = MAX(column + 1, (uint32_t)(column * svg->size / OVERVIEW_MAX_BYTES));
    } while (drawn && svg->size >= OVERVIEW_MAX_BYTES && view.bins > 1);
    mix_free(&view.mix);
    return drawn;
}
