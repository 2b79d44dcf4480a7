#include "output/readings.h"

void json_put_marks(json_t **entry, const struct tally_reading *reading)
{
    json_put(entry, "unit", json_of_text(*reading->unit ? reading->unit : NULL));
    json_put(entry, "rings", json_of_text(tally_rings_name(reading->rings)));
    json_put(entry, "source", json_of_text(tally_source_name(reading->source)));
    json_put(entry, "quality", json_of_text(tally_quality_name(reading->quality)));
    json_put(entry, "reason", json_of_text(reading->reason));
    json_put(entry, "translated", json_boolean(reading->translated));
}

void csv_marks(struct csv *csv, const struct tally_reading *reading)
{
    csv_text(csv, reading->unit);
    csv_text(csv, tally_rings_name(reading->rings));
    csv_text(csv, tally_source_name(reading->source));
    csv_text(csv, tally_quality_name(reading->quality));
    csv_text(csv, reading->reason);
}

json_t *json_of_reading(const struct tally_reading *reading)
{
    /* An event that nobody opened has no times either. */
    bool timed = reading->source != TALLY_SOURCE_NONE;
    json_t *entry = json_object();
    json_put(&entry, "name", json_of_text(reading->name));
    json_put(&entry, "value", json_of_real(reading->value));
    json_put(&entry, "raw", reading->has_raw ? json_of_count(reading->raw) : json_null());
    json_put(&entry, "enabled_ns", timed ? json_of_count(reading->enabled_ns) : json_null());
    json_put(&entry, "running_ns", timed ? json_of_count(reading->running_ns) : json_null());
    json_put_marks(&entry, reading);
    return entry;
}

json_t *json_of_metric(const struct tally_reading *metric)
{
    json_t *entry = json_object();
    json_put(&entry, "name", json_of_text(metric->name));
    json_put(&entry, "value", json_of_real(metric->value));
    json_put(&entry, "unit", json_of_text(*metric->unit ? metric->unit : NULL));
    json_put(&entry, "quality", json_of_text(tally_quality_name(metric->quality)));
    json_put(&entry, "reason", json_of_text(metric->reason));
    return entry;
}

struct tally_reading reading_of_metric(const struct tally_metric *metric)
{
    return (struct tally_reading){ .name = metric->name,
                                   .value = metric->value,
                                   .unit = metric->unit,
                                   .reason = metric->reason,
                                   .quality = metric->quality };
}
