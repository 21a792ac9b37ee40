#include "cli/base/args.h"

#include "cli/base/perf_flags.h"
#include "core/base/suggest.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* getopt_long reports option i as FIRST_INDEX + i, clear of every letter. */
enum { FIRST_INDEX = 256 };

static const struct option_spec common_options[] = {
    { OPT_QUIET, 'q', NULL, "Print no notes or warnings, only results and errors." },
    { OPT_HELP, 'h', NULL, "Print this text." },
    { 0 },
};

const char *option_name(enum option_id id)
{
#define OPTION_NAME(id, name) [id] = (name),
#define SELECTOR_NAME(id, name, ...) [OPT_##id] = (name),
    static const char *const names[] = { SELECTORS(SELECTOR_NAME) OPTION_NAMES(OPTION_NAME) };
    return names[id];
}

bool option_table_has(const struct option_spec *table, const struct option_spec *spec)
{
    while (table->id && table->id != spec->id)
        table++;
    return table->id != OPT_NONE;
}

static void add_option(struct option_list *list, struct option_spec spec)
{
    vec_each(listed, list)
        if (listed->id == spec.id)
            return;
    if (list->count == MAX_OPTIONS)
        abort(); /* the build's own tool lists every command, so no user gets here */
    list->items[list->count++] = spec;
}

static void add_selectors(struct option_list *list, const struct option_set *options)
{
    for (enum selector selector = 0; selector < SELECTOR_COUNT; selector++) {
        struct option_spec spec = { .id = OPT_NONE + 1 + selector,
                                    .letter = selector == SELECT_EVENT ? 'e' : 0,
                                    .value = selectors[selector].placeholder,
                                    .help = selectors[selector].help,
                                    .is_selector = true };
        for (size_t i = 0; i < MAX_SELECTOR_LETTERS; i++)
            if (options->selector_letters[i].id == spec.id)
                spec.letter = options->selector_letters[i].letter;
        enum selector_scope needed =
            selectors[selector].class == FILTERS_THREADS ? SELECTS_THREADS : SELECTS_SAMPLES;
        if (options->selects >= needed && spec.id != options->lacks)
            add_option(list, spec);
    }
}

void option_list_build(struct option_list *list, const struct option_set *options)
{
    list->count = 0;
    for (size_t i = 0; i < MAX_OPTION_TABLES && options->tables[i]; i++)
        for (const struct option_spec *spec = options->tables[i]; spec->id; spec++)
            add_option(list, *spec);
    for (const struct option_spec *spec = common_options; spec->id; spec++)
        add_option(list, *spec);
    add_selectors(list, options);
}

const char *selectors_heading(const struct option_set *options)
{
    return options->selects == SELECTS_SAMPLES
               ? "Filters, and transforms, which apply in the order given:"
               : "Filters:";
}

static bool has_optional_value(const struct option_spec *spec)
{
    return spec->value && spec->value[0] == '[';
}

struct getopt_tables {
    struct option long_options[MAX_OPTIONS + 1];
    char letters[3 * MAX_OPTIONS + 3];
};

static void build_tables(struct getopt_tables *tables, const struct option_list *list,
                         bool stops_at_operand)
{
    char *letters = stpcpy(tables->letters, stops_at_operand ? "+:" : ":");
    for (size_t i = 0; i < list->count; i++) {
        const struct option_spec *spec = &list->items[i];
        int colons = (spec->value != NULL) + has_optional_value(spec); /* also its has_arg */
        tables->long_options[i] = (struct option){ .name = option_name(spec->id),
                                                   .has_arg = colons,
                                                   .val = FIRST_INDEX + (int)i };
        if (spec->letter)
            letters += sprintf(letters, "%c%.*s", spec->letter, colons, "::");
    }
}

static const struct option_spec *spec_for(const struct option_list *list, int code)
{
    if (code >= FIRST_INDEX && (size_t)(code - FIRST_INDEX) < list->count)
        return &list->items[code - FIRST_INDEX];
    vec_each(spec, list)
        if (code && code == spec->letter)
            return spec;
    return NULL;
}

static bool refuse_perf_flag(const char *command, struct perf_flag flag, struct error *err)
{
    char letter[] = { '-', flag.letter, '\0' };
    return error_set(err, EINVAL, "%s%s%s%.*s is a flag of perf that `hearth %s` does not have",
                     flag.letter ? letter : "", flag.letter && flag.length ? " or " : "",
                     flag.length ? "--" : "", (int)flag.length, flag.name, command);
}

static bool explain(const struct option_list *list, const char *command, int code, const char *word,
                    struct error *err)
{
    const struct option_spec *spec = spec_for(list, optopt);
    struct perf_flag flag;
    if (spec && code == ':')
        return error_set(err, EINVAL, "--%s needs a value, as in --%s %s", option_name(spec->id),
                         option_name(spec->id), spec->value);
    if (spec)
        return error_set(err, EINVAL, "--%s takes no value", option_name(spec->id));
    if (perf_flag_find(command, (char)optopt, optopt ? NULL : word + 2, &flag))
        return refuse_perf_flag(command, flag, err);
    if (optopt)
        return error_set(err, EINVAL, "unknown option -%c", optopt);
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    if (selector_find(name) != SELECTOR_COUNT)
        return error_set(err, EINVAL, "--%s does not apply to `hearth %s`; leave it out", name,
                         command);
    struct nearest_names nearest = { name };
    vec_each(known, list)
        nearest_names_offer(&nearest, option_name(known->id));
    error_set(err, EINVAL, "unknown option %s", word);
    nearest_names_append(&nearest, "--", err);
    return false;
}

/* A long option may be shortened, but not to the whole name of another flag of perf. */
static bool check_abbreviation(const char *command, const char *word,
                               const struct option_spec *spec, struct error *err)
{
    struct perf_flag flag;
    return strcspn(word + 2, "=") == strlen(option_name(spec->id)) ||
           !perf_flag_find(command, 0, word + 2, &flag) ||
           (flag.letter && flag.letter == spec->letter) || refuse_perf_flag(command, flag, err);
}

static bool take_input_operand(struct args *args, struct error *err)
{
    if (args_has(args, OPT_INPUT))
        return error_set(err, EINVAL, "-i and '%s' both name the profile; give one",
                         args->operands[0]);
    vec_each(spec, &args->options)
        if (spec->id == OPT_INPUT &&
            !vec_push(&args->given, (struct given_option){ spec, args->operands[0] }))
            return error_no_memory(err);
    args->operands++;
    args->operand_count--;
    return true;
}

bool args_parse(struct args *args, const struct option_set *options, int argc, char **argv,
                struct error *err)
{
    struct getopt_tables tables = { 0 };
    option_list_build(&args->options, options);
    build_tables(&tables, &args->options, options->takes_command);
    optind = 0;
    for (int code;
         (code = getopt_long(argc, argv, tables.letters, tables.long_options, NULL)) != -1;) {
        struct given_option given = { spec_for(&args->options, code), optarg };
        const char *word = argv[optind - (optarg == argv[optind - 1] ? 2 : 1)];
        if (!given.spec)
            return explain(&args->options, argv[0], code, argv[optind - 1], err);
        if (code >= FIRST_INDEX && !check_abbreviation(argv[0], word, given.spec, err))
            return false;
        if (has_optional_value(given.spec) && !given.value)
            given.value = optind < argc && argv[optind][0] != '-' && !options->takes_command
                              ? argv[optind++]
                              : "";
        if (!vec_push(&args->given, given))
            return error_no_memory(err);
    }
    args->operands = argv + optind;
    args->operand_count = (size_t)(argc - optind);
    bool names_input = args->operand_count && options->names_input && options->names_input(args);
    return !names_input || take_input_operand(args, err);
}

void args_free(struct args *args)
{
    vec_free(&args->given);
}

static const struct given_option *last_given(const struct args *args, enum option_id id)
{
    for (size_t i = args->given.count; i-- > 0;)
        if (args->given.items[i].spec->id == id)
            return &args->given.items[i];
    return NULL;
}

bool args_has(const struct args *args, enum option_id id)
{
    return last_given(args, id) != NULL;
}

const char *args_value(const struct args *args, enum option_id id, const char *absent)
{
    const struct given_option *given = last_given(args, id);
    return given ? given->value : absent;
}

bool args_integer(const struct args *args, enum option_id id, uint64_t min, uint64_t max,
                  uint64_t *value, struct error *err)
{
    const char *text = args_value(args, id, NULL);
    if (!text)
        return true;
    char *end;
    errno = 0;
    uint64_t parsed = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || errno || parsed < min || parsed > max)
        return error_set(err, EINVAL,
                         "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                         option_name(id), min, max, text);
    *value = parsed;
    return true;
}

bool args_duration(const struct args *args, enum option_id id, int64_t *ns, struct error *err)
{
    static const struct {
        const char *suffix;
        double seconds;
    } units[] = {
        { "", 1 }, { "s", 1 }, { "ms", 1e-3 }, { "m", 60 }, { "h", 3600 }, { "d", 86400 }
    };
    const char *text = args_value(args, id, NULL);
    if (!text)
        return true;
    char *end;
    double amount = strtod(text, &end);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        double seconds = amount * units[i].seconds;
        if (strcmp(end, units[i].suffix) == 0 && seconds >= 1e-9 && seconds < 1e9) {
            *ns = (int64_t)(seconds * 1e9);
            return true;
        }
    }
    return error_set(err, EINVAL, "--%s takes seconds, as in 30, 0.5, 250ms or 2m, not '%s'",
                     option_name(id), text);
}

bool args_size(const struct args *args, enum option_id id, uint64_t *bytes, struct error *err)
{
    static const char prefixes[] = "KMGT";
    const char *text = args_value(args, id, NULL);
    if (!text)
        return true;
    char *end;
    double amount = strtod(text, &end);
    const char *prefix = *end ? strchr(prefixes, toupper((unsigned char)*end)) : NULL;
    if (prefix)
        amount *= (double)(UINT64_C(1024) << 10 * (prefix - prefixes));
    end += prefix != NULL;
    if ((*end && strcasecmp(end, "B") != 0 && !(prefix && strcasecmp(end, "iB") == 0)) ||
        !(amount >= 1 && amount < 0x1p62))
        return error_set(err, EINVAL, "--%s takes a size, as in 500M or 20G, not '%s'",
                         option_name(id), text);
    *bytes = (uint64_t)amount;
    return true;
}

bool args_lacks_unit(const struct args *args, enum option_id id)
{
    const char *text = args_value(args, id, NULL);
    return text && !text[strspn(text, "0123456789.")];
}

bool args_refuse_both(const struct args *args, enum option_id one, enum option_id other,
                      struct error *err)
{
    if (args_has(args, one) && args_has(args, other))
        return error_set(err, EINVAL, "--%s and --%s do not go together; leave one out",
                         option_name(one), option_name(other));
    return true;
}

bool args_refuse_operands(const struct args *args, const char *hint, struct error *err)
{
    return args->operand_count == 0 ||
           error_set(err, EINVAL, "unexpected argument '%s'; %s", args->operands[0], hint);
}
