#include "core/base/suggest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { MAX_COMPARED = 64, MIN_PART = 3, CONTAINING = 100 };

static bool same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Counts insertions, deletions, replacements and swaps of neighbours. Both lengths are at most
 * MAX_COMPARED. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][MAX_COMPARED + 1] = { 0 };
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            row[j] = i + j;
            if (i && j)
                row[j] =
                    MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

/* Returns SIZE_MAX if the name is not near. */
static size_t distance_to(const char *wanted, const char *name)
{
    size_t wanted_length = strlen(wanted), length = strlen(name);
    size_t allowed = MIN(1 + wanted_length / 5, (size_t)4);
    if (MAX(wanted_length, length) <= MAX_COMPARED &&
        MAX(wanted_length, length) - MIN(wanted_length, length) <= allowed) {
        size_t mistakes = edit_distance(wanted, wanted_length, name, length);
        if (mistakes <= allowed)
            return mistakes;
    }
    return wanted_length >= MIN_PART && strcasestr(name, wanted) ? CONTAINING + length : SIZE_MAX;
}

void nearest_names_offer(struct nearest_names *nearest, const char *name)
{
    const char *unqualified = strrchr(name, ':'); /* as blur in photos::blur */
    size_t distance = distance_to(nearest->wanted, name), place = 0;
    if (distance == SIZE_MAX && unqualified)
        distance = distance_to(nearest->wanted, unqualified + 1);
    for (size_t i = 0; i < nearest->count && distance != SIZE_MAX; i++) {
        if (strncmp(nearest->best[i].name, name, SUGGESTION_SIZE - 1) == 0)
            return;
        place += nearest->best[i].distance <= distance;
    }
    if (distance == SIZE_MAX || place == MAX_SUGGESTIONS)
        return;
    nearest->count = MIN(nearest->count + 1, (size_t)MAX_SUGGESTIONS);
    for (size_t i = nearest->count - 1; i > place; i--)
        nearest->best[i] = nearest->best[i - 1];
    nearest->best[place].distance = distance;
    snprintf(nearest->best[place].name, SUGGESTION_SIZE, "%s", name);
}

bool nearest_names_append(const struct nearest_names *nearest, const char *prefix,
                          struct error *err)
{
    for (size_t i = 0; i < nearest->count; i++) {
        bool is_last = i + 1 == nearest->count;
        error_append(err, "%s%s%s%s",
                     i == 0    ? "; did you mean "
                     : is_last ? " or "
                               : ", ",
                     prefix, nearest->best[i].name, is_last ? "?" : "");
    }
    return nearest->count > 0;
}
