/* The listening socket. */
#ifndef KS_LISTENER_H
#define KS_LISTENER_H
#include "core/error.h"

struct ks_listener {
    int fd;
    bool loopback;
    char url[128]; /* with the port that was really bound */
};

/* `address` is HOST:PORT, with an IPv6 host in brackets. */
int ks_listener_open(struct ks_listener *out, const char *address, struct ks_error *err);
#endif
