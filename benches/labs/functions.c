/* A function with nothing in it, and the loop of the built-in `read` with work = "xor". */

#include <fcntl.h>
#include <unistd.h>

long long empty(const char *file, const char *out) {
    return 0;
}

long long scan(const char *file, const char *out) {
    static _Alignas(4096) unsigned char buffer[256 << 10];
    int descriptor = open(file, O_RDONLY);
    unsigned char all = 0;
    for (ssize_t length; (length = read(descriptor, buffer, sizeof buffer)) > 0;)
        for (ssize_t at = 0; at < length; at++)
            all ^= buffer[at];
    close(descriptor);
    return all;
}
