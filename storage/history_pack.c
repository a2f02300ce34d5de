/* A chunk is a count, and then for each run each field's difference from the run before, as a
 * zigzag number of 7 bits a byte. Most fields repeat, and so take one byte. The form is stored. */
#include "storage/history_parts.h"

enum field {
    RUN,
    JOB,
    AT,
    SOFTWARE,
    BOARD,
    LABELS,
    THROTTLE,
    METHOD,
    PAIRING,
    TACTICS,
    SM_MHZ,
    TEMPERATURE,
    POWER,
    TFLOPS,
    GBPS,
    FLAGS,
    COSTS,
    FIELDS = COSTS + KS_HISTORY_METRICS
};
enum { FLAG_BITS = 4, FLAG_MASK = (1 << FLAG_BITS) - 1, MAX_NUMBER_BYTES = 10 };

union wide {
    double real;
    int64_t bits;
};
union narrow {
    float real;
    uint32_t bits;
};

static int64_t narrowed(double value)
{
    return (union narrow){.real = (float)value}.bits;
}

static double widened(int64_t bits)
{
    return (union narrow){.bits = (uint32_t)bits}.real;
}

static void to_fields(int64_t out[FIELDS], const struct ks_history_run *run)
{
    const int64_t plain[COSTS] = {
        [RUN] = run->run,
        [JOB] = run->job,
        [AT] = run->at / KS_US,
        [SOFTWARE] = run->software,
        [BOARD] = run->board,
        [LABELS] = run->labels,
        [THROTTLE] = run->throttle,
        [METHOD] = run->method,
        [PAIRING] = run->pairing,
        [TACTICS] = run->tactics,
        [SM_MHZ] = run->sm_mhz,
        [TEMPERATURE] = run->temperature_c,
        [POWER] = narrowed(run->power_w),
        [TFLOPS] = narrowed(run->tflops),
        [GBPS] = narrowed(run->gbps),
        [FLAGS] = run->undated << FLAG_BITS | run->metric,
    };
    memcpy(out, plain, sizeof plain);
    for (int metric = 0; metric < KS_HISTORY_METRICS; metric++) {
        out[FLAGS] |= (int64_t)run->unfit[metric] << FLAG_BITS * (2 + metric);
        out[COSTS + metric] = (union wide){.real = run->cost_ns[metric]}.bits;
    }
}

/* False if a number that indexes a table is out of range. */
static bool from_fields(struct ks_history_run *out, const int64_t fields[FIELDS])
{
    *out = (struct ks_history_run){
        .run = fields[RUN],
        .job = fields[JOB],
        .at = (int64_t)((uint64_t)fields[AT] * KS_US),
        .software = fields[SOFTWARE],
        .board = fields[BOARD],
        .labels = fields[LABELS],
        .throttle = fields[THROTTLE],
        .method = fields[METHOD],
        .pairing = fields[PAIRING],
        .tactics = fields[TACTICS],
        .sm_mhz = fields[SM_MHZ],
        .temperature_c = fields[TEMPERATURE],
        .power_w = widened(fields[POWER]),
        .tflops = widened(fields[TFLOPS]),
        .gbps = widened(fields[GBPS]),
        .metric = fields[FLAGS] & FLAG_MASK,
        .undated = fields[FLAGS] >> FLAG_BITS & 1,
    };
    bool sound = out->metric < KS_HISTORY_METRICS;
    for (int metric = 0; metric < KS_HISTORY_METRICS; metric++) {
        out->unfit[metric] = fields[FLAGS] >> FLAG_BITS * (2 + metric) & FLAG_MASK;
        out->cost_ns[metric] = (union wide){.bits = fields[COSTS + metric]}.real;
        sound &= out->unfit[metric] < KS_UNFIT_KINDS;
    }
    return sound;
}

void ks_chunk_pack(struct ks_buf *out, const struct ks_history_run *runs, size_t count)
{
    int64_t before[FIELDS] = {0}, now[FIELDS];
    ks_buf_add(out, &(unsigned char){(unsigned char)count}, 1);
    for (size_t i = 0; i < count; i++) {
        unsigned char bytes[FIELDS * MAX_NUMBER_BYTES], *at = bytes;
        to_fields(now, &runs[i]);
        for (int field = 0; field < FIELDS; field++) {
            uint64_t step = (uint64_t)now[field] - (uint64_t)before[field];
            for (step = step << 1 ^ -(step >> 63); step >= 0x80; step >>= 7)
                *at++ = (unsigned char)(step | 0x80);
            *at++ = (unsigned char)step;
            before[field] = now[field];
        }
        ks_buf_add(out, bytes, (size_t)(at - bytes));
    }
}

static int damaged(struct ks_error *err)
{
    return ks_fail(
        err, KS_E_FAILED,
        "the index of the runs' history is damaged; docs/history.md says how to build it "
        "again");
}

int ks_chunk_unpack(struct ks_history_run out[KS_CHUNK_RUNS], size_t *count, struct ks_bytes data,
                    struct ks_error *err)
{
    if (!data.size || *data.data > KS_CHUNK_RUNS)
        return damaged(err);
    const unsigned char *at = data.data + 1, *end = data.data + data.size;
    int64_t fields[FIELDS] = {0};
    *count = *data.data;
    for (size_t i = 0; i < *count; i++) {
        for (int field = 0; field < FIELDS; field++) {
            if (at == end)
                return damaged(err);
            uint64_t step = *at++;
            if (!step)
                continue;
            step &= 0x7F;
            for (int shift = 7; at[-1] & 0x80; shift += 7) {
                if (at == end || shift > 63)
                    return damaged(err);
                step |= (uint64_t)(*at++ & 0x7F) << shift;
            }
            fields[field] = (int64_t)((uint64_t)fields[field] + (step >> 1 ^ -(step & 1)));
        }
        if (!from_fields(&out[i], fields))
            return damaged(err);
    }
    return at == end ? 0 : damaged(err);
}
