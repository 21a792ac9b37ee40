#include "core/query/time/time_views.h"

const struct view time_views[] = {
    { NULL },
};
