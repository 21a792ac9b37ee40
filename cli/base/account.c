#include "cli/base/account.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

static bool parse_id(const char *text, uint32_t *id)
{
    if (!text || !*text || text[strspn(text, "0123456789")] || strlen(text) > 10)
        return false;
    unsigned long long parsed = strtoull(text, NULL, 10);
    *id = (uint32_t)parsed;
    return parsed < UINT32_MAX;
}

static void fill(struct account *account, const struct passwd *entry, uid_t uid)
{
    account->uid = entry ? entry->pw_uid : uid;
    account->gid = entry ? entry->pw_gid : uid;
    snprintf(account->name, sizeof account->name, "%s", entry ? entry->pw_name : "");
    snprintf(account->home, sizeof account->home, "%s", entry ? entry->pw_dir : "/");
}

bool account_of_sudo_caller(struct account *account)
{
    uint32_t uid, gid;
    if (geteuid() != 0 || !parse_id(getenv("SUDO_UID"), &uid) || uid == 0)
        return false;
    fill(account, getpwuid(uid), uid);
    if (parse_id(getenv("SUDO_GID"), &gid))
        account->gid = gid;
    return true;
}

bool account_find(struct account *account, const char *user, struct error *err)
{
    uint32_t uid = 0;
    bool numeric = parse_id(user, &uid);
    const struct passwd *entry = numeric ? getpwuid(uid) : getpwnam(user);
    if (!entry && !numeric)
        return error_set(err, ENOENT, "there is no user '%s'; give a login name or a uid", user);
    fill(account, entry, uid);
    return true;
}

bool account_become(const struct account *account, struct error *err)
{
    if (geteuid() == account->uid)
        return true;
    int grouped = account->name[0] ? initgroups(account->name, account->gid) : setgroups(0, NULL);
    if (grouped != 0 || setgid(account->gid) != 0 || setuid(account->uid) != 0)
        return error_errno(err, "cannot switch to uid %u, which only root may do", account->uid);
    if (setenv("HOME", account->home, 1) != 0 || setenv("USER", account->name, 1) != 0 ||
        setenv("LOGNAME", account->name, 1) != 0)
        return error_no_memory(err);
    return true;
}

struct file_view account_view(const struct account *account)
{
    struct file_view view = { .root = -1, .uid = account->uid, .gid = account->gid };
    int count = VIEW_MAX_GROUPS;
    if (account->name[0]) {
        getgrouplist(account->name, account->gid, view.groups, &count);
        view.group_count = (size_t)MIN(count, VIEW_MAX_GROUPS);
    }
    return view;
}

void give_to_sudo_caller(int fd)
{
    struct account caller;
    /* Some file systems have no owners. The file is still usable there, so a failure is ignored. */
    if (account_of_sudo_caller(&caller))
        (void)!fchown(fd, caller.uid, caller.gid);
}
