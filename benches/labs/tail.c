/* Preloaded, it makes every fiftieth pread take SLOWER times as long, in a process that has advised random access. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int is_planted;

int posix_fadvise(int file, off_t offset, off_t length, int advice) {
    is_planted |= advice == POSIX_FADV_RANDOM;
    return syscall(SYS_fadvise64, file, offset, length, advice) == 0 ? 0 : errno;
}

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

ssize_t pread64(int file, void *buffer, size_t size, off64_t offset) {
    static __thread unsigned calls;
    if (SLOWER == 1 || !is_planted || ++calls % 50 != 0)
        return syscall(SYS_pread64, file, buffer, size, offset);
    long long began = now();
    ssize_t count = syscall(SYS_pread64, file, buffer, size, offset);
    long long until = began + SLOWER * (now() - began);
    while (now() < until) {
    }
    return count;
}
