/* Paging for every reply that has a list: the parameters `offset`, `limit` and `order`. */
#pragma once

#include "core/base/json_writer.h"
#include "core/query/select/params.h"

struct paging {
    uint32_t offset, limit;
};

enum { DEFAULT_PAGE_ROWS = 100 };
#define NO_LIMIT UINT32_MAX
#define ALL_ROWS ((struct paging){ .limit = NO_LIMIT })

/* ORDER_DEFAULT leaves the direction to the column that is sorted by. */
enum sort_order { ORDER_ASCENDING, ORDER_DESCENDING, ORDER_DEFAULT };

bool paging_parse(struct paging *paging, struct params *params, uint32_t default_limit,
                  uint32_t max_limit, struct error *err) MUST_CHECK;
bool sort_order_parse(enum sort_order *order, struct params *params, enum sort_order default_order,
                      struct error *err) MUST_CHECK;

/* Returns the index after the page's last row, in a list of `count` rows. Loop from `offset` to
 * this. If the page starts past the end of the list, the result is less than `offset`. */
static inline size_t paging_end(struct paging paging, size_t count)
{
    return (size_t)MIN((uint64_t)count, (uint64_t)paging.offset + paging.limit);
}

static inline bool paging_contains(struct paging paging, size_t index)
{
    return index >= paging.offset && index - paging.offset < paging.limit;
}

/* Fits the page to a list of `count` rows, so that `limit` is the number of rows on it. A page that
 * starts past the end, as when the list has shrunk, becomes the last page. */
struct paging paging_clamp(struct paging paging, size_t count);

typedef void row_writer(struct json_writer *json, const void *table, size_t index);
/* Writes the members `row_count` and `rows`, calling `write_row` for each row on the page. */
void paging_write_rows(struct json_writer *json, struct paging paging, size_t count,
                       row_writer *write_row, const void *table);
