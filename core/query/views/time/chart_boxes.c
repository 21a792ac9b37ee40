#include "core/query/views/time/chart_boxes.h"

enum { MAX_BRIDGED_GAP_PIXELS = 12, MAX_BUCKET_PIXELS = 16, BOX_BUDGET = 12000, PROBES = 31 };
#define NO_BOX SIZE_MAX

/* One end of a box: its outermost sample within its buckets, and the samples beyond that which are
 * known to continue it. */
struct box_end {
    size_t sample, more;
    struct chart_amount beyond;
};

/* A box that extends to the latest bucket. The sums of deeper boxes are added to it when they
 * close. */
struct open_box {
    uint32_t node;
    bool has_samples;
    struct box_end first, last;
    struct chart_amount sum;
};

struct sweep {
    struct chart *chart;
    int64_t pixel, bucket;
    VEC(struct open_box) open; /* by depth */
    u32_vec path;              /* by depth, for the current bucket */
    VEC(double) votes;         /* likewise */
    u32_vec shared;            /* by sample in the bucket: how deep it follows the path */
    size_t thin_box;           /* below the deepest open box, if the latest bucket had one */
};

static void sweep_free(struct sweep *s)
{
    vec_free(&s->open);
    vec_free(&s->path);
    vec_free(&s->votes);
    vec_free(&s->shared);
}

int64_t chart_sample_end(const struct chart *chart, size_t index)
{
    const struct chart_sample *sample = &chart->samples.items[index];
    int64_t length = row_length(chart->timed, sample->row);
    length = length ? length : chart->default_length;
    int64_t slack = chart->timed->samples->duration ? 0 : length / 2;
    bool runs_on =
        index + 1 < chart->samples.count && sample[1].start - sample->start <= length + slack;
    return runs_on ? sample[1].start : sample->start + length;
}

static void chart_amount_add(struct chart_amount *sum, struct chart_amount more)
{
    amount_add(&sum->amount, more.amount);
    sum->busy += more.busy;
}

static struct chart_amount sample_amount(const struct chart *chart, size_t index)
{
    const struct chart_sample *sample = &chart->samples.items[index];
    return (struct chart_amount){ row_amount(chart->timed, sample->row),
                                  chart_sample_end(chart, index) - sample->start };
}

static bool is_within(const struct chart *chart, uint32_t node, uint32_t ancestor)
{
    return node >= ancestor && node < chart->nodes[ancestor].end;
}

static int compare_samples(const void *left, const void *right)
{
    const struct chart_sample *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->row, b->row);
}

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static int64_t median_of(int64_t *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, compare_numbers);
    return numbers[count / 2];
}

struct time_span chart_sort_samples(struct chart *chart)
{
    const struct chart_sample *samples = chart->samples.items;
    size_t count = chart->samples.count, ordered = 1;
    chart->default_length = 1;
    if (!count)
        return (struct time_span){ 0 };
    while (ordered < count && samples[ordered - 1].start <= samples[ordered].start)
        ordered++;
    if (ordered < count)
        vec_sort(&chart->samples, compare_samples);
    int64_t steps[PROBES] = { 0 };
    size_t probes = MIN(count - 1, (size_t)PROBES);
    for (size_t i = 0; i < probes; i++) {
        const struct chart_sample *sample = &samples[i * (count - 1) / probes];
        steps[i] = sample[1].start - sample->start;
    }
    int64_t median = median_of(steps, probes);
    chart->default_length = MAX(median, 1);
    return (struct time_span){ samples[0].start, chart_sample_end(chart, count - 1) };
}

/* A call may continue into buckets where it is a minority, and beyond the window. */
static void extend_box(const struct chart *chart, struct open_box *box)
{
    const struct chart_sample *samples = chart->samples.items;
    for (size_t at = box->first.sample - box->first.more; at > 0; at--, box->first.more++) {
        if (!is_within(chart, samples[at - 1].node, box->node) ||
            chart_sample_end(chart, at - 1) != samples[at].start)
            break;
        chart_amount_add(&box->first.beyond, sample_amount(chart, at - 1));
    }
    size_t count = chart->samples.count;
    for (size_t at = box->last.sample + box->last.more + 1; at < count; at++, box->last.more++) {
        if (!is_within(chart, samples[at].node, box->node) ||
            chart_sample_end(chart, at - 1) != samples[at].start)
            break;
        chart_amount_add(&box->last.beyond, sample_amount(chart, at));
    }
}

static void add_to_box(struct open_box *box, const struct box_end *first,
                       const struct box_end *last, struct chart_amount sum)
{
    if (!box->has_samples || first->sample < box->first.sample)
        box->first = *first;
    if (!box->has_samples || last->sample > box->last.sample)
        box->last = *last;
    box->has_samples = true;
    chart_amount_add(&box->sum, sum);
}

static bool is_wanted(const struct chart *chart, size_t depth)
{
    return depth >= chart->first_depth && depth - chart->first_depth < chart->depths;
}

static bool close_boxes(struct sweep *s, size_t kept)
{
    struct chart *chart = s->chart;
    while (s->open.count > kept) {
        size_t depth = --s->open.count;
        struct open_box *box = &s->open.items[depth];
        s->thin_box = NO_BOX;
        extend_box(chart, box);
        if (depth)
            add_to_box(box - 1, &box->first, &box->last, box->sum);
        chart_amount_add(&box->sum, box->first.beyond);
        chart_amount_add(&box->sum, box->last.beyond);
        struct time_span span = { chart->samples.items[box->first.sample - box->first.more].start,
                                  chart_sample_end(chart, box->last.sample + box->last.more) };
        struct chart_box done = {
            .span = span, .sum = box->sum, .depth = (uint32_t)depth, .node = box->node
        };
        if (is_wanted(chart, depth) && !vec_push(&chart->boxes, done))
            return false;
    }
    return true;
}

/* Each sample has one vote in its bucket, but a span's vote is its length. */
static double vote_of(const struct chart *chart, size_t index)
{
    const struct timed_rows *timed = chart->timed;
    return timed->has_spans ? (double)row_length(timed, chart->samples.items[index].row) + 1 : 1;
}

/* A subtree is a range of nodes, so a subtree that contains most of the samples contains their
 * median. */
static bool find_median_path(struct sweep *s, size_t first, size_t count, double votes)
{
    const struct chart *chart = s->chart;
    int64_t probed[PROBES];
    size_t probes = chart->timed->has_spans && count > 1 ? PROBES : MIN(count, (size_t)PROBES);
    double passed = vote_of(chart, first);
    for (size_t i = 0, at = 0; i < probes; i++) {
        if (!chart->timed->has_spans)
            at = i * count / probes;
        else
            while (at + 1 < count && passed <= votes * (double)i / (double)probes)
                passed += vote_of(chart, first + ++at);
        probed[i] = chart->samples.items[first + at].node;
    }
    uint32_t node = (uint32_t)median_of(probed, probes);
    if (!vec_resize(&s->path, (size_t)chart->nodes[node].depth + 1))
        return false;
    for (size_t depth = s->path.count; depth-- > 0; node = chart->nodes[node].parent)
        s->path.items[depth] = node;
    return true;
}

static uint32_t depth_shared(const struct sweep *s, uint32_t node)
{
    size_t low = 0;
    for (size_t step, left = s->path.count; (step = left / 2); left -= step)
        low += is_within(s->chart, node, s->path.items[low + step]) ? step : 0;
    return (uint32_t)low;
}

/* Sets `path` to the calls that have more than half of the votes. */
static bool find_majority_path(struct sweep *s, size_t first, size_t count)
{
    double votes = 0;
    for (size_t i = 0; i < count; i++)
        votes += vote_of(s->chart, first + i);
    s->votes.count = 0;
    if (!find_median_path(s, first, count, votes) || !vec_resize(&s->votes, s->path.count) ||
        !vec_resize(&s->shared, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        s->shared.items[i] = depth_shared(s, s->chart->samples.items[first + i].node);
        s->votes.items[s->shared.items[i]] += vote_of(s->chart, first + i);
    }
    double sum = vec_last(&s->votes);
    for (; s->path.count > 1 && sum * 2 <= votes; s->path.count--)
        sum += s->votes.items[s->path.count - 2];
    return true;
}

static bool follow_path(struct sweep *s)
{
    size_t kept = MIN(s->open.count, s->path.count);
    while (kept && s->open.items[kept - 1].node != s->path.items[kept - 1])
        kept--;
    if (!close_boxes(s, kept))
        return false;
    for (size_t depth = kept; depth < s->path.count; depth++) {
        s->thin_box = NO_BOX;
        if (!vec_push(&s->open, (struct open_box){ s->path.items[depth] }))
            return false;
    }
    s->chart->deepest = MAX(s->chart->deepest, (uint32_t)s->path.count - 1);
    return true;
}

static bool add_mark(struct sweep *s, struct time_span span)
{
    struct chart *chart = s->chart;
    if (!chart->marks.count || span.from - vec_last(&chart->marks).to >= s->pixel)
        return vec_push(&chart->marks, span);
    vec_last(&chart->marks).to = span.to;
    return true;
}

static bool add_thin_call(struct sweep *s, struct time_span span)
{
    struct chart *chart = s->chart;
    struct chart_box box = { .span = span, .depth = (uint32_t)s->open.count, .node = NO_NODE };
    chart->deepest = MAX(chart->deepest, box.depth);
    if (!is_wanted(chart, box.depth))
        return true;
    if (s->thin_box == NO_BOX) {
        s->thin_box = chart->boxes.count;
        if (!vec_push(&chart->boxes, box))
            return false;
    }
    chart->boxes.items[s->thin_box].span.to = span.to;
    return true;
}

static bool add_bucket(struct sweep *s, size_t first, size_t count)
{
    const struct chart *chart = s->chart;
    if (!find_majority_path(s, first, count) || !follow_path(s))
        return false;
    size_t deepest = s->open.count - 1;
    bool has_thin_calls = false;
    for (size_t i = 0; i < count; i++) {
        const struct chart_sample *sample = &chart->samples.items[first + i];
        struct chart_amount sum = sample_amount(chart, first + i);
        struct time_span span = { sample->start, sample->start + sum.busy };
        struct box_end end = { first + i };
        size_t depth = MIN(s->shared.items[i], deepest);
        add_to_box(&s->open.items[depth], &end, &end, sum);
        bool is_thin = depth == deepest && sample->node != s->open.items[depth].node;
        has_thin_calls |= is_thin;
        if ((is_thin && !add_thin_call(s, span)) ||
            (chart->matches && chart->matches[sample->node] && !add_mark(s, span)))
            return false;
    }
    s->thin_box = has_thin_calls ? s->thin_box : NO_BOX;
    return true;
}

static bool sweep_window(struct sweep *s)
{
    struct chart *chart = s->chart;
    const struct chart_sample *samples = chart->samples.items;
    size_t at = vec_upper_bound(&chart->samples, start, (uint64_t)chart->window.from);
    size_t end = vec_upper_bound(&chart->samples, start, (uint64_t)chart->window.to - 1);
    at -= at && chart_sample_end(chart, at - 1) > chart->window.from;
    chart->boxes.count = chart->marks.count = chart->deepest = 0;
    while (at < end) {
        /* Buckets are on a fixed grid, so that panning does not change them. */
        int64_t bucket_end = (samples[at].start / s->bucket + 1) * s->bucket;
        size_t first = at;
        int64_t gap_pixels = 0;
        while (at < end && gap_pixels == 0 && samples[at].start < bucket_end) {
            /* A span that is as long as a bucket starts a new bucket. */
            if (at > first && chart->timed->has_spans &&
                row_length(chart->timed, samples[at].row) >= s->bucket)
                break;
            int64_t until = chart_sample_end(chart, at++);
            gap_pixels = at < end ? (samples[at].start - until) / s->pixel : 0;
        }
        if (!add_bucket(s, first, at - first) ||
            (gap_pixels >= MAX_BRIDGED_GAP_PIXELS && !close_boxes(s, 0)))
            return false;
    }
    return close_boxes(s, 0);
}

/* Where two long calls meet within a bucket, neither is a majority, but both extend into it. */
static bool trim_thin_boxes(struct chart *chart)
{
    SCOPED(free_pointer) size_t *latest = calloc(chart->depths, sizeof *latest); /* index + 1 */
    if (!latest)
        return false;
    struct chart_box *boxes = chart->boxes.items;
    for (size_t i = 0; i < chart->boxes.count; i++) {
        size_t *left = &latest[boxes[i].depth - chart->first_depth];
        if (*left && boxes[*left - 1].node == NO_NODE)
            boxes[*left - 1].span.to = MIN(boxes[*left - 1].span.to, boxes[i].span.from);
        else if (*left && boxes[i].node == NO_NODE)
            boxes[i].span.from = MAX(boxes[i].span.from, boxes[*left - 1].span.to);
        *left = i + 1;
    }
    size_t kept = 0;
    vec_each(box, &chart->boxes)
        if (box->node != NO_NODE || box->span.from < box->span.to)
            boxes[kept++] = *box;
    chart->boxes.count = kept;
    return true;
}

bool chart_lay_out(struct chart *chart)
{
    SCOPED(sweep_free) struct sweep s = { chart, .thin_box = NO_BOX };
    s.pixel = MAX((chart->window.to - chart->window.from) / chart->width, 1);
    /* With many samples, the smallest buckets would rarely fit the budget, and trying them takes
     * time. */
    bool is_dense = s.pixel / chart->default_length > 4;
    for (int64_t pixels = is_dense ? 2 : 1; chart->samples.count; pixels *= 2) {
        s.bucket = s.pixel * pixels;
        if (!sweep_window(&s))
            return false;
        if (chart->boxes.count <= BOX_BUDGET || pixels == MAX_BUCKET_PIXELS)
            break;
    }
    return trim_thin_boxes(chart);
}

void chart_free(struct chart *chart)
{
    vec_free(&chart->samples);
    vec_free(&chart->boxes);
    vec_free(&chart->marks);
}
