/* A judged fleet's sentences. Each is a new string, or NULL without memory. */
#ifndef KS_TREND_FLEET_WORDS_H
#define KS_TREND_FLEET_WORDS_H
#include "analysis/trend/fleet.h"

json_t *ks_fleet_say_setup(const json_t *setup); /* "gemm k=8192 m=8192 ..." */
json_t *ks_fleet_say_entry(const struct ks_fleet_entry *entry);
/* `worst` is the API's OutlierSetup of its first entry. */
json_t *ks_fleet_say_outlier(const struct ks_fleet_gpu *gpu, const json_t *worst);
json_t *ks_fleet_say_summary(const size_t counts[KS_STANDINGS], int64_t pending);
#endif
