#include "core/clock.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * KS_S + now.tv_nsec;
}

int64_t ks_monotonic_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t ks_wall_ns(void)
{
    /* Whole microseconds, so that a date that was printed selects the moment that it names. */
    return read_clock(CLOCK_REALTIME) / KS_US * KS_US;
}

struct timespec ks_deadline_after(int64_t delay_ns)
{
    int64_t deadline_ns = ks_monotonic_ns() + delay_ns;
    return (struct timespec){deadline_ns / KS_S, deadline_ns % KS_S};
}

void ks_date_format(char out[KS_DATE_SIZE], int64_t wall_ns)
{
    time_t seconds = wall_ns / KS_S;
    struct tm utc;
    gmtime_r(&seconds, &utc);
    size_t used = strftime(out, KS_DATE_SIZE, "%Y-%m-%dT%H:%M:%S", &utc);
    snprintf(out + used, KS_DATE_SIZE - used, ".%06dZ", (int)(wall_ns % KS_S / KS_US));
}

bool ks_date_parse(const char *text, int64_t *wall_ns)
{
    struct tm date = {0}, zone = {0};
    int64_t fraction_ns = 0;
    const char *rest = strptime(text, "%Y-%m-%d", &date);
    if (rest && (*rest == 'T' || *rest == ' ')) {
        rest = strptime(rest + 1, "%H:%M:%S", &date);
        if (rest && *rest == '.') {
            int64_t unit = KS_S;
            while (isdigit((unsigned char)*++rest)) {
                unit /= 10;
                fraction_ns += (*rest - '0') * unit;
            }
        }
        if (rest && *rest)
            rest = strptime(rest, "%z", &zone);
    }
    /* int64 nanoseconds end in 2262. */
    if (!rest || *rest || date.tm_year < 70 || date.tm_year > 360)
        return false;
    int day = date.tm_mday;
    *wall_ns = (timegm(&date) - zone.tm_gmtoff) * KS_S + fraction_ns;
    return date.tm_mday == day; /* timegm would turn 30 February into March */
}

int ks_random_bytes(void *out, size_t size, struct ks_error *err)
{
    if (getrandom(out, size, 0) != (ssize_t)size)
        return ks_fail(err, KS_E_FAILED, "cannot get random bytes: %s", strerror(errno));
    return 0;
}

void ks_uuid_format(char out[KS_UUID_SIZE], const unsigned char bytes[16])
{
    for (int i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *out++ = '-';
        out += snprintf(out, 3, "%02x", bytes[i]);
    }
}

int ks_uuid_new(char out[KS_UUID_SIZE], struct ks_error *err)
{
    unsigned char bytes[16];
    if (ks_random_bytes(bytes, sizeof bytes, err))
        return -1;
    bytes[6] = (bytes[6] & 0x0F) | 0x40;
    bytes[8] = (bytes[8] & 0x3F) | 0x80;
    ks_uuid_format(out, bytes);
    return 0;
}
