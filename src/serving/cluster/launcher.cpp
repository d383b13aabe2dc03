#include "serving/cluster/launcher.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/support/fail.h"
#include "base/support/process.h"

namespace dtrans::cluster {
namespace {

// The card's number is there for `ps` to show.
std::vector<std::string> rank_command(const std::filesystem::path& program, const Card& card,
                                      const RankConfig& config) {
  return {program, "rank", fmt::format("card{}", card.number), to_hex(pack(config))};
}

}  // namespace

void exec_with_parent_death_signal(std::vector<std::string> command) {
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  const std::vector<char*> arguments = null_terminated(command);
  ::execv(arguments[0], arguments.data());
  fail_with_errno("run", command[0]);
}

bool needs_mpi(std::span<const Card> cards) { return cards.size() > 1 || cards[0].is_remote; }

std::unique_ptr<Child> start_ranks(const std::filesystem::path& program, const Mpirun& mpirun,
                                   std::span<const Card> cards,
                                   std::span<const RankConfig> configs) {
  if (!needs_mpi(cards))
    return std::make_unique<Child>(rank_command(program, cards[0], configs[0]));

  std::vector<std::string> command = {program, "rank", std::string(kExecFlag), mpirun.path};
  std::ranges::move(mpirun.flags(), std::back_inserter(command));
  command.insert(command.end(), {"--stdin", std::to_string(cards.size() - 1)});
  for (std::size_t rank = 0; rank < cards.size(); ++rank) {
    if (rank > 0) command.emplace_back(":");
    command.insert(command.end(), {"-np", "1", "--host", cards[rank].host});
    std::ranges::move(rank_command(program, cards[rank], configs[rank]),
                      std::back_inserter(command));
  }
  const bool is_on_one_host = std::ranges::none_of(cards, &Card::is_remote);
  // Two mpiruns race to make the folder that they would share, and the loser exits. Other hosts
  // might lack a place for this one, so there the loser is launched again.
  auto scratch = is_on_one_host ? std::make_unique<TemporaryFolder>() : nullptr;
  const std::vector<std::string> settings = mpirun.settings(scratch ? scratch->path() : "");
  return std::make_unique<Child>(command, settings, std::move(scratch));
}

}  // namespace dtrans::cluster
