#include "api/shapes.h"

const struct ks_shape ks_model_shapes[] = {
    {"Model",
     {{"source", "string", "stored, or folder for a file in a model folder, which is not read"},
      {"names", "[string", "What a job may call a stored one besides its id"},
      {"id", "string?", "Of a stored one: sha256: and the hash of its content"},
      {"path", "string?", "Of one in a model folder: what a job calls it"},
      {"file", "string?", "What its sender called the file"},
      {"bytes", "integer?", "Of all its files if it is stored, and else of that one"},
      {"created_at", "string?", "When it was stored"},
      {"files", "array?", "path, bytes and sha256 of each"},
      {"inputs", "array?",
       "name, type and dims of each. An open dimension is its name or \"\", and dims is null where "
       "the file gives no rank"},
      {"outputs", "array?", "The same"},
      {"precision", "string?", "The floating-point type of most of its weights"},
      {"quantized", "boolean?", "Whether it has quantising operators"},
      {"opset", "integer?", "The version of the standard operators"},
      {"nodes", "integer?", "Operators, with those of subgraphs and functions"},
      {"parameters", "integer?", "Elements of its weights and constants"},
      {"producer", "string?", "The program that wrote it"}}},
    {"RemovedModel", {{"id", "string", "The model's"}, {"removed", "boolean", "Always true"}}},
    {0},
};
