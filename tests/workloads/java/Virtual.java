// Virtual MILLISECONDS: virtual threads that work and yield. It needs Java 21, but compiles for 8.
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

public class Virtual {
    static int kept;

    static int work(int value) {
        for (int i = 0; i < 50000; i++) value = value * 31 + (value >> 3) + i;
        return value;
    }

    static void serve(long end) {
        while (System.nanoTime() < end) {
            kept = work(kept);
            Thread.yield();
        }
    }

    public static void main(String[] args) throws Exception {
        ExecutorService pool =
            (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000;
        for (int i = 0; i < 4; i++) pool.execute(() -> serve(end));
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.MINUTES);
    }
}
