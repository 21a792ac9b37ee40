#include "cli/serving/hosting.h"

#include "cli/base/command.h"
#include "cli/base/existing_file.h"
#include "cli/input/untrusted.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum { USUAL_TIMEOUT_SECONDS = 30, USUAL_UPLOAD_SECONDS = 300 };
#define USUAL_LARGEST_UPLOAD (UINT64_C(2) << 30)
#define USUAL_DOWNLOAD_SPACE (UINT64_C(4) << 30)
#define LEAST_USUAL_MEMORY (UINT64_C(512) << 20)

const struct option_spec hosting_options[] = {
    { "cert", 0, "FILE", "Serve HTTPS with this PEM certificate, followed by its chain." },
    { "key", 0, "FILE", "The certificate's private key, as PEM." },
    { "user", 0, "USER", "Become this user after opening the port and reading the key." },
    { "hide-token", 0, NULL, "Print the URL without the owner's token, as a service should." },
    { "access-log", 0, "FILE",
      "Add a line for each request to FILE; - is standard error, the default with --store, and "
      "`off` is none." },
    { "timeout", 0, "TIME",
      "How long a client may stall, and how long requests have to finish after SIGTERM (default "
      "30s)." },
    { "max-upload", 0, "SIZE", "Refuse a larger upload (default 2G)." },
    { "upload-space", 0, "SIZE",
      "The disk space for all uploads under way (default twice --max-upload)." },
    { "download-space", 0, "SIZE",
      "The space for all exports and large replies under way (default 4G). Share links get half." },
    { "upload-memory", 0, "SIZE",
      "The memory for reading one upload (default 4G, or a quarter of the machine's if less)." },
    { "upload-time", 0, "TIME", "The time for reading one upload (default 5m)." },
    { NULL },
};

static uint64_t usual_upload_memory(void)
{
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return MAX(LEAST_USUAL_MEMORY, MIN(USUAL_UNTRUSTED_MEMORY, machine / 4));
}

static bool parse_conversion(struct hosting *hosting, struct converter *converter,
                             const struct args *args, bool lasting, struct error *err)
{
    uint64_t memory = usual_upload_memory();
    converter->longest_ns = USUAL_UPLOAD_SECONDS * NS_PER_SECOND;
    if (!args_size(args, "upload-memory", &memory, err) ||
        !args_duration(args, "upload-time", &converter->longest_ns, err))
        return false;
    if (memory < LEAST_UNTRUSTED_MEMORY)
        return error_set(err, EINVAL, "--upload-memory must be %s or more, as in 2G",
                         binary_size_text(LEAST_UNTRUSTED_MEMORY).text);
    hosting->memory_limit = decimal_text((int64_t)memory, 0);
    hosting->time_limit = decimal_text(converter->longest_ns, 9);
    /* This very program, even if its file has been replaced since. */
    const char *command[COUNT_OF(hosting->converter)] = {
        "/proc/self/exe",
        "import",
        "--untrusted",
        "-",
        "-o",
        "-",
        "--max-memory",
        hosting->memory_limit.text,
        "--max-time",
        hosting->time_limit.text,
        lasting ? "--need-stacks" : NULL,
    };
    converter->command = memcpy(hosting->converter, command, sizeof command);
    return true;
}

static bool parse_uploads(struct upload_space *uploads, const struct args *args, struct error *err)
{
    uploads->largest_bytes = USUAL_LARGEST_UPLOAD;
    if (!args_size(args, "max-upload", &uploads->largest_bytes, err))
        return false;
    uploads->all.room_bytes = 2 * uploads->largest_bytes;
    if (!args_size(args, "upload-space", &uploads->all.room_bytes, err))
        return false;
    if (args_has(args, "max-upload") && uploads->all.room_bytes < uploads->largest_bytes)
        return error_set(err, EINVAL, "--upload-space must be at least --max-upload");
    uploads->largest_bytes = MIN(uploads->largest_bytes, uploads->all.room_bytes);
    return true;
}

static bool parse_downloads(struct download_space *downloads, const struct args *args,
                            struct error *err)
{
    downloads->all.room_bytes = USUAL_DOWNLOAD_SPACE;
    if (!args_size(args, "download-space", &downloads->all.room_bytes, err))
        return false;
    downloads->of_links.room_bytes = downloads->all.room_bytes / 2;
    return true;
}

static bool parse_tls(struct tls *tls, const struct args *args, struct error *err)
{
    const char *chain = args_value(args, "cert", NULL), *key = args_value(args, "key", NULL);
    if (!chain != !key)
        return error_set(err, EINVAL, "--cert and --key go together; add --%s FILE",
                         chain ? "key" : "cert");
    return !chain || tls_read(tls, chain, key, err);
}

static bool parse_user(struct hosting *hosting, const struct args *args, struct error *err)
{
    const char *name = args_value(args, "user", NULL);
    hosting->has_user = name || account_of_sudo_caller(&hosting->user);
    return !name || account_find(&hosting->user, name, err);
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

/* Lines at its end would spoil a profile or a program. */
static bool check_log_path(const char *path, const struct args *args, struct error *err)
{
    struct stat log, given;
    if (strcmp(path, "-") == 0 || strcmp(path, "off") == 0 || stat(path, &log) != 0 ||
        !S_ISREG(log.st_mode))
        return true;
    enum file_content content = file_content(path);
    bool is_profile =
        content_is_recording(content) ||
        (stat(args_value(args, "input", ""), &given) == 0 && is_same_inode(&log, &given));
    for (size_t i = 0; i < args->operand_count; i++)
        is_profile |= stat(args->operands[i], &given) == 0 && is_same_inode(&log, &given);
    if (!is_profile && content != CONTENT_PROGRAM)
        return true;
    return error_set(err, EINVAL, "--access-log %s is a %s; give the log another name", path,
                     is_profile ? "profile" : "program or a library");
}

bool hosting_parse(struct hosting *hosting, struct site *site, const struct args *args,
                   const char *store, struct error *err)
{
    hosting->hides_token = args_has(args, "hide-token") || (store && prints_to_journal());
    hosting->access_log = args_value(args, "access-log", store ? "-" : "off");
    site->patience_ns = USUAL_TIMEOUT_SECONDS * NS_PER_SECOND;
    if (!check_log_path(hosting->access_log, args, err) ||
        !args_duration(args, "timeout", &site->patience_ns, err) ||
        !parse_uploads(&site->uploads, args, err) ||
        !parse_downloads(&site->downloads, args, err) ||
        !parse_conversion(hosting, &site->converter, args, store, err) ||
        !parse_user(hosting, args, err) || !parse_tls(&site->tls, args, err))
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

bool hosting_give_up_root(const struct hosting *hosting, const char *store, struct error *err)
{
    if (!hosting->has_user)
        return true;
    if (store)
        make_folder_for(&hosting->user, store);
    if (!account_become(&hosting->user, err))
        return false;
    if (!store || access(store, R_OK | W_OK | X_OK) == 0 || errno != EACCES)
        return true;
    return error_set(err, EACCES,
                     "the server runs as uid %u, who cannot write to the store %s; hand it over "
                     "with `chown -R %u %s`, or name its owner with --user",
                     hosting->user.uid, store, hosting->user.uid, store);
}

bool hosting_open_log(const struct hosting *hosting, struct access_log *log, struct error *err)
{
    const char *path = hosting->access_log;
    if (strcmp(path, "off") == 0)
        return true;
    log->fd = strcmp(path, "-") == 0
                  ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)
                  : open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);
    return log->fd >= 0 || error_errno(err, "uid %u cannot open --access-log %s", geteuid(), path);
}

static bool is_plain_and_public(const struct public_url *url)
{
    return strncmp(url->origin, "http:", strlen("http:")) == 0 &&
           strcmp(url->host, "localhost") != 0 && strcmp(url->host, "[::1]") != 0 &&
           strncmp(url->host, "127.", strlen("127.")) != 0;
}

void hosting_warn(const struct site *site)
{
    if (!site->has_tls && (!site->listener.loopback || is_plain_and_public(&site->public_url)))
        say("other machines can reach this server over plain HTTP, where anyone on the way can "
            "read the token and the profiles; HTTPS (`hearth serve --cert --key`) or an SSH tunnel "
            "to 127.0.0.1 is safer");
    if (site->has_tls && site->tls.expires < time(NULL))
        say("the certificate has expired, so clients will refuse it; renew it and restart");
    if (store_is_lasting(site->catalogue.store) && geteuid() == 0)
        say("this store is served as root, which the server does not need; add --user USER");
}
