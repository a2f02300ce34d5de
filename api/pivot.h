/* GET /table. */
#ifndef KS_API_PIVOT_H
#define KS_API_PIVOT_H
#include "api/routes.h"

/* The first row is the reply's format; the rest are also options of the client. */
extern const struct ks_param ks_table_query[];
#define KS_TABLE_OPTIONS (ks_table_query + 1)

int ks_get_table(struct ks_reply *reply, const struct ks_request *request, struct ks_error *err);
#endif
