/* Properties of comparisons, on seeded, made-up models. */
#include "analysis/explain/rows.h"
#include "core/text.h"
#include "tests/unit/support.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_STEPS = 160, TRIALS = 200 };

/* How much a capture tells of each kernel. */
enum form { SUMMARY, TIMELINE, RANGES, OPERATORS, ENGINE, FORMS };

static const char *const families[][2] = {
    {"ampere_sgemm_128x64_nn_v", "ampere_fp16_s16816gemm_fp16_128x128_ldg8_f2f_nn_v"},
    {"ampere_scudnn_128x64_relu_small_nn_v", "sm80_xmma_fprop_implicit_gemm_f16f16_f16f32_f32_v"},
    {"triton_poi_fused_add_relu_", "triton_poi_fused_add_gelu_"},
    {"softmax_warp_forward_v", "softmax_block_forward_v"},
    {"stencil_step_", "stencil_tiled_"},
    {"nchwToNhwcKernel_v", "nhwcToNchwKernel_v"},
};
enum { GEMM, CONV, ELEMENTWISE, SOFTMAX, CUSTOM, CONVERSION, FAMILIES };

struct model {
    struct step {
        int family, variant, number, place, launches;
        double ns, hidden; /* a launch's time, and the share of it that overlaps */
    } steps[MAX_STEPS];
    int count;
    double idle_ns, copy_ns;
    int64_t mhz;
};

static int below(int limit)
{
    return (int)(random_uniform() * limit);
}

/* With `repeats`, kernels and layers share names. */
static struct model random_model(bool repeats)
{
    struct model model = {.count = 8 + below(60), .idle_ns = 2000, .copy_ns = 1000, .mhz = 1800};
    for (int i = 0; i < model.count; i++)
        model.steps[i] = (struct step){below(repeats ? FAMILIES : CONVERSION),
                                       0,
                                       repeats ? below(4) : i,
                                       repeats ? below(6) : i,
                                       repeats ? 1 + below(3) : 1,
                                       10000 * exp(3 * random_uniform()),
                                       repeats && !below(4) ? random_uniform() : 0};
    return model;
}

static struct step *insert(struct model *model, int at, int family, double ns)
{
    memmove(&model->steps[at + 1], &model->steps[at],
            (size_t)(model->count++ - at) * sizeof(struct step));
    model->steps[at] = (struct step){family, 0, 1000 + model->count, 1000 + model->count, 1, ns, 0};
    return &model->steps[at];
}

static void drop(struct model *model, int at)
{
    memmove(&model->steps[at], &model->steps[at + 1],
            (size_t)(--model->count - at) * sizeof(struct step));
}

static struct model scrambled(struct model model)
{
    for (int changes = below(40); changes--;) {
        int at = below(model.count);
        struct step *step = &model.steps[at];
        switch (below(7)) {
        case 0:
            step->variant = 1;
            break;
        case 1:
            step->ns *= exp(random_normal());
            break;
        case 2:
            step->launches = 1 + below(3);
            break;
        case 3:
            step->hidden = random_uniform();
            break;
        case 4:
            step->place += 100;
            break;
        case 5:
            insert(&model, at, below(FAMILIES), step->ns);
            break;
        default:
            if (model.count > 1)
                drop(&model, at);
        }
    }
    model.idle_ns *= exp(3 * random_normal());
    model.copy_ns *= exp(random_normal());
    return model;
}

static void set_text(char **slot, const char *stem, int number)
{
    char text[100];
    snprintf(text, sizeof text, "%s%d", stem, number);
    assert_ok(ks_text_set(slot, text, &err));
}

static void add_layer(struct ks_run *run, const struct step *step, int order)
{
    struct ks_layer *layer = ks_list_add(&run->layers, &err);
    set_text(&layer->name, step->variant && step->number % 2 ? "/act + /block" : "/block",
             step->place);
    set_text(&layer->tactic, families[step->family][step->variant], step->number);
    layer->order = order;
    layer->mean_ns = llround(step->ns * step->launches);
    run->head.layer_ns = ks_max(run->head.layer_ns, 0) + layer->mean_ns;
}

static void add_kernel(struct ks_run *run, const struct step *step, int order, enum form form)
{
    struct ks_run_head *head = &run->head;
    struct ks_kernel *kernel = ks_list_add(&run->kernels, &err);
    set_text(&kernel->name, families[step->family][step->variant], step->number);
    if (form >= RANGES)
        set_text(&kernel->layer, form == RANGES ? "block" : "aten::op",
                 form == RANGES ? step->place : step->family);
    if (form == OPERATORS)
        set_text(&kernel->shape, "64x", 64 * (step->place + 1));
    kernel->order = form == SUMMARY ? KS_NULL : order;
    kernel->launches = step->launches * head->iterations;
    kernel->total_ns = llround(step->ns * (double)kernel->launches);
    kernel->net_ns = llround((double)kernel->total_ns * (1 - step->hidden));
    head->launches = ks_max(head->launches, 0) + kernel->launches;
    head->kernel_ns = ks_max(head->kernel_ns, 0) + kernel->total_ns;
    head->busy_ns = ks_max(head->busy_ns, 0) + kernel->net_ns;
}

/* Each capture has its own number of iterations. */
static struct ks_run captured(int64_t id, const struct model *model, enum form form)
{
    struct ks_run run = make_run(id, "{}", NULL, NULL, 0);
    struct ks_run_head *head = &run.head;
    assert_ok(ks_text_set(&head->workload, "model", &err) ||
              ks_text_set(&head->device, "a GPU", &err));
    head->iterations = 1 + below(50);
    head->sm_mhz.median = model->mhz;
    for (int i = 0; i < model->count; i++) {
        if (form == ENGINE)
            add_layer(&run, &model->steps[i], i);
        else
            add_kernel(&run, &model->steps[i], i, form);
    }
    double busy_ns =
        form == ENGINE ? (double)head->layer_ns : (double)head->busy_ns / (double)head->iterations;
    head->latency_ns.median = head->latency_ns.mean =
        llround(busy_ns + model->idle_ns + model->copy_ns);
    head->throughput = 1e9 / (double)head->latency_ns.median;
    head->capture = form == ENGINE ? KS_CAPTURE_UNTRACED : KS_CAPTURE_COMPLETE;
    if (form != ENGINE) {
        head->idle_ns = llround(model->idle_ns * (double)head->iterations);
        head->copy_ns = llround(model->copy_ns * (double)head->iterations);
    }
    return run;
}

static struct ks_question by_metric(int metric)
{
    return (struct ks_question){metric, NAN, 1, .by_arm = true};
}

static int64_t sum_of(const json_t *pair, const char *list, const char *key)
{
    int64_t sum = 0;
    for (size_t i = 0; i < json_array_size(json_object_get(pair, list)); i++)
        sum += ks_json_int(json_array_get(json_object_get(pair, list), i), key);
    return sum;
}

static double cause_ns(const json_t *pair, const char *cause)
{
    const json_t *accounting = json_object_get(pair, "accounting");
    for (size_t i = 0; i < json_array_size(accounting); i++)
        if (ks_text_is(ks_json_text(json_array_get(accounting, i), "cause"), cause))
            return ks_json_real(json_array_get(accounting, i), "delta_ns");
    return 0;
}

static double speedup_of(const json_t *holder)
{
    return ks_json_real(json_object_get(holder, "speedup"), "value");
}

/* The sides are mostly of one form. */
static void random_pair(struct ks_run runs[2], int trial)
{
    seed_random((uint64_t)trial);
    struct model base = random_model(trial % 2), test = scrambled(base);
    enum form form = (enum form)below(FORMS);
    runs[0] = captured(1, &base, form);
    runs[1] = captured(2, &test, below(4) ? form : (enum form)below(FORMS));
}

static void clear_pair(struct ks_run runs[2])
{
    ks_run_clear(&runs[0]);
    ks_run_clear(&runs[1]);
}

TEST(accounting_sums_and_swapping_the_sides_inverts_it)
{
    int judged = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct ks_run runs[2];
        random_pair(runs, trial);
        for (int metric = 0; metric < KS_METRICS; metric++) {
            json_auto_t *pair = compared(&runs[0], &runs[1], by_metric(metric)),
                        *swapped = compared(&runs[1], &runs[0], by_metric(metric));
            assert_int_equal(isnan(speedup_of(pair)), isnan(speedup_of(swapped)));
            if (isnan(speedup_of(pair)))
                continue;
            judged++;
            assert_int_equal(sum_of(pair, "accounting", "delta_ns"), ks_json_int(pair, "delta_ns"));
            assert_near(speedup_of(pair) * speedup_of(swapped), 1, 1e-9);
            assert_near(ks_json_real(pair, "delta_ns"), -ks_json_real(swapped, "delta_ns"), 1);
            /* These captures hold all of the time, but an engine's has no copies or idling. */
            if (metric > KS_THROUGHPUT || !(runs[0].layers.count + runs[1].layers.count))
                assert_near(cause_ns(pair, "unexplained"), 0, KS_CAUSES);
            static const char *const opposites[][2] = {{"tactic_changed", "tactic_changed"},
                                                       {"same_kernel_slower", "same_kernel_faster"},
                                                       {"work_added", "work_removed"},
                                                       {"conversions", "conversions"},
                                                       {"overlap", "overlap"},
                                                       {"idle", "idle"}};
            for (size_t i = 0; i < KS_COUNT(opposites); i++)
                assert_near(cause_ns(pair, opposites[i][0]), -cause_ns(swapped, opposites[i][1]),
                            1);
        }
        clear_pair(runs);
    }
    assert_true(judged > 2 * TRIALS);
}

static void assert_each_item_once(const struct ks_work_rows *rows,
                                  const struct ks_breakdown side[2])
{
    int seen[2 * MAX_STEPS] = {0};
    for (size_t r = 0; r < 2 * rows->count; r++)
        for (size_t i = 0; i < rows->rows[r / 2].side[r % 2].count; i++)
            seen[ks_item_position(side, r % 2, rows->rows[r / 2].side[r % 2].items[i])]++;
    for (size_t i = 0; i < side[0].count + side[1].count; i++)
        assert_int_equal(seen[i], 1);
}

TEST(no_kernel_is_lost_or_counted_twice)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        struct ks_run runs[2];
        random_pair(runs, trial);
        struct ks_question question = by_metric(-1);
        struct ks_pair pair = ks_pair_judge(&runs[0], &runs[1], &question);
        struct ks_explanation explanation;
        assert_ok(ks_explain(&explanation, &pair, &err));
        assert_each_item_once(&explanation.work, explanation.side);
        for (int s = 0; s < 2; s++)
            assert_int_equal(explanation.side[s].count,
                             runs[s].kernels.count + runs[s].layers.count);
        ks_explanation_clear(&explanation);

        question.grouping = (enum ks_grouping)(trial % (KS_GROUP_TENSOR_CORE + 1));
        question.max_rows = (size_t)below(8);
        json_auto_t *json = compared(&runs[0], &runs[1], question);
        size_t rows = json_array_size(json_object_get(json, "rows"));
        assert_int_equal(rows, ks_min(ks_json_int(json, "row_count"),
                                      question.max_rows ? (int64_t)question.max_rows : INT64_MAX));
        for (int s = 0; s < 2; s++)
            assert_near((double)sum_of(json, "rows", s ? "test_ns" : "base_ns"),
                        runs[s].layers.count ? (double)runs[s].head.layer_ns
                                             : ks_kernel_time_ns(&runs[s].head),
                        (double)rows);
        clear_pair(runs);
    }
}

static void add_noise(struct model *model)
{
    for (int i = 0; i < model->count; i++)
        model->steps[i].ns *= exp(0.01 * random_normal());
}

enum plant { SLOWER, TACTIC, ADDED, REMOVED, CASTS, COPIES, IDLE, CLOCK, PLANTS };

/* Each costs about a fifth of the whole, beside a lesser change of another kind. */
static void plant(struct model *base, struct model *test, enum plant which)
{
    double cost_ns = 0;
    for (int i = 0; i < base->count; i++)
        cost_ns += base->steps[i].ns / 5;
    int at = below(base->count), other = (at + 1 + below(base->count - 1)) % base->count;
    test->steps[other].variant = which != TACTIC;
    test->steps[other].ns += cost_ns / 4;
    test->steps[at].variant = which == TACTIC;
    test->steps[at].ns += which <= TACTIC ? cost_ns : 0;
    /* Work that stands beside its like cannot be told from a change of tactic. */
    int family = which == CASTS ? CONVERSION : (base->steps[other].family + 1) % CUSTOM;
    if (which == ADDED || which == CASTS || which == REMOVED)
        insert(which == REMOVED ? base : test, other < base->count / 2 ? base->count - 1 : 1,
               family, cost_ns);
    test->copy_ns += which == COPIES ? cost_ns : 0;
    test->idle_ns += which == IDLE ? 2 * cost_ns : 0;
    test->mhz = which == CLOCK ? 1440 : test->mhz;
    for (int i = 0; which == CLOCK && i < test->count; i++)
        test->steps[i].ns *= 1.25;
}

TEST(a_planted_cause_is_found_and_ranked_first)
{
    static const char *const expected[PLANTS][2] = {{"same_kernel_slower", "same_kernel_slower"},
                                                    {"tactic_changed", "tactic_changed"},
                                                    {"work_added", "work_changed"},
                                                    {"work_removed", "work_changed"},
                                                    {"conversions", "conversion_overhead"},
                                                    {"copies", "copies_changed"},
                                                    {"idle", "host_bound"},
                                                    {"same_kernel_slower", "throttled"}};
    for (int trial = 0; trial < 20 * PLANTS * FORMS; trial++) {
        enum plant which = (enum plant)(trial % PLANTS);
        enum form form = (enum form)(trial / PLANTS % FORMS);
        if (form == ENGINE && (which == COPIES || which == IDLE))
            continue;
        seed_random((uint64_t)trial);
        struct model base = random_model(false);
        for (int i = 0; form == SUMMARY && i < base.count; i++) /* which has no order to go by */
            base.steps[i].family %= CUSTOM;
        struct model test = base;
        plant(&base, &test, which);
        add_noise(&test);
        struct ks_run runs[] = {captured(1, &base, form), captured(2, &test, form)};
        json_auto_t *pair = compared(&runs[0], &runs[1], by_metric(-1));
        const char *cause =
            ks_json_text(json_array_get(json_object_get(pair, "accounting"), 0), "cause");
        const char *code =
            ks_json_text(json_array_get(json_object_get(pair, "findings"), 0), "code");
        if (!ks_text_is(cause, expected[which][0]) || !ks_text_is(code, expected[which][1]))
            fail_msg("trial %d, form %d: %s and %s, not %s and %s", trial, form, cause, code,
                     expected[which][0], expected[which][1]);
        clear_pair(runs);
    }
}

TEST(noise_and_a_run_against_itself_have_no_cause)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        seed_random((uint64_t)trial);
        struct model base = random_model(trial % 2), test = base;
        enum form form = (enum form)(trial % FORMS);
        add_noise(&test);
        struct ks_run runs[] = {captured(1, &base, form), captured(2, &test, form)};
        for (int other = 0; other < 2; other++) {
            json_auto_t *pair = compared(&runs[0], &runs[other], by_metric(-1));
            const json_t *findings = json_object_get(pair, "findings");
            for (size_t i = 0; i < json_array_size(findings); i++)
                if (ks_text_is(ks_json_text(json_array_get(findings, i), "kind"), "cause"))
                    fail_msg("trial %d: %s", trial,
                             ks_json_text(json_array_get(findings, i), "message"));
            assert_true(other || json_array_size(json_object_get(pair, "accounting")) == 1);
        }
        clear_pair(runs);
    }
}

enum { ROWS = 200, ROUNDS = 12 };

/* The first `slower` of its kernels take a fifth longer, and each round of each is 2 % off. */
static struct ks_run in_rounds(int64_t id, int slower)
{
    struct ks_run run = make_run(id, "{}", "together", NULL, 0);
    double round_ns[ROUNDS] = {0};
    run.head.iterations = ROUNDS;
    run.head.kernel_ns = 0;
    for (int i = 0; i < ROWS; i++) {
        struct ks_kernel *kernel = ks_list_add(&run.kernels, &err);
        set_text(&kernel->name, i < ROWS / 4 ? "changed_" : "steady_", i);
        kernel->launches = ROUNDS;
        kernel->total_ns = 0;
        for (int round = 0; round < ROUNDS; round++) {
            int64_t ns = llround((i < slower ? 120000 : 100000) * exp(0.02 * random_normal()));
            assert_ok(ks_ints_push(&kernel->round_ns, ns, &err));
            kernel->total_ns += ns;
            round_ns[round] += (double)ns;
        }
        run.head.kernel_ns += kernel->total_ns;
    }
    for (int round = 0; round < ROUNDS; round++)
        add_round(&run.rounds, round_ns[round]);
    return run;
}

TEST(false_discoveries_among_rows_are_controlled)
{
    int trials = 40, with_a_false_row = 0, found = 0, false_among_found = 0, covered = 0;
    for (int trial = 0; trial < 2 * trials; trial++) {
        seed_random((uint64_t)trial);
        bool planted = trial % 2;
        struct ks_run runs[] = {in_rounds(1, 0), in_rounds(2, planted ? ROWS / 4 : 0)};
        json_auto_t *pair = compared(&runs[0], &runs[1], by_metric(KS_KERNEL));
        int wrong = 0;
        for (size_t i = 0; i < ROWS; i++) {
            const json_t *row = json_array_get(json_object_get(pair, "rows"), i),
                         *speedup = json_object_get(row, "speedup");
            bool changed = planted && ks_text_starts(ks_json_text(row, "name"), "changed");
            bool called =
                ks_text_index(ks_verdict_names, ks_json_text(row, "verdict")) <= KS_SLOWER;
            double truth = changed ? 1 / 1.2 : 1;
            found += called && changed;
            wrong += called && !changed;
            covered +=
                ks_json_real(speedup, "low") < truth && truth < ks_json_real(speedup, "high");
        }
        with_a_false_row += !planted && wrong;
        false_among_found += planted ? wrong : 0;
        clear_pair(runs);
    }
    assert_in_range(with_a_false_row, 0, trials / 20);
    assert_in_range(found, trials * ROWS / 4 * 95 / 100, trials * ROWS / 4);
    assert_in_range(false_among_found, 0, found / 20);
    assert_in_range(covered, 2 * trials * ROWS * 95 / 100, 2 * trials * ROWS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accounting_sums_and_swapping_the_sides_inverts_it),
        cmocka_unit_test(no_kernel_is_lost_or_counted_twice),
        cmocka_unit_test(a_planted_cause_is_found_and_ranked_first),
        cmocka_unit_test(noise_and_a_run_against_itself_have_no_cause),
        cmocka_unit_test(false_discoveries_among_rows_are_controlled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
