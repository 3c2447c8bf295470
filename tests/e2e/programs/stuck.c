/* Ranks that wait for ever: one, named by an argument such as 3 or deep3, apart from the rest. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void wait_for_ever(void)
{
    puts("ready");
    fflush(stdout);
    for (;;)
        pause();
}

static void odd_one_out(void)
{
    wait_for_ever();
}

static void with_the_rest(const char *rank, const char *argument)
{
    if (!strncmp(argument, "deep", 4) && !strcmp(argument + 4, rank))
        odd_one_out();
    wait_for_ever();
}

int main(int argc, char **argv)
{
    const char *rank = getenv("ROLLCALL_RANK");
    if (!rank)
        return EXIT_FAILURE;
    if (argc > 1 && !strcmp(argv[1], rank))
        odd_one_out();
    with_the_rest(rank, argc > 1 ? argv[1] : "");
}
