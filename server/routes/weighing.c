#include "server/routes/weighing.h"

#include "server/routes/routes.h"

static const char *peek(const struct params *params, const char *key)
{
    const char *value = NULL;
    vec_each(param, &params->given)
        if (strcmp(param->key, key) == 0 && param->value[0])
            value = param->value;
    return value;
}

/* 0 unless it is a profile's ID. */
static int64_t memory_of(struct store *store, const char *id)
{
    SCOPED(entry_free) struct entry entry = { 0 };
    struct error unknown;
    return id && id[0] && store_get(store, id, &entry, &unknown) ? MAX(entry.memory_bytes, 1) : 0;
}

enum work_lane lane_for_request(struct exchange *exchange)
{
    struct store *store = exchange->site->catalogue.store;
    const struct params *params = &exchange->params;
    bool reads = strcmp(exchange->method, "GET") == 0 || strcmp(exchange->method, "HEAD") == 0;
    if (!reads || !route_takes_params(exchange))
        return LANE_NONE;
    const char *id =
        exchange->share.id.text[0] ? exchange->share.profile.text : exchange->captures[0];
    int64_t memory = memory_of(store, id) + memory_of(store, peek(params, "base")) +
                     memory_of(store, peek(params, "new"));
    const char *search = peek(params, "search"), *regex = peek(params, "regex");
    if (!memory && !search)
        return LANE_NONE;
    enum work_lane lane = lane_for_size(memory);
    return lane == LANE_SMALL && search && regex && strcmp(regex, "0") != 0 &&
                   strcmp(regex, "false") != 0
               ? LANE_REGEX
               : lane;
}
