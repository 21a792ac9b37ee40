#include "collector/symbols/dwarf/die_names.h"

#include "core/base/text.h"

#include <dwarf.h>

enum { MAX_CHAIN_LENGTH = 8, MAX_SCOPE_DEPTH = 32 };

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
    for (int i = 0; i < MAX_CHAIN_LENGTH && step_to_origin(&die); i++)
        continue;
    return die;
}

static Dwarf_Attribute *find_attribute(Dwarf_Die die, unsigned name, Dwarf_Attribute *found)
{
    for (int i = 0; !dwarf_attr(&die, name, found); i++)
        if (i == MAX_CHAIN_LENGTH || !step_to_origin(&die))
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

/* Appends the path's components, dropping "." and resolving "..". */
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
    /* dwarf_decl_file rejects file 0, which DWARF 5 allows. */
    if (dwarf_formudata(find_attribute(*die, DW_AT_decl_file, &attribute), &index) != 0 ||
        !unit_with_lines(attribute.cu, &unit) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return false;
    const char *path = dwarf_filesrc(files, index, NULL, NULL);
    const char *folder = dwarf_formstring(dwarf_attr_integrate(&unit, DW_AT_comp_dir, &attribute));
    if (!path)
        return false;
    size_t start = out->size;
    /* libdw has put the folder in front already if the file is directly in it. */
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
    bool inside = dwarf_diecu(&declaration, &scope, NULL, NULL) && nesting < MAX_CHAIN_LENGTH;
    for (int depth = 0; inside && depth < MAX_SCOPE_DEPTH && step_toward(&scope, target); depth++) {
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

static bool is_lambda_type(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    const char *name = die_name(type);
    return (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) &&
           (!name || after_prefix(name, "<lambda") || after_prefix(name, "._anon"));
}

/* A lambda's type may have no line, which its members then have. */
static Dwarf_Die placed_part(Dwarf_Die type)
{
    Dwarf_Die member;
    int ended = die_number(&type, DW_AT_decl_line) ? 1 : dwarf_child(&type, &member);
    for (; ended == 0; ended = dwarf_siblingof(&member, &member))
        if (die_number(&member, DW_AT_decl_line))
            return member;
    return type;
}

/* `budget` bounds the walk, since the types of a damaged file may form a cycle. */
static void add_lambdas_in(struct buffer *out, Dwarf_Die entry, unsigned *budget)
{
    Dwarf_Attribute link;
    Dwarf_Die child;
    if (!*budget)
        return;
    --*budget;
    const char *name = die_name(&entry);
    if (is_lambda_type(&entry)) {
        Dwarf_Die part = placed_part(entry);
        buffer_printf(out, " lambda %u:%u", die_number(&part, DW_AT_decl_line),
                      die_number(&part, DW_AT_decl_column));
    } else if (dwarf_tag(&entry) == DW_TAG_GNU_template_parameter_pack ||
               (name && strstr(name, "<lambda"))) {
        for (int ended = dwarf_child(&entry, &child); ended == 0;
             ended = dwarf_siblingof(&child, &child))
            if (dwarf_tag(&child) == DW_TAG_template_type_parameter ||
                dwarf_tag(&child) == DW_TAG_GNU_template_parameter_pack)
                add_lambdas_in(out, child, budget);
    } else if (dwarf_tag(&entry) != DW_TAG_subprogram &&
               dwarf_formref_die(dwarf_attr(&entry, DW_AT_type, &link), &child)) {
        add_lambdas_in(out, child, budget); /* through a parameter, a reference or a qualifier */
    }
}

uint32_t die_lambda_places(struct buffer *out, Dwarf_Die *die)
{
    unsigned budget = 64;
    uint32_t line = 0;
    Dwarf_Die declaration = die_declaration(*die), scope;
    Dwarf_Off target = dwarf_dieoffset(&declaration);
    bool inside = dwarf_diecu(&declaration, &scope, NULL, NULL);
    for (int depth = 0; inside && depth < MAX_SCOPE_DEPTH && step_toward(&scope, target); depth++) {
        Dwarf_Die part = is_lambda_type(&scope) ? placed_part(scope) : scope;
        line = is_lambda_type(&scope) ? die_number(&part, DW_AT_decl_line) : 0;
        add_lambdas_in(out, scope, &budget);
    }
    add_lambdas_in(out, declaration, &budget);
    return line;
}
