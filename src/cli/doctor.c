#include "cli/doctor.h"

#include <stdlib.h>

#include "cli/cli.h"
#include "cli/probe.h"

static void tell(enum severity severity, const char *text)
{
    if (severity != SEVERITY_NOTE)
        doctor_problem("correct or remove it; `liftblas config` shows what is in force", "%s",
                       text);
}

static void show_config(const struct config *config)
{
    struct key key = key_general(0);
    bool offloads = false;

    if (config->files.count == 0)
        doctor_say("config", "no file");
    for (int i = 0; i < config->files.count; i++)
        doctor_say("config", "%s", config->files.at[i].path);
    do {
        char name[KEY_NAME_BYTES], text[VALUE_TEXT_BYTES];
        const struct origin *origin = config_in_force(config, key, text);

        if (origin && origin->layer != LAYER_DEFAULT) {
            char *source = show_source(config, key, *origin);

            doctor_say("setting", "%s = %s (%s)", key_name(key, KEY_IN_FILE, name), text, source);
            free(source);
        }
        offloads |= origin && key.setting == SETTING_route && strcmp(text, "cpu") != 0;
    } while (key_next(&key));
    if (!offloads)
        doctor_problem("set route to auto", "route is cpu for every routine");
}

int doctor_run(struct config *config, char **operands)
{
    config->tell = tell;
    doctor_say("liftblas", LIFTBLAS_VERSION);
    config_load(config);
    show_config(config);
    if (*operands)
        probe_force(config, SETTING_report, "on");
    else
        probe_force(config, SETTING_log, "off");
    launch_prepare(config);
    doctor_say("preload", "%s", getenv("LD_PRELOAD"));
    if (*operands)
        doctor_program(operands);
    else
        doctor_machine(settings_get());
    return doctor_conclude();
}
