/* A target, which selects devices of a fleet: "host=a|b,model=H100,rack!=7". Every term must hold,
 * and a term holds if any of its values matches. A backslash makes the next character plain. */
#ifndef KS_TARGET_H
#define KS_TARGET_H
#include "core/record.h"

enum { KS_MAX_TARGET_BYTES = 4096 };

/* A device as the store knows it, with what decides whether a job may go there. */
struct ks_offer {
    int64_t id, node;
    char *name, *uuid, *model, *host;
    int64_t kind, available;
    int64_t lost; /* it did take jobs */
    char *reason;
    char *abilities; /* each workload and "recipe NAME" that it runs, between line feeds */
    int64_t node_state;
    json_t *labels;
};
extern const struct ks_schema ks_offer_schema;

/* Appends the terms to a list. NULL has none. `what` names the text in an error. */
int ks_target_parse(json_t *terms, const char *text, const char *what, struct ks_error *err);
/* Appends the one term KEY=`values`, in which a comma is plain. NULL adds none. */
int ks_target_add(json_t *terms, const char *key, const char *values, struct ks_error *err);

bool ks_target_matches(const json_t *terms, const struct ks_offer *offer);
bool ks_target_names(const json_t *terms, const char *key);
const char *ks_target_host(const json_t *terms); /* the only one that can match, or NULL */

/* Says which term leaves none of a list of struct ks_offer, and what they have instead. Returns
 * false if some match. */
bool ks_target_explain(struct ks_error *why, const json_t *terms, const struct ks_list *offers);
#endif
