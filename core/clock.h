/* Clocks, dates and random identifiers. */
#ifndef KS_CLOCK_H
#define KS_CLOCK_H
#include "core/error.h"

#include <time.h>

int64_t ks_monotonic_ns(void);
int64_t ks_wall_ns(void);
struct timespec ks_deadline_after(int64_t delay_ns); /* on the monotonic clock */

enum { KS_DATE_SIZE = 40, KS_UUID_SIZE = 37 };

/* RFC 3339 in UTC, to the microsecond. */
void ks_date_format(char out[KS_DATE_SIZE], int64_t wall_ns);
/* Takes RFC 3339, or a bare date as midnight UTC. A time with no offset is UTC. */
bool ks_date_parse(const char *text, int64_t *wall_ns);

int ks_random_bytes(void *out, size_t size, struct ks_error *err);
void ks_uuid_format(char out[KS_UUID_SIZE], const unsigned char bytes[16]);
int ks_uuid_new(char out[KS_UUID_SIZE], struct ks_error *err);
#endif
