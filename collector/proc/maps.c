#include "collector/proc/maps.h"

#include <string.h>
#include <sys/sysmacros.h>

/* Also skips the separator after the number. */
static uint64_t take_number(char **text, int base)
{
    uint64_t number = strtoull(*text, text, base);
    *text += **text != '\0';
    return number;
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE PATH". */
static bool parse_line(char *line, struct maps_entry *entry)
{
    struct mapping_record *mapping = &entry->mapping;
    mapping->start = take_number(&line, 16);
    uint64_t end = take_number(&line, 16);
    if (end <= mapping->start || strlen(line) < 5)
        return false;
    mapping->size = end - mapping->start;
    entry->readable = line[0] == 'r';
    entry->executable = line[2] == 'x';
    line += 5;
    mapping->file_offset = take_number(&line, 16);
    unsigned major = (unsigned)take_number(&line, 16), minor = (unsigned)take_number(&line, 16);
    mapping->device = makedev(major, minor);
    mapping->inode = take_number(&line, 10);
    mapping->path = line + strspn(line, " ");
    return true;
}

bool maps_parse(struct maps *maps)
{
    maps->entries.count = 0;
    if (!buffer_text(&maps->text)[0])
        return false;
    for (char *rest = (char *)maps->text.data, *line; (line = strsep(&rest, "\n"));) {
        struct maps_entry entry = { 0 };
        if (parse_line(line, &entry) && !vec_push(&maps->entries, entry))
            return false;
    }
    return maps->entries.count > 0;
}

void maps_free(struct maps *maps)
{
    buffer_free(&maps->text);
    vec_free(&maps->entries);
}

size_t mapped_path_length(const char *path)
{
    static const char deleted[] = " (deleted)";
    size_t length = strlen(path), suffix = strlen(deleted);
    return length > suffix && strcmp(path + length - suffix, deleted) == 0 ? length - suffix
                                                                           : length;
}
