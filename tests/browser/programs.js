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
