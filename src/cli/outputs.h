// Results as JSON and as words, where several commands give them alike.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "cli/arguments.h"

namespace dtrans::cli {

using JsonObject = nlohmann::ordered_json;

/// Bytes that are not UTF-8, as a file's name may have, become U+FFFD.
void write_json(const JsonObject& object);
/// The first with --json, and otherwise the second.
void write_either(const Arguments& arguments, const JsonObject& fields, std::string_view text);

template <class Value>
JsonObject or_null(const std::optional<Value>& value) {
  return value ? JsonObject(*value) : JsonObject();
}

JsonObject to_json(const Resources& resources);
/// Its ends, or null.
JsonObject to_json(const std::optional<Range>& range);
JsonObject to_json(const AcceleratorReport& report);
JsonObject to_json(const Generation& generation, const GenerateOptions& options);

/// The commit, if the model is from the hub.
void add_revision(const ModelInfo& info, JsonObject& fields);

/// "fits", or what the FPGA has too little of.
std::string describe_fit(const Resources& used, const Resources& available);

/// Such as "int8 on cpu, avx512, 2 threads".
std::string describe_device(const Arguments& arguments, const Model& model, const Session& session);

}  // namespace dtrans::cli
