// Finding Open MPI's launcher, and what its versions 4 and 5 each need to be told.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace dtrans::cluster {

struct Mpirun {
  std::filesystem::path path;
  int version = 0;  ///< The major one, or 0 if it does not say.

  /// The one on the PATH that belongs to the library which the ranks will load. Throws, saying what
  /// to install, if there is none.
  static Mpirun find(bool ranks_load_mpi);

  /// The flags that come before the first rank's arguments.
  [[nodiscard]] std::vector<std::string> flags() const;

  /// Defaults for mpirun's environment; a user's own settings win. `scratch` is a folder of its
  /// own, if all the ranks are on this host.
  [[nodiscard]] std::vector<std::string> settings(const std::filesystem::path& scratch) const;
};

}  // namespace dtrans::cluster
