/* Times in cron's five fields, as Debian's cron reads them, in UTC. */
#ifndef KS_CRON_H
#define KS_CRON_H
#include "core/error.h"

enum { KS_MAX_CRON_BYTES = 256 };
enum { KS_CRON_MINUTE, KS_CRON_HOUR, KS_CRON_DAY, KS_CRON_MONTH, KS_CRON_WEEKDAY, KS_CRON_FIELDS };

struct ks_cron {
    uint64_t allowed[KS_CRON_FIELDS]; /* a bit for each value; Sunday is 0 */
    bool either_day;                  /* neither of the two day fields begins with a star */
};

/* Also takes @daily and its kin. An expression that never fires is an error. */
int ks_cron_parse(struct ks_cron *out, const char *text, struct ks_error *err);

/* The first time after that one, or KS_NULL if there is none that nanoseconds can hold. */
int64_t ks_cron_next(const struct ks_cron *cron, int64_t after_ns);
#endif
