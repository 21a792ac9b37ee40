/* Interpreters that hearth only recognises, in order to say how to see the program's functions. */
#include "core/runtimes/runtime_info.h"

#define INTERPRETER(language, advice, ...)                                                      \
    {                                                                                           \
        .name = (language), .file_stems = { __VA_ARGS__ }, .interpreter_notice = "interpreter", \
        .interpreter_advice = (advice)                                                          \
    }

const struct runtime_info ruby_info = INTERPRETER(
    "Ruby", "hearth opens the output of `rbspy record --format speedscope`, which has them.",
    "ruby");
const struct runtime_info php_info =
    INTERPRETER("PHP", "hearth opens folded stacks from phpspy or Excimer, which have them.", "php",
                "php-fpm", "php-cgi");
const struct runtime_info perl_info = INTERPRETER("Perl", "Devel::NYTProf shows them.", "perl");
const struct runtime_info lua_info = INTERPRETER(
    "Lua", "A profiler inside Lua shows them, such as `luajit -jp` or one built on debug.sethook.",
    "lua", "luajit");
const struct runtime_info tcl_info =
    INTERPRETER("Tcl", "Tcllib's profiler package shows them.", "tcl", "tclsh");
const struct runtime_info r_info = INTERPRETER("R", "Rprof() shows them.", "R");
const struct runtime_info erlang_info = INTERPRETER(
    "Erlang", "From OTP 25, start it with `+JPperf true`, or put that in ERL_FLAGS.", "beam.smp");
