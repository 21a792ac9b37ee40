// A plugin that would notice if its operators, or the loader's state, were not its own.
#include <dlfcn.h>
#include <pthread.h>

#include <cstdlib>

static int own_calls;
static char *volatile seen;

#ifdef OWN_OPERATORS
enum { EXPECTED_CALLS = 2 };

void *operator new[](size_t size)
{
    own_calls++;
    return std::malloc(size);
}

void operator delete[](void *block) noexcept
{
    std::free(block);
}
#else
enum { EXPECTED_CALLS = 0 };
#endif

static void *allocate(void *unused)
{
    seen = new char[10];
    return unused;
}

// The loader's lock is held meanwhile.
__attribute__((constructor)) static void allocate_on_a_thread()
{
    pthread_t thread;
    pthread_create(&thread, nullptr, allocate, nullptr);
    pthread_join(thread, nullptr);
}

extern "C" int works()
{
    void *missing = dlopen("no such library", RTLD_NOW);
    delete[] seen;
    allocate(nullptr);
    return !missing && dlerror() && own_calls == EXPECTED_CALLS;
}
