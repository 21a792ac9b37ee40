/* libpq, loaded only for a store in PostgreSQL: it and the libraries that it brings would slow
 * every start of hearth. */
#pragma once

#include "core/base/error.h"

#include <libpq-fe.h>

/* clang-format off */
#define LIBPQ_FUNCTIONS(X) \
    X(conninfoParse) X(conninfoFree) X(connectdbParams) X(finish) X(status) X(errorMessage) \
    X(transactionStatus) X(setNoticeProcessor) X(setnonblocking) X(socket) X(sendQuery) \
    X(sendQueryParams) X(flush) X(consumeInput) X(isBusy) X(getResult) X(resultStatus) \
    X(resultErrorField) X(ntuples) X(getvalue) X(cmdTuples) X(unescapeBytea) X(freemem) X(clear)
/* clang-format on */

/* Each member is the function PQname. */
struct libpq {
#define DECLARE(name) __typeof__(PQ##name) *name;
    LIBPQ_FUNCTIONS(DECLARE)
#undef DECLARE
};

bool libpq_open(struct libpq *pq, struct error *err) MUST_CHECK;
