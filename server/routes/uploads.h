/* What an upload may be, decided as early as it can be. */
#pragma once

#include "server/routes/exchange.h"

/* Makes sure of room for a body of at least this size, until the exchange ends. Gives false, with
 * the refusal as the reply, if it is too large or others have the room. */
bool upload_reserve(struct exchange *exchange, uint64_t size);
void upload_release(struct exchange *exchange);
/* As upload_reserve for the size that the headers announce, which must also fit the quota. */
bool upload_admit(struct exchange *exchange, uint64_t size);
