/* Comma-separated lists of names, as in --comms and --symbols. A name may itself contain commas. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Returns the length of the first name. A comma inside brackets, as in map<int, int>, is part of
 * it. */
size_t name_list_first(const char *list);
/* Returns whether the name is one of the list's, or several of them in a row. */
bool name_list_has(const char *list, const char *name);
