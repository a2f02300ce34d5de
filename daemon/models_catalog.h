/* Models as clients see them: the stored ones in the order of their ids, and then the files in the
 * operator's folders. `model` is whatever a job may name. */
#ifndef KS_MODELS_CATALOG_H
#define KS_MODELS_CATALOG_H
#include "daemon/models_store.h"
#include "daemon/queries.h"

struct ks_shelf ks_models_shelf(struct ks_service *service);
int ks_models_list(json_t **out, struct ks_shelf shelf, struct ks_page page, struct ks_error *err);
int ks_models_get(json_t **out, struct ks_shelf shelf, const char *model, struct ks_error *err);
/* A conflict while a job that has not ended names it. */
int ks_models_delete(json_t **out, struct ks_service *service, const char *model,
                     struct ks_error *err);
#endif
