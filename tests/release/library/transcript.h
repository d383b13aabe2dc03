// Printing values a line at a time, to compare with what the release printed.
#pragma once

#include <iostream>
#include <optional>
#include <ranges>
#include <string_view>
#include <utility>

#include "dtrans/dtrans.h"

namespace user {

inline const char* name_of(dtrans::ErrorKind kind) {
  using dtrans::ErrorKind;
  switch (kind) {
    case ErrorKind::invalid_argument: return "invalid_argument";
    case ErrorKind::not_found: return "not_found";
    case ErrorKind::bad_input: return "bad_input";
    case ErrorKind::unsupported: return "unsupported";
    case ErrorKind::limit: return "limit";
    case ErrorKind::network: return "network";
    case ErrorKind::io: return "io";
    case ErrorKind::cancelled: return "cancelled";
    case ErrorKind::device: return "device";
    case ErrorKind::corrupt: return "corrupt";
    default: return "a later kind";
  }
}

inline const char* name_of(dtrans::Progress::Unit unit) {
  using Unit = dtrans::Progress::Unit;
  switch (unit) {
    case Unit::bytes: return "bytes";
    case Unit::tokens: return "tokens";
    case Unit::files: return "files";
    case Unit::requests: return "requests";
    case Unit::steps: return "steps";
    default: return "a later unit";
  }
}

/// Quotes text, and escapes all but ASCII: a random model writes any bytes.
inline void print_text(std::string_view text) {
  std::cout << '"';
  for (const unsigned char byte : text) {
    if (byte >= ' ' && byte <= '~') {
      std::cout << byte;
    } else {
      std::cout << '\\' << std::oct << static_cast<int>(byte) << std::dec;
    }
  }
  std::cout << '"';
}

template <class T>
void print(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    std::cout << name_of(value);
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    print_text(value);
  } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
    print_text(value.native());
  } else if constexpr (requires { value.has_value(); }) {
    value ? print(*value) : void(std::cout << "none");
  } else if constexpr (requires { value.second; }) {
    std::cout << value.first << '=' << value.second;
  } else if constexpr (std::ranges::range<T>) {
    std::cout << '[';
    for (const char* gap = ""; const auto& element : value) {
      std::cout << std::exchange(gap, " ");
      print(element);
    }
    std::cout << ']';
  } else {
    std::cout << value;
  }
}

template <class... Values>
void show(std::string_view label, const Values&... values) {
  std::cout << label << ':';
  ((std::cout << ' ', print(values)), ...);
  std::cout << '\n';
}

/// The kind of error that `call` throws, if any. Its words are free to change.
template <class Call>
std::optional<dtrans::ErrorKind> error_of(const Call& call) {
  try {
    call();
  } catch (const dtrans::Error& error) {
    return error.kind();
  }
  return std::nullopt;
}

inline dtrans::Model tiny_model(const std::string& name,
                                const std::string& tokenizer = "tokenizers/gpt2/tokenizer.json") {
  return dtrans::Model::load("models/" + name, {.tokenizer = tokenizer});
}

void show_enumerators();
void show_defaults();
void show_field_order();
void use_models(const std::filesystem::path& out);
void use_sessions();
void use_chat();
void use_batches(const std::filesystem::path& out);
void use_accelerator(const std::filesystem::path& out);

}  // namespace user
