// Results as JSON and as words, where several commands give them alike.
#pragma once

#include <string>

#include "cli/arguments.h"
#include "fields/fields.h"

namespace dtrans::cli {

using fields::add_revision;
using fields::JsonObject;
using fields::or_null;
using fields::to_json;

void write_json(const JsonObject& object);
/// Writes `fields` with --json, and otherwise `text`.
void write_either(const Arguments& arguments, const JsonObject& fields, std::string_view text);

/// "fits", or what the FPGA has too little of.
std::string describe_fit(const Resources& used, const Resources& available);

/// Such as "int8 on cpu, avx512, 2 threads".
std::string describe_device(const Arguments& arguments, const Model& model, const Session& session);

}  // namespace dtrans::cli
