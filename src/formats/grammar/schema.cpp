#include "formats/grammar/schema.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/support/fail.h"
#include "base/support/json.h"
#include "base/support/utf8.h"
#include "formats/grammar/patterns.h"

namespace dtrans::grammar {
namespace {

using Names = std::set<std::string_view>;

// A keyword that none of these lists has is an annotation, as the standard says.
const Names kUnenforced = {"not",
                           "if",
                           "dependentRequired",
                           "dependentSchemas",
                           "dependencies",
                           "contains",
                           "propertyNames",
                           "patternProperties",
                           "additionalItems",
                           "unevaluatedItems",
                           "minProperties",
                           "$dynamicRef",
                           "$recursiveRef",
                           "unevaluatedProperties"};
// Each of these settles the value alone.
const Names kAlone = {"$ref", "const", "enum", "anyOf", "oneOf", "allOf"};
const Names kOfOneType = {"properties",      "required", "additionalProperties",
                          "maxProperties",   "items",    "prefixItems",
                          "minItems",        "maxItems", "minLength",
                          "maxLength",       "pattern",  "multipleOf",
                          "minimum",         "maximum",  "exclusiveMinimum",
                          "exclusiveMaximum"};

// The keywords whose values are schemas.
const Names kHoldOne = {"items", "additionalProperties"};
const Names kHoldList = {"anyOf", "oneOf", "allOf", "prefixItems"};
const Names kHoldNamed = {"properties", "$defs", "definitions"};

[[noreturn]] void refuse(const Json& value, std::string_view why) {
  try {
    value.reject(why);
  } catch (const Error& error) {
    throw Error(ErrorKind::unsupported, error.what());
  }
}

bool has_type(const Json& value, const Json& types) {
  if (types.is_array())
    return std::ranges::any_of(types.elements(),
                               [&](const Json& it) { return has_type(value, it); });
  const std::string& type = types.string();
  if (value.is_string()) return type == "string";
  if (value.is_boolean()) return type == "boolean";
  if (value.is_array()) return type == "array";
  if (value.is_object()) return type == "object";
  if (value.is_null()) return type == "null";
  return type == "number" ||
         (type == "integer" && value.text().find_first_of(".eE") == std::string::npos);
}

void check_alone(const Json& schema, std::string_view keyword) {
  const bool lists_values = keyword == "enum" || keyword == "const";
  for (const auto& [key, value] : schema.members()) {
    const bool constrains = kAlone.contains(key) || kOfOneType.contains(key) || key == "type";
    if (key == keyword || !constrains) continue;
    const std::vector<Json> values =
        keyword == "enum" ? schema["enum"].elements() : std::vector{schema[keyword]};
    const Json& types = value;
    if (lists_values && key == "type" &&
        std::ranges::all_of(values, [&](const Json& it) { return has_type(it, types); }))
      continue;
    refuse(value, fmt::format("cannot be enforced beside {}", keyword));
  }
}

void check_object(const Json& schema) {
  for (const Json& name : schema["required"].elements()) {
    if (!schema["properties"].has(name.string()))
      refuse(schema["required"], "can only name keys that are in properties");
  }
}

void check_keyword(const Json& schema, std::string_view key, const Json& value) {
  // A bound is unrolled into the grammar.
  constexpr std::uint64_t kLargestBound = 100'000;
  if (kUnenforced.contains(key) || (key == "uniqueItems" && value.boolean()))
    refuse(value, "is a keyword that dtrans cannot enforce");
  if (kAlone.contains(key)) check_alone(schema, key);
  if (kOfOneType.contains(key) && !schema.has("type") && !schema.has("properties") &&
      !schema.has("items"))
    refuse(value, "needs a type beside it");
  if (key == "allOf" && value.elements().size() != 1) refuse(value, "can only have one schema");
  if (key == "$ref" && value.string() != "#" && !value.string().starts_with("#/$defs/") &&
      !value.string().starts_with("#/definitions/"))
    refuse(value, "can only point to #, or into its $defs or definitions");
  if (key == "items" && value.is_array()) refuse(value, "cannot be a list; use prefixItems");
  if (key == "pattern" || key == "format") std::ignore = value.string();
  if (key == "pattern" && schema.has("format")) refuse(value, "cannot be enforced beside format");
  if (key.ends_with("Length") || key == "minItems" || key == "maxItems" || key == "maxProperties") {
    if (kOfOneType.contains(key)) std::ignore = value.whole(0, kLargestBound);
  }
}

void check(const Json& schema) {
  if (schema.is_boolean()) return;
  if (!schema.is_object()) schema.reject("must be a schema, which is an object");
  check_object(schema);
  for (const auto& [key, value] : schema.members()) {
    check_keyword(schema, key, value);
    if (kHoldOne.contains(key)) check(value);
    if (kHoldList.contains(key)) std::ranges::for_each(value.elements(), check);
    if (!kHoldNamed.contains(key)) continue;
    for (const auto& [name, member] : value.members()) check(member);
  }
}

void rewrite_patterns(nlohmann::ordered_json& schema, const PatternTest& can_follow) {
  if (!schema.is_object()) return;
  for (const auto& [key, value] : schema.items()) {
    if (kHoldOne.contains(key)) rewrite_patterns(value, can_follow);
    if (!kHoldList.contains(key) && !kHoldNamed.contains(key)) continue;
    for (auto& member : value) rewrite_patterns(member, can_follow);
  }
  if (const std::string dates = pattern_for(schema.value("format", "")); !dates.empty()) {
    schema.erase("format");
    schema["pattern"] = dates;
  }
  if (!schema.contains("pattern")) return;
  const std::string given = schema["pattern"];
  schema["pattern"] = rewrite_regex(given);
  if (!can_follow(schema["pattern"].dump())) {
    fail(ErrorKind::unsupported,
         "the pattern {} cannot be enforced: it is too large, or needs a lookaround, or a "
         "character that JSON escapes",
         quote(given));
  }
}

}  // namespace

std::string make_enforceable(std::string_view schema, const PatternTest& can_follow) {
  constexpr std::size_t kLongestSchema = 64 << 10;
  if (schema.size() > kLongestSchema)
    fail(ErrorKind::limit, "the schema is longer than the limit of {} KiB", kLongestSchema >> 10);
  check(Json::parse(schema, "the schema"));
  auto mended = nlohmann::ordered_json::parse(schema);
  rewrite_patterns(mended, can_follow);
  return mended.dump();
}

}  // namespace dtrans::grammar
