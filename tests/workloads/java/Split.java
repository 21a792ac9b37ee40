// Runs until it is killed, and spends three quarters of its time in heavy and the rest in light.
package shop;

public class Split {
    static volatile int rounds = 5000;
    static long kept = 1;

    // The compilers cannot count this loop's rounds, so it keeps its safepoint.
    static long heavy(long value, int limit) {
        for (long i = 0; i < limit; i += 1 + (value & 1)) value = value * 31 + (value >> 7) + i;
        return value;
    }

    static long light(long value, int limit) {
        for (long i = 0; i < limit; i += 1 + (value & 1)) value = value * 31 + (value >> 7) + i;
        return value;
    }

    static void both(int limit) {
        kept = heavy(kept, 3 * limit);
        kept = light(kept, limit);
    }

    public static void main(String[] args) {
        Runnable work = () -> {
            for (int i = 0; i < 30000; i++) both(4);
            System.out.println("ready");
            while (true) both(rounds);
        };
        new Thread(work, "a worker with a long name \u00e9\u4e16").start();
    }
}
