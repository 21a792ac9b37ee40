// Calls ROUNDS LIBRARY: short calls of every kind, so that many samples fall between
// two frames. Each method has one caller, which makes a wrong stack easy to see.
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.security.MessageDigest;
import java.util.function.IntUnaryOperator;
import java.util.zip.CRC32;
import javax.crypto.Cipher;
import javax.crypto.spec.SecretKeySpec;

public class Calls {
    interface Shape { int sides(); }
    static class Line implements Shape { public int sides() { return 1; } }
    static class Triangle implements Shape { public int sides() { return 3; } }
    static class Square implements Shape { public int sides() { return 4; } }

    static final Shape[] shapes = { new Line(), new Triangle(), new Square() };
    static final RuntimeException failure = new RuntimeException();
    static final byte[] bytes = new byte[16384], copy = new byte[16384];
    static MethodHandle handle;
    static Cipher cipher;
    static volatile Object kept;
    static int sum;

    // The tests keep the methods whose names begin with "slow" in the interpreter.
    static int fastLeaf(int a, long b, int c, int d, int e, int f, int g, int h) { return a + h; }
    static synchronized int slowMiddle(int a) { return fastLeaf(a, 1, 2, 3, 4, 5, 6, 7); }
    static int fastOuter(int a) { return slowMiddle(a) + 1; }
    static void mixing() { for (int i = 0; i < 3000; i++) sum += fastOuter(i); }

    static void dispatching() { for (int i = 0; i < 20000; i++) sum += shapes[i % 3].sides(); }

    static void fastThrower() { throw failure; }
    static void slowThrower() { fastThrower(); }
    static void throwing() {
        for (int i = 0; i < 300; i++) {
            try { slowThrower(); } catch (RuntimeException e) { sum++; }
        }
    }

    static int target(int a) { return a + 1; }
    static void handling() throws Throwable {
        IntUnaryOperator lambda = a -> a * 3;
        for (int i = 0; i < 5000; i++) sum += (int) handle.invokeExact(lambda.applyAsInt(i));
    }

    static native int inC(int rounds);
    static int fromC(int value) {
        for (int i = 0; i < 200; i++) value = value * 31 + (value >> 3);
        return value;
    }
    static void crossing() { for (int i = 0; i < 200; i++) sum += inC(200); }

    static void intrinsics() throws Exception {
        for (int i = 0; i < 200; i++) System.arraycopy(bytes, i & 1, copy, 0, 16000);
        MessageDigest.getInstance("SHA-256").digest(bytes);
        cipher.update(bytes, 0, bytes.length, copy);
        new CRC32().update(bytes);
        for (int i = 0; i < 1000; i++) sum += (int) Math.log(i + Math.sin(sum));
    }

    static void allocating() { for (int i = 0; i < 300; i++) kept = new long[400]; }

    static void round() throws Throwable {
        mixing();
        dispatching();
        throwing();
        handling();
        crossing();
        intrinsics();
        allocating();
    }

    public static void main(String[] args) throws Throwable {
        System.load(args[1]);
        MethodType type = MethodType.methodType(int.class, int.class);
        handle = MethodHandles.lookup().findStatic(Calls.class, "target", type);
        cipher = Cipher.getInstance("AES/ECB/NoPadding");
        cipher.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(new byte[16], "AES"));
        for (int i = Integer.parseInt(args[0]); i > 0; i--) round();
        Thread.sleep(200); // so that a busy recorder can still read the last samples' code
    }
}
