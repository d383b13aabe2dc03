#include "serving/cluster/mpirun.h"

#include <dlfcn.h>

#include <algorithm>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/process.h"
#include "base/support/strings.h"
#include "base/support/temporary_folder.h"
#include "base/support/text_file.h"
#include "serving/cluster/ring.h"

namespace dtrans::cluster {
namespace {

// From "mpirun (Open MPI) 4.1.4", "mpirun (OpenRTE) 4.1.4" or "Open MPI v5.0.11, package: ...".
int major_version_in(std::string_view text) {
  for (const std::string_view before : {"(Open MPI) ", "(OpenRTE) ", "Open MPI v"}) {
    if (const std::size_t at = text.find(before); at != std::string_view::npos)
      return leading_number<int>(text.substr(at + before.size())).value_or(0);
  }
  return 0;
}

int version_of(const std::filesystem::path& mpirun) {
  const TemporaryFolder folder;
  const std::filesystem::path log = folder.path() / "version";
  if (!run_process({std::filesystem::absolute(mpirun), "--version"}, folder.path(), log, {}))
    return 0;
  return major_version_in(read_text_file(log));
}

// 0 if the module is not there, which the ranks will then report.
int library_version() {
  void* const handle = ::dlopen(kRingModule, RTLD_LAZY | RTLD_LOCAL);
  void* const describe = handle != nullptr ? ::dlsym(handle, kDescribeMpi) : nullptr;
  return describe != nullptr ? major_version_in(reinterpret_cast<DescribeMpi>(describe)()) : 0;
}

}  // namespace

// Under another version's mpirun, each rank would believe that it is alone.
Mpirun Mpirun::find(bool ranks_load_mpi) {
  const int wanted = ranks_load_mpi ? library_version() : 0;
  std::vector<Mpirun> others;
  for (const char* const name : {"mpirun.openmpi", "mpirun"}) {
    const auto path = find_program(name);
    if (!path) continue;
    others.push_back({*path, version_of(*path)});
    if (wanted == 0 || others.back().version == wanted) return others.back();
  }
  if (others.empty()) {
    fail(ErrorKind::not_found,
         "several cards or hosts need Open MPI's mpirun on the PATH (on Debian, openmpi-bin)");
  }
  if (const auto unknown = std::ranges::find(others, 0, &Mpirun::version); unknown != others.end())
    return *unknown;
  fail(ErrorKind::not_found,
       "dtrans uses the library of Open MPI {}, but {} is of version {}; put the right mpirun "
       "first on the PATH",
       wanted, quote_path(others.back().path), others.back().version);
}

std::vector<std::string> Mpirun::flags() const {
  std::vector<std::string> flags = {"--allow-run-as-root", "--oversubscribe", "--bind-to", "none"};
  // Otherwise version 5 holds back part of a line, and may then put it on the other stream.
  if (version >= 5) flags.insert(flags.end(), {"--output", ":raw"});
  return flags;
}

std::vector<std::string> Mpirun::settings(const std::filesystem::path& scratch) const {
  std::vector<std::string> settings;
  const auto set = [&](std::string_view name_in_4, std::string_view name_in_5,
                       std::string_view value) {
    const std::string_view name = version >= 5 ? name_in_5 : name_in_4;
    if (!name.empty()) settings.push_back(fmt::format("{}={}", name, value));
  };
  // Otherwise mpirun takes a second to say that a rank has died.
  set("OMPI_MCA_odls_base_sigkill_timeout", "", "0");
  // Containers forbid reading another process's memory, and a dead one's cannot be read.
  set("OMPI_MCA_btl_vader_single_copy_mechanism", "", "none");
  set("", "OMPI_MCA_smsc", "^cma,knem,xpmem");
  // So that killing mpirun ends its ssh, which ends the remote daemon.
  set("OMPI_MCA_orte_leave_session_attached", "PRTE_MCA_prte_leave_session_attached", "1");
  set("OMPI_MCA_plm_rsh_no_tree_spawn", "PRTE_MCA_plm_ssh_no_tree_spawn", "1");
  // Replicas are job steps that share nodes.
  settings.emplace_back("SLURM_OVERLAP=1");
  if (scratch.empty()) return settings;

  // Looking for networks takes longer than all the rest of a launch.
  settings.insert(settings.end(),
                  {"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_osc=^ucx"});
  set("OMPI_MCA_plm", "", "isolated");
  set("OMPI_MCA_orte_tmpdir_base", "PRTE_MCA_prte_tmpdir_base", scratch.native());
  return settings;
}

}  // namespace dtrans::cluster
