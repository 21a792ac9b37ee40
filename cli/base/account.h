/* The user on whose behalf hearth acts. Under sudo that is the caller rather than root: profiles,
 * the server and the browser are theirs. */
#pragma once

#include "collector/symbols/file_view.h"
#include "core/base/error.h"

#include <limits.h>
#include <sys/types.h>

struct account {
    uid_t uid;
    gid_t gid;
    char name[LOGIN_NAME_MAX]; /* "" for a uid without an entry in the user database */
    char home[PATH_MAX];
};

/* True, with the account filled in, if this process is root through another user's sudo. */
bool account_of_sudo_caller(struct account *account);
/* By name or by number. */
bool account_find(struct account *account, const char *user, struct error *err) MUST_CHECK;
/* Gives up root for good, and sets HOME, USER and LOGNAME. Call it while there is one thread. */
bool account_become(const struct account *account, struct error *err) MUST_CHECK;
/* Hearth's own file system with the account's rights, for file_view_open_as_program. */
struct file_view account_view(const struct account *account);
/* Under sudo, hands a file that hearth has just created to the caller. */
void give_to_sudo_caller(int fd);
