/* A function with nothing in it, and the loop of the built-in `read` with work = "xor". */

#include <fcntl.h>
#include <unistd.h>

long long empty(const char *file, const char *out) {
    return 0;
}

typedef unsigned char vector __attribute__((vector_size(64)));

long long scan(const char *file, const char *out) {
    static _Alignas(4096) vector buffer[(256 << 10) / sizeof(vector)];
    int descriptor = open(file, O_RDONLY);
    /* rustc keeps four vectors going in registers in such a loop. GCC has to be shown them. */
    vector a = {0}, b = {0}, c = {0}, d = {0};
    unsigned char all = 0;
    for (ssize_t length; (length = read(descriptor, buffer, sizeof buffer)) > 0;) {
        size_t whole = length / (4 * sizeof(vector)) * 4;
        for (size_t at = 0; at < whole; at += 4) {
            a ^= buffer[at];
            b ^= buffer[at + 1];
            c ^= buffer[at + 2];
            d ^= buffer[at + 3];
        }
        for (ssize_t at = whole * sizeof(vector); at < length; at++)
            all ^= ((unsigned char *)buffer)[at];
    }
    close(descriptor);
    a ^= b ^ c ^ d;
    for (size_t lane = 0; lane < sizeof(vector); lane++)
        all ^= a[lane];
    return all;
}
