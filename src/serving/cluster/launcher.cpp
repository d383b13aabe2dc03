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

// A user's own settings win.
std::vector<std::string> mpi_settings(bool is_on_one_host) {
  std::vector<std::string> settings = {
      // Otherwise mpirun takes a second to say that a rank has died.
      "OMPI_MCA_odls_base_sigkill_timeout=0",
      // Containers forbid reading another process's memory, and a dead one's cannot be read.
      "OMPI_MCA_btl_vader_single_copy_mechanism=none",
      // So that killing mpirun ends its ssh, which ends the remote daemon.
      "OMPI_MCA_orte_leave_session_attached=1", "OMPI_MCA_plm_rsh_no_tree_spawn=1",
      // Replicas are job steps that share nodes.
      "SLURM_OVERLAP=1"};
  // Looking for networks takes longer than all the rest of a launch.
  if (is_on_one_host) {
    settings.insert(settings.end(), {"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader",
                                     "OMPI_MCA_osc=^ucx", "OMPI_MCA_plm=isolated"});
  }
  return settings;
}

}  // namespace

void exec_with_parent_death_signal(std::vector<std::string> command) {
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  const std::vector<char*> arguments = null_terminated(command);
  ::execv(arguments[0], arguments.data());
  fail_with_errno("run", command[0]);
}

bool needs_mpi(std::span<const Card> cards) { return cards.size() > 1 || cards[0].is_remote; }

std::filesystem::path find_mpirun() {
  for (const char* const name : {"mpirun.openmpi", "mpirun"}) {
    if (const auto found = find_program(name)) return *found;
  }
  fail(ErrorKind::not_found,
       "several cards or hosts need Open MPI's mpirun on the PATH (on Debian, openmpi-bin)");
}

std::unique_ptr<Child> start_ranks(const std::filesystem::path& program,
                                   std::span<const Card> cards,
                                   std::span<const RankConfig> configs) {
  if (!needs_mpi(cards))
    return std::make_unique<Child>(rank_command(program, cards[0], configs[0]));

  std::vector<std::string> command = {program,
                                      "rank",
                                      std::string(kExecFlag),
                                      find_mpirun(),
                                      "--allow-run-as-root",
                                      "--oversubscribe",
                                      "--bind-to",
                                      "none",
                                      "--stdin",
                                      std::to_string(cards.size() - 1)};
  for (std::size_t rank = 0; rank < cards.size(); ++rank) {
    if (rank > 0) command.emplace_back(":");
    command.insert(command.end(), {"-np", "1", "--host", cards[rank].host});
    std::ranges::move(rank_command(program, cards[rank], configs[rank]),
                      std::back_inserter(command));
  }
  const bool is_on_one_host = std::ranges::none_of(cards, &Card::is_remote);
  std::vector<std::string> settings = mpi_settings(is_on_one_host);
  // Two mpiruns race to make the folder that they would share, and the loser exits. Other hosts
  // might lack a place for this one, so there the loser is launched again.
  auto scratch = is_on_one_host ? std::make_unique<TemporaryFolder>() : nullptr;
  if (scratch) settings.push_back("OMPI_MCA_orte_tmpdir_base=" + scratch->path().string());
  return std::make_unique<Child>(command, settings, std::move(scratch));
}

}  // namespace dtrans::cluster
