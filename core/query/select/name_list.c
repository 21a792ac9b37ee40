#include "core/query/select/name_list.h"

#include <string.h>

size_t name_list_first(const char *list)
{
    size_t length = 0;
    int depth = 0;
    for (; list[length] && (list[length] != ',' || depth > 0); length++)
        depth += (list[length] == '<' || list[length] == '(') -
                 (list[length] == '>' || list[length] == ')');
    /* A bracket that never closes, as in operator< or a truncated thread name, does not hide a
     * comma. */
    return depth > 0 ? strcspn(list, ",") : length;
}

bool name_list_has(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (; length && *list; list += *list == ',') {
        if (strncmp(list, name, length) == 0 && (list[length] == ',' || !list[length]))
            return true;
        list += name_list_first(list);
    }
    return false;
}
