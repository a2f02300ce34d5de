#include "cli/gate.h"

#include "analysis/findings.h"
#include "analysis/pairing.h"
#include "analysis/report/table.h"
#include "analysis/summary.h"
#include "core/text.h"
#include "daemon/log.h"

#include <math.h>

static const enum ks_exit exits[KS_GATES] = {[KS_GATE_UNDECIDED] = KS_EXIT_UNDECIDED,
                                             [KS_GATE_INCOMPARABLE] = KS_EXIT_INCOMPARABLE,
                                             [KS_GATE_SLOWER] = KS_EXIT_VERDICT};

/* " at m=256", by the keys that tell the entry from the other pairs. */
static void say_place(struct ks_buf *out, const json_t *entry, const json_t *comparison)
{
    const json_t *pairs = json_object_get(comparison, "pairs");
    json_auto_t *own = json_object();
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(entry, "key"), key, value)
        for (size_t i = 0; i < json_array_size(pairs) && !json_is_null(value); i++) {
            const json_t *other = json_object_get(json_array_get(pairs, i), "key");
            if (!json_equal(value, json_object_get(other, key)))
                json_object_set(own, key, value);
        }
    if (json_array_size(json_object_get(json_object_get(comparison, "summary"), "arms")) > 1)
        json_object_set(own, "arm", json_object_get(entry, "arm"));
    if (json_object_size(own))
        ks_buf_puts(out, " at ");
    ks_json_describe(out, own);
}

static bool say_unfinished(struct ks_buf *out, const json_t *comparison)
{
    const json_t *findings = json_object_get(comparison, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (ks_text_is(ks_json_text(json_array_get(findings, i), "code"), "incomplete")) {
            ks_buf_puts(out, "the job has not measured all its points");
            return true;
        }
    return false;
}

static bool say_gap(struct ks_buf *out, const json_t *comparison, const char *list)
{
    const json_t *entries = json_object_get(comparison, list);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if (!ks_pairing_is_gap(entry))
            continue;
        const char *side = ks_json_text(entry, "side"), *differs = ks_json_text(entry, "differs");
        ks_buf_printf(out, "%s run %lld", side ? side : "", (long long)ks_json_int(entry, "run"));
        say_place(out, entry, comparison);
        if (differs)
            ks_buf_printf(out, " is left out, as the sides have no value of %s in common", differs);
        else if (ks_text_is(side, "base"))
            ks_buf_puts(out, " has no test run to compare with");
        else
            ks_buf_printf(out, " has the status %s", ks_json_text(entry, "status"));
        return true;
    }
    return false;
}

static void say_why_incomparable(struct ks_buf *out, const json_t *pair)
{
    static const char *const sides[] = {"test", "base"};
    for (size_t i = 0; i < KS_COUNT(sides); i++) {
        const json_t *side = json_object_get(json_object_get(pair, "sides"), sides[i]);
        const char *status = ks_json_text(side, "status"), *reason = ks_json_text(side, "reason");
        if (status && !ks_text_is(status, "ok")) {
            ks_buf_printf(out, ": the %s run has the status %s%s%s", sides[i], status,
                          reason ? "; " : "", reason ? reason : "");
            return;
        }
    }
    const json_t *findings = json_object_get(pair, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *message = ks_json_text(finding, "message");
        if (message && ks_text_is(ks_json_text(finding, "code"), "not_comparable")) {
            ks_buf_printf(out, ": %s", message);
            return;
        }
    }
}

static bool is_skipped(const json_t *pair, const char *side)
{
    const json_t *run = json_object_get(json_object_get(pair, "sides"), side);
    return ks_text_is(ks_json_text(run, "status"), "unsupported");
}

static const char *discredit(const json_t *pair)
{
    return ks_findings_discredit(json_object_get(pair, "findings"), ks_json_text(pair, "metric"));
}

/* The higher, the likelier it is why the gate fails: files may well hold the same run. */
static int blame(const json_t *pair)
{
    if (ks_text_is(ks_json_text(pair, "verdict"), "incomparable"))
        return is_skipped(pair, "base") && is_skipped(pair, "test") ? 1 : 3;
    return discredit(pair) ? 3 : ks_json_int(pair, "base") == ks_json_int(pair, "test") ? 2 : 0;
}

static void say_bad_pair(struct ks_buf *out, const json_t *comparison)
{
    const json_t *pairs = json_object_get(comparison, "pairs"), *pair = json_array_get(pairs, 0);
    for (size_t i = 1; i < json_array_size(pairs); i++)
        if (blame(json_array_get(pairs, i)) > blame(pair))
            pair = json_array_get(pairs, i);
    long long base = ks_json_int(pair, "base"), test = ks_json_int(pair, "test");
    if (!pair) {
        ks_buf_puts(out, "no runs pair up");
    } else if (ks_text_is(ks_json_text(pair, "verdict"), "incomparable")) {
        ks_buf_printf(out, "runs %lld and %lld", base, test);
        say_place(out, pair, comparison);
        ks_buf_puts(out, " cannot be compared");
        say_why_incomparable(out, pair);
    } else if (discredit(pair)) {
        ks_buf_puts(out, "a result");
        say_place(out, pair, comparison);
        ks_buf_printf(out, " is implausible. %s", discredit(pair));
    } else {
        ks_buf_printf(out, "both sides select run %lld", base);
        say_place(out, pair, comparison);
        ks_buf_puts(out, ", so nothing was tested");
    }
}

/* In percent. Rounds too few for an interval allow any slowdown. */
static double slowdown(const json_t *pair, const char *member)
{
    const json_t *speedup = json_object_get(pair, "speedup");
    bool single = ks_text_is(ks_json_text(pair, "evidence"), "single");
    double ratio = ks_json_real(speedup, single ? "value" : member);
    return ratio > 0 ? 100 / ratio - 100 : INFINITY;
}

/* Among the pairs with that verdict, or also with `slower`, the one that `member` makes slowest. */
static const json_t *worst_pair(const json_t *comparison, const char *verdict, const char *member)
{
    const json_t *pairs = json_object_get(comparison, "pairs"), *worst = NULL;
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        const char *own = ks_json_text(pair, "verdict");
        if ((ks_text_is(own, verdict) || ks_text_is(own, "slower")) &&
            (!worst || slowdown(pair, member) > slowdown(worst, member)))
            worst = pair;
    }
    return worst;
}

static void say_slowdown(struct ks_buf *out, const json_t *comparison, bool certain)
{
    const json_t *pair = certain ? worst_pair(comparison, "slower", "value")
                                 : worst_pair(comparison, "undecided", "low");
    double percent = slowdown(pair, certain ? "value" : "low");
    if (certain)
        ks_buf_printf(out, "test takes %.1f %% longer", percent);
    else if (ks_text_is(ks_json_text(pair, "evidence"), "single"))
        ks_buf_puts(out, "the times have too few digits to tell");
    else if (isfinite(percent))
        ks_buf_printf(out, "test may take up to %.1f %% longer", percent);
    else
        ks_buf_puts(out, "there are too few rounds to tell");
    say_place(out, pair, comparison);
    if (!certain)
        ks_buf_puts(out, "; measure for longer");
}

enum ks_exit ks_gate_exit(const json_t *comparison, double percent)
{
    int gate =
        ks_text_index(ks_gate_names, ks_json_text(json_object_get(comparison, "summary"), "gate"));
    if (gate < 0) {
        ks_log("the daemon is too old for --fail-on-slower; upgrade it, or use --fail-on");
        return KS_EXIT_FAILED;
    }
    struct ks_buf why = KS_REPORT_BUFFER, line = KS_REPORT_BUFFER;
    if (gate != KS_GATE_SLOWER &&
        (say_unfinished(&why, comparison) || say_gap(&why, comparison, "unpaired") ||
         say_gap(&why, comparison, "superseded")))
        gate = KS_GATE_INCOMPARABLE;
    else if (gate == KS_GATE_INCOMPARABLE)
        say_bad_pair(&why, comparison);
    else if (gate != KS_GATE_PASS)
        say_slowdown(&why, comparison, gate == KS_GATE_SLOWER);
    ks_report_text(&line, KS_FORMAT_TEXT, ks_buf_text(&why));
    if (gate != KS_GATE_PASS)
        ks_log("the gate at %g %% fails as %s: %s", percent, ks_gate_names[gate],
               ks_buf_text(&line));
    ks_buf_free(&why);
    ks_buf_free(&line);
    return exits[gate];
}
