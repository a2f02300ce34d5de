#include "api/shapes.h"

#define IDENTITY \
    {"uuid", "string?", "Of the GPU"}, {"host", "string?", "Where it ran last"}, \
        {"name", "string?", "What that machine calls it, such as gpu:0"}, \
    { \
        "model", "string?", "Of the GPU" \
    }
#define STANDING \
    {"verdict", "string", "outlier, healthy or cannot_tell"}, \
        {"reason", "string?", \
         "For cannot_tell: no_peers, few_peers, few_runs, no_usable_runs, last_run_failed, " \
         "may_be_mixed, erratic, imprecise or within_spread"}, \
        {"group", "integer?", "The id of the group of peers that the figures are from"}, \
        {"setup", "string", "That group's set-up in words"}, \
        {"runs", "[integer", "The runs that were used, oldest first"}, \
        {"measured_at", "string", "Of the latest"}, \
        {"time_ns", "number?", "The GPU's typical time; for throughput, an item's"}, \
        {"slowdown_percent", "number?", "Above the group's median; negative if it is faster"}, \
        {"low_percent", "number?", "The 90 % interval of that"}, \
        {"high_percent", "number?", "Its upper end"}, \
        {"score", "number?", "The slowdown in MADs times 0.6745; null if the MAD is 0"}, \
    { \
        "comparison", "string?", "The path that explains a typical run against a typical peer's" \
    }

const struct ks_shape ks_fleet_shapes[] = {
    {"Fleet",
     {{"since", "string?", "The start of the window; null if no run matches"},
      {"until", "string?", "Its end: the newest run that matches"},
      {"runs", "integer", "The most that were used of one GPU in one set-up"},
      {"threshold_percent", "number", "The least slowdown that matters"},
      {"pending", "integer", "Stored runs that are not in the index yet, and so not counted"},
      {"summary", "FleetSummary", "Of all the GPUs, whatever the page shows"},
      {"groups", "[PeerGroup",
       "Up to 100: those with outliers, then the largest; and the one that was asked for"},
      {"outliers", "[Outlier", "Up to 100, the slowest first"},
      {"items", "[RankedGpu",
       "A page of the ranking: outliers, then the rest, the slowest first. Each GPU has the "
       "figures of the set-up that decides its verdict"},
      {"next", "string?", "The cursor of the next page"}}},
    {"FleetSummary",
     {{"message", "string", "The answer in words"},
      {"gpus", "integer", "With a run in the window"},
      {"outliers", "integer", "Of those"},
      {"healthy", "integer", "Of those"},
      {"cannot_tell", "integer", "The rest"},
      {"no_peers", "integer", "Of the rest: those that share no set-up with another GPU"},
      {"groups", "integer", "All groups, listed or not"}}},
    {"PeerGroup",
     {{"id", "integer", "Its place among the groups, from 1. New runs can change it"},
      {"title", "string", "The set-up in words"},
      {"setup", "object", "source, workload and params"},
      {"model", "string?", "Of its GPUs"},
      {"software", "object", "The environment that they share"},
      {"method", "object", "What their runs timed; runs that timed something else are no peers"},
      {"metric", "string", "What was compared"},
      {"bound", "string?", "What limits the set-up: compute, memory or link; null if not known"},
      {"gpus", "integer", "In the group"},
      {"judged", "integer", "Of those, with enough runs and peers"},
      {"outliers", "integer", "Of those"},
      {"median_ns", "number?", "Of the GPUs' typical times"},
      {"mad_percent", "number?", "Their median absolute deviation from it, not scaled"},
      {"noise_percent", "number?", "The standard deviation of one GPU's runs"},
      {"limit_percent", "number?", "About the least slowdown that would be named here"},
      {"mixed_by", "string?",
       "The label, or file, in which imports with no parameters differ. None of them is then "
       "judged"},
      {"typical_run", "integer?", "A middling run of the GPU nearest to the median"}}},
    {"RankedGpu",
     {{"rank", "integer", "From 1, before gpu and verdict narrow the list"},
      IDENTITY,
      STANDING,
      {"message", "string", "The verdict in words, with the remedy for cannot_tell"},
      {"slow", "[string", "Which of compute, memory and link are slow"},
      {"sm_mhz", "number?", "The median over those runs"},
      {"power_w", "number?", "The same"},
      {"temperature_c", "number?", "The same"},
      {"throttle", "string?", "What held the clocks down in the latest of them that was held"}}},
    {"Outlier",
     {IDENTITY,
      {"message", "string", "How slow it is, in what, and what was unusual meanwhile"},
      {"slowdown_percent", "number", "In its worst set-up"},
      {"comparison", "string?", "The path of that set-up's explained comparison"},
      {"slow", "[string", "Which of compute, memory and link are slow"},
      {"compute", "FleetResource", "From the set-ups that arithmetic limits"},
      {"memory", "FleetResource", "From those that the GPU's memory limits"},
      {"link", "FleetResource", "From copies to and from the host"},
      {"setups", "[OutlierSetup", "Up to 20, the worst first"}}},
    {"FleetResource",
     {{"verdict", "string",
       "slow, healthy, cannot_tell, not_measured, or follows_clock where a low SM clock is enough "
       "to explain the slowdown"},
      {"slowdown_percent", "number?", "In the set-up that decides it"}}},
    {"OutlierSetup",
     {STANDING,
      {"run", "integer?", "A typical one of those runs"},
      {"peer_run", "integer?", "The typical peer's, which comparison sets it against"},
      {"bound", "string?", "As its group's"},
      {"sm_mhz", "BesidePeers", "The multiprocessors' clock"},
      {"power_w", "BesidePeers", "The board's draw"},
      {"temperature_c", "BesidePeers", "Of the GPU"},
      {"throttled_share", "BesidePeers",
       "Of the runs with telemetry, those in which the clocks were held down; the peers' mean"},
      {"throttle", "string?", "What held them down in the latest such run"},
      {"differences", "[PeerDifference",
       "The board's settings and the labels that are not as the typical peer's"},
      {"same_tactics", "boolean?", "Whether it ran the tactics that the typical peer did"}}},
    {"BesidePeers",
     {{"value", "number?", "The median over the GPU's runs"},
      {"peers", "number?", "The median over the group's GPUs that are no outliers"}}},
    {"PeerDifference",
     {{"key", "string", "As a selector names it, such as env.pcie_width"},
      {"value", "string?", "The GPU's"},
      {"peer", "string?", "The typical peer's"}}},
    {0},
};
