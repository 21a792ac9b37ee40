// C programs whose stacks are known. They spin by the thread's CPU clock, so that their shares
// hold on a busy machine.
const PRELUDE = `
#define _GNU_SOURCE
#include <pthread.h>
#include <time.h>
static long cpu_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}
#define SPIN(us) \\
    for (long end = cpu_us() + (us); cpu_us() < end;) for (volatile int i = 0; i < 40000; i++)
`;

export const MARKUP = "<script>x='";

/** main spends 60% in heavy and 20% in light, both through leaf. A thread spends 20% in MARKUP. */
export const SHARES = `${PRELUDE}
void leaf(long us) { SPIN(us); }
void heavy(void) { leaf(450000); }
static inline __attribute__((always_inline)) void light(void) { leaf(150000); }
void *worker(void *unused) {
    pthread_setname_np(pthread_self(), "${MARKUP}");
    SPIN(150000);
    return unused;
}
int main(void) {
    pthread_t thread;
    pthread_create(&thread, 0, worker, 0);
    heavy();
    light();
    return pthread_join(thread, 0);
}`;

/**
 * leaf is reached through parse and its inlined peek, through walk, which calls itself directly
 * and through visit, and on a second thread. sort's compare is called back from the C library.
 */
export const CALLS = `${PRELUDE}
#include <stdlib.h>
void leaf(long us) { SPIN(us); }
static inline __attribute__((always_inline)) void peek(void) { leaf(200000); }
void parse(void) { peek(); }
void walk(int depth);
void visit(void) { walk(0); }
void walk(int depth) { depth > 1 ? walk(depth - 1) : depth ? visit() : leaf(120000); }
int compare(const void *a, const void *b) { SPIN(10000); return *(int *)a - *(int *)b; }
void sort(void) { qsort((int[]){ 5, 2, 4, 1, 3 }, 5, sizeof(int), compare); }
void *worker(void *unused) {
    pthread_setname_np(pthread_self(), "=worker");
    leaf(40000);
    for (long end = cpu_us() + 40000; cpu_us() < end;) {}
    return unused;
}
int main(void) {
    pthread_t thread;
    pthread_create(&thread, 0, worker, 0);
    parse();
    walk(3);
    sort();
    return pthread_join(thread, 0);
}`;

export const DEPTH = 100;
const SIBLINGS = Array.from({ length: 400 }, (_, index) => `thin_${1000 + index}`);

/** Half the time is at the bottom of a deep recursion, and half in 400 functions side by side. */
export const SHAPES = `${PRELUDE}
void bottom(void) { SPIN(400000); }
void descend(int depth) { depth ? descend(depth - 1) : bottom(); }
${SIBLINGS.map((name) => `void ${name}(void) { SPIN(1000); }`).join("\n")}
void wide(void) { ${SIBLINGS.map((name) => `${name}();`).join(" ")} }
int main(void) {
    descend(${DEPTH - 1});
    wide();
}`;
