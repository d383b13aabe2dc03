// The library's results as JSON, which is the same for the command and for Python.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "dtrans/estimate.h"
#include "dtrans/session.h"
#include "dtrans/verify.h"

namespace dtrans::fields {

using JsonObject = nlohmann::ordered_json;

template <class Value>
JsonObject or_null(const std::optional<Value>& value) {
  return value ? JsonObject(*value) : JsonObject();
}

JsonObject to_json(const Resources& resources);
/// The range's two ends, or null.
JsonObject to_json(const std::optional<Range>& range);
JsonObject to_json(const AcceleratorReport& report);
JsonObject to_json(const Generation& generation, const GenerateOptions& options);
JsonObject to_json(const ModelInfo& info);
JsonObject to_json(const Estimate& it);
JsonObject to_json(const Exploration& it);
JsonObject to_json(const Verification& it, Device device);

/// The commit, if the model is from the hub.
void add_revision(const ModelInfo& info, JsonObject& fields);

/// On one line. Bytes that are not UTF-8, as a file's name may have, become U+FFFD.
std::string dump(const JsonObject& object);

}  // namespace dtrans::fields
