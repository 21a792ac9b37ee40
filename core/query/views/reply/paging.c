#include "core/query/views/reply/paging.h"

bool paging_parse(struct paging *paging, struct params *params, uint32_t default_limit,
                  uint32_t max_limit, struct error *err)
{
    *paging = (struct paging){ .limit = default_limit };
    return params_integer(params, "offset", 0, UINT32_MAX, &paging->offset, err) &&
           params_integer(params, "limit", 0, max_limit, &paging->limit, err);
}

bool sort_order_parse(enum sort_order *order, struct params *params, enum sort_order default_order,
                      struct error *err)
{
    unsigned index = default_order;
    if (!params_choice(params, "order", (const char *[]){ "asc", "desc", NULL }, &index, err))
        return false;
    *order = index;
    return true;
}

struct paging paging_clamp(struct paging paging, size_t count)
{
    size_t offset = paging.offset < count ? paging.offset : count - MIN(paging.limit, count);
    return (struct paging){ (uint32_t)offset, (uint32_t)MIN(paging.limit, count - offset) };
}

void paging_write_rows(struct json_writer *json, struct paging paging, size_t count,
                       row_writer *write_row, const void *table)
{
    jw_int(json, "row_count", (int64_t)count);
    jw_array(json, "rows");
    for (size_t i = paging.offset; i < paging_end(paging, count); i++)
        write_row(json, table, i);
    jw_end_array(json);
}
