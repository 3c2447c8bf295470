/* The subcommands. argv[0] is the subcommand's name (or "mpirun" or "mpiexec"), and each returns
 * the exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include <stdbool.h>

/* Rollcall's own failure, as distinct from a rank's: bad usage, a failed launch, a lost daemon. */
#define EXIT_ROLLCALL 125

int run_main(int argc, char **argv);
int check_main(int argc, char **argv);
int status_main(int argc, char **argv);
int signal_main(int argc, char **argv);
int stacks_main(int argc, char **argv);
int up_main(int argc, char **argv);
int down_main(int argc, char **argv);
int clean_main(int argc, char **argv);
int info_main(int argc, char **argv);
int daemon_main(int argc, char **argv);

/* Returns false, having said why, if something that was printed is lost. main() ends with it. */
bool flush_stdout(void);

#endif
