#include "core/query/views/annotate/missing.h"

#include "core/query/views/annotate/source_walk.h"

#include <string.h>

static uint32_t module_kind(const struct annotation *annotation)
{
    const struct profile *profile = annotation->profile;
    return profile->modules.items[profile->functions.items[annotation->function].module].kind;
}

/* Among imported formats, only perf.data has the addresses and build IDs that are needed to add
 * code or source. */
static bool has_only_names(const struct profile *profile)
{
    const char *format = profile_fact_text(profile, FACT_IMPORTED_FROM);
    return format[0] && strcmp(format, "perf.data") != 0;
}

static const char *why_nothing_is_embedded(const struct annotation *annotation)
{
    if (has_only_names(annotation->profile))
        return "The format of this profile has no code or source. `hearth record` keeps both.";
    const struct profile *profile = annotation->profile;
    if (module_kind(annotation) == MODULE_KERNEL)
        return "The kernel's code and source are never embedded.";
    bool is_script = annotation_is_of_script(annotation);
    if (!is_script && module_kind(annotation) == MODULE_JIT)
        return "JIT code is not embedded, and neither is its source.";
    if (!is_script && module_kind(annotation) != MODULE_USER)
        return "This frame is not code from any known file.";
    if (profile_fact(profile, FACT_CODE_LIMIT_BYTES))
        return NULL;
    if (profile->ending == PROFILE_GROWING)
        return "Code and source are added when the recording ends.";
    return "This profile has no code or source. `hearth symbolize` adds them, on a machine that "
           "has "
           "the binaries.";
}

const char *why_no_source(const struct annotation *annotation)
{
    bool has_lines = false, lacks_text = false;
    string_id file = 0;
    vec_each(line, &annotation->lines) {
        has_lines |= line->line != 0;
        if (line->line && line->file != file)
            lacks_text |= !source_of_line(annotation->profile, line);
        file = line->file;
    }
    if (annotation->lines.count == 0 || (has_lines && !lacks_text))
        return NULL;
    if (!has_lines && module_kind(annotation) == MODULE_USER &&
        !has_only_names(annotation->profile))
        return "There is no debug info for this function. Build it with `-g`, or pass its debug "
               "file to `hearth symbolize`.";
    if (!has_lines && annotation_is_of_script(annotation))
        return "The runtime has no lines for this function.";
    const char *why = why_nothing_is_embedded(annotation);
    if (why)
        return why;
    if (profile_fact_number(annotation->profile, FACT_SOURCE_LIMIT_BYTES, 0) == 0)
        return "Source was left out of this profile, as by `--no-source`.";
    if (annotation_is_of_script(annotation))
        return "The file was not found while recording, or did not fit in `--source-limit`.";
    return "The file could not be read, or did not fit in `--source-limit`. `hearth symbolize` "
           "adds it on a machine that has it.";
}

const char *why_no_code(const struct annotation *annotation)
{
    const struct profile *profile = annotation->profile;
    if (annotation_is_of_script(annotation))
        return "A script's function has lines, but no machine code.";
    const struct annotated_block *without_code = NULL;
    vec_each(block, &annotation->blocks)
        if (!block->code && !without_code)
            without_code = block;
    if (!without_code)
        return NULL;
    if (code_index_find(&annotation->code, profile->functions.items[without_code->function].module,
                        without_code->instructions.items[0].address))
        return "The profile has this code, but this hearth cannot disassemble it. Build hearth "
               "with Zydis 4 for x86, or with Capstone for AArch64.";
    const char *why = why_nothing_is_embedded(annotation);
    if (why)
        return why;
    if (profile_fact_number(profile, FACT_CODE_LIMIT_BYTES, 0) == 0)
        return "Code was left out of this profile, as by `--no-code`.";
    return "Hotter functions used up the limit on code, or this function's binary was missing or "
           "does not say where it begins. `hearth symbolize` with a higher `--code-limit` adds "
           "more.";
}
