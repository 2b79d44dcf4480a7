/* The calls that need no event set: rates, and PAPI 5's counters. A thread runs one at a time. */
#include "base/clock.h"
#include "papi/lifecycle.h"
#include "papi/sets/eventset.h"

/* Counts come in the order: the event, cycles, reference cycles. */
struct rate_interval {
    long long counts[3];
    float real_seconds;
    float cpu_seconds;
};

static int own_meter(struct rate_meter **meter)
{
    int status = library_ensure();
    if (status < 0)
        return status;
    struct papi_thread *self = thread_self();
    if (!self)
        return failed(PAPI_ENOMEM);
    *meter = &self->meter;
    return PAPI_OK;
}

static void end_meter(struct rate_meter *meter)
{
    eventset_discard(&meter->handle);
    meter->kind = METER_IDLE;
}

static int begin_meter(struct rate_meter *meter, enum meter_kind kind, const int *codes, int count)
{
    *meter = (struct rate_meter){ .kind = kind, .code = codes[0] };
    int status = eventset_create_internal(&meter->handle);
    for (int i = 0; status == PAPI_OK && i < count; i++)
        status = PAPI_add_event(meter->handle, codes[i]);
    meter->first_real_ns = meter->real_ns = (long long)clock_now_ns();
    meter->first_cpu_ns = meter->cpu_ns = PAPI_get_virt_nsec();
    if (status == PAPI_OK)
        status = PAPI_start(meter->handle);
    if (status < 0)
        end_meter(meter);
    return status;
}

static float seconds(long long ns)
{
    return (float)((double)ns / 1e9);
}

static int begin_rate(struct rate_meter *meter, enum meter_kind kind, int code)
{
    int codes[3] = { code };
    int count = 1;
    if (kind >= METER_IPC && code != PAPI_TOT_CYC)
        codes[count++] = PAPI_TOT_CYC;
    if (kind == METER_EPC && code != PAPI_REF_CYC && event_is_available(PAPI_REF_CYC))
        codes[count++] = PAPI_REF_CYC;
    return begin_meter(meter, kind, codes, count);
}

/* What happened since the previous call. A call for another rate starts afresh, with zeros. */
static int end_interval(enum meter_kind kind, int code, struct rate_interval *interval)
{
    *interval = (struct rate_interval){ 0 };
    struct rate_meter *meter;
    int status = own_meter(&meter);
    if (status < 0)
        return status;
    if (meter->kind == METER_COUNTERS)
        return failed(PAPI_EINVAL);
    if (meter->kind != kind || meter->code != code) {
        if (meter->kind != METER_IDLE)
            end_meter(meter);
        return begin_rate(meter, kind, code);
    }
    long long counts[3] = { 0 };
    status = PAPI_read(meter->handle, counts);
    long long real_ns = (long long)clock_now_ns();
    long long cpu_ns = PAPI_get_virt_nsec();
    const struct eventset *set = eventset_find(meter->handle);
    const int order[] = { code, PAPI_TOT_CYC, PAPI_REF_CYC };
    for (size_t i = 0; set && i < COUNT_OF(order); i++) {
        const struct set_member *member = eventset_member(set, order[i]);
        interval->counts[i] = member ? counts[member - set->members.items] : 0;
    }
    interval->real_seconds = seconds(real_ns - meter->real_ns);
    interval->cpu_seconds = seconds(cpu_ns - meter->cpu_ns);
    meter->real_ns = real_ns;
    meter->cpu_ns = cpu_ns;
    meter->total += interval->counts[0];
    return status;
}

/* Comes last in a call, so that the next interval does not count this one's arithmetic. */
static int begin_interval(void)
{
    const struct papi_thread *self = thread_self();
    return self ? PAPI_reset(self->meter.handle) : failed(PAPI_ENOMEM);
}

static int report_rate(enum meter_kind kind, int code, float *real_seconds, float *cpu_seconds,
                       long long *count, float *rate, struct rate_interval *interval)
{
    if (!real_seconds || !cpu_seconds || !count || !rate)
        return failed(PAPI_EINVAL);
    int status = end_interval(kind, code, interval);
    if (status < 0)
        return status;
    *real_seconds = interval->real_seconds;
    *cpu_seconds = interval->cpu_seconds;
    *count = interval->counts[0];
    double divisor = kind >= METER_IPC ? (double)interval->counts[1] : 1e6 * interval->cpu_seconds;
    *rate = divisor > 0 ? (float)((double)*count / divisor) : 0;
    return begin_interval();
}

int PAPI_flips_rate(int code, float *real_seconds, float *cpu_seconds, long long *count,
                    float *millions_a_second)
{
    struct rate_interval interval;
    if (code != PAPI_FP_INS && code != PAPI_VEC_SP && code != PAPI_VEC_DP)
        return failed(PAPI_ENOEVNT);
    return report_rate(METER_FLIPS, code, real_seconds, cpu_seconds, count, millions_a_second,
                       &interval);
}

int PAPI_flops_rate(int code, float *real_seconds, float *cpu_seconds, long long *count,
                    float *millions_a_second)
{
    struct rate_interval interval;
    if (code != PAPI_FP_OPS && code != PAPI_SP_OPS && code != PAPI_DP_OPS)
        return failed(PAPI_ENOEVNT);
    return report_rate(METER_FLOPS, code, real_seconds, cpu_seconds, count, millions_a_second,
                       &interval);
}

int PAPI_ipc(float *real_seconds, float *cpu_seconds, long long *count, float *per_cycle)
{
    struct rate_interval interval;
    return report_rate(METER_IPC, PAPI_TOT_INS, real_seconds, cpu_seconds, count, per_cycle,
                       &interval);
}

int PAPI_epc(int code, float *real_seconds, float *cpu_seconds, long long *reference_cycles,
             long long *cycles, long long *count, float *per_cycle)
{
    if (!reference_cycles || !cycles)
        return failed(PAPI_EINVAL);
    struct rate_interval interval;
    int status = report_rate(METER_EPC, code ? code : PAPI_TOT_INS, real_seconds, cpu_seconds,
                             count, per_cycle, &interval);
    if (status == PAPI_OK) {
        *cycles = interval.counts[1];
        *reference_cycles = interval.counts[2];
    }
    return status;
}

int PAPI_rate_stop(void)
{
    struct papi_thread *self = library.level ? thread_self() : NULL;
    if (!self || self->meter.kind <= METER_COUNTERS)
        return failed(PAPI_ENOEVNT);
    end_meter(&self->meter);
    return PAPI_OK;
}

/* Turns a rate call's results into the totals that PAPI 5 gave. */
static int as_totals(int status, float *real_seconds, float *cpu_seconds, long long *count)
{
    struct rate_meter *meter;
    if (status < 0 || (status = own_meter(&meter)) < 0)
        return status;
    *real_seconds = seconds(meter->real_ns - meter->first_real_ns);
    *cpu_seconds = seconds(meter->cpu_ns - meter->first_cpu_ns);
    *count = meter->total;
    return begin_interval();
}

int PAPI_flips(float *real_seconds, float *cpu_seconds, long long *count, float *millions_a_second)
{
    int status = PAPI_flips_rate(PAPI_FP_INS, real_seconds, cpu_seconds, count, millions_a_second);
    return as_totals(status, real_seconds, cpu_seconds, count);
}

int PAPI_flops(float *real_seconds, float *cpu_seconds, long long *count, float *millions_a_second)
{
    int status = PAPI_flops_rate(PAPI_FP_OPS, real_seconds, cpu_seconds, count, millions_a_second);
    return as_totals(status, real_seconds, cpu_seconds, count);
}

int PAPI_num_counters(void)
{
    int status = library_ensure();
    return status < 0 ? status : PAPI_num_hwctrs();
}

int PAPI_start_counters(int *codes, int count)
{
    struct rate_meter *meter;
    int status = codes && count > 0 ? own_meter(&meter) : failed(PAPI_EINVAL);
    if (status < 0)
        return status;
    if (meter->kind != METER_IDLE)
        return failed(PAPI_EINVAL);
    return begin_meter(meter, METER_COUNTERS, codes, count);
}

static int running_counters(const long long *values, int count, struct rate_meter **meter)
{
    int status = own_meter(meter);
    if (status < 0)
        return status;
    bool fits =
        (*meter)->kind == METER_COUNTERS && values && count >= PAPI_num_events((*meter)->handle);
    return fits ? PAPI_OK : failed(PAPI_EINVAL);
}

int PAPI_accum_counters(long long *values, int count)
{
    struct rate_meter *meter;
    int status = running_counters(values, count, &meter);
    return status < 0 ? status : PAPI_accum(meter->handle, values);
}

int PAPI_read_counters(long long *values, int count)
{
    struct rate_meter *meter;
    int status = running_counters(values, count, &meter);
    if (status < 0)
        return status;
    for (int i = PAPI_num_events(meter->handle); i-- > 0;)
        values[i] = 0;
    return PAPI_accum(meter->handle, values);
}

int PAPI_stop_counters(long long *values, int count)
{
    struct rate_meter *meter;
    int status = own_meter(&meter);
    if (status < 0)
        return status;
    if (meter->kind == METER_IDLE)
        return failed(PAPI_ENOTRUN);
    if (meter->kind == METER_COUNTERS && values && count < PAPI_num_events(meter->handle))
        return failed(PAPI_EINVAL);
    status = PAPI_stop(meter->handle, meter->kind == METER_COUNTERS ? values : NULL);
    end_meter(meter);
    return status;
}
