/* Values, keys, the file's syntax and the order of the layers, on text in memory. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "config/config.h"

static struct config config;
static char told[CONFIG_MESSAGE_BYTES];

static void tell(enum severity severity, const char *text)
{
    (void)severity;
    snprintf(told, sizeof(told), "%s", text);
}

static void read_text(const char *text, bool local)
{
    char *copy = strdup(text);

    told[0] = '\0';
    config_init(&config, tell);
    config.files.at[0] = (struct config_file){.path = "f", .local = local};
    config_parse(&config, copy);
    free(copy);
}

static struct key find(const char *name)
{
    struct key key;

    assert_int_equal(key_find(name, &key), KEY_FOUND);
    return key;
}

static const char *shown(const char *name)
{
    static char text[VALUE_TEXT_BYTES];

    return config_in_force(&config, find(name), text) ? text : "(not in force)";
}

static void assign(const char *name, enum layer layer, const char *text)
{
    config_assign(&config, find(name), (struct origin){.layer = layer}, name, text);
}

static void defaults_are_the_documented_values(void **state)
{
    const struct settings *s = &config.values;

    (void)state;
    read_text("", false);
    assert_int_equal(config.errors, 0);
    assert_true(s->gpus.count == 0 && !s->gpus.like_first);
    assert_int_equal(s->route[ROUTINE_TRSM][TYPE_Z], ROUTE_AUTO);
    assert_true(s->min_size[ROUTINE_TRSM][TYPE_Z] < 0);
    assert_true(!s->gpu_memory.bytes && !s->gpu_memory.percent && !s->threads && !s->tile);
    assert_true(!*s->cpu_blas && !*s->report_file);
    assert_true(s->tensor_cores == TENSOR_ON && s->huge_pages == CHOICE_AUTO);
    assert_false(s->warm || s->report || s->verify || s->device_pointers);
    assert_int_equal(s->log, LOG_WARN);
    assert_string_equal(s->log_file, LOG_STDERR);
}

static void values_reach_their_fields(void **state)
{
    const struct settings *s = &config.values;

    (void)state;
    read_text("gpus 3,0,3\ngpu_memory 1.5G\nthreads 7\ntile 96\nmin_size.zherk 0\n", false);
    assert_int_equal(s->gpus.count, 3);
    assert_memory_equal(s->gpus.index, ((int[]){3, 0, 3}), 3 * sizeof(int));
    assert_int_equal(s->gpu_memory.bytes, 1536 * MIB);
    assert_int_equal(s->threads, 7);
    assert_int_equal(s->tile, 96);
    assert_int_equal(s->min_size[ROUTINE_HERK][TYPE_Z], 0);
    assert_true(s->min_size[ROUTINE_HERK][TYPE_C] < 0);
    read_text("gpu_memory 4G\ngpu_memory 25%\ngpus 1\ngpus all0", false);
    assert_true(s->gpu_memory.percent == 25 && !s->gpu_memory.bytes);
    assert_true(s->gpus.like_first && !s->gpus.count);
}

static void good_lines_are_read(void **state)
{
    static const char *const cases[][3] = {
        {"tile = 64", "tile", "64"},
        {"tile=64", "tile", "64"},
        {"tile  64", "tile", "64"},
        {"\ttile\t=\t64\t\n", "tile", "64"},
        {"TILE 64# note", "tile", "64"},
        {"tile 1\r\ntile 64\r\n", "tile", "64"},
        {"tile 1\rtile 64\r", "tile", "64"},
        {"\xef\xbb\xbftile 64", "tile", "64"},
        {"tile\xc2\xa0"
         "64\xc2\xa0",
         "tile", "64"},
        {"# tile 64\n  #tile 64", "tile", "auto"},
        {"tile '64' # größer", "tile", "64"},
        {"warm", "warm", "on"},
        {"warm# note", "warm", "on"},
        {"warm = Yes", "warm", "on"},
        {"huge-pages = 0", "huge_pages", "off"},
        {"huge_pages", "huge_pages", "on"},
        {"huge_pages on\nhuge_pages AUTO", "huge_pages", "auto"},
        {"tensor_cores always", "tensor_cores", "always"},
        {"gpus = 0, 1  2,", "gpus", "0,1,2"},
        {"gpu_memory = 4 GiB", "gpu_memory", "4G"},
        {"gpu_memory = 512mb", "gpu_memory", "512M"},
        {"gpu_memory = 0.5K", "gpu_memory", "512B"},
        {"gpu_memory = 2097152", "gpu_memory", "2M"},
        {"gpu_memory = 100 %", "gpu_memory", "100%"},
        {"log_file = /a b/c=d  ", "log_file", "/a b/c=d"},
        {"log_file = \"/a#b \" # note", "log_file", "/a#b "},
        {"log_file = /déjà", "log_file", "/déjà"},
        {"report_file = /a\nreport_file = off", "report_file", "off"},
        {"cpu_blas = libblas.so.3\ncpu_blas = auto", "cpu_blas", "auto"},
        {"NVBLAS_CPU_BLAS_LIB  /usr/lib/libblas.so   ", "cpu_blas", "/usr/lib/libblas.so"},
        {"NVBLAS_CPU_BLAS_LIB libopenblas.so", "cpu_blas", "libopenblas.so"},
        {"NVBLAS_CPU_BLAS_LIB=\"/a b/c.so\"", "cpu_blas", "/a b/c.so"},
        {"NVBLAS_GPU_LIST 0 1", "gpus", "0,1"},
        {"NVBLAS_GPU_LIST 2\nNVBLAS_GPU_LIST ALL", "gpus", "all"},
        {"nvblas_gpu_list all0", "gpus", "all0"},
        {"NVBLAS_GPU_LIST ALL 0", "gpus", "all"},
        {"NVBLAS_LOGFILE stdout", "log_file", "stdout"},
        {"NVBLAS_TRACE_LOG_ENABLED# note", "log", "trace"},
        {"NVBLAS_TRACE_LOG_ENABLED 1", "log", "trace"},
        {"NVBLAS_TRACE_LOG_ENABLED 0", "log", "warn"},
        {"NVBLAS_GPU_DISABLED_DGEMM", "route.dgemm", "cpu"},
        {"NVBLAS_GPU_DISABLED_SSYR2K", "route.ssyr2k", "cpu"},
        {"NVBLAS_TILE_DIM 2056# note", "tile", "auto"},
        {"NVBLAS_CPU_RATIO_CGEMM 0.07", "device_pointers", "on"},
        {"device_pointers off\nNVBLAS_AUTOPIN_MEM_ENABLED", "device_pointers", "off"},
        {"# NVBLAS_GPU_LIST ALL", "device_pointers", "off"},
    };

    (void)state;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        read_text(cases[i][0], false);
        if (config.errors || strcmp(shown(cases[i][1]), cases[i][2]) != 0)
            fail_msg("<%s> gave <%s> and <%s>", cases[i][0], shown(cases[i][1]), told);
    }
}

static void a_bad_line_is_named_and_changes_nothing(void **state)
{
    static const char *const cases[][2] = {
        {"tiles = 4", "unknown key \"tiles\""},
        {"tile.dgemm = 4", "unknown key"},
        {"route.dger = cpu", "no such routine"},
        {"route.dherk = cpu", "no such routine"},
        {"route. = cpu", "no such routine"},
        {"NVBLAS_GPU_DISABLED_DAXPY", "unknown NVBLAS keyword"},
        {"NVBLAS_GPU_LISTS 0", "unknown NVBLAS keyword"},
        {"NVBLAS_CPU_BLAS_LIB", "NVBLAS_CPU_BLAS_LIB needs a value"},
        {"NVBLAS_TRACE_LOG_ENABLED maybe", "expected on or off"},
        {"= 4", "no key"},
        {"log_file = \"/a", "not closed"},
        {"log_file = \"/a\" b", "after the closing quote"},
        {"log_file = on", "expected a file's path"},
        {"route =", "route needs a value: auto, gpu or cpu"},
        {"route = gpu cpu", "bad value \"gpu cpu\" for route"},
        {"huge_pages = always", "expected auto, on or off"},
        {"log = 1", "expected off, warn or trace"},
        {"tile = 0", "bad value"},
        {"tile = -4", "bad value"},
        {"tile = 1,024", "bad value"},
        {"tile = 1e3", "bad value"},
        {"tile = 18446744073709551680", "bad value"},
        {"min_size = 2147483648", "bad value"},
        {"threads = 1025", "bad value"},
        {"gpus = ,", "bad value"},
        {"gpus = 0-3", "bad value"},
        {"gpus = all1", "bad value"},
        {"gpus = 0 1 2 3 4 5 6 7 8 9 0 1 2 3 4 5 6", "up to 16"},
        {"gpu_memory = 4", "such as 512M or 4G"},
        {"gpu_memory = 0G", "bad value"},
        {"gpu_memory = 1,5G", "bad value"},
        {"gpu_memory = 0%", "bad value"},
        {"gpu_memory = 101%", "bad value"},
        {"gpu_memory = 9999999999T", "bad value"},
    };
    static struct settings expected;

    (void)state;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char text[200];

        snprintf(text, sizeof(text), "# one\r\n\n%s\nverify = on", cases[i][0]);
        read_text(text, false);
        if (config.errors != 1 || strncmp(told, "f:3: ", 5) != 0 || !strstr(told, cases[i][1]))
            fail_msg("<%s> gave <%s>", cases[i][0], told);
        memcpy(&expected, &config.values, sizeof(expected));
        read_text("verify = on", false);
        expected.device_pointers = false; /* any NVBLAS keyword sets it */
        assert_memory_equal(&expected, &config.values, sizeof(expected));
    }
}

static void in_one_layer_the_narrower_key_wins_in_any_order(void **state)
{
    static const char *const texts[] = {"route gpu\nroute.gemm cpu\nroute.dgemm auto",
                                        "route.dgemm auto\nroute.gemm cpu\nroute gpu"};

    (void)state;
    for (int i = 0; i < COUNT_OF(texts); i++) {
        read_text(texts[i], false);
        assert_int_equal(config.values.route[ROUTINE_GEMM][TYPE_D], ROUTE_AUTO);
        assert_int_equal(config.values.route[ROUTINE_GEMM][TYPE_S], ROUTE_CPU);
        assert_int_equal(config.values.route[ROUTINE_GEMMT][TYPE_D], ROUTE_GPU);
    }
}

static void a_higher_layer_wins_even_with_a_wider_key(void **state)
{
    (void)state;
    read_text("route.dgemm gpu\nroute.dsyrk gpu", false);
    assign("route.zgemm", LAYER_FLAG, "auto");
    assign("route.gemm", LAYER_VARIABLE, "cpu");
    assert_int_equal(config.values.route[ROUTINE_GEMM][TYPE_D], ROUTE_CPU);
    assert_int_equal(config.values.route[ROUTINE_GEMM][TYPE_Z], ROUTE_AUTO);
    assert_int_equal(config.values.route[ROUTINE_SYRK][TYPE_D], ROUTE_GPU);
    assert_string_equal(shown("route.dgemm"), "(not in force)");
}

static void a_local_file_names_no_library_and_no_file(void **state)
{
    (void)state;
    read_text("gpus 1\nNVBLAS_CPU_BLAS_LIB libx.so\ncpu_blas /dev/stdout\nNVBLAS_LOGFILE /a\n"
              "log_file b\nreport_file /c\n",
              true);
    assert_true(!*config.values.cpu_blas && !*config.values.report_file);
    assert_string_equal(shown("log_file"), "stderr");
    assert_string_equal(shown("gpus"), "1");
    assert_int_equal(config.errors, 0);
    assert_non_null(strstr(config.warnings[0], "f:2: a file found in the working directory"));

    read_text("NVBLAS_LOGFILE stdout\ncpu_blas auto\nreport_file off", true);
    assert_string_equal(shown("log_file"), "stdout");
    assert_string_equal(config.warnings[0], "");
}

static void every_name_of_every_key_finds_that_key(void **state)
{
    static const size_t prefix_bytes[] = {0, sizeof(VARIABLE_PREFIX) - 1, 2};
    struct key key = key_general(0);
    int count = 0;

    (void)state;
    do {
        for (int style = 0; style < COUNT_OF(prefix_bytes); style++) {
            char name[KEY_NAME_BYTES];
            struct key found = find(key_name(key, style, name) + prefix_bytes[style]);

            assert_memory_equal(&found, &key, sizeof(key));
        }
        count++;
    } while (key_next(&key));

    int expected = SETTING_COUNT;
#define X(id, name, types) expected += 2 * (1 + (int)strlen(types));
    ROUTINE_LIST(X)
#undef X
    assert_int_equal(count, expected);
}

static int draw(int bound)
{
    static unsigned short seed[3] = {1, 2, 3};

    return (int)(erand48(seed) * bound);
}

static char *put_any(char *end, const char *const *words, int count)
{
    return stpcpy(end, words[draw(count)]);
}

/* Lines that are nearly right, and then a few stray bytes. */
static void make_fuzz(char *text)
{
    static const char *const keywords[] = {"NVBLAS_GPU_LIST",
                                           "NVBLAS_LOGFILE",
                                           "NVBLAS_CPU_BLAS_LIB",
                                           "NVBLAS_GPU_DISABLED_CHERK",
                                           "NVBLAS_TRACE_LOG_ENABLED",
                                           "NVBLAS_CPU_RATIO_",
                                           "route.dgemm",
                                           "route.gemm",
                                           "min_size.strsm"};
    static const char *const separators[] = {" ", "=", " = ", "\t", "\xc2\xa0", ""};
    static const char *const pieces[] = {"0",   "1",     "64",   "4G",       "1.5",
                                         "50%", "K",     "on",   "auto",     "gpu",
                                         "cpu", "trace", "ALL",  "stdout",   "/x",
                                         "~/",  "./",    " ",    ",",        "\"",
                                         "'",   "#",     "%s%n", "\xef\xbb", "9223372036854775807"};
    char *end = text;

    for (int lines = 1 + draw(8); lines > 0; lines--) {
        if (draw(3))
            end = stpcpy(end, setting_table[draw(SETTING_COUNT)].name);
        else
            end = put_any(end, keywords, COUNT_OF(keywords));
        end = put_any(end, separators, COUNT_OF(separators));
        for (int count = draw(2) ? 1 : draw(5); count > 0; count--)
            end = put_any(end, pieces, COUNT_OF(pieces));
        for (int count = draw(30) ? 0 : PATH_MAX - draw(60); count > 0; count--)
            *end++ = 'a';
        end = stpcpy(end, draw(4) ? "\n" : "\r\n");
    }
    for (int count = draw(3); count > 0; count--)
        text[draw((int)(end - text))] = (char)draw(256);
}

/* The launcher passes values on as text, so each must parse back to itself. */
static int check_round_trips(void)
{
    static char text[VALUE_TEXT_BYTES], again[VALUE_TEXT_BYTES];
    struct key key = key_general(0);
    int from_file = 0;

    do {
        const struct origin *origin = config_in_force(&config, key, text);

        if (origin && origin->layer == LAYER_FILE) {
            assert_true(key_kind(key)->parse(text, config.parsed));
            key_kind(key)->print(config.parsed, again);
            assert_string_equal(again, text);
            from_file++;
        }
    } while (key_next(&key));
    return from_file;
}

static void any_text_leaves_valid_settings(void **state)
{
    static char text[16 * PATH_MAX];
    const struct settings *s = &config.values;
    int accepted = 0, rejected = 0;

    (void)state;
    for (int round = 0; round < 20000; round++) {
        bool local = round % 2;

        make_fuzz(text);
        read_text(text, local);
        accepted += check_round_trips();
        rejected += config.errors;
        assert_in_range(s->gpus.count, 0, GPUS_MAX);
        assert_in_range(s->gpu_memory.percent, 0, s->gpu_memory.bytes ? 0 : 100);
        assert_true(s->gpu_memory.bytes >= 0 && s->tile >= 0 && s->threads >= 0);
        if (local) {
            assert_string_equal(s->cpu_blas, "");
            assert_true(log_is_stream(s->log_file));
            assert_true(!*s->report_file || log_is_stream(s->report_file));
        }
    }
    assert_true(accepted > 5000 && rejected > 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_the_documented_values),
        cmocka_unit_test(values_reach_their_fields),
        cmocka_unit_test(good_lines_are_read),
        cmocka_unit_test(a_bad_line_is_named_and_changes_nothing),
        cmocka_unit_test(in_one_layer_the_narrower_key_wins_in_any_order),
        cmocka_unit_test(a_higher_layer_wins_even_with_a_wider_key),
        cmocka_unit_test(a_local_file_names_no_library_and_no_file),
        cmocka_unit_test(every_name_of_every_key_finds_that_key),
        cmocka_unit_test(any_text_leaves_valid_settings),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
