// Running other programs, without a shell.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dtrans/types.h"

namespace dtrans {

/// Looks in $PATH.
std::optional<std::filesystem::path> find_program(const std::string& name);

/// Runs `command` in `folder`, adds all that it prints to `log`, and says whether it succeeded.
/// Calls `while_waiting` several times a second. Cancelling ends it and all that it started.
bool run_process(const std::vector<std::string>& command, const std::filesystem::path& folder,
                 const std::filesystem::path& log, const Monitor& monitor,
                 const std::function<void()>& while_waiting = nullptr);

/// The array that `exec` takes. It points into `strings`.
std::vector<char*> null_terminated(std::vector<std::string>& strings);

}  // namespace dtrans
