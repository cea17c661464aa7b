/* Preloaded, it makes every fiftieth 4 KiB pread from the second half of tail.toml's fixture take SLOWER times as long. */
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

ssize_t pread64(int file, void *buffer, size_t size, off64_t offset) {
    static __thread unsigned calls;
    if (SLOWER == 1 || size != 4096 || offset < 32 << 20 || ++calls % 50 != 0)
        return syscall(SYS_pread64, file, buffer, size, offset);
    long long began = now();
    ssize_t count = syscall(SYS_pread64, file, buffer, size, offset);
    long long until = began + SLOWER * (now() - began);
    while (now() < until) {
    }
    return count;
}
