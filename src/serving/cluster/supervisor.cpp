#include "serving/cluster/supervisor.h"

#include <utility>

#include "base/support/counting.h"
#include "base/support/fail.h"
#include "serving/cluster/assignments.h"
#include "serving/cluster/awake_clock.h"
#include "serving/cluster/injector.h"
#include "serving/cluster/kept_caches.h"
#include "serving/cluster/launcher.h"
#include "serving/cluster/recorder.h"
#include "serving/cluster/stragglers.h"
#include "serving/cluster/watch.h"

namespace dtrans::cluster {
namespace {

constexpr int kTickMilliseconds = 20;
constexpr double kHottestCelsius = 90;

// One launch of a replica.
struct Shift {
  std::size_t launch;
  std::vector<Card> cards;
  std::unique_ptr<Child> child;
  Watch watch;
  std::vector<Beat> health;  // What has been logged of each rank's.
  std::optional<double> first_token = {};
  double ordered = 0;
  std::uint64_t passes = 0;
};

struct Outage {
  std::size_t launch;
  Clock::time_point since;
};

struct Replica {
  std::size_t index;
  double starts;
  Assignments assignments;
  std::unique_ptr<KeptCaches> caches = std::make_unique<KeptCaches>();
  std::optional<Shift> shift = {};
  Clock::time_point last_pass = Clock::now();
  std::optional<Outage> outage = {};
  std::optional<Verdict> ailment = {};  // Of a card that works on, for want of a better.
};

class Supervisor {
 public:
  Supervisor(const Cluster& cluster, batch::Ledger& ledger, Logbook& logbook,
             const Monitor& monitor)
      : cluster_(cluster),
        options_(cluster.options),
        ledger_(ledger),
        logbook_(logbook),
        monitor_(monitor),
        pool_(cluster.cards, {options_.replicas, cluster.plan.ranks, cluster.fewest_cards,
                              options_.most_failures}),
        injector_(cluster.campaign, cluster.plan.deadline()) {
    for (std::size_t index = 0; index < options_.replicas; ++index)
      replicas_.push_back(
          {index, static_cast<double>(index) * options_.stagger_seconds, Assignments(ledger)});
  }

  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  // All at once, and not each in its turn.
  ~Supervisor() {
    for (Replica& replica : replicas_) {
      if (replica.shift) replica.shift->child->end();
    }
  }

  double run() {
    while (ledger_.left() > 0) {
      throw_if_cancelled(monitor_);
      report(monitor_, ledger_.progress());
      now_ = clock_.now();
      for (Replica& replica : replicas_) {
        if (replica.shift) listen(replica, *replica.shift);
        if (!replica.shift) launch(replica);
        if (replica.shift) give_orders(replica, *replica.shift);
      }
      for (const Stragglers::Slow& slow : stragglers_.find(now_)) flag(slow);
      std::erase_if(ending_, [](const auto& child) { return child->end(); });
      if (ledger_.left() > 0) wait();
    }
    if (injector_.left() > 0)
      notify(monitor_,
             fmt::format("the work ended with {} faults still to inject", injector_.left()));
    return useful_seconds_ / static_cast<double>(options_.replicas);
  }

 private:
  void wait() const {
    std::vector<pollfd> waits;
    for (const Replica& replica : replicas_) {
      if (replica.shift) replica.shift->child->add_waits(waits);
    }
    ::poll(waits.data(), waits.size(), kTickMilliseconds);
  }

  void launch(Replica& replica) {
    const std::vector<Card>& cards = pool_.cards_of(replica.index);
    if (cards.empty() || now_ < replica.starts) return;
    const std::size_t launch = logbook_.launched(replica.index, cards);
    std::vector<Plan> plans;
    for (const Card& card : cards) {
      Plan plan = cluster_.plan;
      plan.rank = plans.size();
      plan.ranks = cards.size();
      plan.neighbours = pool_.ranks_beside(card);
      plan.session.device_index += card.slot;
      plan.recorder = recorder_file(cluster_.state, launch, plan.rank);
      plan.is_remote = card.is_remote;
      reserve_recorder(plan.recorder);
      plans.push_back(std::move(plan));
    }
    replica.caches->lend(plans);
    replica.shift = Shift{launch, cards, start_ranks(options_.program, cards, plans),
                          Watch(plans, needs_mpi(cards), now_), std::vector<Beat>(cards.size())};
    const auto slots = plans[0].cache.empty() ? std::nullopt : std::optional(plans[0].slots());
    replica.shift->child->write(line_of(Order{replica.assignments.begin(slots), {}}));
  }

  // Half a group more than its slots, so that none waits for a round trip; but no more than its
  // share of the last few.
  void give_orders(Replica& replica, Shift& shift) {
    const std::size_t together = cluster_.plan.together;
    std::size_t unended = ledger_.left();
    for (const Replica& each : replicas_)
      unended -= each.assignments.size() - each.assignments.running();
    const std::size_t room = shift.cards.size() * together + divide_up(together, 2);
    const std::size_t share = divide_up(unended, pool_.working_replicas());
    if (replica.ailment && share < together && pool_.working_replicas() > 1) {
      stop(replica, *replica.ailment, pool_.leave_out(replica.index, 0));
      return;
    }

    Order order{replica.assignments.take(std::min(room, share)), {}};
    if (replica.assignments.running() > 0) order.fault = injector_.take(pool_, replica.index, now_);
    const bool is_due = now_ - shift.ordered > kBetweenSigns && !shift.child->has_unwritten();
    const bool speaks = is_due || !order.jobs.empty() || order.fault;
    shift.child->write(speaks ? line_of(order) : "");
    if (speaks) shift.ordered = now_;
  }

  // The status comes first, so that all that an ended process wrote is read before it is judged.
  void listen(Replica& replica, Shift& shift) {
    const std::optional<int> status = shift.child->status();
    std::optional<Verdict> verdict;
    for (const std::string& line : shift.child->read_output()) {
      std::optional<Report> report = unpack<Report>(from_hex(line));
      if (report && report->pass == shift.passes + 1) {
        settle(replica, shift, *std::move(report));
      } else if (report) {
        verdict = {Failure::launcher, std::nullopt, "a report to the supervisor was lost"};
      } else {
        shift.watch.overhear(line);
      }
    }
    for (const std::string& line : shift.child->read_errors()) {
      if (const std::optional<Beat> beat = unpack<Beat>(from_hex(line))) {
        hear(replica, shift, *beat, verdict);
      } else {
        shift.watch.overhear(line);
      }
    }
    if (const auto failed = shift.watch.verdict(now_, status)) verdict = failed;
    if (verdict && verdict->kind == Failure::hot) {
      move_work_off(replica, shift, *verdict);
    } else if (verdict) {
      recover(replica, shift, *verdict);
    }
  }

  void settle(Replica& replica, Shift& shift, Report report) {
    ++shift.passes;
    useful_seconds_ += report.useful_seconds;
    if (!report.drawn.empty()) {
      shift.first_token = shift.first_token.value_or(now_);
      if (const auto outage = std::exchange(replica.outage, std::nullopt))
        logbook_.recovered(outage->launch, seconds_since(outage->since));
    }
    replica.last_pass = Clock::now();
    const std::size_t left = ledger_.left();
    replica.assignments.settle(std::move(report));
    if (ledger_.left() < left) barren_failures_ = 0;
  }

  void hear(Replica& replica, Shift& shift, const Beat& beat, std::optional<Verdict>& verdict) {
    shift.watch.hear(beat, now_);
    if (!shift.cards[beat.rank].is_remote) shift.child->adopt(beat.process);
    const std::size_t card = shift.cards[beat.rank].number;
    for (const Pace& pace : beat.paces) stragglers_.add(card, pace, now_);
    if (beat.is_struck) logbook_.injected(injector_.struck(now_).name(), card);

    Beat& logged = shift.health[beat.rank];
    if (beat.corrected_errors > logged.corrected_errors) {
      log(replica, shift,
          {Failure::corrected, beat.rank,
           fmt::format("ECC has corrected errors in its memory: {} so far", beat.corrected_errors)},
          "goes on");
      logged.corrected_errors = beat.corrected_errors;
    }
    if (beat.celsius >= kHottestCelsius && logged.celsius < kHottestCelsius && !verdict) {
      verdict = {Failure::hot, beat.rank, fmt::format("it is at {} degrees", beat.celsius)};
      logged.celsius = beat.celsius;
    }
  }

  void flag(const Stragglers::Slow& slow) {
    for (Replica& replica : replicas_) {
      if (!replica.shift) continue;
      const std::vector<Card>& cards = replica.shift->cards;
      const std::size_t rank = std::ranges::find(cards, slow.card, &Card::number) - cards.begin();
      if (rank == cards.size()) continue;
      move_work_off(replica, *replica.shift,
                    {Failure::slow, rank,
                     fmt::format("it runs at {:.0f}% of the others' speed", 100 * slow.speed)});
    }
  }

  // A slow card holds up a whole ring; but alone it takes fewer requests, and is better than none.
  void move_work_off(Replica& replica, const Shift& shift, const Verdict& verdict) {
    const bool is_alone = shift.cards.size() == 1 && !pool_.has_spare();
    if (!pool_.can_lose_one()) {
      log(replica, shift, verdict, "goes on, since the model needs it");
    } else if (is_alone && verdict.kind == Failure::slow) {
      log(replica, shift, verdict, "goes on at its own pace, until other replicas have room");
      replica.ailment = verdict;
    } else {
      stop(replica, verdict, pool_.leave_out(replica.index, verdict.rank.value_or(0)));
    }
  }

  void recover(Replica& replica, const Shift& shift, const Verdict& verdict) {
    const bool was_fruitful = shift.first_token && verdict.kind != Failure::corruption;
    barren_failures_ = was_fruitful ? 0 : barren_failures_ + 1;
    if (barren_failures_ >= options_.most_failures * cluster_.cards.size()) {
      log(replica, shift, verdict, "gave up");
      fail(ErrorKind::device, "{} launches in a row got no work done; the same command resumes",
           barren_failures_);
    }
    stop(replica, verdict,
         verdict.rank ? pool_.after_failure(replica.index, *verdict.rank,
                                            now_ - shift.first_token.value_or(now_))
                      : "relaunched on the same cards");
  }

  void stop(Replica& replica, const Verdict& verdict, const std::string& action) {
    std::optional<Shift> shift = std::exchange(replica.shift, std::nullopt);
    if (!shift) return;
    shift->child->end();
    ending_.push_back(std::move(shift->child));
    const bool is_damaged = injector_.has_flipped(replica.index);
    log(replica, *shift, verdict, action);
    ledger_.record_interruption();
    for (const Card& card : shift->cards) stragglers_.forget(card.number);
    if (!is_damaged && replica.caches->outlast(verdict.kind, pool_.cards_of(replica.index))) {
      replica.assignments.carry_over();
    } else {
      replica.caches->drop();
      replica.assignments.give_back();
    }
    if (!replica.outage) replica.outage = {shift->launch, replica.last_pass};
    replica.ailment.reset();
  }

  void log(const Replica& replica, const Shift& shift, const Verdict& verdict,
           const std::string& action) {
    Incident incident{0, verdict.kind, {}, shift.launch, verdict.message, action, {}};
    std::string who = fmt::format("replica {}", replica.index);
    if (verdict.rank) {
      const Card& card = shift.cards[*verdict.rank];
      incident.card = card.number;
      who = fmt::format("card {} on {}", card.number, card.host);
    }
    logbook_.add(incident);
    notify(monitor_,
           fmt::format("{}, {}: {}; {}", who, name_of(verdict.kind), verdict.message, action));
    injector_.after_incident(replica.index, now_);
  }

  const Cluster& cluster_;
  const ClusterOptions& options_;
  batch::Ledger& ledger_;
  Logbook& logbook_;
  const Monitor& monitor_;
  Pool pool_;
  Injector injector_;
  Stragglers stragglers_;
  std::deque<Replica> replicas_;
  std::vector<std::unique_ptr<Child>> ending_;

  AwakeClock clock_;
  double now_ = 0;
  double useful_seconds_ = 0;
  std::size_t barren_failures_ = 0;
};

}  // namespace

double supervise(const Cluster& cluster, batch::Ledger& ledger, Logbook& logbook,
                 const Monitor& monitor) {
  return Supervisor(cluster, ledger, logbook, monitor).run();
}

}  // namespace dtrans::cluster
