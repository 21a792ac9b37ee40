#include "cli/serve/service.h"

#include "cli/base/command.h"
#include "cli/base/existing_file.h"
#include "cli/input/untrusted.h"
#include "server/net/host_name.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum { DEFAULT_TIMEOUT_SECONDS = 30, DEFAULT_UPLOAD_SECONDS = 300 };
#define USUAL_LARGEST_UPLOAD (UINT64_C(2) << 30)
#define USUAL_DOWNLOAD_SPACE (UINT64_C(4) << 30)
#define MIN_USUAL_MEMORY (UINT64_C(512) << 20)

const struct option_spec service_options[] = {
    { OPT_CERT, 0, "FILE", "Serve HTTPS with this PEM certificate, followed by its chain." },
    { OPT_KEY, 0, "FILE", "The certificate's private key, as PEM." },
    { OPT_USER, 0, "USER", "Become this user after opening the port and reading the key." },
    { OPT_HIDE_TOKEN, 0, NULL, "Print the URL without the owner's token, as a service should." },
    { OPT_ACCESS_LOG, 0, "FILE",
      "Add a line for each request to FILE; - is standard error, the default with --store, and "
      "`off` is none." },
    { OPT_TIMEOUT, 0, "TIME",
      "How long a client may stall, and how long requests have to finish after SIGTERM (default "
      "30s)." },
    { OPT_MAX_UPLOAD, 0, "SIZE", "Refuse a larger upload (default 2G)." },
    { OPT_UPLOAD_SPACE, 0, "SIZE",
      "The disk space for all uploads in progress (default twice --max-upload)." },
    { OPT_DOWNLOAD_SPACE, 0, "SIZE",
      "The space for all exports and large replies in progress (default 4G). Share links get "
      "half." },
    { OPT_UPLOAD_MEMORY, 0, "SIZE",
      "The memory for reading one upload (default 4G, or a quarter of the machine's if less)." },
    { OPT_UPLOAD_TIME, 0, "TIME", "The time for reading one upload (default 5m)." },
    { 0 },
};

static uint64_t default_upload_memory(void)
{
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return MAX(MIN_USUAL_MEMORY, MIN(DEFAULT_UNTRUSTED_MEMORY, machine / 4));
}

static bool parse_conversion(struct service *service, struct converter *converter,
                             const struct args *args, bool persistent, struct error *err)
{
    uint64_t memory = default_upload_memory();
    converter->timeout_ns = DEFAULT_UPLOAD_SECONDS * NS_PER_SECOND;
    if (!args_size(args, OPT_UPLOAD_MEMORY, &memory, err) ||
        !args_duration(args, OPT_UPLOAD_TIME, &converter->timeout_ns, err))
        return false;
    if (memory < MIN_UNTRUSTED_MEMORY)
        return error_set(err, EINVAL, "--upload-memory must be %s or more, as in 2G",
                         size_text(MIN_UNTRUSTED_MEMORY).text);
    service->memory_limit = decimal_text((int64_t)memory, 0);
    service->time_limit = decimal_text(converter->timeout_ns, 9);
    /* /proc/self/exe is this same program, even if its file has been replaced since. */
    const char *command[COUNT_OF(service->converter)] = {
        "/proc/self/exe",
        "import",
        "--untrusted",
        "-",
        "-o",
        "-",
        "--max-memory",
        service->memory_limit.text,
        "--max-time",
        service->time_limit.text,
        persistent ? "--need-stacks" : NULL,
    };
    converter->command = memcpy(service->converter, command, sizeof command);
    return true;
}

static bool parse_uploads(struct upload_space *uploads, const struct args *args, struct error *err)
{
    uploads->max_bytes = USUAL_LARGEST_UPLOAD;
    if (!args_size(args, OPT_MAX_UPLOAD, &uploads->max_bytes, err))
        return false;
    uploads->all.limit_bytes = 2 * uploads->max_bytes;
    if (!args_size(args, OPT_UPLOAD_SPACE, &uploads->all.limit_bytes, err))
        return false;
    if (args_has(args, OPT_MAX_UPLOAD) && uploads->all.limit_bytes < uploads->max_bytes)
        return error_set(err, EINVAL, "--upload-space must be at least --max-upload");
    uploads->max_bytes = MIN(uploads->max_bytes, uploads->all.limit_bytes);
    return true;
}

static bool parse_downloads(struct download_space *downloads, const struct args *args,
                            struct error *err)
{
    downloads->all.limit_bytes = USUAL_DOWNLOAD_SPACE;
    if (!args_size(args, OPT_DOWNLOAD_SPACE, &downloads->all.limit_bytes, err))
        return false;
    downloads->of_links.limit_bytes = downloads->all.limit_bytes / 2;
    return true;
}

static bool parse_tls(struct tls *tls, const struct args *args, struct error *err)
{
    const char *chain = args_value(args, OPT_CERT, NULL), *key = args_value(args, OPT_KEY, NULL);
    if (!chain != !key)
        return error_set(err, EINVAL, "--cert and --key go together; add --%s FILE",
                         chain ? "key" : "cert");
    return !chain || tls_read(tls, chain, key, err);
}

static bool parse_user(struct service *service, const struct args *args, struct error *err)
{
    const char *name = args_value(args, OPT_USER, NULL);
    service->has_user = name || account_of_sudo_caller(&service->user);
    return !name || account_find(&service->user, name, err);
}

/* systemd tells a service which stream is its journal, as DEVICE:INODE. */
static bool prints_to_journal(void)
{
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat out;
    char stream[48];
    if (!journal || fstat(STDOUT_FILENO, &out) != 0)
        return false;
    snprintf(stream, sizeof stream, "%ju:%ju", (uintmax_t)out.st_dev, (uintmax_t)out.st_ino);
    return strcmp(journal, stream) == 0;
}

/* Appending log lines would corrupt a profile or a program. */
static bool check_log_path(const char *path, const struct args *args, struct error *err)
{
    struct stat log, given;
    if (strcmp(path, "-") == 0 || strcmp(path, "off") == 0 || stat(path, &log) != 0 ||
        !S_ISREG(log.st_mode))
        return true;
    enum file_content content = file_content(path);
    bool is_profile =
        content_is_recording(content) ||
        (stat(args_value(args, OPT_INPUT, ""), &given) == 0 && is_same_inode(&log, &given));
    for (size_t i = 0; i < args->operand_count; i++)
        is_profile |= stat(args->operands[i], &given) == 0 && is_same_inode(&log, &given);
    if (!is_profile && content != CONTENT_PROGRAM)
        return true;
    return error_set(err, EINVAL, "--access-log %s is a %s; give the log another name", path,
                     is_profile ? "profile" : "program or a library");
}

bool service_parse(struct service *service, struct site *site, const struct args *args,
                   const char *store, struct error *err)
{
    service->hides_token = args_has(args, OPT_HIDE_TOKEN) || (store && prints_to_journal());
    service->access_log = args_value(args, OPT_ACCESS_LOG, store ? "-" : "off");
    site->timeout_ns = DEFAULT_TIMEOUT_SECONDS * NS_PER_SECOND;
    if (!check_log_path(service->access_log, args, err) ||
        !args_duration(args, OPT_TIMEOUT, &site->timeout_ns, err) ||
        !parse_uploads(&site->uploads, args, err) ||
        !parse_downloads(&site->downloads, args, err) ||
        !parse_conversion(service, &site->converter, args, store, err) ||
        !parse_user(service, args, err) || !parse_tls(&site->tls, args, err))
        return false;
    site->has_tls = site->tls.chain.size > 0;
    return true;
}

/* The user may not be able to make it, as in /var/lib. */
static void make_folder_for(const struct account *user, const char *path)
{
    if (geteuid() != 0 || mkdir(path, 0700) != 0)
        return;
    SCOPED(close_fd) int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    (void)!fchown(folder, user->uid, user->gid); /* a failure shows when the store is opened */
}

bool service_drop_root(const struct service *service, const char *store, struct error *err)
{
    if (!service->has_user)
        return true;
    if (is_database_url(store))
        return account_become(&service->user, err);
    if (store)
        make_folder_for(&service->user, store);
    if (!account_become(&service->user, err))
        return false;
    if (!store || access(store, R_OK | W_OK | X_OK) == 0 || errno != EACCES)
        return true;
    return error_set(err, EACCES,
                     "the server runs as uid %u, who cannot write to the store %s; hand it over "
                     "with `chown -R %u %s`, or name its owner with --user",
                     service->user.uid, store, service->user.uid, store);
}

bool service_open_log(const struct service *service, struct access_log *log, struct error *err)
{
    const char *path = service->access_log;
    if (strcmp(path, "off") == 0)
        return true;
    log->fd = strcmp(path, "-") == 0
                  ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)
                  : open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);
    return log->fd >= 0 || error_errno(err, "uid %u cannot open --access-log %s", geteuid(), path);
}

static bool is_plain_and_public(const struct public_url *url)
{
    return starts_with(url->origin, "http:") && !url_is_local(url->origin);
}

void service_warn(const struct site *site)
{
    if (!site->has_tls && (!site->listener.loopback || is_plain_and_public(&site->public_url)))
        say("other machines can reach this server over plain HTTP, where anyone on the way can "
            "read the token and the profiles; HTTPS (`hearth serve --cert --key`) or an SSH tunnel "
            "to 127.0.0.1 is safer");
    if (site->has_tls && site->tls.expires < time(NULL))
        say("the certificate has expired, so clients will refuse it; renew it and restart");
    if (store_is_persistent(site->catalogue.store) && geteuid() == 0)
        say("this store is served as root, which the server does not need; add --user USER");
}
