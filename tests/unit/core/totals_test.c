/* On random profiles, filters and transforms, the views and exports agree with a plain sum.
 * SEEDS=N tries more seeds than the usual few. */
#include "tests/unit/core/every_query.h"

#include "core/query/select/selection.h"

#include <inttypes.h>
#include <math.h>

enum { SAMPLES = 40, USUAL_SEEDS = 100 };

struct trial {
    unsigned seed;
    const struct builder *builder;
    struct buffer query;
    int64_t total, samples;
    bool timed;          /* whether weights are nanoseconds */
    bool may_lack_lines; /* whether every selected sample may end in unnamed code */
    bool negative;       /* whether any selected weight is */
};

/* Chooses a query, and works out its total without the product. */
static void choose_query(struct trial *trial, unsigned *seed, const struct plain_sample *plain)
{
    static const char *const events[] = { "cpu-clock", "other", "spans" };
    static const char *const reshapes[] = { "no-inline=1",  "no-kernel=1", "no-recursion=1",
                                            "fold-dso=app", "merge=walk",  "fold-recursion=parse" };
    struct buffer *query = &trial->query;
    unsigned event = roll(seed, 3), tid = 0, cpu = roll(seed, 6), needed = 0, banned = 0;
    unsigned from = 0, to = SAMPLES, name = roll(seed, RANDOM_NAMES - 1), kind = roll(seed, 5);
    buffer_printf(query, "event=%s", events[event]);
    trial->timed = event != 1;
    trial->may_lack_lines = true;
    if (roll(seed, 3) == 0) {
        tid = 10 + roll(seed, RANDOM_THREADS);
        buffer_printf(query, "&tid=%u", tid);
    }
    if (cpu < 2)
        buffer_printf(query, "&cpu=%u", cpu);
    if (roll(seed, 2)) {
        from = roll(seed, SAMPLES / 2);
        to = from + 1 + roll(seed, SAMPLES);
        buffer_printf(query, "&time=%u,%u", from, to);
    }
    if (kind < 3) {
        static const char *const dropping[] = { "drop", "focus", "focus-callers" };
        *(kind ? &needed : &banned) = 1U << name;
        buffer_printf(query, "&%s=%s", dropping[kind], random_names[name]);
    }
    for (unsigned count = roll(seed, 4); count; count--)
        buffer_printf(query, "&%s", reshapes[roll(seed, COUNT_OF(reshapes))]);
    for (const struct plain_sample *s = plain; s < plain + SAMPLES; s++) {
        if (s->event == event && (!tid || s->tid == tid) && (cpu >= 2 || s->cpu == cpu) &&
            s->second >= from && s->second < to && (s->names & (needed | banned)) == needed) {
            trial->total += s->weight;
            trial->samples++;
            trial->may_lack_lines &= s->names >> UNNAMED;
            trial->negative |= s->weight < 0;
        }
    }
}

static void expect(struct trial *trial, const char *what, int64_t found, int64_t right)
{
    if (found != right)
        fail_msg("seed %u, %s?%s: %" PRId64 ", not %" PRId64, trial->seed, what,
                 buffer_text(&trial->query), found, right);
}

/* Only negative weights, or having no sample for a compiler, are reasons to refuse. */
static bool answer(struct trial *trial, const char *name, struct buffer *reply)
{
    struct error err;
    if (query_into(trial->builder->profile, name, buffer_text(&trial->query), reply, &err))
        return true;
    if (!(trial->negative && strstr(err.text, "negative")) &&
        !(trial->may_lack_lines && strstr(err.text, "no selected sample")))
        fail_msg("seed %u, %s?%s: %s", trial->seed, name, buffer_text(&trial->query), err.text);
    return false;
}

static double sum_of(const json_t *array, const char *key)
{
    double sum = 0;
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        sum += json_number_value(key ? json_object_get(item, key) : item);
    }
    return sum;
}

static int64_t integer_at(const json_t *array, size_t index)
{
    return json_integer_value(json_array_get(array, index));
}

static int64_t sum_below_root(const json_t *reply)
{
    const json_t *parents = member(reply, "nodes", "parent");
    int64_t sum = 0;
    for (size_t i = 1; i < json_array_size(parents); i++)
        sum += integer_at(parents, i) == 0 ? integer_at(member(reply, "nodes", "weight"), i) : 0;
    return sum;
}

static void check_view(struct trial *trial, const char *name)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    if (!answer(trial, name, &text))
        return;
    json_auto_t *reply = json_loads(buffer_text(&text), 0, NULL);
    assert_non_null(reply);
    expect(trial, name, json_integer_value(member(reply, "total", "weight")), trial->total);
    expect(trial, name, json_integer_value(member(reply, "total", "samples")), trial->samples);
    if (strcmp(name, "flame") == 0 || strcmp(name, "tree") == 0)
        expect(trial, name, integer_at(member(reply, "nodes", "weight"), 0), trial->total);
    if (strcmp(name, "tree") == 0) /* a flamegraph leaves out thin frames */
        expect(trial, name, sum_below_root(reply), trial->total);
    if (strcmp(name, "report") == 0)
        expect(trial, name, llround(sum_of(json_object_get(reply, "rows"), "self_weight")),
               trial->total);
}

/* For the formats that hearth reads too. It refuses a file with no samples. */
static void check_by_reading(struct trial *trial, const char *name, struct buffer *bytes)
{
    struct error err;
    SCOPED(profile_release)
    struct profile *again = profile_load_memory(bytes->data, bytes->size, NULL, &err);
    struct amount total = { 0 };
    if (again) {
        const struct event *event = again->events.items;
        if (again->events.count > 1 &&
            strcmp(profile_string(again, event->name), "samples/count") == 0)
            event++; /* pprof's count comes first where the weights are negative */
        assert_true(event_total(again, event, &total, &err));
    }
    expect(trial, name, total.weight, trial->total);
}

static void check_firefox(struct trial *trial, const char *name, struct buffer *bytes)
{
    SCOPED(buffer_free) struct buffer text = unpacked(bytes);
    json_auto_t *file = json_loads(buffer_text(&text), 0, NULL);
    const json_t *threads = json_object_get(file, "threads");
    double interval_ms = json_number_value(member(file, "meta", "interval")), sum = 0;
    assert_true(json_array_size(threads) > 0);
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *thread = json_array_get(threads, i);
        const char *type = json_string_value(member(thread, "samples", "weightType"));
        double scale = !trial->timed ? 1 : strcmp(type, "samples") == 0 ? interval_ms * 1e6 : 1e6;
        sum += scale * sum_of(member(thread, "samples", "weight"), NULL);
    }
    expect(trial, name, llround(sum), trial->total);
}

/* Each thread's slices come together, so one depth serves for all. */
static void check_trace(struct trial *trial, const char *name, struct buffer *bytes)
{
    json_auto_t *file = json_loads(buffer_text(bytes), 0, NULL);
    const json_t *events = json_object_get(file, "traceEvents");
    int64_t depth = 0, sum = 0;
    assert_non_null(events);
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        char phase = json_string_value(json_object_get(event, "ph"))[0];
        if (phase == 'B' && depth++ == 0)
            sum += json_integer_value(member(event, "args", "weight"));
        depth -= phase == 'E';
    }
    expect(trial, name, depth, 0);
    expect(trial, name, sum, trial->total);
}

/* It rounds weights, so this reads the count in its heading: "1.2 ms in 3 samples". */
static void check_svg(struct trial *trial, const char *name, struct buffer *bytes)
{
    const char *heading = strstr(buffer_text(bytes), "class=\"soft\">");
    assert_non_null(heading);
    const char *count = memmem(heading, strcspn(heading, "<"), " in ", strlen(" in "));
    expect(trial, name, count ? strtol(count + strlen(" in "), NULL, 10) : 0, trial->samples);
}

/* It counts samples: "main:TOTAL:HEAD" for each function, and a comment for the rest. */
static void check_llvm(struct trial *trial, const char *name, struct buffer *bytes)
{
    int64_t sum = 0;
    for (const char *line = buffer_text(bytes); *line; line = strchr(line, '\n') + 1)
        sum += *line == ' ' ? 0 : strtol(strchr(line, ':') + 1, NULL, 10);
    expect(trial, name, sum, trial->samples);
}

static void check_export(struct trial *trial, const char *name)
{
    static const struct {
        const char *name;
        void (*check)(struct trial *trial, const char *name, struct buffer *bytes);
    } checks[] = {
        { "export/folded", check_by_reading }, { "export/speedscope", check_by_reading },
        { "export/pprof", check_by_reading },  { "export/hearth", check_by_reading },
        { "export/firefox", check_firefox },   { "export/trace", check_trace },
        { "export/svg", check_svg },           { "export/llvm", check_llvm },
    };
    size_t i = 0;
    while (i < COUNT_OF(checks) && strcmp(checks[i].name, name) != 0)
        i++;
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    if (i == COUNT_OF(checks))
        fail_msg("%s needs a check of its total", name);
    else if (answer(trial, name, &bytes))
        checks[i].check(trial, name, &bytes);
}

TEST(every_total_is_the_plain_sum)
{
    static const char *const views[] = { "flame",    "tree",  "report", "selection",
                                         "timeline", "chart", "heatmap" };
    const char *asked = getenv("SEEDS");
    unsigned seeds = asked ? (unsigned)strtoul(asked, NULL, 10) : USUAL_SEEDS, empty = 0;
    for (unsigned first = 1; first <= seeds; first++) {
        unsigned seed = first;
        FIXTURE(b, USUAL_COLUMNS);
        struct plain_sample plain[SAMPLES];
        add_random_samples(&b, &seed, first % 2, plain, SAMPLES);
        struct trial trial = { first, &b };
        choose_query(&trial, &seed, plain);
        empty += trial.total == 0;
        for (size_t i = 0; i < COUNT_OF(views); i++)
            check_view(&trial, views[i]);
        for (const char *const *name = query_names(); *name; name++)
            if (strchr(*name, '/'))
                check_export(&trial, *name);
        buffer_free(&trial.query);
    }
    assert_true(empty <= seeds / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_total_is_the_plain_sum) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
