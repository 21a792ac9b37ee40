// Hot MILLISECONDS: known stacks through HotSpot's interpreter, compilers, stubs and collector.
import java.security.MessageDigest;
import java.util.Arrays;

public class Hot {
    interface Shape { int sides(); }
    static class Line implements Shape { public int sides() { return 1; } }
    static class Triangle implements Shape { public int sides() { return 3; } }
    static class Square implements Shape { public int sides() { return 4; } }

    static final Shape[] shapes = { new Line(), new Triangle(), new Square() };
    static Object kept;

    static int leaf(int value) {
        for (int i = 0; i < 20000; i++) value = value * 31 + (value >> 3) + i;
        return value;
    }

    // Three receivers make the call go through a stub that has no frame.
    static int dispatching() {
        int sum = 0;
        for (int i = 0; i < 5000; i++) sum += shapes[i % 3].sides();
        return sum;
    }

    static int copying(byte[] bytes) {
        for (int i = 0; i < 8; i++) kept = Arrays.copyOf(bytes, bytes.length);
        return bytes.length;
    }

    static int hashing(byte[] bytes) throws Exception {
        return MessageDigest.getInstance("SHA-256").digest(bytes)[0];
    }

    static int middle(int seed, byte[] bytes) throws Exception {
        return leaf(seed) + dispatching() + copying(bytes) + hashing(bytes);
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = new byte[8192];
        System.out.println(ProcessHandle.current().pid());
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000;
        for (int seed = 0; System.nanoTime() < end;) seed += middle(seed, bytes);
    }
}
