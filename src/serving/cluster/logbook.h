// What the supervisor saw and did, as a line of JSON each. docs/cluster.md has the format.
#pragma once

#include "base/support/file.h"
#include "dtrans/diagnosis.h"
#include "serving/cluster/hosts.h"

namespace dtrans::cluster {

class Logbook {
 public:
  /// Adds to what earlier runs wrote, if it `resumes`.
  Logbook(const std::filesystem::path& state, bool resumes);

  /// Returns its number, which counts on through all runs.
  std::size_t launched(std::size_t replica, std::span<const Card> cards);
  void injected(std::string_view kind, std::size_t card);
  void add(const Incident& incident);
  /// The replica that this launch's failure stopped has made a token.
  void recovered(std::size_t launch, double lost_seconds);
  /// A run that never says this was killed.
  void stopped(bool is_finished);

 private:
  void write(std::string_view event, const std::string& fields);

  std::filesystem::path state_;
  File file_;
  std::size_t launches_ = 0;
};

/// Without what the recorders hold.
Diagnosis read_logbook(const std::filesystem::path& state);

}  // namespace dtrans::cluster
