#include "collector/symbols/die_names.h"

#include "core/base/text.h"

#include <dwarf.h>

enum { LONGEST_CHAIN = 8, DEEPEST_SCOPE = 32 };

/* libdw looks for the target of DW_FORM_ref_sup4 in the wrong file. GNU's form for the same link
 * has the size of an offset, as dwz's use of the standard ones does. */
static bool step_to_origin(Dwarf_Die *die)
{
    Dwarf_Attribute link;
    Dwarf_Die origin;
    if (!dwarf_attr(die, DW_AT_abstract_origin, &link) &&
        !dwarf_attr(die, DW_AT_specification, &link))
        return false;
    if (link.form == DW_FORM_ref_sup4 || link.form == DW_FORM_ref_sup8)
        link.form = DW_FORM_GNU_ref_alt;
    if (!dwarf_formref_die(&link, &origin))
        return false;
    *die = origin;
    return true;
}

Dwarf_Die die_declaration(Dwarf_Die die)
{
    for (int i = 0; i < LONGEST_CHAIN && step_to_origin(&die); i++)
        continue;
    return die;
}

static Dwarf_Attribute *find_attribute(Dwarf_Die die, unsigned name, Dwarf_Attribute *found)
{
    for (int i = 0; !dwarf_attr(&die, name, found); i++)
        if (i == LONGEST_CHAIN || !step_to_origin(&die))
            return NULL;
    return found;
}

uint32_t die_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(find_attribute(*die, name, &attribute), &value);
    return (uint32_t)value;
}

const char *die_name(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(find_attribute(*die, DW_AT_name, &attribute));
}

const char *die_linkage_name(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    if (!find_attribute(*die, DW_AT_linkage_name, &attribute) &&
        !find_attribute(*die, DW_AT_MIPS_linkage_name, &attribute))
        return NULL;
    return dwarf_formstring(&attribute);
}

/* Appends the path's components, without "." and with each ".." taking back the one before. */
static void add_components(struct buffer *out, size_t start, const char *path)
{
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length == 2 && path[0] == '.' && path[1] == '.') {
            while (out->size > start && out->data[--out->size] != '/')
                continue;
        } else if (length > 1 || (length == 1 && path[0] != '.')) {
            buffer_add_text(out, "/");
            buffer_add(out, path, length);
        }
    }
}

/* The files of a split unit are listed by its skeleton. */
static bool unit_with_lines(Dwarf_CU *cu, Dwarf_Die *unit)
{
    uint8_t type;
    Dwarf_Die skeleton;
    if (dwarf_cu_info(cu, NULL, &type, unit, &skeleton, NULL, NULL, NULL) != 0)
        return false;
    if (type == DW_UT_split_compile && skeleton.addr)
        *unit = skeleton;
    return true;
}

bool die_local_definition(struct buffer *out, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Die unit;
    Dwarf_Files *files;
    Dwarf_Word index;
    if (find_attribute(*die, DW_AT_external, &attribute))
        return true;
    /* dwarf_decl_file refuses file 0, which DWARF 5 allows. */
    if (dwarf_formudata(find_attribute(*die, DW_AT_decl_file, &attribute), &index) != 0 ||
        !unit_with_lines(attribute.cu, &unit) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return false;
    const char *path = dwarf_filesrc(files, index, NULL, NULL);
    const char *folder = dwarf_formstring(dwarf_attr_integrate(&unit, DW_AT_comp_dir, &attribute));
    if (!path)
        return false;
    size_t start = out->size;
    /* libdw has put the folder in front already if the file lies directly in it. */
    if (folder && path[0] != '/' && (folder[0] == '/' || !after_prefix(path, folder)))
        add_components(out, start, folder);
    add_components(out, start, path);
    buffer_printf(out, ":%u", die_number(die, DW_AT_decl_line));
    return true;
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
        const char *name = die_name(&scope);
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
    const char *name = die_name(die);
    if (name)
        buffer_add_text(out, name);
    else
        out->size = start;
}

void die_qualified_name(struct buffer *out, Dwarf_Die *die)
{
    append_qualified(out, die, 0);
}
