// What the supervisor saw and did, as a line of JSON each. docs/cluster.md has the format.
#pragma once

#include "base/support/file.h"
#include "dtrans/diagnosis.h"
#include "serving/cluster/hosts.h"

namespace dtrans::cluster {

class EventLog {
 public:
  /// Appends to the log of earlier runs if `resumes` is set, and otherwise empties it.
  EventLog(const std::filesystem::path& state, bool resumes);

  /// Returns the launch's number, which is unique across resumed runs.
  std::size_t launched(std::size_t replica, std::span<const Card> cards);
  void injected(std::string_view kind, std::size_t card);
  void add(const Incident& incident);
  /// The replica whose `launch` failed has generated a token again.
  void recovered(std::size_t launch, double lost_seconds);
  /// If this event is missing from a run, the run was killed.
  void stopped(bool is_finished);

 private:
  void write(std::string_view event, const std::string& fields);

  std::filesystem::path state_;
  File file_;
  std::size_t launches_ = 0;
};

/// Leaves empty the fields that come from the flight recorders.
Diagnosis read_event_log(const std::filesystem::path& state);

}  // namespace dtrans::cluster
