#include "collector/sources/heap/preload/start.h"

#include "collector/sources/heap/preload/own_symbols.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>

struct code_range {
    uintptr_t start, size;
};

static struct code_range allocator, own_code;
static bool is_starting, has_started;

static void *no_block(size_t size)
{
    (void)size;
    return NULL;
}

static void *no_array(size_t count, size_t size)
{
    return no_block(count * size);
}

static void no_free(void *block)
{
    (void)block;
}

static void *kernel_mmap(void *address, size_t size, int access, int flags, int fd, off_t offset)
{
    return (void *)syscall(SYS_mmap, address, size, access, flags, fd, offset);
}

static int kernel_munmap(void *address, size_t size)
{
    return (int)syscall(SYS_munmap, address, size);
}

static void *kernel_mremap(void *address, size_t size, size_t new_size, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *target = va_arg(rest, void *);
    va_end(rest);
    return (void *)syscall(SYS_mremap, address, size, new_size, flags, target);
}

struct next_functions next = { .malloc = no_block,
                               .free = no_free,
                               .calloc = no_array,
                               .mmap = kernel_mmap,
                               .munmap = kernel_munmap,
                               .mremap = kernel_mremap };

/* The range starts as an address with no size, and becomes the segment that has that address. */
static int widen_to_segment(struct dl_phdr_info *file, size_t size, void *code_range)
{
    (void)size;
    struct code_range *range = code_range;
    for (size_t i = 0; i < file->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
        uintptr_t start = file->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && range->start - start < segment->p_memsz) {
            *range = (struct code_range){ start, segment->p_memsz };
            return 1;
        }
    }
    return 0;
}

static struct code_range segment_at(uintptr_t address)
{
    struct code_range range = { address };
    dl_iterate_phdr(widen_to_segment, &range);
    return range;
}

static bool range_has(struct code_range range, const void *code)
{
    return (uintptr_t)code - range.start < range.size;
}

bool is_in_allocator(const void *code)
{
    return range_has(allocator, code);
}

#define OPERATOR_NAME(symbol, way) #symbol,
static const char *const operator_names[] = { OPERATORS(OPERATOR_NAME) };

static bool is_missing_operator(const char *name)
{
    for (size_t id = 0; id < OPERATOR_COUNT; id++)
        if (!next.operators[id].function && strcmp(name, operator_names[id]) == 0)
            return true;
    return false;
}

static bool is_first(const char *name)
{
    return range_has(own_code, dlsym(RTLD_DEFAULT, name));
}

/* `basis` is the form that it calls in turn, which a program may have replaced. */
static void find_if_plain(enum operator_id id, enum operator_id basis, struct code_range standard)
{
    next.operators[id].is_plain = range_has(standard, (void *)next.operators[id].function) &&
                                  range_has(standard, (void *)next.operators[basis].function) &&
                                  !next.operators[id].is_counted &&
                                  is_first(operator_names[basis]) && is_first("malloc") &&
                                  is_first("free");
}

/* All are found now: later, dlsym could deadlock, or clear the program's own error. A program that
 * starts without C++ may load plugins with operators of their own, which these must not replace. */
static void find_operators(void)
{
    bool has_all = true;
    for (size_t id = 0; id < OPERATOR_COUNT; id++) {
        void *function = dlsym(RTLD_NEXT, operator_names[id]);
        next.operators[id] = (struct next_operator){ function, is_in_allocator(function) };
        has_all &= function != NULL;
    }
    struct code_range standard = segment_at((uintptr_t)dlsym(RTLD_NEXT, "_ZSt15get_new_handlerv"));
    find_if_plain(OPERATOR_Znwm, OPERATOR_Znwm, standard);
    find_if_plain(OPERATOR_ZdlPv, OPERATOR_ZdlPv, standard);
    find_if_plain(OPERATOR_ZdlPvm, OPERATOR_ZdlPv, standard);
    if (!has_all)
        withdraw_exports(is_missing_operator);
    while (dlerror()) /* the last call frees the message */
        continue;
}

static void find_functions(void)
{
#define FIND(name) next.name = dlsym(RTLD_NEXT, #name)
    void *(*next_malloc)(size_t) = dlsym(RTLD_NEXT, "malloc");
    FIND(free);
    FIND(realloc);
    FIND(calloc);
    next.malloc = next_malloc;
    FIND(posix_memalign);
    FIND(aligned_alloc);
    FIND(memalign);
    FIND(valloc);
    FIND(mmap);
    FIND(munmap);
    FIND(mremap);
    FIND(pvalloc);
    if (!next.pvalloc) /* musl has none, and would keep the message for the program to find */
        dlerror();
}

static void find_code(void)
{
    own_code = segment_at((uintptr_t)find_operators);
    allocator = segment_at((uintptr_t)next.malloc);
    if (range_has(allocator, dlsym(RTLD_NEXT, "getauxval")))
        allocator.size = 0;
}

static int lower_to_variables(struct dl_phdr_info *file, size_t size, void *address)
{
    (void)size;
    uintptr_t *lowest = address;
    if (file->dlpi_tls_data)
        *lowest = MIN(*lowest, (uintptr_t)file->dlpi_tls_data);
    return 0;
}

/* Every thread has the layout of the first, for the libraries that are there at the start. */
static size_t measure_thread_variables(void)
{
    uintptr_t lowest = (uintptr_t)pthread_self();
    dl_iterate_phdr(lower_to_variables, &lowest);
    return (uintptr_t)pthread_self() - lowest;
}

static uint64_t take_number(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (uint64_t)(**text - '0');
    *text += **text == ':';
    return number;
}

/* Once a recorder has gone, its segment's ID may be another's, so the key is checked. */
static struct heap_area *attach(const char *text)
{
    uint64_t id = take_number(&text), key = take_number(&text);
    long address = syscall(SYS_shmat, (int)id, NULL, 0);
    if (address == -1)
        return NULL;
    struct heap_area *area = (struct heap_area *)address;
    if (area->key != key) {
        syscall(SYS_shmdt, area);
        return NULL;
    }
    syscall(SYS_madvise, area, ((size_t)area->chunk_count + 1) * HEAP_CHUNK_BYTES, MADV_DONTDUMP);
    return area;
}

/* Some shells replace getenv, with one that does not work yet. */
static struct heap_area *find_recorder(void)
{
    static const char prefix[] = HEAP_VARIABLE "=";
    for (char **variable = environ; *variable; variable++) {
        size_t same = 0;
        while (prefix[same] && prefix[same] == (*variable)[same])
            same++;
        if (!prefix[same])
            return attach(*variable + same);
    }
    return NULL;
}

void need_start(void)
{
    if (LIKELY(has_started) || is_starting)
        return;
    int error = errno;
    is_starting = true;
    if (!next.realloc)
        find_functions();
    /* The loader and the sanitizers allocate before the C library has started, and little works. */
    if (environ) {
        find_code();
        find_operators();
        sampler_start(find_recorder(), measure_thread_variables());
        has_started = true;
    }
    is_starting = false;
    errno = error;
}

/* A program that has its own malloc comes before this library. Its address cannot show that, since
 * it may be a stub in the program that leads here. */
static bool sees_malloc(void)
{
    void *(*volatile first_malloc)(size_t) = malloc;
    uint64_t credit = sampler_credit;
    sampler_credit = 2;
    free(first_malloc(1));
    bool was_called = sampler_credit != 2;
    sampler_credit = credit;
    return was_called;
}

__attribute__((constructor)) static void announce(void)
{
    int error = errno;
    need_start();
    note_start(sees_malloc());
    errno = error;
}

/* ASan's shared runtime otherwise ends a program in which it is not the first library. */
EXPORTED const char *__asan_default_options(void); // NOLINT
EXPORTED const char *__asan_default_options(void)  // NOLINT
{
    return "verify_asan_link_order=0";
}
