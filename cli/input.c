#include "cli/input.h"

#include "core/query/quality.h"

#include <string.h>

const struct option_spec input_options[] = {
    { "input", 'i', "FILE",
      "The profile to read, gzipped or not, or - for standard input. The default is "
      "profile.hearth." },
    { NULL },
};

const struct option_spec selection_options[] = {
    { "event", 0, "NAME", "The event to use. The default is the profile's first." },
    { "time", 0, "FROM,TO",
      "Only samples in this range, in seconds from the start. Either end may be left out." },
    { "pid", 0, "PIDS", "Only these processes, as in 120,130-135." },
    { "tid", 0, "TIDS", "Only these threads." },
    { "comm", 0, "NAMES", "Only threads with these names." },
    { "cpu", 'C', "CPUS", "Only samples on these CPUs." },
    { "no-inline", 0, NULL, "Count inlined functions as part of the function that holds them." },
    { "no-kernel", 0, NULL,
      "Count kernel frames as part of the function that entered the kernel." },
    { "no-recursion", 0, NULL, "Count a function that calls itself as one frame." },
    { "focus", 0, "FUNCTION", "Only stacks that hold this function, from it downward." },
    { "focus-callers", 0, "FUNCTION", "Only stacks that hold this function, down to it." },
    { "subtree", 0, "PATH",
      "Only stacks that begin with this path, as in '_start;main;parse', from its end downward." },
    { "drop", 0, "FUNCTION", "Leave out the stacks that hold this function." },
    { "dso", 0, "NAME", "Only samples that ran in this program or library." },
    { "merge", 0, "FUNCTION", "Count this function as part of its caller." },
    { "fold-dso", 0, "NAME",
      "Count calls within this library as part of the one that entered it." },
    { "fold-recursion", 0, "FUNCTION",
      "Count this function's calls of itself, even through others, as one frame." },
    { NULL },
};

const char *input_path(const struct args *args)
{
    return args_value(args, "input", "profile.hearth");
}

void warn_unless_whole(const char *path, const struct profile *profile)
{
    struct finding ending;
    if (describe_ending(profile, &ending))
        say("%s: %s %s", strcmp(path, "-") == 0 ? "standard input" : path, ending.text,
            ending.remedy);
}

bool params_from_options(struct params *params, const struct args *args,
                         const struct option_spec *table, struct error *err)
{
    vec_each(given, &args->given)
        for (const struct option_spec *spec = table; spec->name; spec++)
            if (given->spec == spec &&
                !params_add(params, spec->name, spec->value ? given->value : NULL))
                return error_no_memory(err);
    return true;
}
