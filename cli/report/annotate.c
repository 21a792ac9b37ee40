#include "core/query/views/annotate/annotate.h"
#include "cli/base/output.h"
#include "cli/input/input.h"
#include "cli/input/perf_data_input.h"
#include "cli/input/selection_flags.h"
#include "cli/screen/browse.h"
#include "cli/table/annotation_text.h"
#include "cli/table/cells.h"
#include "core/base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>

static const struct option_spec annotate_options[] = {
    { OPT_SYMBOL, 's', "NAME",
      "The function, by its name or linkage name. The default is the hottest." },
    { OPT_STDIO, 0, NULL, "Print text, also on a terminal." },
    { OPT_STDIO2, 0, NULL, "The same." },
    { OPT_TUI, 0, NULL, "Open the interactive screen, which is the default on a terminal." },
    { OPT_JSON, 0, NULL, "Print JSON, as the API's annotate does." },
    { OPT_SOURCE, 0, NULL, "Put source lines between the instructions, which is the default." },
    { OPT_NO_SOURCE, 0, NULL, "Print only instructions." },
    { OPT_PRINT_LINE, 'l', NULL, "First print the source alone, with each line's share." },
    { OPT_CHILDREN, 0, NULL, "Also print each row's share with what it calls." },
    { OPT_SHOW_NR_SAMPLES, 'n', NULL, "Print counts of samples in place of shares." },
    { OPT_SHOW_TOTAL_PERIOD, 0, NULL, "Print weights in place of shares." },
    { OPT_DISASSEMBLER_STYLE, 'M', "att|intel", "The syntax of x86 instructions (default att)." },
    { 0 },
};

enum figure { FIGURE_PERCENT, FIGURE_SAMPLES, FIGURE_PERIOD };

struct columns {
    enum figure figure;
    bool with_children;
    int width;
    uint32_t decimals;
    struct amount own, total; /* what shares are of */
};

static void print_figure(const struct columns *columns, struct amount part, struct amount whole,
                         bool is_blank)
{
    if (is_blank)
        printf("%*s", columns->width, "");
    else if (columns->figure == FIGURE_PERCENT)
        printf("%*.2f", columns->width,
               whole.weight ? 100 * (double)part.weight / (double)whole.weight : 0);
    else if (columns->figure == FIGURE_SAMPLES)
        printf("%*" PRId64, columns->width, part.samples);
    else
        printf("%*s", columns->width, decimal_text(part.weight, columns->decimals).text);
}

static bool print_rows(const struct annotation *annotation, enum annotation_layout layout,
                       const struct columns *columns)
{
    SCOPED(annotation_text_free) struct annotation_text text = { 0 };
    if (!annotation_text_build(&text, annotation, layout))
        return false;
    vec_each(row, &text.rows) {
        struct hits hits = row->hits ? *row->hits : (struct hits){ 0 };
        bool is_blank = !row->hits && row->kind != ROW_INSTRUCTION;
        if (columns->with_children)
            print_figure(columns, hits.total, columns->total, is_blank);
        print_figure(columns, hits.self, columns->with_children ? columns->total : columns->own,
                     is_blank);
        print_line(stdout, " : %s", text_of_row(&text, row));
    }
    return true;
}

static void print_heading(const struct annotation *annotation, const struct columns *columns)
{
    const struct profile *profile = annotation->profile;
    const struct function *function = &profile->functions.items[annotation->function];
    const char *figure = columns->figure == FIGURE_SAMPLES ? count_title(profile, annotation->event)
                         : columns->figure == FIGURE_PERIOD ? "Period"
                                                            : "Percent";
    if (columns->with_children)
        printf("%*s", columns->width, "Total");
    print_line(stdout, "%*s |  Source code & Disassembly of %s for %s (%s, percent: local period)",
               columns->width, columns->with_children ? "Self" : figure,
               profile_string(profile, profile->modules.items[function->module].name),
               profile_string(profile, annotation->event->name),
               amount_text(profile, annotation->event,
                           columns->with_children ? columns->total : columns->own)
                   .text);
    puts("--------------------------------------------------------------------------------");
}

/* As in perf, shares are of the samples at the function's instructions. One that mostly calls
 * others has too few for that to mean anything, and is shown with its callees, as a script's is. */
static struct columns choose_columns(const struct annotation *annotation, const struct args *args)
{
    struct columns columns = { .width = 8,
                               .decimals = annotation->event->decimals,
                               .total = annotation->hits.total };
    vec_each(block, &annotation->blocks)
        amount_add(&columns.own, block->hits.self);
    columns.with_children = args_has(args, OPT_CHILDREN) || !amount_is_some(columns.own) ||
                            columns.own.weight < columns.total.weight / 100;
    columns.figure = args_has(args, OPT_SHOW_NR_SAMPLES) ? FIGURE_SAMPLES : FIGURE_PERCENT;
    if (args_has(args, OPT_SHOW_TOTAL_PERIOD)) {
        columns.figure = FIGURE_PERIOD;
        columns.width = 14;
    }
    return columns;
}

static bool print_text(const struct annotation *annotation, const struct args *args,
                       struct error *err)
{
    struct columns columns = choose_columns(annotation, args), by_line = columns;
    by_line.with_children = true; /* a line's inlined code counts only in its total */
    if (args_has(args, OPT_PRINT_LINE) && !annotation_is_of_script(annotation)) {
        print_heading(annotation, &by_line);
        if (!print_rows(annotation, LAYOUT_SOURCE, &by_line))
            return error_no_memory(err);
        puts("");
    }
    print_heading(annotation, &columns);
    return print_rows(annotation,
                      args_has(args, OPT_NO_SOURCE) ? LAYOUT_ASSEMBLY : LAYOUT_INTERLEAVED,
                      &columns) ||
           error_no_memory(err);
}

static bool write_json(const void *annotation, struct sink *out, struct error *err)
{
    return annotation_write_json(annotation, out, err) && sink_finish(out, err);
}

/* A lone operand is a function unless it is plainly a profile, since a program may be named after
 * one of its functions. */
static bool first_operand_is_input(const struct args *args)
{
    const char *word = args->operands[0];
    if (args_has(args, OPT_INPUT))
        return false;
    return args->operand_count > 1 || args_has(args, OPT_SYMBOL) || looks_like_input(word);
}

static bool parse_request(const struct args *args, const char **symbol, enum syntax *syntax,
                          struct error *err)
{
    const char *style = args_value(args, OPT_DISASSEMBLER_STYLE, "att");
    *syntax = strcmp(style, "intel") == 0 ? SYNTAX_INTEL : SYNTAX_ATT;
    *symbol = args_value(args, OPT_SYMBOL, args->operands[0]);
    if (args->operand_count + args_has(args, OPT_SYMBOL) > 1)
        return error_set(err, EINVAL, "name one function, after the profile if you name that");
    return *syntax == SYNTAX_INTEL || strcmp(style, "att") == 0 ||
           error_set(err, EINVAL, "-M takes att or intel, not '%s'", style);
}

static bool asks_for_text(const struct args *args)
{
    static const enum option_id flags[] = {
        OPT_STDIO,    OPT_STDIO2,          OPT_NO_SOURCE,        OPT_PRINT_LINE,
        OPT_CHILDREN, OPT_SHOW_NR_SAMPLES, OPT_SHOW_TOTAL_PERIOD
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (args_has(args, flags[i]))
            return true;
    return false;
}

static bool annotate(const struct profile *profile, const struct args *args,
                     struct selection *selection, const char *symbol, enum syntax syntax,
                     struct error *err)
{
    SCOPED(annotation_free) struct annotation annotation = { 0 };
    if (!selection_fit(selection, profile, err) ||
        !annotation_build(&annotation, profile, selection, symbol, syntax, err))
        return false;
    const struct function *function = &profile->functions.items[annotation.function];
    if (!amount_is_some(annotation.total) && annotation.event->samples.rows)
        return error_set(err, ENOENT,
                         "there are no samples that match the filters; `hearth info` shows what "
                         "the profile contains");
    if (!amount_is_some(annotation.hits.total))
        return error_set(err, ENOENT,
                         "%s has no samples; `hearth report` lists the functions that do",
                         symbol ? symbol : "the profile");
    if (annotation.namesakes > 1)
        note("%zu sampled functions have that name; this is the heaviest, %s", annotation.namesakes,
             profile_string(profile, function->name));
    if (args_has(args, OPT_JSON))
        return write_output("-", write_json, &annotation, err);
    if (terminal_is_usable() && !asks_for_text(args))
        return browse_annotation(&annotation, selection, syntax, err);
    return print_text(&annotation, args, err);
}

static int run_annotate(const struct args *args, struct error *err)
{
    const char *symbol;
    enum syntax syntax;
    SCOPED(selection_free) struct selection selection = { 0 };
    if (!parse_request(args, &symbol, &syntax, err) || !selection_from_flags(&selection, args, err))
        return EXIT_USAGE;
    SCOPED(profile_release) struct profile *profile = input_load(args, NULL, err);
    if (!profile && err->code == ENOENT && args->operand_count && !args_has(args, OPT_INPUT))
        error_prefix(err, "'%s' is not a file, so it was taken as a function", symbol);
    signal(SIGPIPE, SIG_IGN);
    return profile && perf_data_embed(profile, args, NULL, err) &&
                   annotate(profile, args, &selection, symbol, syntax, err)
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}

const struct command annotate_command = {
    .name = "annotate",
    .summary = "Show a function's source and instructions, with their shares",
    .usage = "[FILE] [[--symbol] NAME] [OPTIONS]",
    .details = "It reads the code and source in the profile. A timer's sample lands just after the "
               "instruction that was slow.",
    .examples = "hearth annotate\n"
                "hearth annotate x.data parse --stdio\n"
                "hearth annotate parse --stdio -l -M intel\n",
    .options = { .tables = { input_options, annotate_options, search_options },
                 .selects = SELECTS_SAMPLES,
                 .selector_letters = { { OPT_DSOS, 'd' }, { OPT_CPU, 'C' } },
                 .names_input = first_operand_is_input },
    .run = run_annotate,
};
