/* Says when a profile shows an interpreter and not the program that it runs. Debug symbols would
 * name only more of the interpreter, so the remedy for unnamed code alone would mislead. */
#include "core/base/text.h"
#include "core/query/params.h"
#include "core/query/summary/assessment.h"
#include "core/query/wall_events.h"

#include <math.h>
#include <string.h>

enum { MOST_STEMS = 4, FIRST_PYTHON_WITH_PERF_MAP = 12 };
enum { OLD_PYTHON, NEW_PYTHON };

static const struct interpreter {
    const char *language, *notice_kind, *remedy;
    const char *stems[MOST_STEMS]; /* of its executable or library, without "lib" and version */
} interpreters[] = {
    [OLD_PYTHON] = { "Python", "old_python",
                     "Python can name them from version 3.12, with -X perf. For this version, "
                     "hearth opens the output of `py-spy record --format speedscope`." },
    [NEW_PYTHON] = { "Python", "jit",
                     "Start it with -X perf, or with PYTHONPERFSUPPORT=1 in its environment." },
    { "Ruby",
      "interpreter",
      "hearth opens the output of `rbspy record --format speedscope`, which has them.",
      { "ruby" } },
    { "PHP",
      "interpreter",
      "hearth opens folded stacks from phpspy or Excimer, which have them.",
      { "php", "php-fpm", "php-cgi" } },
    { "Perl", "interpreter", "Devel::NYTProf shows them.", { "perl" } },
    { "Lua",
      "interpreter",
      "A profiler inside Lua shows them, such as `luajit -jp` or one built on debug.sethook.",
      { "lua", "luajit" } },
    { "Tcl", "interpreter", "Tcllib's profiler package shows them.", { "tcl", "tclsh" } },
    { "R", "interpreter", "Rprof() shows them.", { "R" } },
    { "Erlang",
      "interpreter",
      "From OTP 25, start it with `+JPperf true`, or put that in ERL_FLAGS.",
      { "beam.smp" } },
};

typedef uint16_t interpreter_set;
_Static_assert(COUNT_OF(interpreters) <= 16, "each interpreter needs a bit");

/* As in ruby, php-fpm8.2, libruby-3.1.so.3.1.2 or libperl.so.5.36, but not in luarocks. */
static bool has_stem(const char *name, const char *stem)
{
    const char *rest = stem ? after_prefix(name, stem) : NULL;
    if (!rest)
        return false;
    rest += strspn(rest, "0123456789.-");
    return !rest[0] || strcmp(rest, "so") == 0 || after_prefix(rest, "so.");
}

static interpreter_set interpreter_of(const char *module)
{
    const char *after_lib = after_prefix(module, "lib");
    const char *name = after_lib ? after_lib : module;
    const char *minor = after_prefix(name, "python3.");
    uint32_t version;
    if (after_prefix(name, "python2."))
        return 1 << OLD_PYTHON;
    if (minor && parse_u32(&minor, &version))
        return 1 << (version < FIRST_PYTHON_WITH_PERF_MAP ? OLD_PYTHON : NEW_PYTHON);
    for (size_t i = 0; i < COUNT_OF(interpreters); i++)
        for (size_t stem = 0; stem < MOST_STEMS; stem++)
            if (has_stem(name, interpreters[i].stems[stem]))
                return (interpreter_set)(1 << i);
    return 0;
}

static bool has_much_under(const struct profile *profile, const interpreter_set *under,
                           interpreter_set which)
{
    static const double least_share = 0.1;
    vec_each(event, &profile->events) {
        double inside = 0, total = 0;
        for (size_t row = 0; !event_has_waits(profile, event) && row < event->samples.rows; row++) {
            double weight = fabs((double)event->samples.weight[row]);
            total += weight;
            inside += under[event->samples.stack[row]] & which ? weight : 0;
        }
        if (inside > least_share * total)
            return true;
    }
    return false;
}

static bool is_named_jit_code(const struct profile *p, location_id location)
{
    const struct function *function = &p->functions.items[profile_physical_function(p, location)];
    return p->modules.items[function->module].kind == MODULE_JIT &&
           !(function->flags & FUNCTION_UNNAMED);
}

bool notice_interpreters(const struct assessment *a)
{
    const struct profile *p = a->profile;
    /* Other tools may have read the program's frames from the interpreter's memory. */
    const char *format = profile_fact_text(p, FACT_IMPORTED_FROM);
    if (format[0] && strcmp(format, "perf.data") != 0)
        return true;
    SCOPED(free_pointer) interpreter_set *of_module = calloc(p->modules.count, sizeof *of_module);
    if (!of_module)
        return false;
    interpreter_set hiding = 0;
    for (module_id id = 0; id < p->modules.count; id++) {
        of_module[id] = interpreter_of(profile_string(p, p->modules.items[id].name));
        hiding |= of_module[id];
    }
    if (!hiding)
        return true;
    SCOPED(free_pointer) interpreter_set *under = calloc(p->stacks.count, sizeof *under);
    if (!under)
        return false;
    for (stack_id id = 1; id < p->stacks.count; id++) {
        const struct stack *stack = &p->stacks.items[id];
        under[id] = under[stack->caller] | of_module[p->locations.items[stack->location].module];
        if (is_named_jit_code(p, stack->location))
            hiding &= (interpreter_set)~under[id];
    }
    for (size_t i = 0; i < COUNT_OF(interpreters); i++) {
        interpreter_set which = (interpreter_set)(1 << i);
        if (!(hiding & which) || !has_much_under(p, under, which))
            continue;
        struct finding f = { 0 };
        APPEND(f.text, "The program's %s functions cannot be seen, only the interpreter's own.",
               interpreters[i].language);
        if (!add_notice(a->quality, interpreters[i].notice_kind, f.text, interpreters[i].remedy))
            return false;
    }
    return true;
}
