// Starts a replica's ranks: with mpirun, unless it is one card on this host.
#pragma once

#include <memory>

#include "serving/cluster/child.h"
#include "serving/cluster/hosts.h"
#include "serving/cluster/messages.h"
#include "serving/cluster/mpirun.h"

namespace dtrans::cluster {

/// With this first argument, `dtrans rank` execs the command that follows, which then gets SIGTERM
/// when the supervisor dies.
inline constexpr std::string_view kExecFlag = "--become";
[[noreturn]] void exec_with_parent_death_signal(std::vector<std::string> command);

bool needs_mpi(std::span<const Card> cards);

std::unique_ptr<Child> start_ranks(const std::filesystem::path& program, const Mpirun& mpirun,
                                   std::span<const Card> cards,
                                   std::span<const RankConfig> configs);

}  // namespace dtrans::cluster
