/* Handles made-up requests, and grows. The guide finds out why. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REQUESTS = 3000000, BODY_BYTES = 16384, SESSION_BYTES = 1024 };

struct session {
    char *profile;
    unsigned user;
};

static unsigned parse_body(unsigned request)
{
    char *body = malloc(BODY_BYTES);
    if (!body)
        abort();
    memset(body, 'a' + (int)(request % 26), BODY_BYTES - 1);
    body[BODY_BYTES - 1] = '\0';
    unsigned user = request * 2654435761u + (unsigned)strlen(body);
    free(body);
    return user;
}

static struct session *open_session(unsigned user)
{
    struct session *session = malloc(sizeof *session);
    char *profile = calloc(1, SESSION_BYTES);
    if (!session || !profile)
        abort();
    *session = (struct session){ profile, user };
    return session;
}

static void close_session(struct session *session)
{
    free(session->profile);
    free(session);
}

static int handle(unsigned request)
{
    struct session *session = open_session(parse_body(request));
    if (session->user % 32 == 0) { /* not allowed in */
        free(session);
        return 403;
    }
    close_session(session);
    return 200;
}

int main(void)
{
    unsigned refused = 0;
    for (unsigned request = 0; request < REQUESTS; request++)
        refused += handle(request) == 403;
    printf("%u of %u requests were refused\n", refused, REQUESTS);
    return 0;
}
