/* What raises an alert, and what resolves it. docs/alerts.md has the rules. */
#ifndef KS_ALERT_RULES_H
#define KS_ALERT_RULES_H
#include "storage/alerts.h"

/* `unresolved` holds the alerts of the rule's kind. Each adds to the findings. */

/* `series` is one of the API's Series, with its changes. */
int ks_judge_series(struct ks_alert_findings *out, const struct ks_list *unresolved,
                    const json_t *series, struct ks_error *err);
/* `fleet` is as from ks_fleet_of_run. */
int ks_judge_fleet(struct ks_alert_findings *out, const struct ks_list *unresolved,
                   const json_t *fleet, struct ks_error *err);
/* These two take all there are: struct ks_node, and struct ks_failing_schedule. */
int ks_judge_silent_nodes(struct ks_alert_findings *out, const struct ks_list *unresolved,
                          const struct ks_list *nodes, struct ks_error *err);
int ks_judge_failing_schedules(struct ks_alert_findings *out, const struct ks_list *unresolved,
                               const struct ks_list *schedules, struct ks_error *err);
#endif
