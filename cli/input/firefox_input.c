#include "cli/input/firefox_input.h"

#include "collector/symbols/symbolize_later.h"
#include "core/formats/import/firefox/firefox.h"

static bool read_with_local_files(struct source *source, struct profile *profile, void *context,
                                  struct error *err)
{
    if (!firefox_importer.read(source, profile, NULL, err))
        return false;
    if (!context)
        return true;
    SCOPED(builder_free) struct builder builder = { .profile = profile };
    SCOPED(free_pointer) bool *lacks_names = calloc(profile->modules.count, sizeof *lacks_names);
    if (!lacks_names)
        return error_no_memory(err);
    vec_each(location, &profile->locations) {
        function_id function = profile->frames.items[location->frame].function;
        lacks_names[location->module] |=
            profile->functions.items[function].flags & FUNCTION_UNNAMED;
    }
    for (module_id module = 1, count = (module_id)profile->modules.count; module < count; module++)
        if (lacks_names[module] && profile->modules.items[module].build_id)
            symbolize_module(&builder, module, context);
    return builder_check(&builder, err);
}

const struct importer firefox_input = { FIREFOX_FORMAT, firefox_recognise, read_with_local_files };
