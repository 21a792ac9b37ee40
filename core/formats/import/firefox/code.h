/* Makes modules, functions and locations from the libraries and names of either format. */
#pragma once

#include "core/formats/import/firefox/reader.h"

/* What a table says about a function. No text is NULL. */
struct firefox_function {
    const struct json *place; /* for errors */
    const char *name, *file;
    uint32_t line, column; /* where it begins, or 0 */
    module_id library;     /* 0 if it has none */
    bool is_script;
};

/* Returns the module for an item of "libs". MODULE_UNKNOWN takes the kind from its path. Only one
 * whose frames have addresses gets its build ID, which would have them looked up. */
module_id firefox_library(struct firefox_reader *r, const struct json *lib, enum module_kind kind,
                          bool has_addresses);

/* Whether the name only stands for an address, as 0x1a2b30 does. */
bool firefox_is_address(const char *name);
location_id firefox_unnamed_location(struct builder *builder, module_id module, uint64_t address);
/* Returns the function's location, with no line or address. */
location_id firefox_function_location(struct firefox_reader *r,
                                      const struct firefox_function *function);
