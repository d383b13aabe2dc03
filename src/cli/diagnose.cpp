#include <fmt/chrono.h>

#include "base/support/utf8.h"
#include "cli/commands.h"
#include "cli/outputs.h"

namespace dtrans::cli {
namespace {

JsonObject fields_of(const std::optional<Exchange>& it) {
  if (!it) return {};
  return {{"operation", it->operation},
          {"pass", it->pass},
          {"size", it->size},
          {"time", it->time},
          {"seconds", or_null(it->seconds)}};
}

JsonObject fields_of(const Launch& it) {
  JsonObject fields = {{"time", it.time}, {"replica", it.replica}};
  for (const auto& [card, host, process, last] : it.ranks) {
    fields["ranks"].push_back(
        {{"card", card}, {"host", host}, {"process", process}, {"last_exchange", fields_of(last)}});
  }
  return fields;
}

JsonObject fields_of(const Incident& it, const Diagnosis& all) {
  JsonObject fields = {{"time", it.time},
                       {"kind", name_of(it.kind)},
                       {"card", or_null(it.card)},
                       {"host", nullptr},
                       {"launch", or_null(it.launch)},
                       {"message", it.message},
                       {"action", it.action},
                       {"lost_seconds", or_null(it.lost_seconds)},
                       {"last_exchange", nullptr}};
  if (!it.launch) return fields;
  for (const RankRecord& rank : all.launches[*it.launch].ranks) {
    if (rank.card == it.card)
      fields.update({{"host", rank.host}, {"last_exchange", fields_of(rank.last)}});
  }
  return fields;
}

double lost_seconds(const Diagnosis& it) {
  double seconds = 0;
  for (const Incident& incident : it.incidents) seconds += incident.lost_seconds.value_or(0);
  return seconds;
}

JsonObject fields_of(const Diagnosis& it) {
  JsonObject fields = {{"finished", it.is_finished}, {"lost_seconds", lost_seconds(it)}};
  for (const char* const list : {"incidents", "injections", "launches"})
    fields[list] = JsonObject::array();
  for (const Incident& incident : it.incidents)
    fields["incidents"].push_back(fields_of(incident, it));
  for (const auto& [time, kind, card] : it.injections)
    fields["injections"].push_back({{"time", time}, {"kind", kind}, {"card", card}});
  for (const Launch& launch : it.launches) fields["launches"].push_back(fields_of(launch));
  return fields;
}

std::string text_of(const RankRecord& it) {
  const std::string last =
      it.last ? fmt::format("{} {} of pass {}", it.last->seconds ? "ended the" : "never ended the",
                            it.last->operation, it.last->pass)
              : "recorded nothing";
  return fmt::format("    card {} on {} {}\n", it.card, printable(it.host), last);
}

std::string text_of(const Incident& it, const Diagnosis& all) {
  std::string text = fmt::format(
      "{:%F %T} UTC  {}{}: {}\n    {}{}\n", fmt::gmtime(static_cast<std::time_t>(it.time)),
      it.card ? fmt::format("card {}, ", *it.card) : "", name_of(it.kind), printable(it.message),
      printable(it.action),
      it.lost_seconds ? fmt::format("; {:.2f} s lost", *it.lost_seconds) : "");
  if (!it.launch || it.action.starts_with("goes on")) return text;
  for (const RankRecord& rank : all.launches[*it.launch].ranks) text += text_of(rank);
  return text;
}

std::string text_of(const Diagnosis& it) {
  std::string text;
  for (const Incident& incident : it.incidents) text += text_of(incident, it) + "\n";
  return text + fmt::format(
                    "The batch {} finished. Incidents: {}. Faults injected: {}. "
                    "Measured time lost by replicas: {:.2f} s.\n",
                    it.is_finished ? "has" : "has not", it.incidents.size(), it.injections.size(),
                    lost_seconds(it));
}

}  // namespace

int diagnose(const Arguments& arguments) {
  const Diagnosis found = dtrans::diagnose(arguments.output);
  if (!arguments.trace.empty()) write_flight_trace(arguments.output, arguments.trace);
  write_either(arguments, fields_of(found), text_of(found));
  return kExitDone;
}

}  // namespace dtrans::cli
