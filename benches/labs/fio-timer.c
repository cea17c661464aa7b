/* Preloaded into fio by fio.sh. It adds nothing to fio's loop, and changes none of its I/O.
 *
 * fio rounds a job's time up to a millisecond, which is 5% of a short sample. It calls getrusage just before the job
 * and just after, so those two calls give the same time unrounded.
 */
#define _GNU_SOURCE
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int getrusage(__rusage_who_t who, struct rusage *usage) {
    static double began;
    double ended = now();
    int result = syscall(SYS_getrusage, who, usage);
    if (began)
        dprintf(STDOUT_FILENO, "job;%.9f\n", ended - began);
    else
        began = now();
    return result;
}

/* Before it lets a job start, fio sleeps for 100 ms between looks at whether the job is ready. */
int usleep(useconds_t micros) {
    useconds_t wanted = micros == 100000 ? 1000 : micros;
    return nanosleep(&(struct timespec){.tv_sec = wanted / 1000000, .tv_nsec = wanted % 1000000 * 1000L}, NULL);
}
