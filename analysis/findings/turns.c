/* What kind of change a switch of tactics is. */
#include "analysis/findings/changes.h"

#include "core/text.h"

#include <ctype.h>
#include <math.h>

enum facet { TENSOR_CORES, SPARSITY, PRECISION, LIBRARY, TILE, FACETS };
static const char *const facet_keys[] = {"tensor_core", "sparse", "precision", "library", "tile"};

static const char *flag_word(int64_t flag, const char *on, const char *off)
{
    return flag == KS_NULL ? NULL : flag ? on : off;
}

/* NULL if unknown. */
static const char *facet_of(const struct ks_item *item, enum facet facet)
{
    const struct ks_traits *traits = &item->traits;
    const char *words[] = {flag_word(traits->tensor_core, "on tensor cores", "off tensor cores"),
                           flag_word(traits->sparse, "sparse", "dense"),
                           ks_operand_names[traits->precision], traits->library,
                           *traits->tile ? traits->tile : NULL};
    return words[facet];
}

struct turn {
    const char *word[2]; /* NULL if the facet stayed, or is unknown */
    double share;
};

static struct turn turn_of(const struct ks_change *change, enum facet facet)
{
    const char *from = facet_of(change->item[0], facet), *to = facet_of(change->item[1], facet);
    return from && to && from != to && strcmp(from, to) != 0 ? (struct turn){{from, to}, 0}
                                                             : (struct turn){0};
}

static bool same_turn(struct turn a, struct turn b)
{
    return a.word[0] ? ks_text_is(a.word[0], b.word[0]) && ks_text_is(a.word[1], b.word[1])
                     : !b.word[0];
}

static double weight_of(const struct ks_change *change, const char *operation)
{
    return operation && strcmp(ks_change_operation(change), operation) != 0
               ? 0
               : fmax(change->ns[0] + change->ns[1], 1);
}

/* How each facet turned in most of the operation's time, if in over half of it, by Boyer and
 * Moore's vote. The first pass finds the leaders, and the second their shares. */
static void find_usual_turns(struct turn leaders[FACETS], const struct ks_changes *changes,
                             const char *operation)
{
    double leads[FACETS] = {0}, all = 0;
    for (size_t i = 0; i < changes->count; i++) {
        double weight = weight_of(&changes->items[i], operation);
        all += weight;
        for (int facet = 0; weight > 0 && facet < FACETS; facet++) {
            struct turn turn = turn_of(&changes->items[i], (enum facet)facet);
            leads[facet] += same_turn(leaders[facet], turn) ? weight : -weight;
            leaders[facet] = leads[facet] < 0 ? turn : leaders[facet];
            leads[facet] = fabs(leads[facet]);
        }
    }
    for (size_t i = 0; i < changes->count; i++) {
        double weight = weight_of(&changes->items[i], operation);
        for (int facet = 0; weight > 0 && facet < FACETS; facet++)
            if (leaders[facet].word[0] &&
                same_turn(leaders[facet], turn_of(&changes->items[i], (enum facet)facet)))
                leaders[facet].share += weight;
    }
    for (int facet = 0; facet < FACETS; facet++)
        leaders[facet].share /= all;
}

static void say_word(struct ks_buf *out, const char *word, bool capitals)
{
    for (; *word; word++)
        ks_buf_printf(out, "%c", capitals ? toupper((unsigned char)*word) : *word);
}

bool ks_say_turns(struct ks_finding *out, const struct ks_changes *changes, const char *operation)
{
    json_t *evidence = json_object();
    bool arithmetic = false;
    struct turn turns[FACETS] = {0};
    find_usual_turns(turns, changes, operation);
    for (int facet = 0, said = 0; facet < FACETS; facet++) {
        struct turn turn = turns[facet];
        if (!turn.word[0] || !(turn.share > 0.5))
            continue;
        json_object_set_new(evidence, facet_keys[facet],
                            json_pack("{ss ss sf}", "base", turn.word[0], "test", turn.word[1],
                                      "share", turn.share));
        if (facet >= LIBRARY && said)
            continue;
        arithmetic |= facet == SPARSITY || facet == PRECISION;
        ks_buf_printf(&out->message, "%s%s%s", said++ ? " and " : ", now ",
                      turn.share < 0.9 ? "mostly " : "",
                      facet == TILE      ? "with tiles of "
                      : facet == LIBRARY ? "from "
                                         : "");
        for (int s = 1; s >= (facet < PRECISION); s--) {
            ks_buf_puts(&out->message, s ? "" : " instead of ");
            say_word(&out->message, turn.word[s], facet == PRECISION);
        }
    }
    ks_add_evidence(out, json_pack("{so}", "changes", evidence));
    return arithmetic;
}
