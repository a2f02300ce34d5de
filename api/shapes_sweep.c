#include "api/shapes.h"

const struct ks_shape ks_sweep_shapes[] = {
    {"Comparison",
     {{"pairs", "[Pair", "One for each point"},
      {"on", "[string", "The keys paired on"},
      {"unpaired", "[object", "run, side and key of runs with no counterpart"},
      {"superseded", "[object", "run, side and the newer run, by"},
      {"summary", "Summary", "Of all pairs"},
      {"findings", "[Finding", "About the whole"}}},
    {0},
};
