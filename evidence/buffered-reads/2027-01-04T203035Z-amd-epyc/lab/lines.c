/* Three ways to count the lines of a file. Each answers -1 if a call fails. */

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static char buffer[BLOCK];

/* A count that fits a byte lets the compiler compare and add a whole vector at a time. */
static long long newlines(const char *bytes, size_t length) {
    long long total = 0;
    size_t at = 0;
    for (; at + 128 <= length; at += 128) {
        unsigned char count = 0;
        for (size_t i = 0; i < 128; i++)
            count += bytes[at + i] == '\n';
        total += count;
    }
    for (; at < length; at++)
        total += bytes[at] == '\n';
    return total;
}

long long by_read(const char *file, const char *out) {
    int descriptor = open(file, O_RDONLY);
    long long total = 0;
    ssize_t length;
    while ((length = read(descriptor, buffer, BLOCK)) > 0)
        total += newlines(buffer, length);
    close(descriptor);
    return length < 0 ? -1 : total;
}

long long by_fread(const char *file, const char *out) {
    FILE *stream = fopen(file, "rb");
    if (!stream)
        return -1;
    long long total = 0;
    size_t length;
    while ((length = fread(buffer, 1, BLOCK, stream)) > 0)
        total += newlines(buffer, length);
    fclose(stream);
    return total;
}

long long by_mmap(const char *file, const char *out) {
    int descriptor = open(file, O_RDONLY);
    struct stat status;
    if (fstat(descriptor, &status) < 0)
        return -1;
    char *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (bytes == MAP_FAILED)
        return -1;
    long long total = newlines(bytes, status.st_size);
    munmap(bytes, status.st_size);
    return total;
}
