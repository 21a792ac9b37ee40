/* Chooses the colours of programs and libraries, for the viewer and for SVG files. They depend only
 * on the whole profile, so they are the same for every selection, view and export. */
#pragma once

#include "core/base/json_writer.h"
#include "core/profile/profile.h"

/* A colour is the N of --frame-module-N in the viewer's theme. */
enum { MODULE_COLORS = 7 };

/* Zero-initialise it. */
struct module_colors {
    u32_vec names; /* of the heaviest modules, heaviest first */
    struct map color_of_name;
};

/* The heaviest modules get different colours. Returns false if memory runs out. */
bool module_colors_choose(struct module_colors *colors, const struct profile *profile) MUST_CHECK;
void module_colors_free(struct module_colors *colors);

/* Modules that are not among `names` have the last colour. */
unsigned module_color(const struct module_colors *colors, string_id name);

/* Writes the member `module_colors`. */
void module_colors_write(const struct module_colors *colors, const struct profile *profile,
                         struct json_writer *json);
