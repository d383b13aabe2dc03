#include "serving/cluster/supervisor.h"

#include <utility>

#include "base/support/counting.h"
#include "base/support/fail.h"
#include "serving/cluster/assignments.h"
#include "serving/cluster/awake_clock.h"
#include "serving/cluster/injector.h"
#include "serving/cluster/launcher.h"
#include "serving/cluster/persistent_caches.h"
#include "serving/cluster/recorder.h"
#include "serving/cluster/stragglers.h"
#include "serving/cluster/watchdog.h"

namespace dtrans::cluster {
namespace {

constexpr int kTickMilliseconds = 20;
constexpr double kHottestCelsius = 90;

// One launch of a replica.
struct ActiveLaunch {
  std::size_t number;
  std::vector<Card> cards;
  std::unique_ptr<Child> child;
  Watchdog watchdog;
  std::vector<Heartbeat> health;  // For each rank, the readings that were last logged.
  std::optional<double> first_pass = {};
  std::optional<double> first_token = {};
  double last_dispatch = 0;
  std::uint64_t passes = 0;
};

struct Outage {
  std::size_t launch;
  Clock::time_point since;
};

struct Replica {
  std::size_t index;
  double start_time;
  Assignments assignments;
  std::unique_ptr<PersistentCaches> caches = std::make_unique<PersistentCaches>();
  std::optional<ActiveLaunch> launch = {};
  Clock::time_point last_pass = Clock::now();
  std::optional<Outage> outage = {};
  std::optional<Verdict> degraded = {};  // Set while a slow card is kept, for lack of a spare.
};

class Supervisor {
 public:
  Supervisor(const Cluster& cluster, engine::JobQueue& queue, EventLog& event_log,
             const Monitor& monitor)
      : cluster_(cluster),
        options_(cluster.options),
        queue_(queue),
        event_log_(event_log),
        monitor_(monitor),
        pool_(cluster.cards, {options_.replicas, cluster.config.ranks, cluster.fewest_cards,
                              options_.most_failures}),
        injector_(cluster.campaign, cluster.config.deadline()) {
    for (std::size_t index = 0; index < options_.replicas; ++index)
      replicas_.push_back({index, static_cast<double>(index) * options_.stagger_seconds,
                           Assignments(queue, cluster.config.reuses_prefixes)});
  }

  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  // Signals every replica before waiting for any, so that they shut down in parallel.
  ~Supervisor() {
    for (Replica& replica : replicas_) {
      if (replica.launch) replica.launch->child->end();
    }
  }

  double run() {
    while (!queue_.is_finished()) {
      throw_if_cancelled(monitor_);
      cluster_.weights.require_intact();
      if (has_run_) queue_.on_running();
      now_ = clock_.now();
      for (Replica& replica : replicas_) {
        if (replica.launch) read_from(replica, *replica.launch);
        if (!replica.launch) start(replica);
        if (replica.launch) dispatch_to(replica, *replica.launch);
      }
      for (const Stragglers::Slow& slow : stragglers_.find(now_)) on_straggler(slow);
      std::erase_if(ending_, [](const auto& child) { return child->end(); });
      if (!queue_.is_finished()) wait();
    }
    if (injector_.left() > 0)
      notify(monitor_,
             fmt::format("the work ended with {} faults still to inject", injector_.left()));
    return useful_seconds_ / static_cast<double>(options_.replicas);
  }

 private:
  void wait() const {
    std::vector<pollfd> waits = {{queue_.arrivals(), POLLIN, 0}};
    for (const Replica& replica : replicas_) {
      if (replica.launch) replica.launch->child->add_waits(waits);
    }
    ::poll(waits.data(), waits.size(), kTickMilliseconds);
  }

  void start(Replica& replica) {
    const std::vector<Card>& cards = pool_.cards_of(replica.index);
    if (cards.empty() || now_ < replica.start_time) return;
    const std::size_t number = event_log_.launched(replica.index, cards);
    std::vector<RankConfig> configs;
    for (const Card& card : cards) {
      RankConfig config = cluster_.config;
      config.rank = configs.size();
      config.ranks = cards.size();
      config.local_ranks = pool_.ranks_beside(card);
      config.session.device_index += card.slot;
      config.recorder = recorder_file(cluster_.state, number, config.rank);
      config.is_remote = card.is_remote;
      reserve_recorder(config.recorder);
      configs.push_back(std::move(config));
    }
    replica.caches->assign(configs);
    replica.launch = ActiveLaunch{
        number, cards, start_ranks(options_.program, cluster_.mpirun, cards, configs),
        Watchdog(configs, needs_mpi(cards), now_), std::vector<Heartbeat>(cards.size())};
    const auto slots = configs[0].cache.empty() ? std::nullopt : std::optional(configs[0].slots());
    replica.launch->child->write(line_of(Dispatch{replica.assignments.begin(slots), {}}));
  }

  // A replica gets half a batch more requests than it has slots, so that a free slot need not wait
  // for a round trip. Near the end it gets no more than an even share of what is left.
  void dispatch_to(Replica& replica, ActiveLaunch& launch) {
    const std::size_t batch_size = cluster_.config.batch_size;
    std::size_t unfinished = queue_.left();
    for (const Replica& each : replicas_)
      unfinished -= each.assignments.size() - each.assignments.running();
    const std::size_t room = launch.cards.size() * batch_size + divide_up(batch_size, 2);
    const std::size_t share = divide_up(unfinished, pool_.working_replicas());
    if (replica.degraded && share < batch_size && pool_.working_replicas() > 1) {
      stop(replica, *replica.degraded, pool_.leave_out(replica.index, 0));
      return;
    }

    Dispatch dispatch{
        replica.assignments.take(std::min(room, share)), {}, replica.assignments.cancelled()};
    if (replica.assignments.running() > 0)
      dispatch.fault = injector_.take(pool_, replica.index, now_);
    const bool is_due =
        now_ - launch.last_dispatch > kKeepaliveInterval && !launch.child->has_unwritten();
    const bool sends = is_due || !dispatch.jobs.empty() || dispatch.fault ||
                       (!dispatch.cancelled.empty() && !launch.child->has_unwritten());
    launch.child->write(sends ? line_of(dispatch) : "");
    if (sends) launch.last_dispatch = now_;
  }

  // The exit status is read first, so that all the output of an ended process is read before the
  // watchdog decides why it ended.
  void read_from(Replica& replica, ActiveLaunch& launch) {
    const std::optional<int> status = launch.child->status();
    std::optional<Verdict> verdict;
    for (const std::string& line : launch.child->read_output()) {
      std::optional<PassReport> report = unpack<PassReport>(from_hex(line));
      if (report && report->pass == launch.passes + 1) {
        apply_report(replica, launch, *std::move(report));
      } else if (report) {
        verdict = {Failure::launcher, std::nullopt, "a report to the supervisor was lost"};
      } else {
        launch.watchdog.on_other_output(line);
      }
    }
    for (const std::string& line : launch.child->read_errors()) {
      if (const std::optional<Heartbeat> heartbeat = unpack<Heartbeat>(from_hex(line))) {
        on_heartbeat(replica, launch, *heartbeat, verdict);
      } else {
        launch.watchdog.on_other_output(line);
      }
    }
    if (const auto failed = launch.watchdog.verdict(now_, status)) verdict = failed;
    if (verdict && verdict->kind == Failure::hot) {
      move_work_off(replica, launch, *verdict);
    } else if (verdict) {
      recover(replica, launch, *verdict);
    }
  }

  void apply_report(Replica& replica, ActiveLaunch& launch, PassReport report) {
    ++launch.passes;
    launch.first_pass = launch.first_pass.value_or(now_);
    has_run_ = true;
    useful_seconds_ += report.useful_seconds;
    if (!report.drawn.empty()) {
      launch.first_token = launch.first_token.value_or(now_);
      if (const auto outage = std::exchange(replica.outage, std::nullopt))
        event_log_.recovered(outage->launch, seconds_since(outage->since));
    }
    replica.last_pass = Clock::now();
    const std::size_t assigned = replica.assignments.size();
    replica.assignments.apply_report(std::move(report));
    if (replica.assignments.size() < assigned) failures_without_progress_ = 0;
  }

  void on_heartbeat(Replica& replica, ActiveLaunch& launch, const Heartbeat& heartbeat,
                    std::optional<Verdict>& verdict) {
    launch.watchdog.on_heartbeat(heartbeat, now_);
    if (!launch.cards[heartbeat.rank].is_remote) launch.child->adopt(heartbeat.process);
    const std::size_t card = launch.cards[heartbeat.rank].number;
    for (const PassTiming& timing : heartbeat.timings) stragglers_.add(card, timing, now_);
    if (heartbeat.has_injected_fault) event_log_.injected(injector_.on_injected(now_).name(), card);

    Heartbeat& logged = launch.health[heartbeat.rank];
    if (heartbeat.corrected_errors > logged.corrected_errors) {
      log(replica, launch,
          {Failure::corrected, heartbeat.rank,
           fmt::format("ECC has corrected errors in its memory: {} so far",
                       heartbeat.corrected_errors)},
          "goes on");
      logged.corrected_errors = heartbeat.corrected_errors;
    }
    if (heartbeat.celsius >= kHottestCelsius && logged.celsius < kHottestCelsius && !verdict) {
      verdict = {Failure::hot, heartbeat.rank,
                 fmt::format("it is at {} degrees", heartbeat.celsius)};
      logged.celsius = heartbeat.celsius;
    }
  }

  void on_straggler(const Stragglers::Slow& slow) {
    for (Replica& replica : replicas_) {
      if (!replica.launch) continue;
      const std::vector<Card>& cards = replica.launch->cards;
      const std::size_t rank = std::ranges::find(cards, slow.card, &Card::number) - cards.begin();
      if (rank == cards.size()) continue;
      move_work_off(replica, *replica.launch,
                    {Failure::slow, rank,
                     fmt::format("it runs at {:.0f}% of the others' speed", 100 * slow.speed)});
    }
  }

  // A slow card holds up a whole pipeline. But a replica of one card just takes fewer requests, so
  // it is kept if there is no spare.
  void move_work_off(Replica& replica, const ActiveLaunch& launch, const Verdict& verdict) {
    const bool is_alone = launch.cards.size() == 1 && !pool_.has_spare();
    if (!pool_.can_lose_one()) {
      log(replica, launch, verdict, "goes on, since the model needs it");
    } else if (is_alone && verdict.kind == Failure::slow) {
      log(replica, launch, verdict, "goes on at its own pace, until other replicas have room");
      replica.degraded = verdict;
    } else {
      stop(replica, verdict, pool_.leave_out(replica.index, verdict.rank.value_or(0)));
    }
  }

  void recover(Replica& replica, const ActiveLaunch& launch, const Verdict& verdict) {
    const bool made_progress = launch.first_token && verdict.kind != Failure::corruption;
    // A server's replica may have had nothing to do since it started.
    const bool was_idle = launch.first_pass && replica.assignments.size() == 0;
    const double working_since =
        launch.first_token.value_or(was_idle ? launch.first_pass.value_or(now_) : now_);
    if (made_progress) failures_without_progress_ = 0;
    if (!made_progress && !was_idle) ++failures_without_progress_;
    if (failures_without_progress_ >= options_.most_failures * cluster_.cards.size()) {
      log(replica, launch, verdict, "gave up");
      fail(ErrorKind::device, "{} launches in a row got no work done; the same command resumes",
           failures_without_progress_);
    }
    stop(replica, verdict,
         verdict.rank ? pool_.after_failure(replica.index, *verdict.rank, now_ - working_since)
                      : "relaunched on the same cards");
  }

  void stop(Replica& replica, const Verdict& verdict, const std::string& action) {
    std::optional<ActiveLaunch> launch = std::exchange(replica.launch, std::nullopt);
    if (!launch) return;
    launch->child->end();
    ending_.push_back(std::move(launch->child));
    const bool is_damaged = injector_.has_flipped(replica.index);
    log(replica, *launch, verdict, action);
    queue_.on_interruption();
    for (const Card& card : launch->cards) stragglers_.forget(card.number);
    if (!is_damaged && replica.caches->survive(verdict.kind, pool_.cards_of(replica.index))) {
      replica.assignments.carry_over();
    } else {
      replica.caches->drop();
      replica.assignments.requeue();
    }
    if (!replica.outage) replica.outage = {launch->number, replica.last_pass};
    replica.degraded.reset();
  }

  void log(const Replica& replica, const ActiveLaunch& launch, const Verdict& verdict,
           const std::string& action) {
    Incident incident{0, verdict.kind, {}, launch.number, verdict.message, action, {}};
    std::string who = fmt::format("replica {}", replica.index);
    if (verdict.rank) {
      const Card& card = launch.cards[*verdict.rank];
      incident.card = card.number;
      who = fmt::format("card {} on {}", card.number, card.host);
    }
    event_log_.add(incident);
    notify(monitor_,
           fmt::format("{}, {}: {}; {}", who, name_of(verdict.kind), verdict.message, action));
    injector_.after_incident(replica.index, now_);
  }

  const Cluster& cluster_;
  const ClusterOptions& options_;
  engine::JobQueue& queue_;
  EventLog& event_log_;
  const Monitor& monitor_;
  Pool pool_;
  Injector injector_;
  Stragglers stragglers_;
  std::deque<Replica> replicas_;
  std::vector<std::unique_ptr<Child>> ending_;

  AwakeClock clock_;
  double now_ = 0;
  bool has_run_ = false;
  double useful_seconds_ = 0;
  std::size_t failures_without_progress_ = 0;
};

}  // namespace

double supervise(const Cluster& cluster, engine::JobQueue& queue, EventLog& event_log,
                 const Monitor& monitor) {
  return Supervisor(cluster, queue, event_log, monitor).run();
}

}  // namespace dtrans::cluster
