/* Makes and checks one call: level3_call ROUTINE FLAGS M N K BETA [TIMES] */
#include <stdlib.h>

#include "support/problem.h"

int main(int argc, char **argv)
{
    int times = argc == 8 ? atoi(argv[--argc]) : 1;
    struct problem problem = problem_parse(argc - 1, argv + 1);

    for (int i = 0; i < times; i++) {
        if (!problem_run(problem, NULL))
            return 1;
    }
    return 0;
}
