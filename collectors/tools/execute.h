/* Answers the request "execute": one execution of an outside program, in a worker whose current
 * folder is its scratch folder.
 *
 *   pass               "untraced", "traced" or "logged"
 *   device             a struct ks_device
 *   program            argv, env, cwd, iteration, iteration_name, pattern, unit_ns, warmup;
 *                      all but argv may be null
 *   personal           with all_devices, leaves CUDA_VISIBLE_DEVICES as it is
 *   hide_gpus          on the CPU, lets it see no GPU
 *   plain              without the tracer, which otherwise records the iteration ranges
 *   name               what to call the program in a failure
 *   log                a file that gets its output
 *   one_pipe           as in struct ks_process
 *   show_output        copies the program's output to the worker's
 *   limit_ns           after which the program is stopped; null for no limit
 *   silence_ns         the same, since it last printed
 *   deadline_ns        the same, on the monotonic clock
 *   max_memory_bytes   resident, of all its processes; null for no limit
 *   max_scratch_bytes  of what it writes to the scratch folder; null for no limit
 *
 * The reply:
 *
 *   failure                      null, or as ks_frame_from_error. Only a bad request or the
 *                                worker's own trouble fails the frame
 *   wall_ns, began_at, ended_at  of the main process; null if it did not start
 *   output_ns                    what `pattern` read, after the warm-up
 *   output_count, output_warmup  how many matches that stands for, and how many came before
 *   output_step_ns               what the last printed digit stands for
 *   nvtx_ns, nvtx_count, warmup  the same of the NVTX iteration ranges
 *   nvtx_from, nvtx_to           as in struct ks_iterations
 *   end_early, checked, mixed    the same
 *   iteration_name               which of the usual names they have; null with `iteration`.
 *                                The request's is preferred
 *
 * Both lists are thinned to KS_MAX_SAMPLES. The run is left in the outbox, also after a failure:
 * what ks_capture_read or ks_logs_read fills, and the notes program, profiler and output. */
#ifndef KS_EXECUTE_H
#define KS_EXECUTE_H
#include "core/run.h"

int ks_execute_answer(json_t **reply, const json_t *request, struct ks_error *err);
/* The same into a run of the caller's. */
int ks_execute_program(json_t **reply, struct ks_run *run, const json_t *request,
                       struct ks_error *err);
#endif
