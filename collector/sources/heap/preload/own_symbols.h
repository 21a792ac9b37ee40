/* Lets the library take back a function that it exports. */
#pragma once

#include <stdbool.h>

/* From now on, the loader finds no such function here for a name that passes the test. */
void withdraw_exports(bool (*is_unwanted)(const char *name));
