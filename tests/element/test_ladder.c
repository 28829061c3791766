/* The ladder of overload=degrade, on simulated machines. */
#include "ladder.h"

#define PERIOD (40 * GST_MSECOND)
#define FPS 25

typedef struct {
    double load[STEP_COUNT]; /* each step's time, in frame periods */
    double downstream;
    Ladder ladder;
    double delay; /* in periods, beyond the frame's own */
} Machine;

typedef struct {
    int changes, unfinished;
    double worst_delay;
    int shortest_stay; /* in frames, before a climb */
} Run;

static Run simulate(Machine *machine, int seconds)
{
    DerainSettings settings = DERAIN_SETTINGS_DEFAULT;
    settings.network = DERAIN_NETWORK_FULL;
    settings.stages = 3; /* so that every step changes something */
    Run run = {.shortest_stay = G_MAXINT};
    for (int frame = 0; frame < seconds * FPS; frame++) {
        Ladder before = machine->ladder;
        double limit = (double)ladder_time_limit(&before, PERIOD, 2) / PERIOD;
        double load = machine->load[ladder_next_step(&before)];
        bool out_of_time = load > limit;
        load = MIN(load, limit);
        run.unfinished += out_of_time;
        machine->delay = MAX(0, machine->delay + load + machine->downstream - 1);
        run.worst_delay = MAX(run.worst_delay, machine->delay);

        Effort effort = {
            .interval = PERIOD,
            .filter = (GstClockTime)(load * PERIOD),
            .downstream = (GstClockTime)(machine->downstream * PERIOD),
            .out_of_time = out_of_time,
            .paced = true,
        };
        ladder_update(&machine->ladder, &settings, &effort);
        run.changes += machine->ladder.step != before.step;
        if (machine->ladder.step < before.step)
            run.shortest_stay = MIN(run.shortest_stay, (int)(before.held / PERIOD) + 1);
    }
    return run;
}

static void test_fast_machine_stays(void)
{
    Machine machine = {.load = {0.95, 0.1, 0.07, 0.03, 0.01}};
    g_assert_cmpint(simulate(&machine, 600).changes, ==, 0);
}

static void test_one_slow_frame_is_forgiven(void)
{
    Machine machine = {.load = {0.5, 0.1, 0.07, 0.03, 0.01}};
    simulate(&machine, 1);
    DerainSettings settings = DERAIN_SETTINGS_DEFAULT;
    Effort hiccup = {.interval = PERIOD, .filter = 5 * PERIOD / 2, .paced = true};
    ladder_update(&machine.ladder, &settings, &hiccup);
    g_assert_cmpint(machine.ladder.step, ==, STEP_AS_SET);
}

static void test_fivefold_overload(void)
{
    Machine machine = {.load = {5, 0.6, 0.4, 0.2, 0.02}};
    Run run = simulate(&machine, 600);
    g_assert_cmpint(machine.ladder.step, ==, STEP_LIGHT);
    g_assert_cmpint(run.changes, <=, 8);
    g_assert_cmpfloat(run.worst_delay, <=, 2.5);
}

static void test_any_overload_keeps_the_delay(void)
{
    for (int load = 2; load < 1000; load *= 2) {
        Machine machine = {.load = {load, load / 3.0, load / 5.0, load / 12.0, 0.05}};
        g_assert_cmpfloat(simulate(&machine, 600).worst_delay, <=, 3.5);
    }
}

static void test_mild_overload_filters_every_frame(void)
{
    Machine machine = {.load = {1.3, 0.5, 0.3, 0.1, 0.02}};
    g_assert_cmpint(simulate(&machine, 600).unfinished, ==, 0);
    g_assert_cmpint(machine.ladder.step, <=, STEP_LIGHT);
}

static void test_comes_back(void)
{
    Machine machine = {.load = {5, 2.5, 1.5, 0.6, 0.02}};
    simulate(&machine, 120);
    g_assert_cmpint(machine.ladder.step, ==, STEP_HALF_SIZE);

    for (int step = 0; step < STEP_COUNT; step++)
        machine.load[step] /= 10;
    Run run = simulate(&machine, 30);
    g_assert_cmpint(machine.ladder.step, ==, STEP_AS_SET);
    g_assert_cmpint(run.changes, ==, 3);
}

/* Whatever the machine, the delay is bounded, steps hold, and tries at the step above grow rare. */
static void test_no_machine_flaps(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 300; i++) {
        Machine machine = {.load = {g_rand_double_range(random, 0.5, 5)}};
        for (int step = 1; step < STEP_UNFILTERED; step++)
            machine.load[step] = machine.load[step - 1] * g_rand_double_range(random, 0.1, 1);
        machine.downstream = i % 2 ? g_rand_double_range(random, 0, 0.8) : 0;

        Run start = simulate(&machine, 120);
        Run later = simulate(&machine, 600);
        g_assert_cmpfloat(MAX(start.worst_delay, later.worst_delay), <, 6);
        g_assert_cmpint(MIN(start.shortest_stay, later.shortest_stay), >=, 5 * FPS);
        g_assert_cmpint(later.changes, <=, 30);
    }
}

static void test_lateness_lowers_a_file(void)
{
    DerainSettings settings = DERAIN_SETTINGS_DEFAULT;
    Ladder ladder = {0};
    Effort effort = {.interval = PERIOD, .filter = 2 * PERIOD};
    for (int i = 0; i < 100; i++)
        ladder_update(&ladder, &settings, &effort);
    g_assert_cmpint(ladder.step, ==, STEP_AS_SET);

    effort.late = true;
    for (int i = 0; i < 8; i++)
        ladder_update(&ladder, &settings, &effort);
    g_assert_cmpint(ladder.step, >, STEP_ONE_STAGE); /* the steps so far would change nothing */
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ladder/fast-machine-stays", test_fast_machine_stays);
    g_test_add_func("/ladder/one-slow-frame-is-forgiven", test_one_slow_frame_is_forgiven);
    g_test_add_func("/ladder/fivefold-overload", test_fivefold_overload);
    g_test_add_func("/ladder/any-overload", test_any_overload_keeps_the_delay);
    g_test_add_func("/ladder/mild-overload", test_mild_overload_filters_every_frame);
    g_test_add_func("/ladder/comes-back", test_comes_back);
    g_test_add_func("/ladder/no-machine-flaps", test_no_machine_flaps);
    g_test_add_func("/ladder/lateness-lowers-a-file", test_lateness_lowers_a_file);
    return g_test_run();
}
