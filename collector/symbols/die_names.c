#include "collector/symbols/die_names.h"

#include <dwarf.h>

enum { LONGEST_CHAIN = 8, DEEPEST_SCOPE = 32 };

Dwarf_Die die_declaration(Dwarf_Die die)
{
    for (int i = 0; i < LONGEST_CHAIN; i++) {
        Dwarf_Attribute link;
        Dwarf_Die target;
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &link) &&
             !dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &target))
            break;
        die = target;
    }
    return die;
}

const char *die_linkage_name(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute) &&
        !dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute))
        return NULL;
    return dwarf_formstring(&attribute);
}

/* Entries have no link to their parents, but a parent is the last sibling that starts before. */
static bool step_toward(Dwarf_Die *scope, Dwarf_Off target)
{
    Dwarf_Die child, next;
    if (dwarf_child(scope, &child) != 0)
        return false;
    while (dwarf_siblingof(&child, &next) == 0 && dwarf_dieoffset(&next) <= target)
        child = next;
    *scope = child;
    return dwarf_dieoffset(&child) < target;
}

static void append_qualified(struct buffer *out, Dwarf_Die *die, unsigned nesting)
{
    Dwarf_Die declaration = die_declaration(*die), scope;
    Dwarf_Off target = dwarf_dieoffset(&declaration);
    size_t start = out->size;
    bool inside = dwarf_diecu(&declaration, &scope, NULL, NULL) && nesting < LONGEST_CHAIN;
    for (int depth = 0; inside && depth < DEEPEST_SCOPE && step_toward(&scope, target); depth++) {
        int tag = dwarf_tag(&scope);
        const char *name = dwarf_diename(&scope);
        if (tag == DW_TAG_lexical_block)
            continue;
        if (tag == DW_TAG_subprogram) {
            out->size = start;
            append_qualified(out, &scope, nesting + 1);
        } else {
            buffer_add_text(out, name                      ? name
                                 : tag == DW_TAG_namespace ? "(anonymous namespace)"
                                                           : "{lambda}");
        }
        buffer_add_text(out, "::");
    }
    const char *name = dwarf_diename(die);
    if (name)
        buffer_add_text(out, name);
    else
        out->size = start;
}

void die_qualified_name(struct buffer *out, Dwarf_Die *die)
{
    append_qualified(out, die, 0);
}
