#include "serving/cluster/event_log.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/support/clock.h"
#include "base/support/fail.h"
#include "base/support/json.h"
#include "serving/batch/lines.h"
#include "serving/cluster/recorder.h"

namespace dtrans::cluster {
namespace {

constexpr std::uint64_t kEventLogVersion = 1;
constexpr std::uint64_t kLargest = std::uint64_t{1} << 53;
constexpr std::size_t kKeptLaunches = 1000;
constexpr const char* kName = "events.jsonl";

std::string text_of(std::optional<std::size_t> number) {
  return number ? std::to_string(*number) : "null";
}

class Reader {
 public:
  void read(const Json& line) {
    const std::string event = line["event"].string();
    const double time = line["time"].number(0, 1e11);
    if (event == "started") start(line, time);
    if (event == "launched") add_launch(line, time);
    if (event == "incident") add_incident(line, time);
    if (event == "injected")
      found.injections.push_back({time, line["kind"].string(), line["card"].whole(0, kLargest)});
    if (event == "recovered")
      recover(line["launch"].whole(0, kLargest), line["seconds"].number(0, 1e11));
    if (event == "stopped") found.is_finished = line["finished"].boolean();
    is_running_ = event != "stopped";
  }

  Diagnosis found;

 private:
  void start(const Json& line, double time) {
    if (line["version"].whole(0, kLargest) > kEventLogVersion) line["version"].unsupported("1");
    found.is_finished = false;
    if (!is_running_) return;
    found.incidents.push_back({time,
                               Failure::supervisor,
                               {},
                               {},
                               "dtrans batch was killed",
                               "resumed from the journal",
                               {}});
  }

  void add_launch(const Json& line, double time) {
    Launch launch{time, line["replica"].whole(0, kLargest), {}};
    for (const Json& rank : line["ranks"].elements())
      launch.ranks.push_back({rank["card"].whole(0, kLargest), rank["host"].string(), 0, {}});
    found.launches.push_back(std::move(launch));
  }

  void add_incident(const Json& line, double time) {
    Incident incident{time, {}, {}, {}, line["message"].string(), line["action"].string(), {}};
    for (int kind = 0; kind <= static_cast<int>(Failure::supervisor); ++kind) {
      if (name_of(static_cast<Failure>(kind)) == line["kind"].string())
        incident.kind = static_cast<Failure>(kind);
    }
    if (!line["card"].is_null()) incident.card = line["card"].whole(0, kLargest);
    if (const std::size_t launch = line["launch"].whole_or(kLargest, 0, kLargest);
        launch < found.launches.size())
      incident.launch = launch;
    found.incidents.push_back(std::move(incident));
  }

  void recover(std::size_t launch, double seconds) {
    const auto stopped = std::ranges::find(found.incidents.rbegin(), found.incidents.rend(), launch,
                                           &Incident::launch);
    if (stopped != found.incidents.rend()) stopped->lost_seconds = seconds;
  }

  bool is_running_ = false;
};

}  // namespace

EventLog::EventLog(const std::filesystem::path& state, bool resumes)
    : state_(state), file_(state / kName, File::Mode::append) {
  if (!resumes) file_.truncate(0);
  const std::uint64_t size = file_.size();
  if (size > 0 && file_.read_string_at(size - 1, 1) != "\n") file_.append("\n");
  launches_ = read_event_log(state).launches.size();
  write("started", fmt::format(R"("version":{})", kEventLogVersion));
}

void EventLog::write(std::string_view event, const std::string& fields) {
  file_.append(
      fmt::format("{{\"event\":\"{}\",\"time\":{:.3f},{}}}\n", event, calendar_seconds(), fields));
}

std::size_t EventLog::launched(std::size_t replica, std::span<const Card> cards) {
  std::vector<std::string> ranks;
  for (const Card& card : cards)
    ranks.push_back(fmt::format(R"({{"card":{},"host":{}}})", card.number, json_string(card.host)));
  write("launched", fmt::format(R"("launch":{},"replica":{},"ranks":[{}])", launches_, replica,
                                fmt::join(ranks, ",")));
  std::error_code ignored;
  for (const std::size_t stale : {launches_, launches_ - kKeptLaunches})
    std::filesystem::remove_all(recorder_file(state_, stale, 0).parent_path(), ignored);
  return launches_++;
}

void EventLog::injected(std::string_view kind, std::size_t card) {
  write("injected", fmt::format(R"("kind":"{}","card":{})", kind, card));
}

void EventLog::add(const Incident& incident) {
  write("incident",
        fmt::format(R"("kind":"{}","card":{},"launch":{},"message":{},"action":{})",
                    name_of(incident.kind), text_of(incident.card), text_of(incident.launch),
                    json_string(incident.message), json_string(incident.action)));
}

void EventLog::recovered(std::size_t launch, double lost_seconds) {
  write("recovered", fmt::format(R"("launch":{},"seconds":{:.3f})", launch, lost_seconds));
}

void EventLog::stopped(bool is_finished) {
  write("stopped", fmt::format(R"("finished":{})", is_finished));
}

Diagnosis read_event_log(const std::filesystem::path& state) {
  const File file(state / kName);
  batch::Lines lines(file);
  Reader reader;
  while (const std::optional<batch::Line> line = lines.next()) {
    try {
      reader.read(Json::parse(line->text, file.path()));
    } catch (const Error& error) {
      // Any other error is from a line that a kill or a full disk cut short.
      if (error.kind() == ErrorKind::unsupported) throw;
    }
  }
  return reader.found;
}

}  // namespace dtrans::cluster
