/* Calls the user's C or Rust function as labrun's worker orders, and times the calls.
 *
 * arm/function/harness.rs lists the orders. They travel by send and recv, which the kernel does not count as I/O.
 * This file is compiled alone, so no optimiser can see into the function, and drop or merge its calls. */

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

/* Known by its symbol alone, so that its name cannot clash with any in the headers above. */
long long labrun_function(const char *file, const char *out) __asm__(LABRUN_SYMBOL);

struct labrun_moment {
    struct rusage own, children;
};

/* The answer of a batch's first call, and one that differs from it, if any did. */
static long long labrun_first, labrun_last;

static long long labrun_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void labrun_note(struct labrun_moment *moment) {
    getrusage(RUSAGE_SELF, &moment->own);
    getrusage(RUSAGE_CHILDREN, &moment->children);
}

#define SPENT(field) ((long long)after.own.field - before.own.field + after.children.field - before.children.field)
#define SPENT_NS(field) (SPENT(field.tv_sec) * 1000000000 + SPENT(field.tv_usec) * 1000)

static void labrun_call(const char *order, const char *file, const char *out, char *reply, size_t room) {
    long long count = 1;
    int begin_mark = 0, end_mark = 0;
    struct labrun_moment before, after;
    sscanf(order, "call %lld %d %d", &count, &begin_mark, &end_mark);
    /* The first reading of the clock faults its page in. */
    labrun_clock();
    labrun_note(&before);
    if (begin_mark)
        close(begin_mark);
    long long started = labrun_clock();
    long long first = labrun_function(file, out), last = first;
    while (--count > 0 && last == first)
        last = labrun_function(file, out);
    long long elapsed = labrun_clock() - started;
    if (end_mark)
        close(end_mark);
    labrun_note(&after);
    labrun_first = first;
    labrun_last = last;
    snprintf(reply, room, "{\"began_ns\": %lld, \"elapsed_ns\": %lld, \"usage\": [%lld, %lld, %lld, %lld, %lld, %lld]}\n",
             started, elapsed, SPENT_NS(ru_utime), SPENT_NS(ru_stime), SPENT(ru_minflt), SPENT(ru_majflt),
             SPENT(ru_nvcsw), SPENT(ru_nivcsw));
}

/* The arguments are the socket's descriptor, {file} and {out}. */
int labrun_serve(char **arguments) {
    int channel = atoi(arguments[0]);
    fcntl(channel, F_SETFD, FD_CLOEXEC);
    for (;;) {
        char order[256] = "", reply[256] = "{}\n";
        ssize_t length = recv(channel, order, sizeof order - 1, 0);
        if (length < 0 && errno == EINTR)
            continue;
        if (length <= 0)
            return 0;
        if (strncmp(order, "call", 4) == 0)
            labrun_call(order, arguments[1], arguments[2], reply, sizeof reply);
        if (strncmp(order, "answer", 6) == 0)
            snprintf(reply, sizeof reply, "{\"answer\": \"" LABRUN_FORMAT "\", \"earlier\": \"" LABRUN_FORMAT "\"}\n",
                     labrun_last, labrun_first);
        send(channel, reply, strlen(reply), MSG_NOSIGNAL);
    }
}

#ifdef LABRUN_MAIN
int main(int count, char **words) {
    return count == 4 ? labrun_serve(words + 1) : 2;
}
#endif
