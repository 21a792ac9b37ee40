#include "server/base/traffic.h"

const double duration_bounds[] = { 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60 };

void traffic_add(struct traffic *traffic, unsigned status, int64_t duration_ns)
{
    size_t bucket = 0;
    while (bucket < DURATION_BOUND_COUNT && (double)duration_ns / 1e9 > duration_bounds[bucket])
        bucket++;
    traffic->by_status[status % STATUS_COUNT]++;
    traffic->by_duration[bucket]++;
    traffic->duration_us += (uint64_t)duration_ns / 1000;
}
