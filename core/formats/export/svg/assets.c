/* The style and the script, from web/. */
#include "core/base/embed.h"
#include "core/formats/export/svg/picture.h"

EMBED(svg_style, WEB_FOLDER "/svg/flamegraph.css");
EMBED(svg_format_module, WEB_FOLDER "/static/model/format.js");
EMBED(svg_names_module, WEB_FOLDER "/static/model/names.js");
EMBED(svg_main_module, WEB_FOLDER "/svg/flamegraph.js");

void write_style(struct sink *out)
{
    sink_text(out, "<style>\n");
    write_escaped(out, svg_style, (size_t)((uintptr_t)svg_style_end - (uintptr_t)svg_style));
    sink_text(out, "</style>\n");
}

/* Not every browser runs modules in SVG, so they are joined, without their imports and exports. */
static void write_module(struct sink *out, const char *line, const char *end)
{
    for (size_t left = (uintptr_t)end - (uintptr_t)line, size; left; line += size, left -= size) {
        const char *newline = memchr(line, '\n', left);
        size = newline ? (size_t)(newline - line) + 1 : left;
        size_t word = strlen("export ");
        if (size > word && memcmp(line, "export ", word) == 0)
            write_escaped(out, line + word, size - word);
        else if (size <= word || memcmp(line, "import ", word) != 0)
            write_escaped(out, line, size);
    }
}

void write_script(struct sink *out)
{
    sink_text(out, "<script>\n{\n");
    write_module(out, svg_format_module, svg_format_module_end);
    write_module(out, svg_names_module, svg_names_module_end);
    write_module(out, svg_main_module, svg_main_module_end);
    sink_text(out, "}\n</script>\n");
}
