/* A handler's reply or failure, as HTTP. */
#ifndef KS_RESPONSE_H
#define KS_RESPONSE_H
#include "api/routes.h"

#include <microhttpd.h>

/* Takes over the reply's stream, or else its text. */
enum MHD_Result ks_response_send(struct MHD_Connection *connection, unsigned status,
                                 struct ks_reply *reply);

unsigned ks_response_status_of(enum ks_code code);
/* `allowed` lists the path's methods, for a 405. */
enum MHD_Result ks_response_refuse(struct MHD_Connection *connection, const char *allowed,
                                   const struct ks_error *err);
#endif
