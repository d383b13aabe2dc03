// The kinds of value that an option takes, each with its checks.
#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <limits>
#include <sstream>

#include "base/support/spelling.h"
#include "base/support/strings.h"
#include "base/support/utf8.h"
#include "cli/hints.h"

namespace dtrans::cli {

inline constexpr std::uint64_t kLargestCount = std::numeric_limits<std::int32_t>::max();

// CLI11 would read "010" as octal and wrap "-1" round.
template <class Number, class Store>
CLI::Option* add_number(CLI::App& command, const std::string& flags, const std::string& help,
                        Number least, Number most, Store store) {
  const auto parse = [=](const std::string& text) {
    const std::optional<Number> number = parse_number<Number>(text);
    if (!number || !(*number >= least && *number <= most)) {
      throw CLI::ValidationError(fmt::format(
          "{} must be a {} from {} to {}, not {}", flags.substr(0, flags.find(',')),
          std::is_integral_v<Number> ? "whole number" : "number", least, most, quote(text)));
    }
    store(*number);
  };
  return command.add_option_function<std::string>(flags, parse, help)
      ->type_name(std::is_integral_v<Number> ? "N" : "X");
}

template <class Target>
CLI::Option* add_count(CLI::App& command, const std::string& flags, Target& target,
                       std::uint64_t least, const std::string& help) {
  return add_number(command, flags, help, least, kLargestCount,
                    [&target](std::uint64_t count) { target = count; });
}

/// Makes these names the option's type, for its help and for `grammar_of`.
inline CLI::Option* offer(CLI::Option& option, const std::vector<std::string>& names) {
  return option.type_name(fmt::format("{}", fmt::join(names, "|")));
}

template <class Choice, class Store>
CLI::Option* add_choices(CLI::App& command, const std::string& flag,
                         const std::vector<Choice>& choices, const std::string& help, Store store) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const Choice choice : choices) names.emplace_back(name_of(choice));
  const auto parse = [=](const std::string& text) {
    for (const Choice choice : choices) {
      if (name_of(choice) != text) continue;
      store(choice);
      return;
    }
    throw CLI::ValidationError(fmt::format("{} {} is not available{}; choose from {}", flag,
                                           quote(text), suggestion_for(text, names),
                                           fmt::join(names, ", ")));
  };
  return offer(*command.add_option_function<std::string>(flag, parse, help), names);
}

template <class Choice>
void add_choice(CLI::App& command, const std::string& flag, Choice& target,
                const std::vector<Choice>& choices, const std::string& help) {
  add_choices(command, flag, choices, help, [&target](Choice choice) { target = choice; });
}

template <class Target>
CLI::Option* add_path(CLI::App& command, const std::string& flags, Target& target,
                      const std::string& help) {
  const auto store = [&target, flags](const std::string& path) {
    if (path.empty()) throw CLI::ValidationError(flags + " needs a name");
    target = path;
  };
  return command.add_option_function<std::string>(flags, store, help)->type_name("FILE");
}

template <class Store>
void add_repeated(CLI::App& command, const std::string& flag, const std::string& type,
                  const std::string& help, Store store) {
  command.add_option_function<std::string>(flag, store, help)->type_name(type)->trigger_on_parse();
}

inline Grammar grammar_of(const CLI::App& app) {
  Grammar grammar;
  const auto add = [&](const std::string& name, const CLI::App& command) {
    for (const CLI::Option* option : command.get_options()) {
      std::vector<std::string> choices;
      std::istringstream type(option->get_type_name());
      for (std::string choice; std::getline(type, choice, '|');) choices.push_back(choice);
      if (choices.size() == 1) choices.clear();
      for (const std::string& flag : option->get_lnames()) grammar[name]["--" + flag] = choices;
    }
  };
  add("", app);
  for (const CLI::App* command : app.get_subcommands(nullptr)) add(command->get_name(), *command);
  return grammar;
}

}  // namespace dtrans::cli
