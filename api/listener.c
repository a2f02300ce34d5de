#include "api/listener.h"

#include "core/text.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int bind_to(struct ks_listener *out, const struct addrinfo *where)
{
    int on = 1;
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char host[80], port[8];
    out->fd = socket(where->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (out->fd < 0)
        return errno;
    if (setsockopt(out->fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) ||
        bind(out->fd, where->ai_addr, where->ai_addrlen) || listen(out->fd, SOMAXCONN) ||
        getsockname(out->fd, (struct sockaddr *)&bound, &size) ||
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV)) {
        int error = errno ? errno : EINVAL;
        close(out->fd);
        return error;
    }
    bool six = where->ai_family == AF_INET6;
    out->loopback = ks_text_starts(host, "127.") || ks_text_is(host, "::1");
    snprintf(out->url, sizeof out->url, "http://%s%s%s:%s", six ? "[" : "", host, six ? "]" : "",
             port);
    return 0;
}

int ks_listener_open(struct ks_listener *out, const char *address, struct ks_error *err)
{
    const char *colon = strrchr(address, ':');
    int64_t port;
    if (!colon || colon == address || !ks_text_int(colon + 1, &port) || port < 0 ||
        port > UINT16_MAX)
        return ks_fail(err, KS_E_INVALID,
                       "listen must be HOST:PORT, such as 127.0.0.1:8640, not \"%s\"", address);
    char host[320];
    int bracket = *address == '[' && colon[-1] == ']';
    snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * bracket, address + bracket);

    /* localhost may resolve to ::1 first, where a client of 127.0.0.1 would find nobody. */
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int problem =
        getaddrinfo(ks_text_is(host, "localhost") ? "127.0.0.1" : host, colon + 1, &hints, &found);
    if (problem)
        return ks_fail(err, KS_E_INVALID, "listen: cannot resolve %s: %s", host,
                       gai_strerror(problem));
    int error = bind_to(out, found);
    freeaddrinfo(found);
    return error ? ks_fail(err, KS_E_FAILED, "cannot listen on %s: %s", address, strerror(error))
                 : 0;
}
