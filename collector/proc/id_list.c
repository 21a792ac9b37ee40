#include "collector/proc/id_list.h"

#include <ctype.h>
#include <dirent.h>

enum { MAX_RANGE_LENGTH = 1 << 16 };

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void normalise(u32_vec *list)
{
    vec_sort(list, compare_ids);
    size_t kept = 0;
    vec_each(id, list)
        if (kept == 0 || list->items[kept - 1] != *id)
            list->items[kept++] = *id;
    list->count = kept;
}

static bool read_number(const char **text, uint32_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    unsigned long value = strtoul(*text, &end, 10);
    *text = end;
    *number = (uint32_t)value;
    return value <= INT32_MAX;
}

bool id_list_parse(u32_vec *list, const char *text, bool ranges)
{
    do {
        uint32_t first, last;
        if (!read_number(&text, &first))
            return false;
        last = first;
        if (ranges && *text == '-') {
            text++;
            if (!read_number(&text, &last) || last - first > MAX_RANGE_LENGTH)
                return false;
        }
        for (uint32_t id = first; id <= last; id++)
            if (!vec_push(list, id))
                return false;
    } while (*text++ == ',');
    normalise(list);
    return text[-1] == '\0' || text[-1] == '\n';
}

bool id_list_read_folder(u32_vec *list, const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    bool complete = true;
    for (struct dirent *entry; complete && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        uint32_t id;
        complete = !read_number(&name, &id) || *name || vec_push(list, id);
    }
    closedir(folder);
    normalise(list);
    return complete;
}

bool id_list_has(const u32_vec *list, uint32_t id)
{
    return list->count && bsearch(&id, list->items, list->count, sizeof id, compare_ids);
}
