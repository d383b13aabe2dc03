// Starts a replica's ranks: with mpirun, unless it is one card on this host.
#pragma once

#include <memory>

#include "serving/cluster/child.h"
#include "serving/cluster/hosts.h"
#include "serving/cluster/messages.h"

namespace dtrans::cluster {

/// A first argument of `dtrans rank`: it becomes the command after it, which then ends with the
/// supervisor.
inline constexpr std::string_view kBecome = "--become";
[[noreturn]] void become(std::vector<std::string> command);

bool needs_mpi(std::span<const Card> cards);

/// Throws, saying what to install, if there is none.
std::filesystem::path find_mpirun();

std::unique_ptr<Child> start_ranks(const std::filesystem::path& program,
                                   std::span<const Card> cards, std::span<const Plan> plans);

}  // namespace dtrans::cluster
