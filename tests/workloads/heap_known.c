/* Allocations whose sizes, lifetimes and callers are known: `heap_known MODE`. It prints nothing
 * through stdio, whose buffer would be one more. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define SITE static __attribute__((noinline))
#define REQUIRE(condition) ((condition) ? (void)0 : _exit(__LINE__))
#define KB ((size_t)1024)
#define MB (KB * KB)

static void *volatile seen;
static volatile size_t too_large = SIZE_MAX / 2;

static void *kept(void *block)
{
    REQUIRE(block);
    seen = block;
    return block;
}

static void *map(size_t size, int access)
{
    return mmap(NULL, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// clang-format off
SITE void by_malloc(void) { kept(malloc(1001)); }
SITE void by_calloc(void) { kept(calloc(2, 501)); }
SITE void *before_realloc(void) { return kept(malloc(7)); }
SITE void by_realloc(void) { kept(realloc(before_realloc(), 1003)); }
SITE void by_reallocarray(void) { kept(reallocarray(NULL, 4, 251)); }
SITE void by_aligned_alloc(void) { kept(aligned_alloc(64, 1024)); }
SITE void by_memalign(void) { kept(memalign(64, 1005)); }
SITE void by_valloc(void) { kept(valloc(1006)); }
SITE void of_nothing(void) { kept(malloc(0)); }
SITE void freed_at_once(void) { free(kept(malloc(500))); }
SITE void only_reserved(void) { kept(map(8 * MB, PROT_NONE)); }
SITE char *before_mremap(void) { return kept(map(MB, PROT_READ | PROT_WRITE)); }
SITE void by_mremap(void) { kept(mremap(before_mremap(), MB, 2 * MB, MREMAP_MAYMOVE)); }
SITE void small_leak(void) { kept(malloc(KB)); }
SITE void churn(void) { free(kept(malloc(200))); }
SITE void scratch(void) { free(kept(malloc(16 * KB))); }
SITE void large_leak(void) { kept(malloc(600 * KB)); }
SITE void *early(void) { return kept(malloc(30 * MB)); }
SITE void *spike(void) { return kept(malloc(50 * MB)); }
SITE void late(void) { kept(malloc(10 * MB)); }
SITE void in_child(void) { kept(malloc(2002)); }
SITE void in_vfork_parent(void) { kept(malloc(2003)); }
SITE void after_exec(void) { kept(malloc(2004)); }
SITE void on_other_stack(void) { kept(malloc(2005)); }
// clang-format on

SITE void by_posix_memalign(void)
{
    void *block;
    REQUIRE(posix_memalign(&block, 64, 1007) == 0);
    kept(block);
}

SITE void by_mmap(void)
{
    char *pages = kept(map(4 * MB, PROT_READ | PROT_WRITE));
    munmap(pages + MB, MB);
}

SITE void survives_failure(void)
{
    void *block = kept(malloc(1008));
    errno = 0;
    REQUIRE(!reallocarray(block, too_large, 4) && errno == ENOMEM && !realloc(block, too_large));
    REQUIRE(!malloc(too_large) && !calloc(too_large, 4));
    errno = EDOM;
    free(kept(malloc(0)));
    REQUIRE(errno == EDOM);
}

SITE void deep(int depth)
{
    volatile char frame[200] = { (char)depth };
    if (depth)
        deep(depth - 1);
    else
        kept(malloc(1009));
    frame[1] = frame[0];
}

static void every_function(void)
{
    void (*const sites[])(
        void) = { by_malloc,         by_calloc,     by_realloc, by_reallocarray, by_aligned_alloc,
                  by_memalign,       by_valloc,     of_nothing, freed_at_once,   by_mmap,
                  by_posix_memalign, only_reserved, by_mremap,  survives_failure };
    for (size_t i = 0; i < sizeof sites / sizeof *sites; i++)
        sites[i]();
    deep(3000);
    deep(5);
}

static void mixture(long rounds)
{
    for (long round = 0; round < rounds; round++) {
        scratch();
        small_leak();
        for (int i = 0; i < 10; i++)
            churn();
        if (round % 10000 == 0)
            large_leak();
    }
}

/* The steps are far apart, so that a test can select the time between them. */
static void phases(void)
{
    void *first = early();
    usleep(50000);
    free(spike());
    usleep(50000);
    late();
    usleep(50000);
    free(first);
}

enum { THREADS = 4, BLOCKS = 5000 };
static void *mailbox;

SITE void *handed_over(void *unused)
{
    for (int i = 0; i < BLOCKS; i++) {
        free(__atomic_exchange_n(&mailbox, kept(malloc(100)), __ATOMIC_SEQ_CST));
    }
    return unused;
}

static void threads(void)
{
    for (int wave = 0; wave < 2; wave++) {
        pthread_t all[THREADS];
        for (int i = 0; i < THREADS; i++)
            REQUIRE(pthread_create(&all[i], NULL, handed_over, NULL) == 0);
        for (int i = 0; i < THREADS; i++)
            pthread_join(all[i], NULL);
    }
}

static void expect_success(pid_t child)
{
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

SITE void *exec_next(void *arguments)
{
    char **argv = arguments;
    char left[24];
    snprintf(left, sizeof left, "%ld", atol(argv[2]) - 1);
    free(kept(malloc(1 << 20)));
    execl(argv[0], argv[0], argv[1], left, NULL);
    _exit(1);
}

static void exec_from_threads(char **argv, long rounds)
{
    pthread_t thread;
    if (rounds && pthread_create(&thread, NULL, exec_next, argv) == 0)
        pthread_join(thread, NULL);
    after_exec();
}

static void family(char *program)
{
    void *inherited = before_realloc();
    pid_t child = fork();
    if (child == 0) {
        free(inherited);
        in_child();
        for (int fd = 3; fd < 1024; fd++)
            close(fd);
        execl(program, program, "exec", NULL);
        _exit(1);
    }
    expect_success(child);
    child = vfork();
    if (child == 0)
        _exit(0);
    expect_success(child);
    in_vfork_parent();
    void *library = dlopen("libm.so.6", RTLD_NOW);
    REQUIRE(library && !dlerror());
}

SITE void in_handler(int signal)
{
    (void)signal;
    int error = errno;
    munmap(map(KB, PROT_READ | PROT_WRITE), KB);
    errno = error;
}

static void run_on(void *stack, size_t size)
{
#ifdef __GLIBC__
    static ucontext_t outside, inside;
    getcontext(&inside);
    inside.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = size };
    inside.uc_link = &outside;
    makecontext(&inside, on_other_stack, 0);
    swapcontext(&outside, &inside);
#endif
}

static void *leave_own_stack(void *below)
{
    run_on(below, 64 * KB);
    munmap((char *)below + 64 * KB, 64 * KB);
    run_on((char *)below + KB, 62 * KB);
    return NULL;
}

static void adjoining_stacks(void)
{
    char *stacks = map(MB, PROT_READ | PROT_WRITE);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stacks + 128 * KB, MB - 128 * KB);
    REQUIRE(pthread_create(&thread, &attributes, leave_own_stack, stacks) == 0);
    pthread_join(thread, NULL);
}

static void signals(void)
{
    static char stack[64 * KB];
    run_on(stack, sizeof stack);
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = in_handler }, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
    for (int i = 0; i < 50000; i++)
        churn();
    setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

/* Allocates each time that it gets a byte, and says so. */
static void on_request(long rounds)
{
    for (char byte; write(STDOUT_FILENO, "ready\n", 6) == 6 && read(STDIN_FILENO, &byte, 1) == 1;)
        mixture(rounds);
}

SITE void not_on_heap(void)
{
    static char large[64 * MB];
    memset(kept(large), 1, sizeof large);
    small_leak();
    usleep(300000);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    long rounds = argc > 2 ? atol(argv[2]) : 1;
    if (strcmp(mode, "functions") == 0)
        every_function();
    else if (strcmp(mode, "mixture") == 0)
        mixture(rounds);
    else if (strcmp(mode, "phases") == 0)
        phases();
    else if (strcmp(mode, "threads") == 0)
        threads();
    else if (strcmp(mode, "family") == 0)
        family(argv[0]);
    else if (strcmp(mode, "exec") == 0)
        after_exec();
    else if (strcmp(mode, "thread-exec") == 0)
        exec_from_threads(argv, rounds);
    else if (strcmp(mode, "signals") == 0)
        signals();
    else if (strcmp(mode, "adjoining") == 0)
        adjoining_stacks();
    else if (strcmp(mode, "request") == 0)
        on_request(rounds);
    else if (strcmp(mode, "rss") == 0)
        not_on_heap();
    return 0;
}
