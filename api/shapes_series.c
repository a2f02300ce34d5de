#include "api/routes/series.h"

#define PAGE(of) \
    {"items", "[" of, "In a fixed order"}, \
        {"next", "string?", \
         "The next page's cursor. A page may be short, or empty, and have one"}, \
    { \
        "pending", "integer", "Stored runs that are not indexed yet, and so are missing here" \
    }
#define HEAD \
    {"id", "string", "The same for as long as the series grows"}, \
        {"title", "string", "Its set-up and device in a line"}, \
        {"where", "string", "A selector for its runs, which may match others too"}, \
        {"setup", "SeriesSetup", "What was run"}, \
        {"device", "SeriesDevice", "As of its newest run; with per=model, only the model"}, \
    { \
        "split", "object", "The labels that part it from other series of its set-up and device" \
    }
#define MARK \
    {"index", "integer", "The point's position in the whole series, from 0"}, \
        {"run", "integer", "Its run; of several, the median one"}, \
        {"at", "string", "When its first run was measured"}, \
    { \
        "label", "string?", "Its value of the key in by, or null" \
    }
#define DIFFERENCES \
    {"changed", "[SeriesDifference", "What else is different on the two sides"}, \
    { \
        "changed_more", "integer", "Differences beyond the 20 that are listed of a kind" \
    }

const struct ks_shape ks_series_shapes[] = {
    {"SeriesPage", {PAGE("Series")}},
    {"Series",
     {HEAD,
      {"metric", "string", "latency, throughput, kernel or layers"},
      {"unit", "string", "Of its values: ns, or per_s for throughput"},
      {"method", "object?",
       "What its runs timed; runs that timed something else are another series"},
      {"by", "string?", "The key whose values are its points; null for time"},
      {"run_count", "integer", "Its runs, with those that were left out"},
      {"point_count", "integer", "All its points, on which the changes rest"},
      {"latest", "SeriesPoint?", "The last of them"},
      {"noise_percent", "number?", "A point's standard deviation around its level"},
      {"left_out", "SeriesLeftOut", "Runs that are in no point"},
      {"warnings", "[SeriesWarning", "What to know before trusting it"},
      {"change_count", "integer", "All its changes"},
      {"changes", "[SeriesChange", "The newest 100, oldest first"},
      {"points", "[SeriesPoint",
       "If there are more than were asked for: the ends, those beside each change, and evenly "
       "spaced "
       "others"}}},
    {"SeriesSetup",
     {{"id", "integer", "Equal for runs of the same experiment, on any device"},
      {"source", "string", "job, trace or import"},
      {"workload", "string?", "For an import, the tool"},
      {"params", "object", "The runs' parameters"},
      {"command", "string?", "Of a traced program"}}},
    {"SeriesDevice",
     {{"uuid", "string?", "The individual device"},
      {"host", "string?", "Its machine"},
      {"model", "string?", "Its model"},
      {"name", "string?", "As in gpu:0"}}},
    {"SeriesPoint",
     {MARK, {"runs", "integer", "How many it combines"}, {"value", "number", "Their median"}}},
    {"SeriesLeftOut",
     {{"failed", "integer", "Their status is not ok"},
      {"implausible", "integer", "The figure cannot be right, or the output was wrong"},
      {"shared", "integer", "Someone else was using the GPU"},
      {"no_metric", "integer", "They lack the metric"},
      {"no_label", "integer", "They lack the key in by"}}},
    {"SeriesWarning",
     {{"code", "string",
       "may_be_mixed, split, undated, whole_captures, by_parameter, too_short or unsettled"},
      {"message", "string", "With its remedy"}}},
    {"SeriesChange",
     {{"direction", "string", "regression or improvement"},
      {"gradual", "boolean", "A slope fits as well as a step, so no one point is to blame"},
      {"percent", "SeriesPercent", "How far the value moved"},
      {"before", "SeriesLevel", "The old level, with its last point"},
      {"after", "SeriesLevel", "The new level, with its first point"},
      {"range", "SeriesRange", "Where it may truly lie"},
      DIFFERENCES,
      {"base", "integer", "A run that is typical of the old level"},
      {"test", "integer", "And one of the new"},
      {"compare", "string", "The path and query of their comparison"},
      {"message", "string", "All this in a sentence or two"}}},
    {"SeriesPercent",
     {{"value", "number", "Above 0 if it rose"},
      {"low", "number?", "Of its 95 % interval"},
      {"high", "number?", "Of its 95 % interval"}}},
    {"SeriesLevel",
     {MARK,
      {"value", "number", "The geometric mean of the level, without spikes"},
      {"points", "integer", "How many the level has"}}},
    {"SeriesRange",
     {{"from", "SeriesBound",
       "The last point before it. The range holds the place in about 95 % of cases or more"},
      {"to", "SeriesBound", "The first point after it"}}},
    {"SeriesBound", {MARK, {"labels", "object", "All of that run's, such as a build's number"}}},
    {"SeriesDifference",
     {{"kind", "string", "software, board, label, device or tactic"},
      {"key", "string", "Such as env.driver, commit or host; for a tactic, the layer"},
      {"before", "string?", "Null if it was absent"},
      {"after", "string?", "Null if it is absent"},
      {"likely", "boolean",
       "It moved more than once within the range, and these are its values only at the change's "
       "likeliest place"}}},

    {"TacticHistoryPage", {PAGE("TacticHistory")}},
    {"TacticHistory",
     {HEAD,
      {"run_count", "integer", "The runs with tactics that were looked at"},
      {"from", "string", "The first one's date"},
      {"shortened", "boolean", "Runs before the newest 200 sets of tactics were not looked at"},
      {"layer_count", "integer", "The layers that switched, or the one that was asked for"},
      {"layers", "[LayerHistory", "The first 100 of them, by name"}}},
    {"LayerHistory",
     {{"name", "string", "For a built-in workload, the workload's"},
      {"tactic", "string", "Its latest"},
      {"since", "string", "When that began"},
      {"switch_count", "integer", "How often it switched"},
      {"switches", "[TacticSwitch", "The newest 20, oldest first"}}},
    {"TacticSwitch",
     {{"before", "TacticSide", "With the old tactic's last run"},
      {"after", "TacticSide", "With the new one's first"},
      {"percent", "number?", "How far the layer's time rose; a few runs' figure, and no verdict"},
      DIFFERENCES,
      {"compare", "string", "The path and query of those two runs' comparison"}}},
    {"TacticSide",
     {{"tactic", "string", "Its name"},
      {"run", "integer", "The run next to the switch"},
      {"at", "string", "When that was measured"},
      {"device", "SeriesDevice", "And where"},
      {"time_ns", "integer?", "The layer's median in up to three sound runs next to the switch"},
      {"runs", "integer", "For how many runs the tactic held"}}},

    {"SwitchedLayerPage",
     {PAGE("SwitchedLayer"),
      {"complete", "boolean", "False if there were too many runs to read; narrow it with where"}}},
    {"SwitchedLayer",
     {{"layer", "string", "Its name"},
      {"title", "string", "Its set-up in a line"},
      {"setup", "SeriesSetup", "What was run"},
      {"series", "integer", "In how many series it switched, which is on how many devices"},
      {"switches", "integer", "How often in all"},
      {"latest", "LatestSwitch", "The newest switch, by which the list is sorted"}}},
    {"LatestSwitch",
     {{"tactic", "string", "What it switched to"},
      {"run", "integer", "The first run with that"},
      {"at", "string", "When that was measured"},
      {"device", "SeriesDevice", "And where"}}},
    {0},
};
