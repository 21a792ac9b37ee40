/* The user on whose behalf hearth acts. Under sudo that is the caller rather than root: profiles,
 * the server and the browser are theirs. */
#pragma once

#include "collector/proc/file_view.h"
#include "core/base/error.h"

#include <limits.h>
#include <sys/types.h>

struct account {
    uid_t uid;
    gid_t gid;
    char name[LOGIN_NAME_MAX]; /* "" for a uid without an entry in the user database */
    char home[PATH_MAX];
};

/* Returns true, and fills in the account, if this process is root through another user's sudo. */
bool account_of_sudo_caller(struct account *account);
/* Looks up a user by name or by uid. */
bool account_find(struct account *account, const char *user, struct error *err) MUST_CHECK;
/* Drops root permanently, and sets HOME, USER and LOGNAME. Call it while there is one thread. */
bool account_become(const struct account *account, struct error *err) MUST_CHECK;
/* Returns a view of hearth's own file system with the account's permissions. */
struct file_view account_view(const struct account *account);
/* Under sudo, hands a file that hearth has just created to the caller. */
void give_to_sudo_caller(int fd);
