// Each command's name, help and options.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/arguments.h"

namespace dtrans::cli {

/// Parsing with `app` then fills in `arguments`.
void add_subcommands(CLI::App& app, Arguments& arguments);

}  // namespace dtrans::cli
