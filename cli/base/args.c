#include "cli/base/args.h"

#include "cli/base/perf_flags.h"
#include "core/base/buffer.h"
#include "core/base/suggest.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* getopt_long reports option i as FIRST_INDEX + i, clear of every letter. */
enum { FIRST_INDEX = 256 };

static const struct option_spec help_option = { "help", 'h', NULL, NULL };

struct getopt_tables {
    VEC(const struct option_spec *) specs;
    VEC(struct option) long_options;
    struct buffer letters;
};

static void free_tables(struct getopt_tables *tables)
{
    vec_free(&tables->specs);
    vec_free(&tables->long_options);
    buffer_free(&tables->letters);
}

static bool has_optional_value(const struct option_spec *spec)
{
    return spec->value && spec->value[0] == '[';
}

static bool add_spec(struct getopt_tables *tables, const struct option_spec *spec)
{
    int colons = (spec->value != NULL) + has_optional_value(spec); /* as getopt counts both ways */
    struct option option = { spec->name, colons, NULL, FIRST_INDEX + (int)tables->specs.count };
    if (spec->letter)
        buffer_printf(&tables->letters, "%c%.*s", spec->letter, colons, "::");
    return vec_push(&tables->specs, spec) && vec_push(&tables->long_options, option);
}

static bool build_tables(struct getopt_tables *tables, const struct option_set *options)
{
    buffer_add_text(&tables->letters, options->takes_command ? "+:" : ":");
    for (size_t i = 0; i < MAX_OPTION_TABLES && options->tables[i]; i++)
        for (const struct option_spec *spec = options->tables[i]; spec->name; spec++)
            if (!add_spec(tables, spec))
                return false;
    return add_spec(tables, &help_option) &&
           vec_push(&tables->long_options, (struct option){ 0 }) && !tables->letters.failed;
}

static const struct option_spec *spec_for(const struct getopt_tables *tables, int code)
{
    if (code >= FIRST_INDEX && (size_t)(code - FIRST_INDEX) < tables->specs.count)
        return tables->specs.items[code - FIRST_INDEX];
    for (size_t i = 0; code && i < tables->specs.count; i++)
        if (code == tables->specs.items[i]->letter)
            return tables->specs.items[i];
    return NULL;
}

static bool refuse_perf_flag(const char *command, struct perf_flag flag, struct error *err)
{
    char letter[] = { '-', flag.letter, '\0' };
    return error_set(err, EINVAL, "%s%s%s%.*s is a flag of perf that `hearth %s` does not have",
                     flag.letter ? letter : "", flag.letter && flag.length ? " or " : "",
                     flag.length ? "--" : "", (int)flag.length, flag.name, command);
}

static bool explain(const struct getopt_tables *tables, const char *command, int code,
                    const char *word, struct error *err)
{
    const struct option_spec *spec = spec_for(tables, optopt);
    struct perf_flag flag;
    if (spec && code == ':')
        return error_set(err, EINVAL, "--%s needs a value, as in --%s %s", spec->name, spec->name,
                         spec->value);
    if (spec)
        return error_set(err, EINVAL, "--%s takes no value", spec->name);
    if (perf_flag_find(command, (char)optopt, optopt ? NULL : word + 2, &flag))
        return refuse_perf_flag(command, flag, err);
    if (optopt)
        return error_set(err, EINVAL, "unknown option -%c", optopt);
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    struct nearest_names nearest = { name };
    vec_each(known, &tables->specs)
        nearest_names_offer(&nearest, (*known)->name);
    error_set(err, EINVAL, "unknown option %s", word);
    nearest_names_append(&nearest, "--", err);
    return false;
}

/* A long option may be shortened, but not to the whole name of another flag of perf. */
static bool check_abbreviation(const char *command, const char *word,
                               const struct option_spec *spec, struct error *err)
{
    struct perf_flag flag;
    return strcspn(word + 2, "=") == strlen(spec->name) ||
           !perf_flag_find(command, 0, word + 2, &flag) ||
           (flag.letter && flag.letter == spec->letter) || refuse_perf_flag(command, flag, err);
}

bool args_parse(struct args *args, const struct option_set *options, int argc, char **argv,
                struct error *err)
{
    SCOPED(free_tables) struct getopt_tables tables = { 0 };
    if (!build_tables(&tables, options))
        return error_no_memory(err);
    const char *letters = buffer_text(&tables.letters);
    optind = 0;
    for (int code;
         (code = getopt_long(argc, argv, letters, tables.long_options.items, NULL)) != -1;) {
        struct given_option given = { spec_for(&tables, code), optarg };
        const char *word = argv[optind - (optarg == argv[optind - 1] ? 2 : 1)];
        if (!given.spec)
            return explain(&tables, argv[0], code, argv[optind - 1], err);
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
    return true;
}

void args_free(struct args *args)
{
    vec_free(&args->given);
}

static const struct given_option *last_given(const struct args *args, const char *name)
{
    for (size_t i = args->given.count; i-- > 0;)
        if (strcmp(args->given.items[i].spec->name, name) == 0)
            return &args->given.items[i];
    return NULL;
}

bool args_has(const struct args *args, const char *name)
{
    return last_given(args, name) != NULL;
}

const char *args_value(const struct args *args, const char *name, const char *absent)
{
    const struct given_option *given = last_given(args, name);
    return given ? given->value : absent;
}

bool args_integer(const struct args *args, const char *name, uint64_t least, uint64_t most,
                  uint64_t *value, struct error *err)
{
    const char *text = args_value(args, name, NULL);
    if (!text)
        return true;
    char *end;
    errno = 0;
    uint64_t parsed = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || errno || parsed < least || parsed > most)
        return error_set(err, EINVAL,
                         "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                         name, least, most, text);
    *value = parsed;
    return true;
}

bool args_duration(const struct args *args, const char *name, int64_t *ns, struct error *err)
{
    static const struct {
        const char *suffix;
        double seconds;
    } units[] = {
        { "", 1 }, { "s", 1 }, { "ms", 1e-3 }, { "m", 60 }, { "h", 3600 }, { "d", 86400 }
    };
    const char *text = args_value(args, name, NULL);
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
    return error_set(err, EINVAL, "--%s takes seconds, as in 30, 0.5, 250ms or 2m, not '%s'", name,
                     text);
}

bool args_size(const struct args *args, const char *name, uint64_t *bytes, struct error *err)
{
    static const char prefixes[] = "KMGT";
    const char *text = args_value(args, name, NULL);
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
        return error_set(err, EINVAL, "--%s takes a size, as in 500M or 20G, not '%s'", name, text);
    *bytes = (uint64_t)amount;
    return true;
}

bool args_refuse_operands(const struct args *args, const char *hint, struct error *err)
{
    return args->operand_count == 0 ||
           error_set(err, EINVAL, "unexpected argument '%s'; %s", args->operands[0], hint);
}
