/* multiply M N K COUNT: runs checked products, then prints /proc/self/status, the number of open
 * files, and /proc/self/maps. With COUNT = 0 it calls no BLAS, and waits for a file to be mapped:
 *
 * multiply 0 0 0 0 NAME */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "product.h"

/* Returns whether a line holds `text`. Copies the file to `out`, if there is one. */
static bool scan(const char *path, const char *text, FILE *out)
{
    FILE *file = fopen(path, "re");
    char line[4096];
    bool found = false;

    REQUIRE(file);
    while (fgets(line, sizeof line, file)) {
        found |= strstr(line, text) != NULL;
        if (out)
            fputs(line, out);
    }
    fclose(file);
    return found;
}

int main(int argc, char **argv)
{
    glob_t files;

    REQUIRE(argc >= 5);
    for (int count = atoi(argv[4]); count > 0; count--)
        product_test(atoi(argv[1]), atoi(argv[2]), atoi(argv[3]));
    while (argc > 5 && !scan("/proc/self/maps", argv[5], NULL))
        usleep(10000);

    scan("/proc/self/status", "", stdout);
    REQUIRE(glob("/proc/self/fd/*", 0, NULL, &files) == 0);
    printf("Files:\t%zu\n", files.gl_pathc);
    globfree(&files);
    scan("/proc/self/maps", "", stdout);
    return 0;
}
