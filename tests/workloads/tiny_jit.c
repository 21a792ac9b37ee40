/* tiny_jit MODE: generates `first`, which calls first_work, then at the same address `second`,
 * which calls second_work. It prints its pid. The mode says how the code is announced:
 *   map, dump     in a perf map or a jitdump, as it is made
 *   cut, corrupt  the same, with -map or -dump after it: `second` is announced badly
 *   late          only `second`, in a map at the end, as a JVM would
 *   none          not at all */
#include "spin.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CODE_SIZE = 64 };

static const char *mode;
static int milliseconds = 150, file = -1;

KEEP static void first_work(void)
{
    SPIN_MS(milliseconds);
}

KEEP static void second_work(void)
{
    SPIN_MS(milliseconds);
}

static void put(const void *bytes, size_t size)
{
    if (write(file, bytes, size) != (ssize_t)size)
        exit(1);
}

static void open_file(void)
{
    char path[64];
    int is_dump = strstr(mode, "dump") != NULL;
    snprintf(path, sizeof path, is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    file = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (!is_dump)
        return;
    const uint32_t header[10] = { 0x4a695444, 1, sizeof header, 62, 0, (uint32_t)getpid() };
    put(header, sizeof header);
    if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0) == MAP_FAILED)
        exit(1);
}

static void put_record(uint32_t kind, const void *body, uint32_t size, uint32_t claimed)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const uint64_t header[] = { kind | (uint64_t)(claimed + 16) << 32,
                                (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec };
    put(header, sizeof header);
    put(body, size);
}

static void announce(const uint8_t *code, const char *name, uint32_t line, int badly)
{
    int cut = badly && strstr(mode, "cut"), corrupt = badly && strstr(mode, "corrupt");
    uint64_t start = (uintptr_t)code;
    if (!strstr(mode, "dump")) {
        dprintf(file, "%s%lx %x %.*s%s", corrupt ? "\x01?" : "", (unsigned long)start, CODE_SIZE,
                cut ? 3 : 99, name, cut ? "" : "\n");
        return;
    }
    struct {
        uint64_t code, count, address;
        uint32_t line, column;
        char file[8];
    } lines = { start, 1, start, line, 0, "toy.src" };
    put_record(2, &lines, sizeof lines, sizeof lines);
    struct {
        uint64_t ids, address, code, size, index;
        char name_and_code[8 + CODE_SIZE];
    } load = { 0, start, start, CODE_SIZE, line, "" };
    snprintf(load.name_and_code, 8, "%s", name);
    put_record(0, &load, cut ? 20 : sizeof load, corrupt ? 0x7fffffff : sizeof load);
}

static void generate(uint8_t *code, uint8_t padding)
{
    /* push rbp; mov rbp, rsp; call rdi; pop rbp; ret */
    static const uint8_t calls_argument[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
    memset(code, padding, CODE_SIZE);
    memcpy(code, calls_argument, sizeof calls_argument);
}

int main(int argc, char **argv)
{
    mode = argc > 1 ? argv[1] : "map";
    milliseconds = argument_or(argc, argv, 2, milliseconds);
    printf("%d\n", getpid());
    uint8_t *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void (*generated)(void (*)(void)) = (void (*)(void (*)(void)))code;
    int promptly = strstr(mode, "map") || strstr(mode, "dump");
    generate(code, 0xcc);
    if (promptly) {
        open_file();
        announce(code, "first", 11, 0);
    }
    generated(first_work);
    generate(code, 0x90);
    if (promptly)
        announce(code, "second", 22, 1);
    generated(second_work);
    if (strcmp(mode, "late") == 0) {
        open_file();
        announce(code, "second", 22, 0);
    }
    return 0;
}
