#include "server/routes/downloads.h"

#include "core/base/text.h"

/* So that pages, ordinary views and refusals go on while downloads have all the room. */
enum { UNCOUNTED_BYTES = 1 << 20 };

static struct space *link_space(struct exchange *exchange)
{
    return exchange->share.id.text[0] ? &exchange->site->downloads.of_links : NULL;
}

static uint64_t counted(uint64_t size)
{
    return size > UNCOUNTED_BYTES ? size - UNCOUNTED_BYTES : 0;
}

static bool take(struct exchange *exchange, uint64_t bytes)
{
    struct space *of_links = link_space(exchange);
    if (of_links && !space_take(of_links, bytes))
        return false;
    if (space_take(&exchange->site->downloads.all, bytes))
        return true;
    if (of_links)
        space_give_back(of_links, bytes);
    return false;
}

bool download_grow(void *context, size_t size)
{
    struct exchange *exchange = context;
    struct reply *reply = &exchange->reply;
    uint64_t more = counted(reply->written + size) - reply->reserved;
    reply->written += size;
    if (!more || take(exchange, more)) {
        reply->reserved += more;
        return true;
    }
    reply->lacks_room = true;
    return false;
}

void download_release(struct exchange *exchange)
{
    uint64_t bytes = exchange->reply.reserved;
    if (!bytes)
        return;
    if (link_space(exchange))
        space_give_back(link_space(exchange), bytes);
    space_give_back(&exchange->site->downloads.all, bytes);
    exchange->reply.reserved = 0;
}

void download_refuse(struct exchange *exchange)
{
    const struct download_space *space = &exchange->site->downloads;
    bool is_link = exchange->share.id.text[0];
    uint64_t room = is_link ? space->of_links.room_bytes : space->all.room_bytes;
    if (counted(exchange->reply.written) <= room) {
        reply_error(exchange, 503, "other downloads have all the room for now; ask again shortly");
        reply_header(exchange, "Retry-After", "5");
        return;
    }
    struct error why;
    error_set(&why, 0,
              "the reply is larger than the %s that the server has for %s; select less, export it "
              "yourself after `hearth pull`, or raise the server's --download-space",
              binary_size_text(room).text, is_link ? "share links" : "downloads");
    reply_error(exchange, 507, why.text);
}
