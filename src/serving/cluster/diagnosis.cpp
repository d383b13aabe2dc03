#include "dtrans/diagnosis.h"

#include <fmt/format.h>

#include "base/support/fail.h"
#include "base/support/json.h"
#include "base/support/output.h"
#include "fpga/report/trace_events.h"
#include "serving/batch/request_queue.h"
#include "serving/cluster/event_log.h"
#include "serving/cluster/recorder.h"

namespace dtrans {
namespace {

namespace fs = std::filesystem;
using cluster::read_recording;
using cluster::recorder_file;

constexpr std::size_t kTracedLaunches = 32;

fs::path state_of(const fs::path& output) {
  std::error_code ignored;
  const fs::path state = batch::state_folder(fs::weakly_canonical(output, ignored));
  if (!path_exists(state)) {
    fail(ErrorKind::not_found, "{} is not the output of a batch, whose records would be in {}",
         quote_path(output), quote_path(state));
  }
  return state;
}

}  // namespace

Diagnosis diagnose(const fs::path& output) {
  const fs::path state = state_of(output);
  Diagnosis found = cluster::read_event_log(state);
  for (std::size_t launch = 0; launch < found.launches.size(); ++launch) {
    for (std::size_t rank = 0; RankRecord & record : found.launches[launch].ranks) {
      const cluster::Recording recording = read_recording(recorder_file(state, launch, rank++));
      record.process = recording.process;
      if (!recording.exchanges.empty()) record.last = recording.exchanges.back();
    }
  }
  return found;
}

void write_flight_trace(const fs::path& output, const fs::path& file) {
  const fs::path state = state_of(output);
  std::vector<fs::path> records = {output};
  for (const fs::path& record : fs::recursive_directory_iterator(state)) records.push_back(record);
  require_not_among(file, records);
  const Diagnosis found = cluster::read_event_log(state);
  const auto microseconds = [&](double time) {
    return std::round((time - found.launches[0].time) * 1e6);
  };
  page::TraceEvents events;
  const std::size_t count = found.launches.size();
  for (std::size_t index = count - std::min(count, kTracedLaunches); index < count; ++index) {
    const Launch& launch = found.launches[index];
    events.name_process(index + 1, fmt::format("replica {}, launch {}", launch.replica, index));
    for (std::size_t rank = 0; rank < launch.ranks.size(); ++rank) {
      const RankRecord& record = launch.ranks[rank];
      const std::size_t track = (index + 1) * cluster::kMostCards + rank;
      events.name_track(index + 1, track, fmt::format("card {} on {}", record.card, record.host));
      const cluster::Recording recording = read_recording(recorder_file(state, index, rank));
      for (const auto& [operation, pass, size, time, seconds] : recording.exchanges) {
        const double end = seconds ? time + *seconds : std::max(time, recording.last_heartbeat);
        events.add(index + 1, track, seconds ? operation : operation + ", unfinished",
                   microseconds(time), microseconds(end) - microseconds(time),
                   fmt::format(R"({{"pass":{},"size":{}}})", pass, size));
      }
    }
  }
  for (const Incident& it : found.incidents) {
    if (!it.launch || *it.launch + kTracedLaunches < count) continue;
    const std::size_t process = *it.launch + 1;
    events.name_track(process, process, "incidents");
    events.add(process, process,
               it.card ? fmt::format("{} of card {}", name_of(it.kind), *it.card)
                       : std::string(name_of(it.kind)),
               microseconds(it.time), 1000,
               fmt::format(R"({{"message":{}}})", json_string(it.message)));
  }
  write_output(file, events.text());
}

}  // namespace dtrans
