/* The `report` view: one page of the report table, searched and sorted. */
#pragma once

#include "core/query/views/reply/reply.h"

view_fn report_reply;
/* The same table as CSV. By default its page has every row. */
view_fn report_reply_csv;
