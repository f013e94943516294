# expect: deadlock
# needs: default-jdk-headless
# culprit: ^java
# Two Java threads take two monitors in opposite orders, while the JVM's own threads go on waking.
. "$(dirname "$0")/../prelude.sh"
cat > Bank.java <<'E'
public class Bank {
  static java.util.concurrent.Phaser both = new java.util.concurrent.Phaser(2);
  static void transfer(Object from, Object to) { synchronized (from) { both.arriveAndAwaitAdvance(); synchronized (to) {} } }
  public static void main(String[] args) throws Exception {
    Object a = new Object(), b = new Object();
    new Thread(() -> transfer(a, b)).start();
    new java.io.FileOutputStream(System.getenv("ZOO_READY")).close();
    transfer(b, a);
  }
}
E
javac -J-Xmx256m -J-XX:-UsePerfData Bank.java && java -Xmx64m -XX:-UsePerfData Bank
