/* JSON Schemas of everything that the API sends and takes. */
#ifndef KS_SCHEMAS_H
#define KS_SCHEMAS_H
#include <jansson.h>

json_t *ks_api_schemas(void);                /* by name, for OpenAPI's components */
json_t *ks_api_schema_ref(const char *name); /* a reference to one of them */
#endif
