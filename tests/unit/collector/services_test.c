#include "tests/unit/unit.h"

#include "collector/services/service.h"
#include "core/base/io.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define SHORT_ID "0123456789ab"
#define UID "6ba7b810-9dad-11d1-80b4-00c04fd430c8"
#define UID_IN_UNIT "6ba7b810_9dad_11d1_80b4_00c04fd430c8"

static char root_path[PATH_MAX];
static int root;

static int make_root(void **state)
{
    (void)state;
    snprintf(root_path, sizeof root_path, "%s/hearth-root-XXXXXX", temp_folder());
    root = mkdtemp(root_path) ? open(root_path, O_PATH) : -1;
    return root < 0;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path);
}

static int remove_root(void **state)
{
    (void)state;
    close(root);
    return nftw(root_path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put_file(const char *path, const char *text)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        SCOPED(free_pointer) char *folder = strndup(path, (size_t)(slash - path));
        mkdirat(root, folder, 0700);
    }
    SCOPED(close_fd) int fd = openat(root, path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_true(write_all(fd, text, strlen(text)));
}

/* Takes a path or a listing, and returns SERVICE|CONTAINER|POD|NAMESPACE. */
static const char *labels_of(const char *text)
{
    static char result[sizeof(struct service)];
    struct cgroup_owner owner;
    struct service service;
    if (text[0] == '/')
        cgroup_owner_of_path(&owner, text);
    else
        cgroup_owner_of_listing(&owner, text);
    service_of_owner(&service, &owner, root);
    snprintf(result, sizeof result, "%s|%s|%s|%s", service.name, service.container, service.pod,
             service.namespace);
    return result;
}

TEST(layouts_without_names)
{
    static const char *const cases[][2] = {
        { "/", "|||" },
        { "/../..", "|||" },
        { "/batch/nightly", "batch/nightly|||" },
        { "/system.slice/nginx.service", "nginx.service|||" },
        { "/system.slice/systemd-udevd.service/udev", "systemd-udevd.service|||" },
        { "/system.slice/a.slice/postgresql@15-main.service", "postgresql@15-main.service|||" },
        { "/system.slice/sshd@12-10.0.0.1:22-10.0.0.2:5.service", "sshd@.service|||" },
        { "/system.slice/run-r0b1c2d3e4f.service", "run.service|||" },
        { "/system.slice/run-queue.service", "run-queue.service|||" },
        { "/user.slice/user-1000.slice/session-42.scope", "session.scope|||" },
        { "/user.slice/user@1000.service/app.slice/app-code-3141.scope", "app-code.scope|||" },
        { "/user.slice/user@1000.service/tmux-spawn-" UID ".scope", "tmux-spawn.scope|||" },
        { "/docker/" ID, SHORT_ID "|" SHORT_ID "||" },
        { "/system.slice/docker-" ID ".scope/init.scope", SHORT_ID "|" SHORT_ID "||" },
        { "/default/" ID, SHORT_ID "|" SHORT_ID "||" },
        { "/machine.slice/libpod-" ID ".scope/container", SHORT_ID "|" SHORT_ID "||" },
        { "/user.slice/user@1000.service/user.slice/libpod-" ID ".scope",
          SHORT_ID "|" SHORT_ID "||" },
        { "/system.slice/web.service/libpod-payload-" ID, "web.service|" SHORT_ID "||" },
        { "/lxc.payload.db/system.slice/cron.service", "db|db||" },
        { "/kubepods/burstable/pod" UID "/" ID, UID "|" SHORT_ID "|" UID "|" },
        { "/../../pod" UID "/crio-" ID, UID "|" SHORT_ID "|" UID "|" },
        { "/kubepods.slice/kubepods-pod" UID_IN_UNIT ".slice/crio-" ID ".scope",
          UID "|" SHORT_ID "|" UID "|" },
        { "/system.slice/containerd.service/kubepods-burstable-pod" UID_IN_UNIT
          ".slice:cri-containerd:" ID,
          UID "|" SHORT_ID "|" UID "|" },
        { "0::/system.slice/a.service\n", "a.service|||" },
        { "5:memory:/other\n4:perf_event:/\n3:cpu,cpuacct:/system.slice\n"
          "1:name=systemd:/system.slice/a.service\n0::/\n",
          "a.service|||" },
        { "4:perf_event:/docker/" ID "\n0::/system.slice/containerd.service",
          SHORT_ID "|" SHORT_ID "||" },
        { "nonsense\n\n:", "|||" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(labels_of(cases[i][0]), cases[i][1]);
}

TEST(pods_are_named_by_their_logs)
{
    static const char *const cases[][2] = {
        { "api-7d9f8b6c5-x2k4p", "api" },
        { "node-exporter-x2k4p", "node-exporter" },
        { "db-0", "db" },
        { "backup-28012345-x2k4p", "backup" },
        { "my-redis", "my-redis" },
    };
    put_file("var/log/containers/p_shop_side-car-" ID ".log", "");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char path[256], expected[256];
        snprintf(path, sizeof path, "var/log/pods/shop_%s_" UID, cases[i][0]);
        snprintf(expected, sizeof expected, "%s|side-car|%s|shop", cases[i][1], cases[i][0]);
        put_file(path, "");
        assert_string_equal(labels_of("/kubepods/pod" UID "/" ID), expected);
        unlinkat(root, path, 0);
    }
}

TEST(containers_are_named_by_their_engines)
{
    const char *config = "var/lib/docker/containers/" ID "/config.v2.json";
    put_file("var/lib/containers/storage/overlay-containers/containers.json",
             "[{\"id\":\"1\",\"names\":[\"other\"]},{\"id\":\"" ID "\",\"names\":[\"cache\"]}]");
    assert_string_equal(labels_of("/machine.slice/libpod-" ID ".scope"), "cache|cache||");
    put_file(config, "{\"Name\":\"/web\",\"Config\":{\"Labels\":null}}");
    assert_string_equal(labels_of("/docker/" ID), "web|web||");
    put_file(config, "{\"Name\":\"/shop-web-1\","
                     "\"Config\":{\"Labels\":{\"com.docker.compose.service\":\"web\"}}}");
    assert_string_equal(labels_of("/docker/" ID), "web|shop-web-1||");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(layouts_without_names, make_root, remove_root),
        cmocka_unit_test_setup_teardown(pods_are_named_by_their_logs, make_root, remove_root),
        cmocka_unit_test_setup_teardown(containers_are_named_by_their_engines, make_root,
                                        remove_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
