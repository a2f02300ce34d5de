/* Which tactic ran each layer of a run. */
#ifndef KS_LAYER_TACTICS_H
#define KS_LAYER_TACTICS_H
#include "core/run.h"

/* Sets two new objects by layer: the tactic's name, and where it is known an iteration's
 * nanoseconds. A run with a tactic of its own has one layer, named as its workload. Layers of one
 * name are one, whose tactics are joined by " + ". The run needs its layers and tactics. */
int ks_layer_tactics(json_t **tactics, json_t **times, const struct ks_run *run,
                     struct ks_error *err);
/* Equal where the tactics are, in whatever order; KS_NULL for none. */
int64_t ks_layer_tactics_hash(json_t *tactics);
#endif
