# expect: deadlock
# needs: cmake g++
# culprit: /cache_test
# mentions: Cache::(evict|insert)
# test: CacheConcurrency
# certainty: proven
# Under ctest, two C++ threads each hold the mutex that the other wants.
. "$(dirname "$0")/../prelude.sh"
g++ -pthread -xc++ - -o cache_test <<'E' || exit
#include <pthread.h>
#include <stdlib.h>
#include <mutex>
#include <thread>
pthread_barrier_t both;
struct Cache{std::mutex index,data;
  void insert(){index.lock(); pthread_barrier_wait(&both); data.lock();}
  void evict(){data.lock(); pthread_barrier_wait(&both); index.lock();}} cache;
int main(){pthread_barrier_init(&both,0,2); system("touch $ZOO_READY"); std::thread a(&Cache::insert,&cache), b(&Cache::evict,&cache); a.join(); b.join();}
E
printf 'add_test(Smoke true)\nadd_test(CacheConcurrency %s/cache_test)\n' "$PWD" > CTestTestfile.cmake
ctest --timeout "$ZOO_LIMIT"
