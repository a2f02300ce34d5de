/* The ckprofiler workload. Its sizes are those of core/gemm.h or core/conv.h, by `op`. */
#ifndef KS_CKPROFILER_H
#define KS_CKPROFILER_H
#include "core/model.h"

enum ks_ck_op { KS_CK_GEMM, KS_CK_BATCHED_GEMM, KS_CK_CONV };
extern const char *const ks_ck_op_names[];

/* The matrices' layouts and the kinds of data are in the order of ckProfiler's numbers. */
extern const char *const ks_ck_layout_names[], *const ks_ck_data_names[];
enum { KS_CK_MATRIX_LAYOUTS = 4 };
enum ks_ck_data { KS_CK_CONSTANT, KS_CK_INTEGER, KS_CK_DECIMAL };
#endif
