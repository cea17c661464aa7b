/* A function with nothing in it, and the loop of the built-in `read` with work = "xor". */

#include <fcntl.h>
#include <unistd.h>

long long empty(const char *file, const char *out) {
    return 0;
}

long long scan(const char *file, const char *out) {
    static _Alignas(4096) unsigned char buffer[256 << 10];
    int descriptor = open(file, O_RDONLY);
    /* rustc keeps four vectors going in such a loop. GCC has to be shown them. */
    unsigned char lanes[256] = {0}, all = 0;
    for (ssize_t length; (length = read(descriptor, buffer, sizeof buffer)) > 0;) {
        ssize_t at = 0;
        for (; at + 256 <= length; at += 256)
            for (int lane = 0; lane < 256; lane++)
                lanes[lane] ^= buffer[at + lane];
        for (; at < length; at++)
            all ^= buffer[at];
    }
    close(descriptor);
    for (int lane = 0; lane < 256; lane++)
        all ^= lanes[lane];
    return all;
}
