/* Determines the name of the function that a DWARF entry (DIE) describes. */
#pragma once

#include "core/base/buffer.h"

#include <elfutils/libdw.h>

/* Returns the entry that declares the function, of which this one is an instance or a
 * definition. */
Dwarf_Die die_declaration(Dwarf_Die die);

/* These look in the entry and then toward its declaration. */
uint32_t die_number(Dwarf_Die *die, unsigned name); /* or 0 */
const char *die_name(Dwarf_Die *die);               /* or NULL */
/* Returns its mangled name, or NULL. GCC emits none for inlined C++ functions that are local to a
 * file. */
const char *die_linkage_name(Dwarf_Die *die);

/* Appends "PATH:LINE" of a function that is local to its unit, with the path in one spelling.
 * Appends nothing for an external function. Returns false if the entry does not say where it is. */
bool die_local_definition(struct buffer *out, Dwarf_Die *die);

/* GCC gives all the lambdas of a function one name. This appends " lambda LINE:COLUMN" for each
 * that the function belongs to or has among its template arguments. Returns the line of the lambda
 * whose body the function is, or 0. */
uint32_t die_lambda_places(struct buffer *out, Dwarf_Die *die);

/* Appends its name with the namespaces, types and functions around it. */
void die_qualified_name(struct buffer *out, Dwarf_Die *die);
