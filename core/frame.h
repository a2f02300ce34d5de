/* Frames between a runner and its worker: "KS", a 16-bit version, a 32-bit length, then JSON.
 * Both ends are on one machine, so the numbers are in host order.
 *
 *   probe    kind, cpu_threads, library_path -> devices, components
 *   open     workload, params, device -> tactics, environment, latency_method
 *   prepare  tactic, limit_ns -> first_ns, check_error, workspace_bytes, tensor_core
 *   turn     warmup, iterations, discard -> samples_ns
 *   burn     duration_ns, iteration_ns -> from, to, iterations
 *   finish   -> kernels, timeline, {busy,copy,idle,event}_ns
 *
 * The headers in collectors/ that answer the other requests describe those.
 * A request names itself in "op". Any reply may instead hold "error" (a ks_code name) and
 * "message". The worker exits when the socket closes. */
#ifndef KS_FRAME_H
#define KS_FRAME_H
#include "core/json.h"

enum {
    KS_FRAME_FD = 3, /* the worker's end */
    KS_FRAME_VERSION = 2,
    KS_FRAME_MAX_BYTES = 16 << 20,
    KS_MAX_TURN_ITERATIONS = 256,
};

/* This member is a string of any bytes. It travels as it is, after the JSON and a NUL. */
#define KS_FRAME_BYTES "raw_bytes"

int ks_frame_send(int fd, const json_t *message, struct ks_error *err);

/* Reads once from `fd` into `partial`, which starts as KS_FRAME_BUFFER, and sets *out when that
 * completes a frame. A closed socket is KS_E_NOT_FOUND. */
#define KS_FRAME_BUFFER KS_BUF(KS_FRAME_MAX_BYTES + 8)
int ks_frame_receive(json_t **out, struct ks_buf *partial, int fd, struct ks_error *err);

json_t *ks_frame_from_error(const struct ks_error *error);
/* Fails with the error that a reply carries, if it carries one. */
int ks_frame_check(const json_t *reply, struct ks_error *err);
#endif
