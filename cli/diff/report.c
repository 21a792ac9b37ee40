#include "cli/diff/report.h"

#include "cli/base/output.h"
#include "cli/base/url_text.h"
#include "cli/diff/print_changes.h"
#include "cli/input/input.h"
#include "cli/serve/serving.h"
#include "core/query/views/diff/gate.h"

#include <errno.h>

enum { DEFAULT_ROWS = 30, MAX_NAMED_REGRESSIONS = 10, MAX_LIMIT = 10000 };

const struct option_spec report_options[] = {
    { OPT_FAIL_ABOVE, 0, "PERCENT",
      "Exit with status 3 if the whole, or a function's self or total, grew beyond the noise by "
      "more than this much of the base's whole, and with 1 if that cannot be judged." },
    { OPT_JSON, 0, NULL, "Print JSON, as the route diff returns it." },
    { OPT_MARKDOWN, 0, NULL, "Print Markdown, for a pull request or a job's summary." },
    { OPT_ALL, 0, NULL, "Also list the functions that are within the noise." },
    { OPT_LIMIT, 0, "COUNT",
      "How many functions to list. The default is 30, or all with --all or --json." },
    { OPT_OPEN, 0, NULL, "Show the comparison in the browser, and serve it until Ctrl-C." },
    { 0 },
};

static bool refuse_conflicts(const struct args *args, struct error *err)
{
    static const enum option_id pairs[][2] = {
        { OPT_JSON, OPT_MARKDOWN },   { OPT_OPEN, OPT_JSON },  { OPT_OPEN, OPT_MARKDOWN },
        { OPT_OPEN, OPT_FAIL_ABOVE }, { OPT_OPEN, OPT_LIMIT },
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (!args_refuse_both(args, pairs[i][0], pairs[i][1], err))
            return false;
    for (const struct option_spec *spec = serving_options; spec->id; spec++)
        if (args_has(args, spec->id) && !args_has(args, OPT_OPEN))
            return error_set(err, EINVAL, "--%s is for the viewer; add --open",
                             option_name(spec->id));
    return true;
}

bool diff_report_parse(struct diff_report *report, const struct args *args, struct error *err)
{
    report->format = args_has(args, OPT_JSON)       ? DIFF_JSON
                     : args_has(args, OPT_MARKDOWN) ? DIFF_MARKDOWN
                                                    : DIFF_TEXT;
    const char *text = args_value(args, OPT_FAIL_ABOVE, "0");
    char *rest;
    double percent = strtod(text, &rest);
    report->has_limit = args_has(args, OPT_FAIL_ABOVE);
    report->limit = percent / 100;
    if (rest == text || (rest[0] && strcmp(rest, "%") != 0) ||
        !(percent >= 0 && percent <= MAX_LIMIT))
        return error_set(err, EINVAL,
                         "--fail-above takes a percentage from 0 to %d, as in 2.5, not '%.100s'",
                         MAX_LIMIT, text);
    return refuse_conflicts(args, err);
}

void diff_report_limit_rows(struct diff_table *table, const struct args *args)
{
    table->only_differing = !args_has(args, OPT_ALL);
    if (!args_has(args, OPT_LIMIT))
        table->paging.limit =
            args_has(args, OPT_ALL) || args_has(args, OPT_JSON) ? UINT32_MAX : DEFAULT_ROWS;
}

struct findings {
    const struct diff_report *report;
    const struct diff_table *table;
    struct gate gate;
    culprits lines;
};

/* Files of one name, as in main/profile.hearth and branch/profile.hearth, need their folders. */
static void print_side_name(struct printer *p, const struct diff_report *report, int index)
{
    const char *const *paths = report->paths;
    bool is_ambiguous = strcmp(paths[BASE], paths[NEW]) != 0 &&
                        strcmp(input_name(paths[BASE]).text, input_name(paths[NEW]).text) == 0;
    if (report->commands[index])
        print_name(p, report->commands[index], false);
    else if (is_ambiguous && !is_url(paths[index]))
        print_name(p, paths[index], false);
    else
        print_name(p, input_name(paths[index]).text, false);
}

/* A range may be open, or reach beyond the recording. Idle time at its end is part of it. */
static int64_t range_end(const struct side *side)
{
    int64_t duration = profile_fact_number(side->tree.profile, FACT_DURATION_NS, 0);
    return MIN(side->selection.to, MAX(duration, side->last_time));
}

static void print_side(struct printer *p, const struct diff_report *report, int index)
{
    const struct comparison *c = p->comparison;
    const struct side *side = &c->sides[index];
    print(p, "%s%s ", p->is_markdown ? "- " : "",
          index == BASE    ? "Base:"
          : p->is_markdown ? "New:"
                           : "New: ");
    print_side_name(p, report, index);
    if (side->selection.timed)
        print(p, " from %.3f to %.3f s", (double)side->selection.from / 1e9,
              (double)range_end(side) / 1e9);
    print(p, ", ");
    if (c->noise.runs[index] > 1)
        print(p, "%s runs of ", count_text(c->noise.runs[index]).text);
    else if (c->unit && strcmp(c->unit, UNIT_NANOSECONDS) == 0)
        print(p, "%s of ", duration_text(c->noise.whole[index].weight).text);
    print_name(p, side->selection.event, false);
    if (side->is_counted && !side->tree.spans.states)
        print(p, ", %s samples", count_text(side->tree.total.samples).text);
    print(p, "\n");
}

static void print_basis(struct printer *p, const struct diff_report *report)
{
    const struct noise_model *noise = &p->comparison->noise;
    print(p, "%s%s", p->is_markdown ? "\n" : "",
          report->ending_text ? report->ending_text : comparison_basis(p->comparison));
    if (noise->is_known && noise->measure == BY_WEIGHT && !noise_is_measured(noise))
        print(p, " With one run, the noise is partly assumed%s.",
              report->ending ? "" : "; `hearth compare` measures it");
    print(p, "\n");
}

static double row_growth(const struct changes *changes, const struct function_change *row)
{
    return MAX(function_growth(changes, row, EXTENT_SELF),
               function_growth(changes, row, EXTENT_TOTAL));
}

static void print_growing_functions(struct printer *p, double limit)
{
    size_t count = 0;
    vec_each(row, &p->changes->rows) {
        if (row_growth(p->changes, row) <= limit || (count && row->is_inherited) ||
            count++ >= MAX_NAMED_REGRESSIONS)
            continue;
        enum extent extent =
            function_growth(p->changes, row, EXTENT_SELF) > limit ? EXTENT_SELF : EXTENT_TOTAL;
        print(p, "- the %s of ", extent == EXTENT_SELF ? "self" : "total");
        print_name(p, row_name(p, row), false);
        print(p, ", by %.1f%%\n", 100 * function_growth(p->changes, row, extent));
    }
    if (count > MAX_NAMED_REGRESSIONS)
        print(p, "- and %s more\n", count_text((int64_t)count - MAX_NAMED_REGRESSIONS).text);
}

static void print_gate(struct printer *p, const struct findings *f)
{
    double limit = f->report->limit;
    if (f->gate.outcome == GATE_CANNOT_JUDGE) {
        print(p, "\n%sNo verdict:%s %s\n", bold(p), bold(p), f->gate.reason);
        return;
    }
    const char *what = p->comparison->noise.measure == BY_SHARE ? "share" : "cost";
    if (f->gate.outcome == GATE_PASSED) {
        print(p, "\n%sPassed:%s no %s grew beyond the noise by more than %g%% of the whole.\n",
              bold(p), bold(p), what, 100 * limit);
        double possible = largest_possible_growth(p->changes);
        if (possible > limit)
            print(p, "The noise leaves room for up to %.1f%%.\n", 100 * possible);
        return;
    }
    print(p, "\n%sFailed:%s these %ss grew beyond the noise by more than %g%% of the whole:\n",
          bold(p), bold(p), what, 100 * limit);
    const struct whole_change *whole = p->changes->whole.decisive;
    if (whole && whole_growth(whole) > limit)
        print(p, "- the whole, by %.1f%%\n", 100 * whole_growth(whole));
    print_growing_functions(p, limit);
}

static void print_report(struct printer *p, const struct findings *f)
{
    const struct diff_report *report = f->report;
    const char *lead = p->is_markdown ? "> " : "Note: ";
    print_side(p, report, BASE);
    print_side(p, report, NEW);
    print_basis(p, report);
    print_whole(p);
    print_functions(p, f->table);
    print_lines(p, &f->lines);
    if (p->changes->obstacle.kind && !report->has_limit)
        print(p, "\n%s%s\n", lead, p->changes->obstacle.text);
    vec_each(note, &p->changes->notes)
        print(p, "\n%s%s\n", lead, note->text);
    if (report->url && p->is_markdown)
        print(p, "\n[Open the comparison](<%s>)\n", report->url);
    else if (report->url)
        print(p, "\n%s\n", report->url);
    if (report->has_limit)
        print_gate(p, f);
}

static void write_pair(struct json_writer *json, const char *key, const char *const *texts)
{
    jw_object(json, key);
    jw_string(json, "base", texts[BASE]);
    jw_string(json, "new", texts[NEW]);
    jw_end_object(json);
}

static void write_runs(struct json_writer *json, const struct findings *f)
{
    write_pair(json, "commands", f->report->commands);
    write_pair(json, "profiles", f->report->paths);
    jw_string(json, "ended", f->report->ending);
    if (f->report->url)
        jw_string(json, "url", f->report->url);
    jw_array(json, "lines");
    vec_each(culprit, &f->lines) {
        jw_object(json, NULL);
        jw_string(json, "symbol", culprit->function->match->name);
        jw_string(json, "file", culprit->file);
        line_change_write(&culprit->line, &f->table->comparison.noise, json);
        jw_end_object(json);
    }
    jw_end_array(json);
}

static void write_gate(struct json_writer *json, const struct findings *f)
{
    static const char *const outcomes[] = { "passed", "failed", "cannot_judge" };
    jw_double(json, "fail_above", 100 * f->report->limit);
    jw_string(json, "gate", outcomes[f->gate.outcome]);
    jw_array(json, "regressions");
    vec_each(row, &f->table->changes.rows)
        if (f->gate.outcome == GATE_FAILED &&
            row_growth(&f->table->changes, row) > f->report->limit)
            diff_table_write_row(f->table, json, row);
    jw_end_array(json);
}

static bool write_findings(const void *subject, struct sink *out, struct error *err)
{
    const struct findings *f = subject;
    if (f->report->format == DIFF_JSON) {
        struct json_writer json = { .sink = out };
        jw_object(&json, NULL);
        diff_table_write_members(f->table, &json);
        if (f->report->ending)
            write_runs(&json, f);
        if (f->report->has_limit)
            write_gate(&json, f);
        jw_end_object(&json);
        sink_char(out, '\n');
        return sink_finish(out, err);
    }
    struct printer p = { .changes = &f->table->changes,
                         .comparison = &f->table->comparison,
                         .is_markdown = f->report->format == DIFF_MARKDOWN };
    print_report(&p, f);
    SCOPED(buffer_free) struct buffer text = p.text;
    if (text.failed)
        return error_no_memory(err);
    sink_write(out, text.data, text.size);
    return sink_finish(out, err);
}

int diff_report_print(const struct diff_report *report, const struct diff_table *table,
                      struct error *err)
{
    struct findings f = { report, table };
    if (report->has_limit)
        f.gate = gate_judge(&table->changes, report->limit);
    bool is_written =
        culprits_find(&f.lines, &table->changes, err) && write_output("-", write_findings, &f, err);
    vec_free(&f.lines);
    if (!is_written)
        return EXIT_FAILURE;
    if (f.gate.outcome != GATE_CANNOT_JUDGE)
        return f.gate.outcome == GATE_FAILED ? EXIT_REGRESSION : EXIT_SUCCESS;
    error_set(err, EINVAL, "--fail-above cannot judge this. %s", f.gate.reason);
    return EXIT_FAILURE;
}
