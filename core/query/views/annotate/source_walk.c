#include "core/query/views/annotate/source_walk.h"

#include <string.h>

const struct source_text *source_of_line(const struct profile *profile,
                                         const struct annotated_line *line)
{
    for (size_t i = profile->sources.count; i-- > 0;) {
        const struct source_text *row = &profile->sources.items[i];
        if (row->file == line->file && row->declaration_line == line->declaration_line)
            return row;
    }
    return NULL;
}

bool source_walk_next_file(struct source_walk *walk)
{
    const struct annotation *annotation = walk->annotation;
    const struct annotated_line *lines = annotation->lines.items;
    walk->next_hit = walk->end_of_file;
    if (walk->next_hit == annotation->lines.count)
        return false;
    walk->file = lines[walk->next_hit].file;
    while (walk->end_of_file < annotation->lines.count &&
           lines[walk->end_of_file].file == walk->file)
        walk->end_of_file++;
    walk->source = source_of_line(annotation->profile, &lines[walk->next_hit]);
    walk->rest = profile_string(annotation->profile, walk->source ? walk->source->text : 0);
    walk->line_of_rest = walk->source ? walk->source->first_line : 0;
    return true;
}

bool source_walk_next_line(struct source_walk *walk)
{
    const struct annotated_line *hit =
        walk->next_hit < walk->end_of_file ? &walk->annotation->lines.items[walk->next_hit] : NULL;
    if (!hit && !walk->rest[0])
        return false;
    walk->line = MIN(hit ? hit->line : INT64_MAX, walk->rest[0] ? walk->line_of_rest : INT64_MAX);
    walk->hits = hit && hit->line == walk->line ? &hit->hits : NULL;
    walk->text = walk->rest[0] && walk->line_of_rest == walk->line ? walk->rest : NULL;
    walk->next_hit += walk->hits != NULL;
    if (walk->text) {
        walk->rest += strcspn(walk->rest, "\n");
        walk->rest += *walk->rest == '\n';
        walk->line_of_rest++;
    }
    return true;
}
