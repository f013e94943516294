// Waits for a condition that nobody signals.
#include <condition_variable>
#include <cstdio>
#include <mutex>

namespace jobs {
template <typename Item> struct Queue {
    std::mutex mutex;
    std::condition_variable filled;
    Item count = 0;
    void take() {
        std::unique_lock<std::mutex> lock(mutex);
        filled.wait(lock, [this] { return count > 0; });
    }
};
}

int main() {
    std::puts("ready");
    std::fflush(stdout);
    jobs::Queue<int>().take();
}
