// Structs as bytes with a checksum, for the processes of one build to exchange. Nothing is stored
// this way. A struct that holds strings or vectors lists its members in `fields_of`.
#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/support/binary.h"
#include "dtrans/sampling.h"

namespace dtrans::cluster {

template <class Value>
concept Flat = std::is_trivially_copyable_v<Value>;

template <class Value>
auto members_of(Value& value) {
  if constexpr (std::is_same_v<const Value, const Logprobs>) {
    return std::tie(value.chosen, value.top);
  } else {
    return Value::fields_of(value);
  }
}

template <class Value>
void write_value(BinaryWriter& out, const Value& value) {
  if constexpr (Flat<Value>) {
    out.write(value);
  } else if constexpr (requires { value.data(); }) {
    out.write(value.size());
    if constexpr (Flat<typename Value::value_type>) {
      out.bytes.append(reinterpret_cast<const char*>(value.data()), std::span(value).size_bytes());
    } else {
      for (const auto& element : value) write_value(out, element);
    }
  } else {
    std::apply([&](const auto&... field) { (write_value(out, field), ...); }, members_of(value));
  }
}

/// These two throw if `bytes` is too short.
void read_bytes(std::string_view& bytes, void* to, std::size_t count);
std::size_t read_count(std::string_view& bytes);

template <class Value>
void read_value(std::string_view& bytes, Value& value) {
  if constexpr (Flat<Value>) {
    read_bytes(bytes, &value, sizeof value);
  } else if constexpr (requires { value.data(); }) {
    value.resize(read_count(bytes));
    if constexpr (Flat<typename Value::value_type>) {
      read_bytes(bytes, value.data(), std::span(value).size_bytes());
    } else {
      for (auto& element : value) read_value(bytes, element);
    }
  } else {
    std::apply([&](auto&... field) { (read_value(bytes, field), ...); }, members_of(value));
  }
}

/// The checksum also covers dtrans's version, so that ranks of another one are refused.
std::string add_checksum(std::string bytes);
std::optional<std::string_view> strip_checksum(std::string_view packet);

template <class Message>
std::string pack(const Message& message) {
  BinaryWriter out;
  write_value(out, message);
  return add_checksum(std::move(out.bytes));
}

/// Null if its checksum fails.
template <class Message>
std::optional<Message> unpack(std::string_view packet) {
  std::optional<std::string_view> bytes = strip_checksum(packet);
  if (!bytes) return std::nullopt;
  Message message;
  read_value(*bytes, message);
  return message;
}

/// For arguments, and for the streams that mpirun forwards. Other text gives an empty packet.
std::string to_hex(std::string_view packet);
std::string from_hex(std::string_view text);

template <class Message>
std::string line_of(const Message& message) {
  return to_hex(pack(message)) + "\n";
}

}  // namespace dtrans::cluster
