// What several commands do alike.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "cli/arguments.h"

namespace dtrans::cli {

using JsonObject = nlohmann::ordered_json;

void write_json(const JsonObject& object);

/// From -p or -f; empty if neither was given.
std::string read_text(const Arguments& arguments);

/// With progress, and a word if the weights were converted.
Model load_model(const Arguments& arguments);

/// With a random seed, which is printed, if one is needed and none was given.
Sampling choose_sampling(const Arguments& arguments);

EstimateOptions estimate_options(const Arguments& arguments);

JsonObject to_json(const Resources& resources);
/// Its ends, or null.
JsonObject to_json(const std::optional<Range>& range);
JsonObject to_json(const Generation& generation);

/// Such as "int8 on cpu, avx512, 2 threads".
std::string describe_device(const Arguments& arguments, const Model& model, const Session& session);

std::uint64_t random_seed();

}  // namespace dtrans::cli
