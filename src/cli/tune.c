#include "cli/tune.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/probe.h"
#include "config/store.h"

static void in_child(void (*measure)(struct tuning *tuning), struct tuning *tuning)
{
    pid_t child = fork();
    int status = 0;

    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        measure(tuning);
        _exit(EXIT_SUCCESS);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        CLI_FAIL(EXIT_BROKEN, "cannot start a measurement: %m");
    if (WIFSIGNALED(status)) {
        tune_clear_progress();
        CLI_FAIL(EXIT_FAILURE, "a measurement died: %s", strsignal(WTERMSIG(status)));
    }
    if (WEXITSTATUS(status) != EXIT_SUCCESS)
        exit(WEXITSTATUS(status));
}

static void measure(struct tuning *tuning)
{
    enum { HOST_STEPS = 2 + 2 * TUNE_BLAS_STEPS };

    tuning->steps = HOST_STEPS;
    tune_step(tuning, "CUDA's start-up");
    /* The first start may have to read the libraries from disk. */
    in_child(tune_start_up, tuning);
    tuning->steps += tuning->card_count * TUNE_CARD_STEPS;
    in_child(tune_cards, tuning);
    in_child(tune_blas_on_one_core, tuning);
    in_child(tune_blas_on_all_cores, tuning);
    in_child(tune_host_memory, tuning);
    tune_clear_progress();
}

/* The cards that were hidden from this run keep what an earlier one measured. */
static void keep_other_cards(const struct machine *machine, struct profile *profile)
{
    static struct profile earlier;

    if (profile_load(machine, &earlier))
        return;
    for (int i = 0; i < earlier.card_count && profile->card_count < PROFILE_CARDS; i++) {
        const struct profile_card *now = profile_lookup(profile, &earlier.cards[i]);

        if (!now || strcmp(now->address, earlier.cards[i].address) != 0)
            profile->cards[profile->card_count++] = earlier.cards[i];
    }
}

static void print_profile(const void *profile, FILE *out)
{
    profile_print(profile, out);
}

int tune_run(struct config *config, char **operands)
{
    static struct machine machine;
    struct tuning *tuning =
        mmap(NULL, sizeof *tuning, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    (void)operands;
    if (tuning == MAP_FAILED)
        CLI_FAIL(EXIT_BROKEN, "out of memory");
    probe_force(config, SETTING_route, "auto");
    probe_force(config, SETTING_min_size, "auto");
    probe_force(config, SETTING_tile, "auto");
    probe_force(config, SETTING_tensor_cores, "off");
    probe_force(config, SETTING_warm, "off");
    probe_force(config, SETTING_log, "off");
    config_load(config);
    if (config->errors)
        return EXIT_USAGE;
    for (int i = 0; i < config->files.count; i++)
        if (*config->warnings[i])
            cli_complain("%s", config->warnings[i]);
    launch_prepare(config);
    profile_find(&machine);
    if (!*machine.path)
        CLI_FAIL(EXIT_FAILURE, "there is no place for the profile; set XDG_CACHE_HOME or HOME");

    signal(SIGCHLD, SIG_DFL); /* if it were ignored, no child could be waited for */
    measure(tuning);
    memcpy(tuning->profile.machine, machine.key, sizeof machine.key);
    keep_other_cards(&machine, &tuning->profile);
    if (!store_file(machine.path, print_profile, &tuning->profile))
        CLI_FAIL(EXIT_FAILURE, "cannot write %s: %m; set XDG_CACHE_HOME", machine.path);
    tune_print(tuning);
    printf("\nStored in %s\n", machine.path);
    return EXIT_SUCCESS;
}
