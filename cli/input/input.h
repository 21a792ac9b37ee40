/* What the commands that read a profile share: naming it, and loading it. */
#pragma once

#include "cli/base/command.h"
#include "cli/input/symbol_options.h"
#include "core/formats/import/load.h"

/* A command that reads a profile lists search_options too. */
extern const struct option_spec input_options[];
/* The `names_input` of a command that has no other operands. */
bool operand_is_input(const struct args *args);
/* For a command whose operand may be something else: whether the word is a URL, -, a name that ends
 * in .hearth, or an existing file whose name has a dot or a slash. */
bool looks_like_input(const char *word);
/* Fails if there are operands after the profile. */
bool input_refuse_operands(const struct args *args, struct error *err) MUST_CHECK;

/* Returns the profile that was named, or else the newer of profile.hearth and a perf.data that is
 * not empty. */
const char *input_path(const struct args *args);

struct input_name {
    char text[256];
};
/* Returns a path's name for a list or a table: the file's own name, "stdin", or the end of a URL
 * without its secrets. */
struct input_name input_name(const char *path);
/* Loads a file in any format, or fetches a URL, with progress on a terminal. A NULL path means
 * input_path. Returns NULL on failure. */
struct profile *input_open(const struct args *args, const char *path, struct error *err);
/* Says on stderr if the file was unfinished or damaged, and what its importer warned of. */
void input_warn(const char *path, const struct profile *profile);
/* Calls input_open and input_warn. */
struct profile *input_load(const struct args *args, const char *path, struct error *err);
/* As input_load, for a command that reads only thread states and wake-ups, without their stacks. */
struct profile *input_load_states(const struct args *args, struct error *err);
