/* The route table. Dispatch, query checks, scopes and openapi.json all come from it. */
#ifndef KS_ROUTES_H
#define KS_ROUTES_H
#include "core/param.h"
#include "daemon/imports.h"
#include "daemon/streams.h"

#define KS_API "/api/v1"

struct ks_request {
    struct ks_service *service;
    struct ks_caller caller;
    int64_t id;        /* from {id} in the path */
    const char *model; /* instead, if the route names a model */
    json_t *query;     /* checked, with defaults */
    const struct ks_buf *body;
    struct ks_upload *upload; /* instead of the body, if the route takes a file */
    const char *idempotency_key;
    int socket;
};

/* A handler sets either `json`, or `text` or `stream` and its type. */
struct ks_reply {
    json_t *json;
    struct ks_buf text;
    struct ks_stream *stream;
    const char *content_type;
    char location[96];
    unsigned status; /* 0 for the route's */
    bool replayed;
};

enum { KS_PUBLIC = -1 };

struct ks_route {
    const char *method, *path, *name, *summary;
    int scope; /* enum ks_scope, or KS_PUBLIC */
    int (*handle)(struct ks_reply *reply, const struct ks_request *request, struct ks_error *err);
    const char *schema; /* of the reply, or of a page's items */
    /* Or NULL. A name that ends in ".KEY" stands for all that begin like it. */
    const struct ks_param *query;
    bool paged, takes_job, takes_file;
    bool of_models;  /* the file is a model, and {id} is the rest of the path, which names one */
    unsigned status; /* 0 for 200 */
    const char *media_type; /* of a reply that has no schema */
};

extern const struct ks_route ks_routes[]; /* ends with a row whose method is NULL */

/* The query of an import: three rows for keys with a prefix, and then the plain options. */
extern const struct ks_param ks_import_query[];
#define KS_IMPORT_OPTIONS (ks_import_query + 3)

/* Finds the route, and sets the request's {id}. For KS_E_METHOD, `allowed` lists the methods that
 * would do. */
enum { KS_ALLOW_SIZE = 32 };
const struct ks_route *ks_route_find(const char *method, const char *path,
                                     struct ks_request *request, char allowed[KS_ALLOW_SIZE],
                                     struct ks_error *err);

json_t *ks_openapi(void);
#endif
